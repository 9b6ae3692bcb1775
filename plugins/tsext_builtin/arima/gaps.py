"""Fitting an ARIMA to a series with gaps, which only the Kalman filter can skip."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Model
from tsext_builtin.arima.estimation import information_criteria, polynomials
from tsext_builtin.arima.statespace import DIFFUSE, Filter

# The step of the numerical gradient; the diffuse start leaves the likelihood ten digits.
_STEP = 1e-5


def fit_with_gaps(
    model: Model,
    free: Sequence[FloatArray],
    values: FloatArray,
    regressors: FloatArray,
    n_steps: int,
    max_iter: int,
) -> Model:
    """The entries of a model that change when its likelihood skips the gaps that it bridged."""
    from scipy.optimize import minimize

    # Regressors of one size suit the optimiser.
    sizes = np.nanmax(np.abs(regressors), axis=0).clip(1)
    parts = [model["beta"] * sizes, *free]
    start, bounds = np.concatenate(parts), np.cumsum([len(part) for part in parts[:-1]])
    # A step that only fixes the unknown start has a huge variance, and tells nothing else.
    plain = Filter(model | {"arma": 0 * model["arma"]}, values - regressors.sum(axis=1), 1, None)
    misses, spreads = plain.innovations()
    counted = ~np.isnan(misses) & (spreads < DIFFUSE / 10)

    def evaluate(params: FloatArray) -> Model:
        scaled, *free = np.split(params, bounds)
        found: Model = {"beta": scaled / sizes, "arma": np.concatenate(polynomials(free))}
        kalman = Filter(model | found, values - regressors @ found["beta"], 1, None)
        misses, spreads = kalman.innovations()[:, counted]
        variance = float(np.mean(misses**2 / spreads)) + 1e-24
        log_likelihood = -np.sum(np.log(2 * np.pi * variance * spreads) + 1) / 2
        criteria = information_criteria(log_likelihood, len(params) + 1, n_steps)
        return found | {"variance": variance, "n_steps": n_steps, **criteria}

    def loss(params: FloatArray) -> float:
        return float(evaluate(params)["aic"] / n_steps)

    options = {"maxiter": max_iter, "eps": _STEP}
    best = minimize(loss, start, method="L-BFGS-B", options=options).x if len(start) else start
    return evaluate(best)
