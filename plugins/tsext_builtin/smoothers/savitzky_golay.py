"""The Savitzky-Golay filter."""

import functools

import numpy as np

from tsext.core import FloatArray, carry_forward, param
from tsext_builtin.smoothers.windowed import WindowSmoother


class SavitzkyGolaySmoother(WindowSmoother):
    """The value of a polynomial fitted to a sliding window, which keeps the height of peaks.

    Within the window, a missing value counts as the last one before it.

    References
    ----------
    Savitzky and Golay, "Smoothing and Differentiation of Data by Simplified Least Squares
    Procedures", Analytical Chemistry 36, 1964.
    """

    window: int = 11
    degree: int = param(2, "Degree of the polynomial.", at_least=0, at_most=100, search=(1, 2, 3))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree >= self.window:
            raise ValueError(
                f"The parameter 'degree' of SavitzkyGolaySmoother must be below the window of "
                f"{self.window}. Got {self.degree}."
            )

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
