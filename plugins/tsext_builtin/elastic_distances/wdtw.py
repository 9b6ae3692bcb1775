"""Weighted dynamic time warping."""

from tsext.core import param
from tsext_builtin.elastic_distances.base import Elastic
from tsext_builtin.elastic_distances.rule import Rule


class WDTW(Elastic):
    """DTW whose costs grow along a logistic curve with the distance from the diagonal.

    References
    ----------
    Jeong, Jeong and Omitaomu, "Weighted Dynamic Time Warping for Time Series Classification",
    Pattern Recognition 44, 2011.
    """

    g: float = param(
        0.05, "Steepness of the curve; 0 gives half of DTW.", at_least=0, search=(0.01, 0.05, 0.2)
    )

    @property
    def _rule(self) -> Rule:
        return super()._rule._replace(steepness=float(self.g))
