"""The moving median."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import FloatArray, nan_median
from tsext_builtin.smoothers.windowed import LONGEST_DIRECT_WINDOW, WINDOWS_AT_ONCE, WindowSmoother


class MedianSmoother(WindowSmoother):
    """The median of the observed values in a sliding window, which removes lone spikes.

    References
    ----------
    Tukey, *Exploratory Data Analysis*, Addison-Wesley, 1977.
    """

    def _smooth(self, values: FloatArray) -> FloatArray:
        if self.window > LONGEST_DIRECT_WINDOW:
            return self._rolling(values, "median")

        def reduce(flat: FloatArray) -> FloatArray:
            windows = sliding_window_view(flat, self.window)
            parts = np.array_split(windows, 1 + len(windows) // WINDOWS_AT_ONCE)
            return np.concatenate([nan_median(part) for part in parts])

        return self._slide(values, np.nan, reduce)
