"""A smooth season, which the search would otherwise cut into its rises and falls."""

from itertools import accumulate

import numpy as np

from tsext.core import FloatArray, IntArray
from tsext_builtin.ruptures.partition import residuals

FEWEST_CYCLES = 3
N_HARMONICS = 3
# A weaker wave causes no cuts. This is a share of the variance.
_LEAST_SHARE = 0.15


def strongest_wave(values: FloatArray, cuts: IntArray) -> FloatArray | None:
    """One frequency and its harmonics, fitted by least squares beside a line in each segment.

    The period need not be a whole number of steps, nor divide the length. None if no frequency
    stands out.
    """
    from scipy.optimize import minimize_scalar

    times = np.linspace(0, 2 * np.pi, len(values), endpoint=False)
    left = residuals(values, cuts, has_slopes=True)

    def fit(cycles: float) -> tuple[FloatArray, float]:
        harmonics = [*accumulate([np.exp(1j * cycles * times)] * N_HARMONICS, np.multiply)]
        waves = np.array([part for one in harmonics for part in (one.real, one.imag)]).T
        design = residuals(waves, cuts, has_slopes=True)
        weights = np.linalg.lstsq(design.T @ design, design.T @ left)[0]
        return waves @ weights, float(np.var(left - design @ weights))

    power = np.square(np.abs(np.fft.rfft(left, axis=0))).sum(axis=1)
    peak = FEWEST_CYCLES + power[FEWEST_CYCLES:].argmax()
    if power[peak - 1 : peak + 2].sum() <= _LEAST_SHARE * power.sum():
        return None
    best = minimize_scalar(lambda cycles: fit(cycles)[1], bounds=(peak - 0.7, peak + 0.7))
    return fit(best.x)[0]
