"""Maximum likelihood for additive smoothing, with the initial state solved for.

The one-step errors are a linear filter of what the initial state's own forecast leaves of the
series. So for given rates the best state is a regression, and only the rates need a search.
"""

import itertools

import numpy as np

from tsext.core import FloatArray

# statsmodels' limits on alpha, beta / alpha, gamma / (1 - alpha) and phi.
_BOUNDS = np.array([(1e-4, 1 - 1e-4)] * 3 + [(0.8, 0.98)])
# The search begins at the best of these. The likelihood often has further peaks in the corners.
_STARTS = np.array([*itertools.product((0.1, 0.4, 0.8), (0.02, 0.3), (0.02, 0.5), [0.97])])
# L-BFGS's first step has length 1, which in these units stays clear of the corners.
_UNIT = 0.05
# By so much may an error's echo grow over the series. Beyond that, a state that cancels the growth
# would fit the past only by knowing it.
_MOST_GROWTH = 10.0


def fit_additive(
    values: FloatArray, period: int, trend: str
) -> tuple[FloatArray, FloatArray, float]:
    """Alpha, beta, gamma and phi; the initial state; and the errors' variance."""
    from scipy.optimize import minimize

    is_free = np.array([True, trend != "none", period > 1, trend == "damped"])

    def rates(free: FloatArray) -> FloatArray:
        shares = np.array([0.0, 0.0, 0.0, 1.0])
        shares[is_free] = free * _UNIT
        return np.asarray(shares * [1, shares[0], 1 - shares[0], 1])

    def loss(free: FloatArray) -> float:
        _, variance, growth = _best_state(values, period, rates(free))
        return float(np.log(variance + 1e-20) + max(np.log(growth / _MOST_GROWTH), 0))

    start = min(np.unique(_STARTS[:, is_free], axis=0) / _UNIT, key=loss)
    best = rates(
        minimize(
            loss, start, method="L-BFGS-B", bounds=_BOUNDS[is_free] / _UNIT, options={"ftol": 1e-7}
        ).x
    )
    return best, *_best_state(values, period, best)[:2]


def _best_state(
    values: FloatArray, period: int, rates: FloatArray
) -> tuple[FloatArray, float, float]:
    from scipy.signal import lfilter

    (alpha, beta, gamma, phi), steps = rates, np.arange(len(values))
    slope = np.cumsum(phi ** (steps + 1.0)) * (beta > 0)
    # How an error moves each later forecast, and the differences that make this die out.
    response = np.r_[
        1, alpha + beta * slope[: period + 1] + gamma * (steps[1 : period + 2] % period == 0)
    ]
    differences = np.convolve(np.r_[1, np.zeros(period - 1), -1], [1, -phi * (beta > 0)])
    memory = np.convolve(differences, response)[: period + 2]
    target, of_slope, of_phase = lfilter(differences, memory, [values, slope, steps % period == 0])
    design = np.zeros((period + 1, len(values)))
    design[0] = of_slope
    for phase in range(period):
        design[1 + phase, phase:] = of_phase[: len(values) - phase]
    gram = design @ design.T
    state = np.linalg.solve(gram + 1e-12 * np.eye(period + 1), design @ target)
    errors, level = target - state @ design, state[1:].mean()
    return (
        np.r_[level, state[0], state[:0:-1] - level],
        errors @ errors / len(errors),
        np.abs(of_phase).max(),
    )
