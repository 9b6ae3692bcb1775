"""The three nearest neighbours of every window, by z-normalised distance."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext_builtin.matrix_profile.diagonals import WindowTerms, add_likeness

_BLOCK = 64


def middle_neighbours(values: FloatArray, window: int) -> IntArray:
    """For each window, where the middle one of its three nearest non-overlapping ones starts.

    Nearness is the correlation, summed over the columns.
    """
    terms = WindowTerms.of(values, window)
    nearest = _nearest(terms.products_with_first(terms), terms, window // 2 + 1)
    return np.sort(nearest, axis=1)[:, 1]


@compiled
def _offer(best: FloatArray, nearest: IntArray, row: int, other: int, likeness: float) -> None:
    """Put a window among a row's three best, which are kept best first."""
    place = 2
    while place and likeness > best[place - 1, row]:
        best[place, row], nearest[row, place] = best[place - 1, row], nearest[row, place - 1]
        place -= 1
    best[place, row], nearest[row, place] = likeness, other


@compiled
def _nearest(products: FloatArray, terms: WindowTerms, gap: int) -> IntArray:
    """`products` starts as the first window's with each other, and is indexed by the lag."""
    count = products.shape[1]
    best, nearest = np.full((3, count), -np.inf), np.zeros((count, 3), dtype=np.int64)
    likeness = np.empty(count)
    for row in range(count - gap):
        start, size = row + gap, count - row - gap
        likeness[:size] = 0
        add_likeness(likeness[:size], products, gap, terms, row, terms, start)
        for first in range(0, size, _BLOCK):
            block, thirds = likeness[first : min(first + _BLOCK, size)], best[2, start + first :]
            # Most blocks improve nothing, which a loop without branches finds out.
            own_third, hits = best[2, row], 0
            for k in range(len(block)):
                hits += block[k] > min(own_third, thirds[k])
            for k in range(len(block) if hits else 0):
                if block[k] > best[2, row]:
                    _offer(best, nearest, row, start + first + k, block[k])
                if block[k] > thirds[k]:
                    _offer(best, nearest, start + first + k, row, block[k])
    return nearest
