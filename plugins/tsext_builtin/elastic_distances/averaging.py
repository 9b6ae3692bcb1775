"""DTW barycentre averaging (Petitjean, Ketterlin and Gançarski, Pattern Recognition 44, 2011)."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext.lanes import LANES, Blocks, aligned, if_less, load, spread, store
from tsext_builtin.elastic_distances.search import band

# A move is one of three, and a float holds this many of them exactly, at two bits each.
MOVES_IN_A_FLOAT = 26
_DIAGONAL, _UP, _LEFT = range(3)


@compiled
def _best_moves(
    center: FloatArray, block: FloatArray, lengths: IntArray, window: float
) -> FloatArray:
    """The last move of the best alignment to each cell, as (centre's steps packed, step, lane)."""
    (n, n_channels), longest = center.shape, len(block)
    n_packed = -(-n // MOVES_IN_A_FLOAT)
    moves, row, edges = aligned(n_packed * longest), aligned(longest + 1), aligned(2)
    moves[:], row[0], row[1:] = 0, 0, np.inf
    outside, is_ragged = spread(np.inf), lengths[0] < longest and window < 1
    for i in range(n):
        first, last = band(i, n, longest, window)
        for lane in range(LANES * is_ragged):
            low, high = band(i, n, lengths[lane], window)
            edges[0, lane], edges[1, lane] = low, high
            first, last = min(first, low), max(last, high)
        digit, packed = float(1 << 2 * (i % MOVES_IN_A_FLOAT)), i // MOVES_IN_A_FLOAT * longest
        diagonal, left = load(row, first), outside
        store(row, first, outside)
        for j in range(first, last + 1):
            up = load(row, j + 1)
            best = if_less(up, diagonal, up, diagonal)
            move = if_less(up, diagonal, spread(_UP * digit), spread(_DIAGONAL * digit))
            move = if_less(left, best, spread(_LEFT * digit), move)
            store(moves, packed + j, load(moves, packed + j) + move)
            cost = spread(0.0)
            for channel in range(n_channels):
                difference = spread(center[i, channel]) - load(block, j * n_channels + channel)
                cost = cost + difference * difference
            left, diagonal = cost + if_less(left, best, left, best), up
            if is_ragged:
                left = if_less(spread(float(j)), load(edges, 0), outside, left)
                left = if_less(load(edges, 1), spread(float(j)), outside, left)
            store(row, j + 1, left)
    return moves.reshape(n_packed, longest, LANES)


@compiled
def aligned_sums(center: FloatArray, blocks: Blocks, block: int, window: float) -> FloatArray:
    """For each step of the centre, the sum and the number of a block's values aligned with it."""
    values, starts, numbers, lengths = blocks
    series = values[starts[block] : starts[block + 1]]
    moves = _best_moves(center, series, lengths[block], window)
    sums = np.zeros((len(center), center.shape[1] + 1))
    for lane in range(LANES):
        if lane and numbers[block, lane] == numbers[block, lane - 1]:
            break
        i, j = len(center) - 1, lengths[block, lane] - 1
        while i >= 0 and j >= 0:
            for channel in range(center.shape[1]):
                sums[i, channel] += series[j, channel, lane]
            sums[i, -1] += 1
            move = int(moves[i // MOVES_IN_A_FLOAT, j, lane]) >> 2 * (i % MOVES_IN_A_FLOAT) & 3
            i, j = i - (move != _LEFT), j - (move != _UP)
    return sums
