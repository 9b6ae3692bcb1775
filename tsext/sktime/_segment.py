"""Change-point detectors in sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tsext.adapters.rows import Rows
from tsext.adapters.segments import change_marks, segmenter_profile
from tsext.core import FloatArray, Segmenter
from tsext.sktime._base import sktime_class
from tsext.sktime._events import EventAdapter


class SegmenterAdapter(EventAdapter):
    """Runs a segmenter core. `predict_segments` tiles the series, and scores are its profile."""

    _core: Segmenter
    _tags: ClassVar[dict[str, Any]] = {"task": "change_point_detection"}
    _example = """
        >>> from sktime.datasets import load_airline
        >>> from tsext.sktime import {name}
        >>> list({call}.fit_predict(load_airline()))
        ['ilocs']
    """

    def update(self, X: Any, y: Any = None) -> Any:
        """Do nothing: each series is segmented on its own."""
        self.check_is_fitted()
        return self

    def _fit(self, X: pd.DataFrame) -> None:
        self._core = self._new_core().fit([])

    def _flags(self, rows: Rows) -> FloatArray:
        return change_marks(self._core, rows)

    def _transform_scores(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._dense(lambda rows: segmenter_profile(self._core, rows), X, ["scores"])

    def _bounds(self, flags: FloatArray) -> tuple[Any, Any]:
        breaks = np.r_[0, np.flatnonzero(flags), len(flags)]
        return breaks[:-1], breaks[1:]


def adapt(core: type[Segmenter]) -> type[Any]:
    """Make the core's sktime detector."""
    return sktime_class(SegmenterAdapter, core, {})
