"""Ridge regression from sums over batches of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core._blas import linear_algebra
from tsext.core._record import FloatArray

#: Penalties to choose from, relative to the inputs' mean sum of squares.
PENALTIES = np.logspace(-9, 1, 41)
_ROUNDING, _LEAST_FREEDOM = 1e-12, 1e-3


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
        with linear_algebra(*inputs.shape):
            self.gram += inputs.T @ inputs
            self.cross += inputs.T @ targets
        self.total += float(np.vdot(targets, targets))
        self.n_rows += len(inputs)

    def solve(self, penalty: float | None) -> RidgeFit:
        """The fit for a penalty; None chooses it by generalised cross-validation."""
        with linear_algebra(*self.gram.shape):
            eigenvalues, basis = np.linalg.eigh(self.gram)
            projected = basis.T @ self.cross
        penalties = PENALTIES if penalty is None else np.array([penalty])
        inverse = 1 / (eigenvalues + penalties[:, None] * (eigenvalues.mean() or 1.0))
        explained = (inverse * (2 - inverse * eigenvalues)) @ np.square(projected).sum(axis=1)
        left, freedom = self.total - explained, self.n_rows - inverse @ eigenvalues
        # Rounding must not decide, in an exact fit or in one that has no rows to spare.
        scores = left * (left > _ROUNDING * self.total) / freedom.clip(_LEAST_FREEDOM) ** 2
        best = np.argmin(np.where(freedom > _LEAST_FREEDOM, scores, np.inf))
        return RidgeFit(basis @ (inverse[best, :, None] * projected), float(penalties[best]))


def pooled(folds: Sequence[RidgeSums]) -> RidgeSums:
    """The sums over all folds."""
    whole = RidgeSums(*folds[0].cross.shape)
    vars(whole).update({name: sum(vars(fold)[name] for fold in folds) for name in vars(whole)})
    return whole


def best_penalty(folds: Sequence[RidgeSums]) -> float:
    """The one of `PENALTIES` under which each fold is best forecast from the others."""
    whole = pooled(folds)
    scale = np.full((len(whole.gram), 1), (np.diag(whole.gram).mean() or 1.0) ** -0.5)
    return float(PENALTIES[_held_out_errors(folds, scale, PENALTIES).argmin()])


def cross_validated(
    folds: Sequence[RidgeSums], is_used: NDArray[np.bool_] | bool = True
) -> FloatArray:
    """The coefficients of all folds, with a penalty chosen likewise, for inputs of any sizes."""
    whole, penalties = pooled(folds), np.logspace(-6, 2, 17)
    sizes = np.sqrt(np.diag(whole.gram) * is_used)[:, None]
    scale = np.divide(1, sizes, out=np.zeros(sizes.shape), where=sizes > 1e-6 * sizes.max())
    penalty = penalties[_held_out_errors(folds, scale, penalties).argmin()]
    penalised = scale * whole.gram * scale.T + penalty * np.eye(len(scale))
    return np.asarray(scale * np.linalg.solve(penalised, scale * whole.cross))


def _held_out_errors(
    folds: Sequence[RidgeSums], scale: FloatArray, penalties: FloatArray
) -> FloatArray:
    """The squared error of each penalty, less a constant, with the inputs multiplied by `scale`.

    The folds follow each other in time. Overlapping windows are far from independent, so a fold's
    neighbours take no part in its forecast.
    """
    errors = np.zeros(len(penalties))
    for number, fold in enumerate(folds):
        far = pooled([one for place, one in enumerate(folds) if abs(place - number) > 1])
        with linear_algebra(*far.gram.shape):
            eigenvalues, basis = np.linalg.eigh(scale * far.gram * scale.T)
        basis = scale * basis
        projected, own = basis.T @ far.cross, basis.T @ fold.cross
        inverse = 1 / (eigenvalues + penalties[:, None])
        squares = (basis.T @ fold.gram @ basis) * (projected @ projected.T)
        errors += ((inverse @ squares) * inverse).sum(1) - 2 * inverse @ (projected * own).sum(1)
    return errors
