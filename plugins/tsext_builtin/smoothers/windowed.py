"""Smoothers over a sliding window."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import FloatArray, Record, Transformer, carry_forward, end_to_end, nan_median, param

_LONGEST_DIRECT_WINDOW = 32
_WINDOWS_AT_ONCE = 2**14


class WindowSmoother(Transformer):
    """Base of smoothers whose window ends at each step, or is centred on it."""

    window: int = param(5, "Steps in the window; fewer at the ends.", at_least=1, search=(3, 5, 9))
    center: bool = param(
        False, "Centre the window. This reads the future, so keep it out of forecasting pipelines."
    )

    capabilities = frozenset({"causal", "columnwise", "missing_values", "smoother"})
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


class MovingAverageSmoother(WindowSmoother):
    """The mean of the observed values in a sliding window."""

    def _smooth(self, values: FloatArray) -> FloatArray:
        if self.window > _LONGEST_DIRECT_WINDOW or np.isnan(values).any():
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


class MedianSmoother(WindowSmoother):
    """The median of the observed values in a sliding window, which removes lone spikes."""

    def _smooth(self, values: FloatArray) -> FloatArray:
        if self.window > _LONGEST_DIRECT_WINDOW:
            return self._rolling(values, "median")

        def reduce(flat: FloatArray) -> FloatArray:
            windows = sliding_window_view(flat, self.window)
            parts = np.array_split(windows, 1 + len(windows) // _WINDOWS_AT_ONCE)
            return np.concatenate([nan_median(part) for part in parts])

        return self._slide(values, np.nan, reduce)


class SavitzkyGolaySmoother(WindowSmoother):
    """The value of a polynomial fitted to a sliding window, which keeps the height of peaks.

    Within the window, a missing value counts as the last one before it.
    """

    window: int = 11
    degree: int = param(2, "Degree of the polynomial.", at_least=0, search=(1, 2, 3))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree >= self.window:
            raise ValueError(
                f"The parameter 'degree' of SavitzkyGolaySmoother must be below the window of "
                f"{self.window}. Got {self.degree}."
            )

    @property
    def context_length(self) -> int | None:
        # The value carried into a gap may lie any distance back.
        return None

    def _smooth(self, values: FloatArray) -> FloatArray:
        values, window = carry_forward(values), min(self.window, len(values))
        place = window // 2 if self.center else window - 1
        weights = _weights(window, self.degree, self.center)
        # Windows that straddle two channels are among the ends, which are replaced.
        smoothed = np.empty(values.shape, order="F")
        inner = np.correlate(values.ravel("F"), weights[place])
        smoothed.ravel("F")[place : place + len(inner)] = inner
        smoothed[:place] = weights[:place] @ values[:window]
        smoothed[len(values) - window + place :] = weights[place:] @ values[-window:]
        return smoothed


@functools.lru_cache(maxsize=32)
def _weights(window: int, degree: int, center: bool) -> FloatArray:
    """Row i maps a window to the fit at its step i: to all of it, or to the steps up to i."""

    def basis(length: int) -> FloatArray:
        polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)
        return np.linalg.qr(polynomials[:, :length]).Q

    if center:
        return basis(window) @ basis(window).T
    weights = np.zeros((window, window))
    for step in range(window):
        fitted = basis(step + 1)
        weights[step, : step + 1] = fitted @ fitted[-1]
    return weights
