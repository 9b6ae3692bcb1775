"""The mode of Prophet's posterior, found by least squares in place of Stan's general optimiser."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tsext.core import FloatArray

# The deviations of the priors that Prophet's model fixes: of slope and offset, and of the noise.
_LINE_PRIOR, _NOISE_PRIOR = 5.0, 0.5
# One more, of the regressors' mean effect. If some phases are never seen, as on business days, the
# waves can form a constant, and the mode would give them much of the trend.
_MEAN_EFFECT_PRIOR = 0.05
# A curve that can pass through every value has no mode, so the noise stops here.
_LEAST_NOISE = 1e-10
_MOST_ROUNDS, _MOST_HALVINGS = 200, 20
# The search ends when a round adds less than this to the log posterior.
_TOLERANCE = 1e-6
_ROWS_PER_BLOCK = 2048
# Prophet's `trend_indicator` for a flat trend.
_FLAT = 2


class Posterior:
    """For the data that Prophet gives to Stan, with a linear or a flat trend.

    The coefficients are those of the regressors, the slope, the offset and the slope's changes.
    """

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._values, self._times = np.asarray(data["y"]), np.asarray(data["t"])
        self._regressors = np.asarray(data["X"], dtype=float)
        self._is_share = np.asarray(data["s_m"], dtype=bool)
        self._has_slope = data["trend_indicator"] != _FLAT
        self._changepoints = np.asarray(data["t_change"])
        deviations = np.append(np.asarray(data["sigmas"], dtype=float), [_LINE_PRIOR] * 2)
        means = np.append(self._regressors.mean(axis=0), [0, 0])
        #: The map from all coefficients but the changes to the scores of their normal priors.
        self._priors = np.vstack([np.diag(1 / deviations), means / _MEAN_EFFECT_PRIOR])
        self._change_scale = data["tau"]

    def mode(self, slope: float, offset: float) -> tuple[FloatArray, float]:
        """The coefficients and the noise, by Gauss-Newton steps from a line."""
        count = len(self._is_share)
        best = np.zeros(count + 2 + len(self._changepoints))
        best[count : count + 2], noise, triangle = (slope, offset), 1.0, None
        loss = self.loss(best, noise)
        for _ in range(_MOST_ROUNDS):
            if triangle is None or self._is_share.any():
                triangle = self._linearized(best)
            step = self._penalized(triangle, noise) - best
            trials = (best + step / 2**halvings for halvings in range(_MOST_HALVINGS))
            best = next((one for one in trials if self.loss(one, noise) <= loss), best)
            noise = self._best_noise(best)
            previous, loss = loss, self.loss(best, noise)
            if previous - loss < _TOLERANCE:
                break
        return best, noise

    def loss(self, coefficients: FloatArray, noise: float) -> float:
        """Minus the log posterior, less a constant."""
        normal, changes = np.split(coefficients, [self._priors.shape[1]])
        scores = self.errors(coefficients) / noise, noise / _NOISE_PRIOR, self._priors @ normal
        squares = sum(np.square(part).sum() for part in scores)
        bending = np.abs(changes).sum() / self._change_scale
        return float(squares / 2 + bending + len(self._values) * np.log(noise))

    def errors(self, coefficients: FloatArray) -> FloatArray:
        """The scaled values, less the curve."""
        trend, share, added = self._terms(coefficients)
        return np.asarray(self._values - trend * (1 + share) - added)

    def _terms(self, coefficients: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The trend, the share of it that regressors add, and what the other regressors add."""
        effects, trend = coefficients[: len(self._is_share)], coefficients[len(self._is_share) :]
        shares = effects * self._is_share
        share, added = self._regressors @ shares, self._regressors @ (effects - shares)
        # Time runs from 0 to 1.
        corners = np.concatenate([[0], self._changepoints, [1]])
        return np.interp(self._times, corners, self._trend_inputs(corners) @ trend), share, added

    def _trend_inputs(self, times: FloatArray) -> FloatArray:
        bends = self._has_slope * (times[:, None] - self._changepoints).clip(0)
        return np.column_stack([self._has_slope * times, np.ones(len(times)), bends])

    def _best_noise(self, coefficients: FloatArray) -> float:
        count, squares = len(self._values), np.square(self.errors(coefficients)).sum()
        variance = 2 * squares / (count + np.sqrt(count**2 + 4 * squares / _NOISE_PRIOR**2))
        return max(float(np.sqrt(variance)), _LEAST_NOISE)

    def _linearized(self, coefficients: FloatArray) -> FloatArray:
        """The QR triangle of the inputs and target of the regression that holds near a point."""
        trend, share, _ = self._terms(coefficients)
        triangle: FloatArray = np.empty((0, len(coefficients) + 1))
        for start in range(0, len(trend), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            regressors = self._regressors[rows] * np.where(self._is_share, trend[rows, None], 1)
            trends = self._trend_inputs(self._times[rows]) * (1 + share[rows, None])
            targets = self._values[rows] + trend[rows] * share[rows]
            table = np.vstack([triangle, np.column_stack([regressors, trends, targets])])
            triangle = np.asarray(np.linalg.qr(table, mode="r"))
        return triangle

    def _penalized(self, triangle: FloatArray, noise: float) -> FloatArray:
        """That regression's coefficients under the priors: a ridge, and a lasso for the changes."""
        from scipy.linalg import solve_triangular

        count = self._priors.shape[1]
        ridge = np.pad(noise * self._priors, ((0, 0), (0, triangle.shape[1] - count)))
        upper, lower = np.vsplit(np.linalg.qr(np.vstack([triangle, ridge]), mode="r"), [count])
        changes = lasso(lower[:, count:-1], lower[:, -1], noise**2 / self._change_scale)
        left = upper[:, -1] - upper[:, count:-1] @ changes
        return np.append(solve_triangular(upper[:, :count], left), changes)


def lasso(inputs: FloatArray, targets: FloatArray, penalty: float) -> FloatArray:
    """The coefficients with the least sum of half the squared errors and their penalised sizes.

    The dual is a least-distance problem, which one non-negative regression solves exactly.
    """
    from scipy.optimize import nnls

    size, signed = np.linalg.norm(targets) or 1.0, np.hstack([inputs, -inputs])
    gains = (targets @ signed - penalty) / size
    table = np.vstack([signed, gains])
    weights = nnls(table, np.eye(len(table))[-1], maxiter=100 * len(gains))[0]
    rises, falls = np.split(size * weights / (1 - gains @ weights), 2)
    return np.asarray(rises - falls)


class Backend:
    """Takes the place of a Prophet's `stan_backend`."""

    stan_fit = None
    #: The fit's scaled errors, in the order of time. Prophet skips the fit of a constant.
    errors: FloatArray = np.zeros(1)

    def fit(self, start: Mapping[str, Any], data: Mapping[str, Any]) -> dict[str, FloatArray]:
        """Prophet's `params` at the posterior's mode."""
        posterior, count = Posterior(data), data["K"]
        best, noise = posterior.mode(start["k"], start["m"])
        self.errors = posterior.errors(best)
        beta, k, m, delta = np.split(best[None], [count, count + 1, count + 2], axis=1)
        return {"k": k, "m": m, "delta": delta, "sigma_obs": np.array([[noise]]), "beta": beta}
