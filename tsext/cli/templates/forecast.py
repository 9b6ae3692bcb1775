"""A forecaster."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Forecaster, IntArray, Record, param


class YourName(Forecaster):
    """Continue the least-squares line through the last few values."""

    window: int = param(8, "Values that the line is fitted to.", at_least=2, search=(4, 8, 16))

    length_params = ("window",)
    test_params = ({"window": 2}, {"window": 4})

    @property
    def context_length(self) -> int:
        return self.window

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        # The forecast from row t may read values[:t] alone.
        lags = np.arange(-self.window, 0)
        windows = np.concatenate(
            [one.values[rows[:, None] + lags] for one, rows in zip(records, origins, strict=True)]
        )
        times, level = lags - lags.mean(), windows.mean(axis=1, keepdims=True)
        slope = times @ (windows - level) / (times @ times)
        ahead = np.arange(horizon) - lags.mean()
        return np.asarray(level + ahead[:, None] * slope[:, None])
