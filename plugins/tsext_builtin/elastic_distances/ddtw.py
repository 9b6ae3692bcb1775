"""Derivative dynamic time warping."""

import numpy as np

from tsext.core import Cases, IntArray
from tsext_builtin.elastic_distances.base import Elastic


class DDTW(Elastic):
    """DTW of the series' slopes, which have two steps fewer.

    References
    ----------
    Keogh and Pazzani, "Derivative Dynamic Time Warping", SDM 2001.
    """

    def _preprocess(self, cases: Cases) -> Cases:
        return _slopes(cases)

    def _path(self, first: Cases, second: Cases) -> IntArray:
        return super()._path(first, second) + 1


def _slopes(cases: Cases) -> Cases:
    lengths = np.maximum(cases.lengths - 2, 1)
    bounds = np.r_[0, np.cumsum(lengths)]
    before = np.arange(bounds[-1]) + np.repeat(cases.bounds[:-1] - bounds[:-1], lengths)
    # A series of one or two steps repeats its last, to have one slope.
    last = np.repeat(cases.bounds[1:] - 1, lengths)
    first, middle, after = (cases.values[np.minimum(before + step, last)] for step in range(3))
    return Cases((middle - first) / 2 + (after - first) / 4, bounds)
