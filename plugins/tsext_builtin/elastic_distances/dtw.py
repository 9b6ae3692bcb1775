"""Dynamic time warping."""

import numpy as np

from tsext.core import Cases, FloatArray, IntArray, check_memory, in_threads
from tsext_builtin.elastic_distances.base import Elastic


class DTW(Elastic):
    """Dynamic time warping: the least sum of squared differences over an alignment, with no root.

    All channels share one alignment.

    References
    ----------
    Sakoe and Chiba, "Dynamic Programming Algorithm Optimization for Spoken Word Recognition", IEEE
    Transactions on Acoustics, Speech and Signal Processing 26, 1978.
    """

    def average(self, cases: Cases, center: FloatArray) -> FloatArray:
        """Improve a (time, channel) centre: each step becomes the mean of all that align with it.

        The cases must have no gaps.
        """
        from tsext.lanes import LANES, Blocks
        from tsext_builtin.elastic_distances.averaging import MOVES_IN_A_FLOAT, aligned_sums

        size = 8 * LANES * len(center) * cases.lengths.max() / MOVES_IN_A_FLOAT
        check_memory(self.name(), size, "to average the series", "Pass shorter series.")
        blocks, center = Blocks.of(cases), np.array(center, order="C")

        def align(numbers: IntArray) -> list[FloatArray]:
            return [aligned_sums(center, blocks, block, self._rule.window) for block in numbers]

        parts = in_threads(align, len(blocks.numbers), self.n_jobs, cases.values.size * len(center))
        sums = np.sum([one for part in parts for one in part], axis=0)
        return np.asarray(sums[:, :-1] / sums[:, -1:])
