"""Forecasters in sktime."""

import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

from tsext.adapters import timeline
from tsext.adapters.classes import unchanged_on_failure
from tsext.adapters.forecast import Ask
from tsext.adapters.timeline import Track
from tsext.core import ChunkForecaster, FloatArray, Forecaster, IntArray, Record
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter
from tsext.sktime._frames import Key


class ForecasterAdapter(SktimeAdapter, BaseForecaster):
    """Runs a forecasting core, and keeps the history that it forecasts from.

    Each series of a panel has its own cutoff. Rows after a cutoff are kept but never read, since
    sktime moves cutoffs backwards as well as forwards.
    """

    _core: Forecaster
    _history: dict[Key, Track]
    _cutoffs: dict[Key, Any]
    _tags: ClassVar[dict[str, Any]] = {
        "y_inner_mtype": frames.FRAME_TYPES,
        "X_inner_mtype": frames.FRAME_TYPES,
        "capability:multivariate": True,
        "capability:categorical_in_X": False,
        "capability:update": True,
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
    }
    _example = """
        >>> from sktime.datasets import load_airline
        >>> from tsext.sktime import {name}
        >>> forecaster = {call}
        >>> forecaster.fit(load_airline(), fh=[1, 2, 3]).predict().shape
        (3,)
    """

    def fit(self, y: Any, X: Any = None, fh: Any = None) -> Self:
        """Fit one model to a series, or to all series of a panel or hierarchy."""
        if X is not None and not self.get_tag("capability:exogenous"):
            warnings.warn(f"{type(self).__name__} can't use X, and ignores it.", stacklevel=2)
        is_pandas = isinstance(y, pd.Series | pd.DataFrame)
        if is_pandas and not self.get_tag("capability:missing_values") and y.isna().any(axis=None):
            self._refuse_gaps(pd.DataFrame(y))
        super().fit(y, X, fh)
        return self

    def fit_predict(self, y: Any, X: Any = None, fh: Any = None, X_pred: Any = None) -> Any:
        """Fit, then forecast `fh`."""
        return self.fit(y, X, fh).predict(X=X if X_pred is None else X_pred)

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Self:
        """Add observations; with `update_params`, also train again on the whole history."""
        with unchanged_on_failure(self):
            super().update(y, X, update_params)
        return self

    def _refuse_gaps(self, y: pd.DataFrame) -> None:
        """Raise the core's error, which says where the gap is; sktime's does not."""
        for key, (index, values) in frames.split(y, y.columns, "y").items():
            times, label = timeline.wall_clock(index), frames.label(key)
            record = Record(values, times=times, label=label, columns=y.columns)
            self._new_core().check_values(record)

    def _is_trained(self) -> bool:
        return bool(self.state != "new")

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> None:
        self._take_training_data(y, X)
        self._core = self._train(fh)

    def _update(self, y: pd.DataFrame, X: pd.DataFrame | None, update_params: bool) -> None:
        if self._y_metadata["mtype"] == "np.ndarray":
            # sktime numbers an array's rows from 0, but new values follow the old.
            y, X = (frames.numbered_from(frame, self._end(())) for frame in (y, X))
        new = frames.split(y, self._columns, "y")
        self._history = frames.extend_history(self._history, new)
        self._cutoffs = self._cutoffs | {key: index[-1] for key, (index, _) in new.items()}
        self._exog = self._with_exog(X)
        self._publish_cutoff()
        if update_params:
            chunk = self._core.chunk_length
            self._core = self._train(ForecastingHorizon(chunk))

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        index, values = self._answers(self._core.predict, fh, X)
        return pd.DataFrame(values[..., 0], index, self._columns)

    def _answers(
        self, ask: Ask, fh: ForecastingHorizon, X: pd.DataFrame | None, width: int = 1
    ) -> tuple[pd.Index, FloatArray]:
        """The index of a forecast, and the core's `width` numbers for each row and column."""
        steps = {key: self._steps(fh, key) for key in self._history}
        if X is not None and self._y_metadata["mtype"] == "np.ndarray" and len(X) < self._end(()):
            covered = steps[()] if len(X) == len(fh) else np.arange(1, len(X) + 1)
            X = X.set_axis(self._end(()) - 1 + covered)
        exog, rows = self._with_exog(X), {key: self._end(key) - 1 + steps[key] for key in steps}
        values = {key: np.full((len(fh), len(self._columns), width), np.nan) for key in steps}
        axes = {key: index for key, (index, _) in self._history.items()}
        # In-sample steps are one-step forecasts, and NaN where too little comes before them.
        known = {
            key: (steps[key] < 1) & (rows[key] >= self._first_origin(key, number))
            for number, key in enumerate(steps)
            if steps[key][0] < 1
        }
        origins = {key: rows[key][known[key]] for key in known if known[key].any()}
        ones = dict.fromkeys(origins, np.array([1]))
        for key, (_, answer) in self._forecast(ask, self._history, exog, origins, ones).items():
            values[key][known[key]] = answer.reshape(len(answer), -1, width)
        ahead = {key: wanted[wanted > 0] for key, wanted in steps.items() if wanted[-1] > 0}
        ends = {key: np.array([self._end(key)]) for key in ahead}
        for key, (axis, answer) in self._forecast(ask, self._history, exog, ends, ahead).items():
            axes[key], values[key][steps[key] > 0] = (
                axis,
                answer.reshape(len(ahead[key]), -1, width),
            )
        times = [_take(axes[key], rows[key]) for key in axes]
        return frames.join_index(axes, times, self._index_names), np.concatenate([*values.values()])

    def _predict_moving_cutoff(
        self,
        y: pd.DataFrame,
        cv: Any,
        X: pd.DataFrame | None = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        """Serve `update_predict`, in one batched call unless the model is to be trained again."""
        fh, windows = cv.get_fh(), [rows for rows, _ in cv.split(y)]
        new = frames.split(y, self._columns, "y")
        is_ahead = fh.is_relative and fh.is_all_out_of_sample(self.cutoff)
        if update_params or not is_ahead or not windows or len(new) > 1:
            return super()._predict_moving_cutoff(y, cv, X, update_params, reset_forecaster)
        ((key, (times, _)),) = new.items()
        history, exog = frames.extend_history(self._history, new), self._with_exog(X)
        rows = history[key][0].get_indexer(times)
        ends = np.array([rows[window[-1]] + 1 if len(window) else rows[0] for window in windows])
        steps = self._steps(fh, key)
        axis, forecasts = self._forecast(
            self._core.predict, history, exog, {key: ends}, {key: steps}
        )[key]
        result = self._by_cutoff(key, axis, ends, steps, forecasts)
        if not reset_forecaster:
            self._update(y.iloc[: np.searchsorted(rows, ends[-1])], X, update_params=False)
        return result

    def _by_cutoff(
        self, key: Key, axis: pd.Index, ends: IntArray, steps: IntArray, forecasts: FloatArray
    ) -> Any:
        """Lay out a backtest as sktime does: a row for each time, a column for each cutoff."""
        is_series = self._y_metadata["mtype"] == "pd.Series"
        times, rows = np.unique(ends[:, None] + steps - 1, return_inverse=True)
        index = frames.join_index([key], [_take(axis, times)], self._index_names)
        if len(steps) == 1:
            frame = pd.DataFrame(forecasts[:, 0], index, self._columns)
            name = self._converter_store_y.get("name", self._columns[0])
            return frame.iloc[:, 0].rename(name) if is_series else frame
        table = np.full((len(ends), len(self._columns), len(times)), np.nan)
        table[np.arange(len(ends))[:, None], :, rows.reshape(len(ends), -1)] = forecasts
        cutoffs = axis[ends - 1].rename(None)
        columns = cutoffs if is_series else pd.MultiIndex.from_product([cutoffs, self._columns])
        return pd.DataFrame(table.reshape(-1, len(times)).T, index, columns, copy=False)

    def _set_cutoff(self, cutoff: Any) -> None:
        super()._set_cutoff(cutoff)
        self._cutoffs = dict.fromkeys(self._cutoffs, self.cutoff[0])

    def _take_training_data(self, y: pd.DataFrame, X: pd.DataFrame | None) -> None:
        self._columns, self._index_names = y.columns, list(y.index.names)
        self._history = frames.regularize(frames.split(y, y.columns, "y"))
        self._cutoffs = {k: index[-1] for k, (index, _) in self._history.items()}
        self._start = min(index[0] for index, _ in self._history.values())
        self._exog_columns = None if X is None else X.columns
        self._exog = {} if X is None else frames.split(X, X.columns, "X")
        self._publish_cutoff()

    def _publish_cutoff(self) -> None:
        """Give sktime the latest cutoff with its frequency, which sktime can't always infer."""
        key = max(self._cutoffs, key=self._cutoffs.__getitem__)
        self._cutoff = self._history[key][0][: self._end(key)][-1:]

    def _train(self, fh: ForecastingHorizon | None) -> Forecaster:
        pretrained = getattr(self, "pretrained_state_", None)
        core: Forecaster = self._new_core()
        is_open = fh is not None and not pretrained
        if is_open and isinstance(core, ChunkForecaster) and core.output_chunk_length is None:
            reach = max(int(self._steps(fh, key).max()) for key in self._history)
            usual = int(np.median([self._end(key) for key in self._history]))
            core = core.with_horizon(reach, usual)
        records = []
        for key, (index, values) in self._history.items():
            end = self._end(key)
            observed = np.flatnonzero(~np.isnan(values[:end]).all(axis=1))
            records.append(self._record(key, index[:end], values[:end], self._exog, observed))
        return core.fit(records, pretrained=pretrained)

    def _forecast(
        self,
        ask: Ask,
        history: Mapping[Key, Track],
        exog: Mapping[Key, Track],
        ends: Mapping[Key, IntArray],
        steps: Mapping[Key, IntArray],
    ) -> dict[Key, Track]:
        """For each series in `ends`, its extended axis and (origin, step, column) forecasts."""
        if not ends:
            return {}
        horizon = max(int(wanted.max()) for wanted in steps.values())
        axes, records, numbers = {}, [], {key: number for number, key in enumerate(history)}
        for key in ends:
            index, values = history[key]
            first, last = int(ends[key].min()), int(ends[key].max())
            axes[key] = timeline.extend(index, last + horizon + self._core.chunk_length)
            context = np.arange(max(first - self._core.context_length, 0), last)
            context = context[~np.isnan(values[context]).all(axis=1)]
            required = np.union1d(context, last + steps[key] - 1)
            record = self._record(key, axes[key], values[: max(last, 1)], exog, required)
            records.append(dataclasses.replace(record, number=numbers[key]))
        forecasts = ask(records, list(ends.values()), horizon)
        parts = np.split(forecasts, np.cumsum([len(rows) for rows in ends.values()])[:-1])
        return {
            key: (axes[key], part[:, steps[key] - 1]) for key, part in zip(axes, parts, strict=True)
        }

    def _record(
        self,
        key: Key,
        axis: pd.Index,
        values: FloatArray,
        exog: Mapping[Key, Track],
        required: IntArray,
    ) -> Record:
        future, label = None, frames.label(key)
        if self._exog_columns is not None:
            given = exog.get(key, (axis[:0], values[:0]))
            future = timeline.align_covariates(*given, axis, required, f"values of X for {label}")
        offset, times = timeline.steps_from(self._start, axis), timeline.wall_clock(axis)
        names = {} if self._exog_columns is None else {"future": self._exog_columns}
        return Record(
            values,
            offset,
            times,
            future=future,
            label=label,
            columns=self._columns,
            covariate_columns=names,
        )

    def _with_exog(self, X: pd.DataFrame | None) -> dict[Key, Track]:
        if X is None:
            return self._exog
        if self._exog_columns is None:
            raise ValueError(
                f"{type(self).__name__} was fitted without X, so it can't use X now. Pass X to "
                "fit as well."
            )
        return frames.merge(self._exog, frames.split(X, self._exog_columns, "X"))

    def _end(self, key: Key) -> int:
        """The number of a series' rows up to its cutoff."""
        return int(self._history[key][0].searchsorted(self._cutoffs[key], side="right"))

    def _steps(self, fh: ForecastingHorizon, key: Key) -> IntArray:
        """The horizon as steps after a series' cutoff."""
        wanted, end, index = fh.to_pandas(), self._end(key), self._history[key][0]
        if fh.is_relative and wanted.dtype.kind in "iu":
            rows = np.asarray(wanted) + end - 1
        else:
            wanted = wanted + index[end - 1] if fh.is_relative else wanted
            if getattr(wanted, "tz", None) and getattr(index, "tz", None):
                wanted = wanted.tz_convert(index.tz)
            axis = timeline.grid(index, timeline.step_of(index), end=wanted.max())
            rows = axis.get_indexer(wanted)
        if (rows < 0).any():
            raise ValueError(
                f"fh asks for {wanted[rows < 0][0]}, which is not a step of {frames.label(key)}: "
                f"that starts at {index[0]} and goes on by {timeline.step_of(index)}."
            )
        return np.asarray(rows - end + 1)

    def _first_origin(self, key: Key, number: int) -> int:
        index, values = self._history[key]
        offset = timeline.steps_from(self._start, index)
        record = Record(values, offset, label=frames.label(key), number=number)
        needed = self._core.min_history(record)
        return needed and max(needed, int(record.first_observed().max()) + 1)


def _take(axis: pd.Index, rows: IntArray) -> pd.Index:
    """Some sorted rows of an index; a run of them keeps its frequency."""
    return axis[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] == len(rows) - 1 else axis[rows]
