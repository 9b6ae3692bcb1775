"""Greedy ensemble selection (Caruana, Niculescu-Mizil, Crew and Ksikes, ICML 2004)."""

from collections.abc import Callable

import numpy as np

from tsext.core import FloatArray

#: Maps the errors of each candidate, on the first axis, to its loss.
Loss = Callable[[FloatArray], FloatArray]

# Validation errors are resampled in blocks, because neighbouring ones move together.
_BLOCKS, _BAGS = 12, 10
# A member with less weight than this is not worth its time.
_LEAST_WEIGHT = 0.04


def bagged_weights(errors: FloatArray, size: int, loss: Loss) -> FloatArray:
    """The mean of greedy selections, each on a random half of the errors.

    One selection on a short validation period would follow its noise. `errors` has the shape
    (candidate, value, level), with values in the order of series and time.
    """
    if size == 1:
        return greedy_weights(errors, size, loss)
    rng, total = np.random.default_rng(0), np.zeros(len(errors))
    blocks = np.array_split(np.arange(errors.shape[1]), min(_BLOCKS, errors.shape[1]))
    for _ in range(_BAGS):
        drawn = rng.choice(len(blocks), (len(blocks) + 1) // 2, replace=False)
        total += greedy_weights(
            errors[:, np.concatenate([blocks[one] for one in drawn])], size, loss
        )
    total[total < min(_LEAST_WEIGHT * _BAGS, total.max())] = 0
    return np.asarray(total / total.sum())


def greedy_weights(errors: FloatArray, size: int, loss: Loss) -> FloatArray:
    """A weight for each candidate: the best of `size` greedy picks, with replacement."""
    counts, total = np.zeros(len(errors)), np.zeros(errors.shape[1:], dtype=np.float32)
    best, weights = np.inf, counts
    for picked in range(1, size + 1):
        losses = loss((total + errors) / picked)
        row = losses.argmin()
        counts[row] += 1
        total += errors[row]
        # A larger ensemble has to gain more than rounding can.
        if losses[row] < best * (1 - 1e-4):
            best, weights = losses[row], counts / picked
    return weights
