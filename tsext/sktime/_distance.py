"""Distances in sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sktime.dists_kernels.base import BasePairwiseTransformerPanel

from tsext.core import Cases, Distance, FloatArray, IntArray
from tsext.sktime._base import SktimeAdapter, sktime_class
from tsext.sktime._cases import PANEL_TYPES, as_cases


class DistanceAdapter(SktimeAdapter, BasePairwiseTransformerPanel):
    """Runs a distance core, as a pairwise transformer that sktime's own estimators can use."""

    _tags: ClassVar[dict[str, Any]] = {"X_inner_mtype": PANEL_TYPES, "symmetric": True}
    _example = """
        >>> import numpy as np
        >>> from tsext.sktime import {name}
        >>> X = np.random.default_rng(0).normal(size=(3, 2, 10))
        >>> {call}(X, X[:2]).shape
        (3, 2)
    """

    def path(self, x: Any, y: Any) -> IntArray:
        """The (pair, 2) steps that are matched up; each series is (time,) or (time, channel)."""
        first = as_cases([pd.DataFrame(x)])
        path: IntArray = self._new_core().path(first, as_cases([pd.DataFrame(y)], first.columns))
        return path

    def _transform(self, X: Any, X2: Any = None) -> FloatArray:
        first = as_cases(X)
        second: Cases | None = None if X2 is None or X2 is X else as_cases(X2, first.columns)
        return np.asarray(self._new_core().pairwise(first, second))


def adapt(core: type[Distance]) -> type[Any]:
    """Make the core's sktime pairwise transformer."""
    return sktime_class(DistanceAdapter, core, {})
