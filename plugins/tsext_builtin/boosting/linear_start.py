"""The linear forecast that the trees correct, since trees are slow to learn a weighted mean."""

import numpy as np

from tsext.core import FloatArray, IntArray

_PENALTY = 1e-3
# Rounds of reweighting, which bring the squared loss near the absolute one.
_N_ROUNDS = 3
_ROWS_PER_FIT = 20_000


def step_groups(steps: IntArray) -> IntArray:
    """Steps 0, 1, 2 to 3, 4 to 7 and so on share their weights."""
    return np.asarray(np.frexp(steps)[1])


def fit_linear_start(
    inputs: FloatArray, steps: IntArray, targets: FloatArray, weights: FloatArray, horizon: int
) -> FloatArray:
    """(group of steps, 1 + feature) ridge coefficients, the intercept first."""
    groups = step_groups(steps)
    coefficients = np.zeros((int(horizon - 1).bit_length() + 1, 1 + inputs.shape[1]))
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        rows = rows[:: -(-len(rows) // _ROWS_PER_FIT)]
        design = np.column_stack([np.ones(len(rows)), inputs[rows]])
        errors = targets[rows]
        for _ in range(_N_ROUNDS):
            sizes = np.abs(errors)
            shares = weights[rows] / (sizes + 0.5 * np.median(sizes) + 1e-6)
            weighted = design.T * (shares / (shares.sum() or 1))
            # Few rows call for a stronger penalty.
            penalty = _PENALTY + 0.1 * design.shape[1] / len(rows) * np.median(sizes) ** 2
            gram = weighted @ design + penalty * np.eye(design.shape[1])
            coefficients[group] = np.linalg.solve(gram, weighted @ targets[rows])
            errors = targets[rows] - design @ coefficients[group]
    return coefficients


def linear_start(coefficients: FloatArray, inputs: FloatArray, steps: IntArray) -> FloatArray:
    """Each row's linear forecast."""
    groups = step_groups(steps)
    forecasts = coefficients[groups, 0]
    # A column at a time, so that a row's rounding does not depend on the other rows.
    for of_feature, column in zip(coefficients.T[1:], inputs.T, strict=True):
        forecasts += of_feature[groups] * column
    return np.asarray(forecasts)
