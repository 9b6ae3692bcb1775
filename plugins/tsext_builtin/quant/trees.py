"""Extremely randomised trees (Geurts, Ernst and Wehenkel, Machine Learning 63, 2006).

Features are stored in shuffled blocks, and a node draws whole blocks. So each loop over a node's
cases tries a block's features at once, which scikit-learn's trees can't.
"""

# Compiled `np.random` calls use the thread's own generator, not numpy's global one.
# ruff: noqa: NPY002
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray, compiled
from tsext.lanes import LANES, aligned, if_less, load, spread, store

#: The columns of a node. LEFT counts from the root, is 0 in a leaf, and the right child follows it.
FEATURE, LEFT = range(2)
_EQUAL_GAIN = 1e-9
# On standardised series, a smaller spread is rounding error.
_LEAST_SPREAD = 1e-6


class Split(NamedTuple):
    """A test of one feature; a gain below 0 means that none was found."""

    gain: float
    feature: int
    threshold: float


@compiled
def _draw_thresholds(block: FloatArray, cases: NDArray[np.uint32], out: FloatArray) -> None:
    """Draw a threshold within each feature's range, or infinity for a constant feature."""
    low = high = load(block, cases[0])
    for case in cases:
        value = load(block, case)
        low, high = if_less(value, low, value, low), if_less(high, value, value, high)
    for lane in range(LANES):
        out[0, lane] = np.random.random()
    drawn = low + load(out, 0) * (high - low)
    store(out, 0, if_less(high - low, spread(_LEAST_SPREAD), spread(np.inf), drawn))


@compiled
def split_gains(
    block: FloatArray,
    cases: NDArray[np.uint32],
    targets: FloatArray,
    stops: IntArray,
    xlogx: FloatArray,
    scratch: FloatArray,
) -> FloatArray:
    """Each feature's gain at the threshold in row 0 of `scratch`, or -1 if it splits nothing.

    In classification the cases are sorted by class, and `stops` are where the classes end. In
    regression it is empty. The gain is the fall in the summed entropy or squared error.
    """
    n, threshold, one = len(cases), load(scratch, 0), spread(1.0)
    counts, gains = scratch[1], scratch[2]
    n_left = spread(0.0)
    if len(stops):
        gains[:], start = xlogx[n], 0
        for stop in stops:
            count = spread(0.0)
            for i in range(start, stop):
                count = if_less(threshold, load(block, cases[i]), count, count + one)
            store(scratch, 1, count)
            for lane in range(LANES):
                left = int(counts[lane])
                gains[lane] += xlogx[left] + xlogx[stop - start - left] - xlogx[stop - start]
            n_left, start = n_left + count, stop
    else:
        left_sum, total = spread(0.0), spread(0.0)
        for case in cases:
            value, target = load(block, case), spread(targets[case])
            n_left = if_less(threshold, value, n_left, n_left + one)
            left_sum, total = if_less(threshold, value, left_sum, left_sum + target), total + target
        n_right = spread(n) - n_left
        difference = left_sum / n_left - (total - left_sum) / n_right
        store(scratch, 2, difference * difference * n_left * n_right / spread(n))
    store(scratch, 1, n_left)
    for lane in range(LANES):
        left = int(counts[lane])
        if len(stops):
            gains[lane] -= xlogx[left] + xlogx[n - left]
        gains[lane] = max(gains[lane], 0.0) if 0 < left < n else -1.0
    return np.asarray(gains)


@compiled
def _best_split(
    blocks: FloatArray,
    order: IntArray,
    n_tried: int,
    cases: NDArray[np.uint32],
    targets: FloatArray,
    stops: IntArray,
    xlogx: FloatArray,
) -> Split:
    """The best split in `n_tried` random blocks, or in more if all their features are constant."""
    best, scratch = Split(-0.5, 0, 0.0), aligned(3)
    for i in range(len(order)):
        if i >= n_tried and best.gain >= 0:
            break
        other = i + int(np.random.random() * (len(order) - i))
        order[i], order[other] = order[other], order[i]
        _draw_thresholds(blocks[order[i]], cases, scratch)
        gains = split_gains(blocks[order[i]], cases, targets, stops, xlogx, scratch)
        # The first of equal gains wins, so no lane may always come first.
        first = int(np.random.random() * LANES)
        for turn in range(LANES):
            lane = (first + turn) % LANES
            if gains[lane] > best.gain + _EQUAL_GAIN:
                best = Split(gains[lane], order[i] * LANES + lane, scratch[0, lane])
    return best


@compiled
def grow(
    blocks: FloatArray,
    members: NDArray[np.uint32],
    targets: FloatArray,
    is_classification: bool,
    n_tried: int,
    seed: int,
) -> tuple[IntArray, FloatArray]:
    """A tree on (block, case, lane) features: its nodes, and their thresholds or leaves' answers.

    `members` are the tree's cases, sorted by target.
    """
    np.random.seed(seed)
    counts = np.arange(len(members) + 1.0)
    xlogx, order = counts * np.log(np.maximum(counts, 1)), np.arange(len(blocks))
    nodes, numbers = np.zeros((2 * len(members), 2), np.int32), np.zeros(2 * len(members))
    pending, n_nodes = [(0, members)], 1
    while pending:
        node, cases = pending.pop()
        own, split = targets[cases], Split(-1.0, 0, 0.0)
        if own[0] < own[-1]:
            stops = np.append(np.flatnonzero(own[:-1] < own[1:]) + 1, len(own))
            stops = stops[: len(stops) * is_classification]
            split = _best_split(blocks, order, n_tried, cases, targets, stops, xlogx)
        if split.gain >= 0:
            nodes[node, FEATURE], nodes[node, LEFT] = split.feature, n_nodes
            numbers[node] = split.threshold
            values = blocks[split.feature // LANES, :, split.feature % LANES]
            goes_left = values[cases] <= split.threshold
            pending.append((n_nodes, cases[goes_left]))
            pending.append((n_nodes + 1, cases[~goes_left]))
            n_nodes += 2
        elif is_classification:
            # Among equal series of several classes, each class gets its share of the trees.
            numbers[node] = own[int(np.random.random() * len(own))]
        else:
            numbers[node] = own.mean()
    return nodes[:n_nodes].copy(), numbers[:n_nodes].copy()


@compiled
def vote(
    features: FloatArray, nodes: IntArray, thresholds: FloatArray, roots: IntArray, n_classes: int
) -> FloatArray:
    """Each case's share of the trees' votes for each class, or their mean answer."""
    votes = np.zeros((len(features), max(n_classes, 1)))
    for root in roots:
        for case in range(len(features)):
            node = root
            while nodes[node, LEFT]:
                goes_right = features[case, nodes[node, FEATURE]] > thresholds[node]
                node = root + nodes[node, LEFT] + goes_right
            votes[case, int(thresholds[node]) if n_classes else 0] += (
                1.0 if n_classes else thresholds[node]
            )
    return votes / len(roots)
