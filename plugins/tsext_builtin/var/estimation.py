"""Least squares for a vector autoregression."""

import numpy as np

from tsext.core import FloatArray, linear_algebra

# Errors beyond this many median ones weigh less in the covariates' effects, as in Huber's loss.
_USUAL_ERRORS = 2.0
_N_ROUNDS, _N_REWEIGHTINGS = 3, 4


def lagged(values: FloatArray, table: FloatArray, order: int) -> FloatArray:
    """A row for each step: 1, the regressors, the values at each lag, and last the step's own."""
    lags = [values[order - lag : len(values) - lag] for lag in (*range(1, order + 1), 0)]
    return np.hstack([np.ones((len(values) - order, 1)), table[order:], *lags])


def without_explosion(
    params: FloatArray, inputs: FloatArray, targets: FloatArray, order: int
) -> FloatArray:
    """Damp the lags until they grow no faster than the standardised training values can have.

    A few late spikes are fitted best by a root far above 1. A true one would have raised the
    first errors to no more than the series' own size.
    """
    count, width = targets.shape
    lags, others = params[-order * width :], inputs[:, : -order * width]
    companion = np.eye(len(lags), k=width)
    companion[:, :width] = lags
    radius = np.abs(np.linalg.eigvals(companion)).max()
    limit = (targets - inputs @ params).std(axis=0).min().clip(1e-16, 1) ** (-1 / count)
    if radius <= limit:
        return params
    lags = lags * ((limit / radius) ** np.arange(1, order + 1)).repeat(width)[:, None]
    left = targets - inputs[:, -len(lags) :] @ lags
    return np.vstack([np.linalg.lstsq(others, left, rcond=1e-12)[0], lags])


def best_order(values: FloatArray, table: FloatArray, most: int, criterion: str) -> int:
    """The order with the least criterion, each judged on the steps after the first `most`."""
    count, width = len(values) - most, values.shape[1]
    # The orders are nested, so one factorisation holds the residuals of all: its last rows.
    rows = lagged(values, table, most)
    with linear_algebra(*rows.shape):
        triangle = np.asarray(np.linalg.qr(rows, mode="r"))
    orders = np.arange(1, most + 1)
    residuals = [triangle[1 + table.shape[1] + order * width :, -width:] for order in orders]
    # Below this floor, a gain is only rounding: the series follows exactly from its past.
    floor = 1e-10 * np.sqrt(count)
    fits = [2 * np.log(np.linalg.svdvals(part).clip(floor)).sum() for part in residuals]
    price = {"aic": 2, "bic": np.log(count), "hqic": 2 * np.log(np.log(count))}[criterion]
    return int(orders[np.argmin(fits + price * orders * width**2 / count)])


def direct_effects(values: FloatArray, covariates: FloatArray, order: int) -> FloatArray:
    """The (covariate, column) slopes of regressions whose errors are autoregressions.

    This is Cochrane and Orcutt's iteration, with less weight on spikes.
    """
    effects = np.zeros((covariates.shape[1], values.shape[1]))
    for column, own in enumerate(values.T):
        table = np.column_stack([np.ones(len(own)), covariates, own])
        for _ in range(_N_ROUNDS):
            rest = own - covariates @ effects[:, column]
            rows = lagged(rest[:, None], table[:, :0], order)
            with linear_algebra(*rows.shape):
                lags = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=1e-12)[0][1:]
            filtered = [np.convolve(one, np.r_[1, -lags], "valid") for one in table.T]
            effects[:, column] = _robust_slopes(np.column_stack(filtered))[1:]
    return effects


def _robust_slopes(table: FloatArray) -> FloatArray:
    """The regression of the last column on the others."""
    weighted = table
    for _ in range(1 + _N_REWEIGHTINGS):
        slopes = np.linalg.lstsq(weighted[:, :-1], weighted[:, -1], rcond=1e-12)[0]
        sizes = np.abs(table[:, -1] - table[:, :-1] @ slopes)
        usual = max(_USUAL_ERRORS * float(np.median(sizes)), 1e-9)
        weighted = table * np.sqrt(usual / sizes.clip(usual))[:, None]
    return np.asarray(slopes)
