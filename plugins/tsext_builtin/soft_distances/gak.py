"""The global alignment kernel."""

import numpy as np

from tsext.core import FloatArray, param
from tsext_builtin.soft_distances.base import SoftDistance


class GAK(SoftDistance):
    """One minus the normalised global alignment kernel.

    References
    ----------
    Cuturi, "Fast Global Alignment Kernels", ICML 2011.
    """

    sigma: float = param(
        10.0,
        "The bandwidth. A good one is the usual gap between two values times the root of the "
        "length; a much smaller one puts every distance at 1.",
        above=0,
        search=(3.0, 10.0, 30.0),
    )

    test_params = ({}, {"sigma": 3.0})
    _is_gak = True

    @property
    def _bandwidth(self) -> float:
        return 2.0 * self.sigma * self.sigma

    def _finish(self, divergences: FloatArray) -> FloatArray:
        return -np.expm1(-divergences)
