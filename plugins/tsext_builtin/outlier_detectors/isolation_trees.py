"""An isolation forest as plain arrays, which can be saved and are quick to walk."""

from typing import Any

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

# Rows walk a tree side by side, so that the processor need not wait for each.
_LANES = 64
# A feature with a smaller range in a node is not split, since only rounding varies it.
_LEAST_RANGE = 1e-7


def _unbuilt_depth(sizes: FloatArray) -> FloatArray:
    """The mean depth that a tree grown to the end would add for leaves of these sizes."""
    harmonic = np.log(np.maximum(sizes - 1, 1)) + np.euler_gamma
    return np.where(sizes > 2, 2 * harmonic - 2 * (sizes - 1) / sizes, sizes - 1.0)


def grow(
    rows: FloatArray, n_trees: int, n_samples: int, rng: np.random.Generator
) -> tuple[Any, ...]:
    """The arguments of `path_lengths`, for trees that each split `n_samples` of the rows."""
    columns, max_depth = np.ascontiguousarray(rows.T, np.float32), (n_samples - 1).bit_length()
    trees = [
        _grow_tree(columns, rng.choice(len(rows), n_samples, replace=False), max_depth, rng)
        for _ in range(n_trees)
    ]
    counts = np.array([len(tree[0]) for tree in trees])
    roots = counts.cumsum() - counts
    children, features, thresholds, depths, sizes = map(np.concatenate, zip(*trees, strict=True))
    return (
        roots,
        np.maximum.reduceat(depths, roots),
        (children + roots.repeat(counts)[:, None]).astype(np.uint32),
        features.astype(np.uint32),
        thresholds,
        (depths + _unbuilt_depth(sizes)) / (n_trees * _unbuilt_depth(np.array(n_samples))),
    )


@compiled
def _grow_tree(
    columns: FloatArray, sample: IntArray, max_depth: int, rng: np.random.Generator
) -> tuple[IntArray, IntArray, FloatArray, IntArray, IntArray]:
    """Each node's children, feature, threshold, depth and size. A leaf leads to itself."""
    most = 2 * len(sample)
    children, thresholds = np.empty((most, 2), np.int64), np.zeros(most)
    features, depths = np.zeros(most, np.int64), np.zeros(most, np.int64)
    starts, sizes = np.zeros(most, np.int64), np.full(most, len(sample))
    candidates, node, n_nodes = np.arange(len(columns)), 0, 1
    while node < n_nodes:
        children[node, 0] = children[node, 1] = node
        own = sample[starts[node] : starts[node] + sizes[node]]
        # Features are drawn without replacement, until one varies.
        for n_tried in range(len(columns) if depths[node] < max_depth and len(own) > 1 else 0):
            drawn = n_tried + int(rng.random() * (len(columns) - n_tried))
            feature = candidates[drawn]
            candidates[drawn], candidates[n_tried] = candidates[n_tried], feature
            column = columns[feature]
            low = high = column[own[0]]
            for row in own:
                low, high = min(low, column[row]), max(high, column[row])
            if high - low <= _LEAST_RANGE:
                continue
            threshold, n_left = low + rng.random() * (high - low), 0
            threshold = threshold if threshold < high else low
            for place in range(len(own)):
                row = own[place]
                own[place], own[n_left] = own[n_left], row
                n_left += column[row] <= threshold
            features[node], thresholds[node] = feature, threshold
            for side in range(2):
                children[node, side], depths[n_nodes] = n_nodes, depths[node] + 1
                starts[n_nodes] = starts[node] + side * n_left
                sizes[n_nodes] = len(own) - n_left if side else n_left
                n_nodes += 1
            break
        node += 1
    return children[:node], features[:node], thresholds[:node], depths[:node], sizes[:node]


@compiled
def path_lengths(
    rows: FloatArray,
    roots: IntArray,
    depths: IntArray,
    children: IntArray,
    features: IntArray,
    thresholds: FloatArray,
    lengths: FloatArray,
) -> FloatArray:
    """Each row's mean depth over the trees, relative to that of a usual row."""
    totals, nodes = np.zeros(len(rows)), np.empty(_LANES, dtype=np.uint32)
    for start in range(0, len(rows), _LANES):
        block = rows[start : start + _LANES]
        for tree in range(len(roots)):
            nodes[:] = roots[tree]
            for _ in range(depths[tree]):
                for lane in range(len(block)):
                    node = nodes[lane]
                    side = np.uint32(block[lane, features[node]] > thresholds[node])
                    nodes[lane] = children[node, side]
            for lane in range(len(block)):
                totals[start + lane] += lengths[nodes[lane]]
    return totals
