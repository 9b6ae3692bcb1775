"""Anomaly scorers in Darts."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from darts import TimeSeries, metrics
from darts.ad.scorers import FittableAnomalyScorer
from darts.utils.ts_utils import series2seq

from tsext.adapters.classes import make_class, unchanged_on_failure
from tsext.adapters.stream import StreamingAdapter
from tsext.core import Detector, Parameter, Record
from tsext.darts import _series
from tsext.darts._private import time_axis


class ScorerAdapter(StreamingAdapter, FittableAnomalyScorer):
    """Runs a detector core. Its scores are one for each step, so to Darts its window is 1."""

    _host: ClassVar[str] = "darts"
    _host_parameters: ClassVar[Sequence[Parameter]] = (
        Parameter(
            "difference",
            Literal["absolute", "signed"],
            "absolute",
            "What is scored of a series and its prediction, in Darts' anomaly models.",
        ),
    )
    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> series = sine_timeseries(length=100)
        >>> len({call}.fit(series[:60]).score(series))
        100
    """

    def _init_host(self) -> None:
        self._new_core()
        if self.difference not in ("absolute", "signed"):
            raise ValueError(f"difference must be 'absolute' or 'signed'. Got {self.difference!r}.")
        FittableAnomalyScorer.__init__(self, is_univariate=True, window=1, window_agg=True)

    def __str__(self) -> str:
        return type(self).__name__

    # Darts' constructor sets these two. As properties, they leave our `window` parameter alone,
    # and keep Darts' function out of saved models.
    window = property(lambda self: 1, lambda self, value: None)
    diff_fn = property(
        lambda self: metrics.ae if self.difference == "absolute" else metrics.err,
        lambda self, value: None,
    )

    def _is_trained(self) -> bool:
        return "_core" in vars(self)

    def fit(self, series: TimeSeries | Sequence[TimeSeries]) -> Self:
        """Learn what is normal from one series or several."""
        with unchanged_on_failure(self):
            super().fit(series)
        return self

    def detect(self, series: TimeSeries | Sequence[TimeSeries]) -> Any:
        """1 where the score is above the threshold from training, and 0 elsewhere."""
        return self._each(
            series, lambda record: self._core.flags(self._core.score(record)), "label"
        )

    def update(self, series: TimeSeries) -> Self:
        """Add a chunk to the stream of a causal scorer. The model stays as it is."""
        self._require_fit()
        self._remember(_series.read(series2seq(series), self._columns))
        return self

    def update_scores(self, series: TimeSeries) -> TimeSeries:
        """Add a chunk to the stream, and score it."""
        return self.update(series).score(series)

    def _fit_core(self, series: Sequence[TimeSeries]) -> None:
        self._fit_rows(_series.read(series, list(series[0].components)))

    def _score_core(self, series: Sequence[TimeSeries]) -> Any:
        return self._each(series, self._core.score, "score")

    def _each(self, given: Any, method: Callable[[Record], Any], name: str | None) -> Any:
        self._require_fit()
        rows = _series.read(series := series2seq(given), self._columns)
        parts = np.split(self._by_row(rows, method).astype(float), rows.bounds[1:-1])
        components = [name] if name else self._columns
        results = [
            TimeSeries(time_axis(one), values, components=components, copy=False)
            for one, values in zip(series, parts, strict=True)
        ]
        return results[0] if isinstance(given, TimeSeries) else results

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if self._is_trained():
            self._fit_called, self.width_trained_on = True, len(self._columns)


def score_channels(self: ScorerAdapter, series: TimeSeries | Sequence[TimeSeries]) -> Any:
    """Each component's error at each step; the largest tell which components are to blame."""
    return self._each(series, lambda record: self._core.channel_scores(record), None)


def adapt(core: type[Detector]) -> type[Any]:
    """Make the core's Darts scorer."""
    methods = [score_channels] * ("channel_scores" in core.capabilities)
    return make_class(ScorerAdapter, core, **{one.__name__: one for one in methods})
