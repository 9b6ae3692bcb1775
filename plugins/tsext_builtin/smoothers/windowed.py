"""What the smoothers over a sliding window share."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import FloatArray, Record, Transformer, end_to_end, param

LONGEST_DIRECT_WINDOW = 32
WINDOWS_AT_ONCE = 2**14


class WindowSmoother(Transformer):
    """Base of smoothers whose window ends at each step, or is centred on it."""

    window: int = param(5, "Steps in the window; fewer at the ends.", at_least=1, search=(3, 5, 9))
    center: bool = param(
        False, "Centre the window. This reads the future, so keep it out of forecasting pipelines."
    )

    capabilities = frozenset({"causal", "columnwise", "dateless", "missing_values", "smoother"})
    test_params = ({"window": 5, "center": True}, {"window": 4})

    @property
    def is_causal(self) -> bool:
        return not self.center

    @property
    def context_length(self) -> int | None:
        return self.window - 1

    def _transform(self, record: Record) -> FloatArray:
        smoothed = self._smooth(record.values)
        missing = np.isnan(record.values)
        return np.where(missing, np.nan, smoothed) if missing.any() else smoothed

    def _smooth(self, values: FloatArray) -> FloatArray:
        raise NotImplementedError

    @property
    def _back(self) -> int:
        """Steps of the window before the one that it smooths."""
        return self.window // 2 if self.center else self.window - 1

    def _slide(
        self, values: FloatArray, fill: float, reduce: Callable[[FloatArray], FloatArray]
    ) -> FloatArray:
        """Apply `reduce`, which gives a result for each whole window of a row, to all channels."""
        flat = end_to_end(values, self._back, self.window - 1 - self._back, fill)
        results = sliding_window_view(reduce(flat), len(values))
        return results[:: len(values) + self.window - 1].T

    def _rolling(self, values: FloatArray, statistic: str) -> FloatArray:
        """A statistic by pandas, whose time does not grow with the window."""
        import pandas as pd

        def reduce(flat: FloatArray) -> FloatArray:
            windows = pd.Series(flat, copy=False).rolling(self.window, 1)
            return np.asarray(getattr(windows, statistic)())[self.window - 1 :]

        return self._slide(values, np.nan, reduce)
