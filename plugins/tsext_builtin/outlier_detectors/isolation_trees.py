"""An isolation forest as plain arrays, which can be saved and are quick to walk."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

# Rows walk a tree side by side, so that the processor need not wait for each.
_LANES = 64


def _unbuilt_depth(sizes: FloatArray) -> FloatArray:
    """The mean depth that a tree grown to the end would add for leaves of these sizes."""
    harmonic = np.log(np.maximum(sizes - 1, 1)) + np.euler_gamma
    return np.where(sizes > 2, 2 * harmonic - 2 * (sizes - 1) / sizes, sizes - 1.0)


def export(trees: Sequence[Any], n_samples: int) -> tuple[Any, ...]:
    """The arguments of `path_lengths`, from scikit-learn's trees. A leaf leads to itself."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children, lengths = [], []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        lengths.append(tree.compute_node_depths() - 1 + _unbuilt_depth(tree.n_node_samples))
    return (
        roots,
        np.array([tree.max_depth for tree in trees]),
        np.concatenate(children).astype(np.uint32),
        np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.uint32),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate(lengths) / (len(trees) * _unbuilt_depth(np.array(n_samples))),
    )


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
