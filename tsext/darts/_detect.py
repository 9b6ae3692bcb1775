"""Anomaly scorers in Darts."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from darts import TimeSeries, metrics
from darts.ad.scorers import FittableAnomalyScorer
from darts.utils.ts_utils import series2seq

from tsext.adapters.alerts import CHANNELS, COOLDOWN, FLAG, MIN_DURATION, NO_DATA, SCORE, Duration
from tsext.adapters.classes import make_class, unchanged_on_failure
from tsext.adapters.rows import Rows
from tsext.adapters.stream import StreamingAdapter
from tsext.core import BaseDetector, Parameter
from tsext.darts import _series
from tsext.darts._private import with_components
from tsext.darts._saving import Saving

Several: TypeAlias = TimeSeries | Sequence[TimeSeries] | Mapping[Any, TimeSeries]


class ScorerAdapter(StreamingAdapter, Saving, FittableAnomalyScorer):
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

    def fit(self, series: Several) -> Self:
        """Learn what is normal from one series, a list, or a dict that names them."""
        with unchanged_on_failure(self):
            if isinstance(series, Mapping):
                self._fit_rows(_read(series, None))
                self._mark_fitted()
            else:
                super().fit(series)
        return self

    def score(self, series: Several) -> Any:
        """A score for each step, in the form of `series`; higher is stranger."""
        if isinstance(series, Mapping):
            return self._score_core(series)
        return super().score(series)

    def detect(self, series: Several) -> Any:
        """1 where the score is above the threshold from training, and 0 elsewhere."""
        rows = self._rows(series)
        return _like(series, rows.with_values(self._judged(rows)[:, FLAG], ["label"]))

    def score_channels(self, series: Several) -> Any:
        """Each component's score at each step; the largest tell which are to blame."""
        rows = self._rows(series)
        scores = self._judged(rows, by_channel=True)[:, CHANNELS]
        return _like(series, rows.with_values(scores, self._columns))

    def alerts(
        self,
        series: Several,
        *,
        min_duration: Duration = MIN_DURATION,
        cooldown: Duration = COOLDOWN,
        no_data: Duration | None = NO_DATA,
    ) -> pd.DataFrame:
        """A table of the incidents, with their times, peak scores and components to blame.

        Runs of flags shorter than `min_duration` are ignored, and those at most `cooldown` apart
        are one incident. `no_data` steps without a value are one too. Each is a number of steps,
        or a length of time such as "15min".
        """
        return self._alerts(self._rows(series), min_duration, cooldown, no_data)

    def update(self, series: Several) -> Self:
        """Add a chunk of one series or of several to the stream."""
        self._updated(self._chunk(series), is_scored=False)
        return self

    def update_scores(self, series: Several) -> Any:
        """Add a chunk to the stream, and score it."""
        rows = self._chunk(series)
        return _like(series, rows.with_values(self._updated(rows)[:, SCORE], ["score"]))

    def update_alerts(
        self,
        series: Several,
        *,
        min_duration: Duration = MIN_DURATION,
        cooldown: Duration = COOLDOWN,
        no_data: Duration | None = NO_DATA,
    ) -> pd.DataFrame:
        """Add a chunk to the stream, and give the incidents that it opens, prolongs or ends.

        The rules are those of `alerts`. The column `is_new` marks those to page someone for.
        """
        return self._updated_alerts(self._chunk(series), min_duration, cooldown, no_data)

    def _fit_core(self, series: Sequence[TimeSeries]) -> None:
        self._fit_rows(_read(series, None))

    def _score_core(self, series: Several) -> Any:
        rows = self._rows(series)
        return _like(series, rows.with_values(self._judged(rows)[:, SCORE], ["score"]))

    def _rows(self, series: Several) -> Rows:
        self._require_fit()
        return _read(series, self._columns)

    def _chunk(self, series: Several) -> Rows:
        """The rows of an update. In a fleet, a list of one series holds the first."""
        rows, known = self._rows(series), self._known
        if rows.keys is None and not isinstance(series, TimeSeries) and known and len(known) > 1:
            return dataclasses.replace(rows, keys=pd.RangeIndex(1))
        return rows

    def _mark_fitted(self) -> None:
        self._fit_called, self.width_trained_on = True, len(self._columns)

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if self._is_trained():
            self._mark_fitted()


def _listed(given: Several) -> Sequence[TimeSeries]:
    return list(given.values() if isinstance(given, Mapping) else series2seq(given) or ())


def _read(given: Several, columns: Sequence[str] | None) -> Rows:
    series = _listed(given)
    if not series or not all(issubclass(kind, TimeSeries) for kind in set(map(type, series))):
        raise ValueError("Pass a TimeSeries, or a list or a dict with at least one.")
    rows = _series.read(series, columns or list(series[0].components))
    return (
        dataclasses.replace(rows, keys=pd.Index(list(given)))
        if isinstance(given, Mapping)
        else rows
    )


def _like(given: Several, rows: Rows) -> Any:
    """The results for some series, in the form in which those came."""
    values = np.array(rows.values, dtype=float).reshape(rows.bounds[-1], -1, 1)
    names, spans = pd.Index(rows.columns), itertools.pairwise(rows.bounds.tolist())
    results = [
        with_components(one, values[start:stop], names)
        for one, (start, stop) in zip(_listed(given), spans, strict=True)
    ]
    if isinstance(given, Mapping):
        return dict(zip(given, results, strict=True))
    return results[0] if isinstance(given, TimeSeries) else results


def adapt(core: type[BaseDetector]) -> type[Any]:
    """Make the core's Darts scorer."""
    return make_class(ScorerAdapter, core)
