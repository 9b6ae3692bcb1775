"""Greedy ensemble selection (Caruana, Niculescu-Mizil, Crew and Ksikes, ICML 2004)."""

import numpy as np

from tsext.core import FloatArray


def mean_loss(errors: FloatArray, power: int) -> FloatArray:
    """The mean of absolute errors to a power, along the last axis."""
    return np.asarray((np.abs(errors, dtype=np.float32) ** power).mean(axis=-1, dtype=float))


def greedy_weights(errors: FloatArray, size: int, power: int) -> FloatArray:
    """A weight for each row of errors: the best of `size` greedy picks, with replacement."""
    counts, total = np.zeros(len(errors)), np.zeros(errors.shape[1], dtype=np.float32)
    best, weights = np.inf, counts
    for picked in range(1, size + 1):
        losses = mean_loss((total + errors) / picked, power)
        row = losses.argmin()
        counts[row] += 1
        total += errors[row]
        # A larger ensemble has to gain more than rounding can.
        if losses[row] < best * (1 - 1e-4):
            best, weights = losses[row], counts / picked
    return weights
