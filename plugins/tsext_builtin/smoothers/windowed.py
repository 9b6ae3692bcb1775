"""Smoothers over a sliding window."""

import functools

import numpy as np

from tsext.core import FloatArray, Record, Transformer, carry_forward, param


class WindowSmoother(Transformer):
    """Base of smoothers whose window ends at each step, or is centred on it."""

    window: int = param(5, "Steps in the window; fewer at the ends.", at_least=1, search=(3, 5, 9))
    center: bool = param(
        False, "Centre the window. This reads the future, so keep it out of forecasting pipelines."
    )

    capabilities = frozenset({"causal", "missing_values", "smoother"})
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

    def _rolling(self, values: FloatArray, statistic: str) -> FloatArray:
        import pandas as pd

        def of(column: FloatArray) -> FloatArray:
            windows = pd.Series(column, copy=False).rolling(self.window, 1, self.center)
            return np.asarray(getattr(windows, statistic)())

        return np.column_stack([of(column) for column in values.T])


class MovingAverageSmoother(WindowSmoother):
    """The mean of the observed values in a sliding window."""

    def _smooth(self, values: FloatArray) -> FloatArray:
        return self._rolling(values, "mean")


class MedianSmoother(WindowSmoother):
    """The median of the observed values in a sliding window, which removes lone spikes."""

    def _smooth(self, values: FloatArray) -> FloatArray:
        return self._rolling(values, "median")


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
        from scipy.ndimage import correlate1d

        values, window = carry_forward(values), min(self.window, len(values))
        place = window // 2 if self.center else window - 1
        weights = _weights(window, self.degree, self.center)
        smoothed: FloatArray = correlate1d(values, weights[place], 0, origin=place - window // 2)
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
