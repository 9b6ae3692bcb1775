"""Dynamic time warping."""

from tsext_builtin.elastic_distances.base import Elastic


class DTW(Elastic):
    """Dynamic time warping: the least sum of squared differences over an alignment, with no root.

    All channels share one alignment.
    """
