"""The series that an sktime forecaster keeps, from `fit` through every `update`."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sktime.datatypes import convert_to
from sktime.forecasting.base import ForecastingHorizon

from tsext.adapters import plain
from tsext.adapters.dataset import Covariates, Dataset
from tsext.adapters.history import Chunk, History, check_spacing
from tsext.adapters.packed import NEVER
from tsext.core import Forecaster, IntArray
from tsext.sktime import _frames as frames
from tsext.sktime import _marks
from tsext.sktime._base import SktimeAdapter
from tsext.sktime._exogenous import Exogenous
from tsext.sktime._panels import PanelForecaster


class HistoryKeeper(SktimeAdapter, PanelForecaster):
    """Holds the data that a forecaster goes on from, and keeps sktime's cutoff in step with it.

    Each series of a panel has its own cutoff. Rows after a cutoff are kept but never read, since
    sktime's backtests move cutoffs backwards as well as forwards.
    """

    _core: Forecaster
    _data: Dataset
    #: For each series, the tick after its cutoff.
    _stops: IntArray
    _exogenous: Exogenous | None
    _columns: pd.Index
    _index_names: list[Any]
    _rebuilt: ClassVar[frozenset[str]] = frozenset(
        {"_data", "_stops", "_exogenous", "_columns", "_index_names", "_pretrained_attrs"}
        | {"_y", "_X", "_y_metadata", "_y_mtype_last_seen", "_is_vectorized", "_y_schema"}
    )

    @property
    def _takes_arrays(self) -> bool:
        """Whether the last `y` was an array, which sktime has numbered from 0."""
        return bool(self._y_metadata["mtype"] == "np.ndarray")

    def _assign_roles(self, X: pd.DataFrame) -> Exogenous:
        return Exogenous.of(X, self._new_core(), vars(self))

    def _take_training_data(self, y: pd.DataFrame, X: pd.DataFrame | None) -> None:
        self._columns, self._index_names = y.columns, list(y.index.names)
        history = History.of(Chunk.alone(frames.read(y, y.columns, "y")[0]), is_sketched=False)
        self._exogenous = None if X is None else self._assign_roles(X)
        schema = (self._exogenous or Exogenous()).schema(list(y.columns))
        self._data = Dataset(history, schema, history.earliest, *self._read_exogenous(X, history))
        self._stops = history.values.stops
        self._publish_cutoff()

    def _take_new_data(self, y: pd.DataFrame, X: pd.DataFrame | None) -> None:
        data, known = self._data, self._data.history
        rows, _ = frames.read(y, self._columns, "y", is_array=self._takes_arrays)
        rows = known.following(rows, self._stops[0])
        chunk = known.place(rows, known.look_up(rows))
        known.refuse_renumbered(chunk)
        if (is_new := chunk.series < 0).any() and "any_spacing" not in self._core.capabilities:
            assert chunk.grids is not None
            check_spacing(rows, chunk.grids, known.grids, is_new)
        history, series = known.extended(chunk)
        changes = np.full(len(history), NEVER)
        changes[series] = known.first_changes(chunk)
        # A backtest goes back by repeating what all series had; a correction leaves them in place.
        is_replay = len(series) == len(history) and (changes == NEVER).all()
        stops = np.r_[self._stops, history.values.stops[len(known) :]]
        ends = chunk.values.stops
        stops[series] = ends if is_replay else np.maximum(stops[series], ends)
        times = self._times_of_array(X, chunk.values.starts[0], None)
        covariates, static = self._read_exogenous(X, history, times)
        self._data = data.extended(history, changes, covariates).with_static(static)
        self._stops = stops
        self._publish_cutoff()

    def _read_exogenous(
        self, X: pd.DataFrame | None, history: History, times: pd.Index | None = None
    ) -> tuple[Covariates, dict[str, Any]]:
        if X is None:
            return {}, {}
        if self._exogenous is None:
            raise ValueError(
                f"{type(self).__name__} was fitted without X, so it can't use X now. Pass X to "
                "fit as well."
            )
        return self._exogenous.read(X, history, times)

    def _times_of_array(self, X: pd.DataFrame | None, start: int, ticks: Any) -> pd.Index | None:
        """The times of an array `X`: some ticks if it has a row for each, else those from `start`.

        One that is longer than the series so far starts where that does.
        """
        history = self._data.history
        if X is None or history.keys is not None:
            return None
        is_counted = isinstance(X.index, pd.RangeIndex) and not X.index.start
        if not (_marks.note_on(X) == _marks.ARRAY or (self._takes_arrays and is_counted)):
            return None
        if ticks is None or len(ticks) != len(X):
            is_whole = ticks is not None and len(X) > start - history.values.starts[0]
            ticks = (history.values.starts[0] if is_whole else start) + np.arange(len(X))
        return history.grids.index(0, ticks)

    def _set_cutoff(self, cutoff: Any) -> None:
        super()._set_cutoff(cutoff)
        history, series = self._data.history, np.arange(len(self._stops))
        times = history.clock.numbers(self.cutoff[:1]).repeat(len(series))
        self._stops = np.minimum(history.grids.locate(series, times)[0] + 1, history.values.stops)

    def _publish_cutoff(self) -> None:
        """Give sktime the latest cutoff with its frequency, which sktime can't always infer."""
        grids = self._data.history.grids
        latest = int(grids.times(np.arange(len(self._stops)), self._stops - 1).argmax())
        self._cutoff = grids.index(latest, self._stops[latest, None] - 1, self._index_names[-1])

    def _frame(self, series: IntArray, ticks: IntArray, values: Any, columns: Any) -> pd.DataFrame:
        index = self._data.history.index(series, ticks, self._index_names)
        return pd.DataFrame(values, index, columns, copy=False)

    def _saved(self) -> dict[str, Any]:
        if "_data" not in vars(self):
            return super()._saved()
        data, fh = self._data, self._fh
        return super()._saved() | {
            "series": plain.from_roster(data.history),
            "stops": self._stops,
            "origin": data.origin,
            "columns": plain.from_index(self._columns),
            "index_names": self._index_names,
            "exogenous": self._exogenous and dataclasses.asdict(self._exogenous),
            "covariates": {kind: plain.from_packed(one) for kind, one in data.covariates.items()},
            "static": {name: column.tolist() for name, column in data.static.items()},
            "mtype": self._y_metadata["mtype"],
            "name": self._converter_store_y.get("name"),
            "fh": fh and {"steps": plain.from_index(fh.to_pandas()), "is_relative": fh.is_relative},
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if "series" not in saved:
            return
        history, self._stops = plain.to_roster(saved["series"]), saved["stops"]
        self._columns, self._index_names = plain.to_index(saved["columns"]), saved["index_names"]
        self._exogenous = saved["exogenous"] and Exogenous(**saved["exogenous"])
        self._data = Dataset(
            history,
            (self._exogenous or Exogenous()).schema(list(self._columns)),
            saved["origin"],
            {kind: plain.to_packed(one) for kind, one in saved["covariates"].items()},
            {name: np.array(column, dtype=object) for name, column in saved["static"].items()},
        )
        # sktime's check of a stand-in for `y` sets all that it needs to give forecasts that form.
        zeros, first = np.zeros((1, len(self._columns))), np.zeros(1, dtype=np.int64)
        sample = self._frame(first, history.values.starts[:1], zeros, self._columns)
        sample = convert_to(sample, saved["mtype"])
        self._check_X_y(y=sample.rename(saved["name"]) if isinstance(sample, pd.Series) else sample)
        self._is_vectorized = False
        self._publish_cutoff()
        if fh := saved["fh"]:
            steps = plain.to_index(fh["steps"])
            self._fh = ForecastingHorizon(steps, fh["is_relative"], freq=self._cutoff)
        if self.get_config()["remember_data"]:
            packed = history.values
            series = np.arange(len(history)).repeat(packed.lengths)
            ticks = np.arange(len(series)) - packed.places[series] + packed.starts[series]
            self._y, self._X = self._frame(series, ticks, packed.values, self._columns), None
