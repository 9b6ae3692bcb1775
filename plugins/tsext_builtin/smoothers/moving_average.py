"""The moving average."""

import numpy as np

from tsext.core import FloatArray
from tsext_builtin.smoothers.windowed import LONGEST_DIRECT_WINDOW, WindowSmoother


class MovingAverageSmoother(WindowSmoother):
    """The mean of the observed values in a sliding window.

    References
    ----------
    Hyndman and Athanasopoulos, *Forecasting: Principles and Practice*, 2nd edition, OTexts, 2018.
    """

    def _smooth(self, values: FloatArray) -> FloatArray:
        if self.window > LONGEST_DIRECT_WINDOW or np.isnan(values).any():
            return self._rolling(values, "mean")
        sums = self._slide(
            values, 0.0, lambda flat: np.convolve(flat, np.ones(self.window), "valid")
        )
        means = sums / self.window
        # Only near the ends does a window hold fewer values.
        edges = np.r_[
            : min(self.window, len(values)), max(len(values) - self.window, 0) : len(values)
        ]
        first = edges - self._back
        counts = np.minimum(first + self.window, len(values)) - np.maximum(first, 0)
        means[edges] = sums[edges] / counts[:, None]
        return means
