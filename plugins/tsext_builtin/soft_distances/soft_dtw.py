"""Soft dynamic time warping."""

from tsext.core import FloatArray, param
from tsext_builtin.soft_distances.base import SoftDistance


class SoftDTW(SoftDistance):
    """The soft-DTW divergence: soft-DTW of a pair, less the mean of each with itself.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a Differentiable Loss Function for Time-Series", ICML 2017.

    Blondel, Mensch and Vert, "Differentiable Divergences Between Time Series", AISTATS 2021.
    """

    gamma: float = param(1.0, "Smoothing; towards 0 this becomes DTW.", above=0, search=(0.1, 1.0))

    test_params = ({}, {"gamma": 0.1})
    _is_gak = False

    @property
    def _bandwidth(self) -> float:
        return float(self.gamma)

    def _finish(self, divergences: FloatArray) -> FloatArray:
        return self.gamma * divergences
