"""The longest common subsequence."""

import numpy as np

from tsext.core import FloatArray, param
from tsext_builtin.elastic_distances.base import Elastic
from tsext_builtin.elastic_distances.rule import Rule


class LCSS(Elastic):
    """One minus the share of the shorter series in the longest common subsequence.

    References
    ----------
    Vlachos, Kollios and Gunopulos, "Discovering Similar Multidimensional Trajectories", ICDE 2002.
    """

    epsilon: float = param(
        1.0, "Steps match within this Euclidean distance.", at_least=0, search=(0.2, 0.5, 1.0)
    )

    @property
    def _rule(self) -> Rule:
        return super()._rule._replace(epsilon=float(self.epsilon))

    def _step_back(
        self, table: FloatArray, i: int, j: int, difference: FloatArray
    ) -> tuple[bool, tuple[int, int]]:
        if table[i, j] and np.linalg.norm(difference) <= self.epsilon:
            return True, (1, 1)
        return False, (1, 0) if table[i - 1, j] >= table[i, j - 1] else (0, 1)
