"""Ridge regression from sums over batches of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsext.core._record import FloatArray

#: Penalties to choose from, relative to the inputs' mean sum of squares.
PENALTIES = np.logspace(-9, 1, 41)


class RidgeFit(NamedTuple):
    """(input, output) coefficients, and the relative penalty that gave them."""

    coefficients: FloatArray
    penalty: float


class RidgeSums:
    """All that a ridge regression needs to know of the rows that were added."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        self.gram, self.cross = np.zeros((n_inputs, n_inputs)), np.zeros((n_inputs, n_outputs))
        self.total, self.n_rows = 0.0, 0

    def add(self, inputs: FloatArray, targets: FloatArray) -> None:
        """Take in (row, input) and (row, output) arrays."""
        self.gram += inputs.T @ inputs
        self.cross += inputs.T @ targets
        self.total += float(np.vdot(targets, targets))
        self.n_rows += len(inputs)

    def solve(self, penalty: float | None) -> RidgeFit:
        """The fit for a penalty; None chooses it by generalised cross-validation."""
        eigenvalues, basis = np.linalg.eigh(self.gram)
        projected = basis.T @ self.cross
        penalties = PENALTIES if penalty is None else np.array([penalty])
        inverse = 1 / (eigenvalues + penalties[:, None] * (eigenvalues.mean() or 1.0))
        explained = (inverse * (2 - inverse * eigenvalues)) @ np.square(projected).sum(axis=1)
        freedom = np.maximum(self.n_rows - inverse @ eigenvalues, 1e-9)
        best = np.argmin(np.maximum(self.total - explained, 0) / freedom**2)
        return RidgeFit(basis @ (inverse[best, :, None] * projected), float(penalties[best]))


def cross_validated(folds: Sequence[RidgeSums]) -> FloatArray:
    """The coefficients of all folds, at the penalty under which each is best told by the others.

    The folds follow each other in time. Overlapping windows are far from independent, so a fold's
    neighbours take no part in its forecast.
    """
    gram, cross = (np.sum([getattr(fold, name) for fold in folds], 0) for name in ("gram", "cross"))
    # Inputs of all sizes are penalised alike.
    sizes = np.sqrt(np.diag(gram))
    scale = np.divide(1, sizes, out=np.zeros(len(gram)), where=sizes > 1e-6 * sizes.max())[:, None]
    penalties = np.logspace(-6, 2, 17)
    errors = np.zeros(len(penalties))
    for number, fold in enumerate(folds):
        near = folds[max(number - 1, 0) : number + 2]
        far_gram = gram - sum(one.gram for one in near)
        eigenvalues, basis = np.linalg.eigh(scale * far_gram * scale.T)
        basis = scale * basis
        projected, own = basis.T @ (cross - sum(one.cross for one in near)), basis.T @ fold.cross
        inverse = 1 / (eigenvalues + penalties[:, None])
        squares = (basis.T @ fold.gram @ basis) * (projected @ projected.T)
        errors += ((inverse @ squares) * inverse).sum(1) - 2 * inverse @ (projected * own).sum(1)
    penalised = scale * gram * scale.T + penalties[errors.argmin()] * np.eye(len(gram))
    return np.asarray(scale * np.linalg.solve(penalised, scale * cross))
