"""Growing and applying the trees."""

# Compiled `np.random` calls use the thread's own generator, not numpy's global one.
# ruff: noqa: NPY002
import math

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext_builtin.tsforest.features import interval_features, summarize
from tsext_builtin.tsforest.splits import MOST_CASES, best_splits

#: The columns of a node. LEFT counts from the root, is 0 in a leaf, and the right child follows it.
KIND, CHANNEL, START, STOP, LEFT = range(5)


@compiled
def _draw_distinct(pool: IntArray, size: int, out: IntArray) -> IntArray:
    """Draw the root of `size` distinct numbers below it; `pool` is all zeros, and stays so."""
    drawn = out[: int(math.sqrt(size))]
    for i in range(len(drawn)):
        drawn[i] = int(np.random.random() * size)
        while pool[drawn[i]]:
            drawn[i] = int(np.random.random() * size)
        pool[drawn[i]] = 1
    for number in drawn:
        pool[number] = 0
    return drawn


@compiled
def draw_intervals(length: int, n_channels: int) -> IntArray:
    """Rows of channel, start and stop. Several channels get their number's root in draws."""
    n_draws, root = math.ceil(math.sqrt(n_channels)), int(math.sqrt(length))
    intervals, count = np.empty((n_draws * root * root, 3), np.int64), 0
    pool, widths, starts = (
        np.zeros(length, np.int64),
        np.empty(root, np.int64),
        np.empty(root, np.int64),
    )
    for _ in range(n_draws):
        for less_one in _draw_distinct(pool, length, widths):
            for start in _draw_distinct(pool, length - less_one, starts):
                channel = int(np.random.random() * n_channels) if n_channels > 1 else 0
                intervals[count, 0], intervals[count, 1] = channel, start
                intervals[count, 2] = start + less_one + 1
                count += 1
    return intervals[:count]


@compiled
def _draw_evenly(cases: IntArray, size: int) -> IntArray:
    """At most `size` cases, one from each run. The first and the last make sure of two targets."""
    if len(cases) <= size:
        return cases
    drawn = np.empty(size, cases.dtype)
    for run in range(size):
        start, stop = run * len(cases) // size, (run + 1) * len(cases) // size
        drawn[run] = cases[start + int(np.random.random() * (stop - start))]
    drawn[0], drawn[-1] = cases[0], cases[-1]
    return drawn


@compiled
def _partition(
    sums: FloatArray, cases: IntArray, node: IntArray, threshold: float
) -> tuple[IntArray, IntArray]:
    """The cases that go left at a node and those that go right, each in their order."""
    left, right, n_left = np.empty_like(cases), np.empty_like(cases), 0
    kind, channel, start, stop = node[KIND], node[CHANNEL], node[START], node[STOP]
    for i, case in enumerate(cases):
        # Writing to both sides spares a branch that can't be predicted.
        left[n_left] = right[i - n_left] = case
        n_left += summarize(sums, case, channel, start, stop)[kind] <= threshold
    return left[:n_left], right[: len(cases) - n_left]


@compiled
def grow(
    sums: FloatArray, sample: IntArray, targets: FloatArray, n_classes: int, seed: int
) -> tuple[IntArray, FloatArray]:
    """One tree's nodes, and for each its threshold (in a leaf, its answer) and gain.

    `sample` holds the numbers of the tree's cases, sorted by target.
    """
    np.random.seed(seed)
    n_channels, length = sums.shape[1], sums.shape[2] - 1
    counts = np.arange(MOST_CASES + 1.0)
    xlogx = counts * np.log(np.maximum(counts, 1))
    nodes, numbers = np.zeros((2 * len(sample), 5), np.int32), np.zeros((2 * len(sample), 2))
    members, node = [sample], 0
    while node < len(members):
        cases = members[node]
        if targets[cases[0]] < targets[cases[-1]]:
            # Half of the paper's intervals give the same accuracy.
            intervals = draw_intervals(length, n_channels)[::2]
            judges = _draw_evenly(cases, MOST_CASES)
            features = interval_features(sums, intervals, judges)
            best = best_splits(features, targets[judges], n_classes > 0, xlogx)
            # Margins of different kinds are on different scales, so chance breaks their ties.
            kind = np.argmax((best[:, 0] > 0) + np.random.random(3))
            gain, _, threshold, number = best[kind]
            if gain > 0:
                channel, start, stop = intervals[int(number)]
                nodes[node, KIND], nodes[node, LEFT] = kind, len(members)
                nodes[node, CHANNEL], nodes[node, START], nodes[node, STOP] = channel, start, stop
                numbers[node, 0], numbers[node, 1] = threshold, gain
                members.extend(_partition(sums, cases, nodes[node], threshold))
        if not nodes[node, LEFT]:
            own = targets[cases]
            answer = np.bincount(own.astype(np.int64)).argmax() if n_classes else own.mean()
            numbers[node, 0] = answer
        node += 1
    return nodes[:node].copy(), numbers[:node].copy()


@compiled
def vote(
    sums: FloatArray, nodes: IntArray, thresholds: FloatArray, roots: IntArray, n_classes: int
) -> FloatArray:
    """Each series' share of the trees' votes for each class, or their mean answer."""
    votes = np.zeros((len(sums), max(n_classes, 1)))
    for root in roots:
        for case in range(len(sums)):
            node = root
            while nodes[node, LEFT]:
                channel, start, stop = nodes[node, CHANNEL], nodes[node, START], nodes[node, STOP]
                value = summarize(sums, case, channel, start, stop)[nodes[node, KIND]]
                node = root + nodes[node, LEFT] + (value > thresholds[node])
            if n_classes:
                votes[case, int(thresholds[node])] += 1
            else:
                votes[case, 0] += thresholds[node]
    return votes / len(roots)
