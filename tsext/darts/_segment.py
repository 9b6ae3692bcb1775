"""Change-point detectors in Darts."""

from typing import Any, ClassVar, Self

import numpy as np
from darts import TimeSeries
from darts.ad.detectors.detectors import Detector

from tsext.adapters.classes import Adapter, make_class
from tsext.adapters.rows import Rows
from tsext.adapters.segments import change_marks, segmenter_profile
from tsext.core import IntArray, Segmenter
from tsext.darts import _series
from tsext.darts._private import time_axis
from tsext.darts._saving import Saving


class SegmenterAdapter(Adapter, Saving, Detector):
    """A Darts detector whose `detect` marks the first step of each new segment with 1."""

    _host: ClassVar[str] = "darts"
    _core: Segmenter
    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> len({call}.detect(sine_timeseries(length=100)))
        100
    """

    def _init_host(self) -> None:
        self._core = self._new_core()
        Detector.__init__(self)

    def fit(self, series: Any) -> Self:
        """Do nothing: each series is segmented on its own."""
        self._core.fit([])
        return self

    def change_points(self, series: TimeSeries) -> IntArray:
        """The position of the first step of each new segment."""
        return np.flatnonzero(self.detect(series).values(copy=False))

    def profile(self, series: TimeSeries) -> TimeSeries:
        """For each step, the evidence that a segment starts there."""
        values = segmenter_profile(self._core, _rows(series))
        return TimeSeries(time_axis(series), values, components=["score"], copy=False)

    def _detect_core(self, series: TimeSeries, name: str = "series") -> TimeSeries:
        marks = change_marks(self._core, _rows(series, name))
        return TimeSeries(time_axis(series), marks, components=["label"], copy=False)


def _rows(series: TimeSeries, role: str = "series") -> Rows:
    return _series.read([series], list(series.components), role)


def adapt(core: type[Segmenter]) -> type[Any]:
    """Make the core's Darts detector."""
    return make_class(SegmenterAdapter, core)
