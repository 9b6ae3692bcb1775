"""Fitting, point forecasts and backtests in sktime."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from tsext.adapters.classes import unchanged_on_failure
from tsext.adapters.clock import Clock
from tsext.adapters.dataset import Covariates, Dataset
from tsext.adapters.forecast import Ask
from tsext.adapters.history import Chunk
from tsext.adapters.stream import records_of
from tsext.core import (
    ChunkForecaster,
    Core,
    FloatArray,
    Forecaster,
    IntArray,
    Origins,
    Parameter,
    Record,
    bounds_of,
    check_horizon,
    ranges,
)
from tsext.sktime import _cutoffs, _exogenous, _marks
from tsext.sktime import _frames as frames
from tsext.sktime._forecast_history import HistoryKeeper


class ForecasterAdapter(HistoryKeeper):
    """Runs a forecasting core on all series of a panel at once."""

    _tags: ClassVar[dict[str, Any]] = {
        "y_inner_mtype": frames.FRAME_TYPES,
        "X_inner_mtype": frames.FRAME_TYPES,
        "capability:multivariate": True,
        "capability:categorical_in_X": True,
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

    @classmethod
    def _host_parameters_for(cls, core: type[Core]) -> Sequence[Parameter]:
        return _exogenous.parameters_for(core)

    def __mul__(self, other: Any) -> Any:
        from tsext.sktime.target_pipeline import TargetPipeline

        return TargetPipeline.adopt(super().__mul__(other))

    def __rmul__(self, other: Any) -> Any:
        from tsext.sktime.target_pipeline import TargetPipeline

        return TargetPipeline.adopt(super().__rmul__(other))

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

    def predict(self, fh: Any = None, X: Any = None) -> Any:
        """Forecast the steps in `fh`; those up to the cutoff are one-step forecasts."""
        forecast = super().predict(fh, X)
        if not _cutoffs.is_ahead(self.fh):
            _marks.mark_in_sample(forecast, (self._steps_ahead(self.fh) < 1).sum(axis=1).max())
        return forecast

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Self:
        """Add observations; with `update_params`, also train again on the whole history."""
        with unchanged_on_failure(self):
            super().update(y, X, update_params)
        return self

    def _refuse_gaps(self, y: pd.DataFrame) -> None:
        """Raise the core's error, which says where the gap is; sktime's does not."""
        rows, core = frames.read(y, y.columns, "y")[0], self._new_core()
        for record in records_of(Chunk.untimed(rows, 0 * rows.lengths)):
            core.check_values(record)

    def _get_fitted_params(self) -> dict[str, Any]:
        params = super()._get_fitted_params()
        if "fallback_series" in params:
            params["fallback_series"] = self._fallback_keys()
        return params

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        return self._fallback_keys() if name == "fallback_series_" else value

    def _fallback_keys(self) -> list[Any]:
        """The series that get the fallback at their present cutoffs."""
        keys = self._data.history.keys
        if keys is None:
            return []
        series = np.arange(len(keys))
        targets = dataclasses.replace(self._data, covariates={})
        ends, step = Origins(self._stops, np.r_[series, len(keys)]), np.ones((1, 1), dtype=int)
        panel, rows = targets.forecast_panel(self._core, series, ends, step, {})
        return list(keys[self._core.falls_back(panel, rows)])

    def _is_trained(self) -> bool:
        return bool(self.state != "new")

    def _check_fh(self, fh: Any, *args: Any, **kwargs: Any) -> Any:
        # sktime would first make an array of every step.
        if isinstance(fh, int | np.integer | range):
            check_horizon(type(self).__name__, len(fh) if isinstance(fh, range) else int(fh))
        return super()._check_fh(fh, *args, **kwargs)

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> None:
        self._take_training_data(y, X)
        self._core = self._train(fh)
        self._data = self._data.checkpointed(self._core, self._stops)

    def _update(self, y: pd.DataFrame, X: pd.DataFrame | None, update_params: bool) -> None:
        self._take_new_data(y, X)
        if update_params:
            self._core = self._train(ForecastingHorizon(self._core.chunk_length), self._core)
            self._data = self._data.without_checkpoints()
        self._data = self._data.checkpointed(self._core, self._stops)

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        index, values = self._answers(self._core.predict, fh, X)
        return pd.DataFrame(values[..., 0], index, self._columns, copy=False)

    def _train(
        self, fh: ForecastingHorizon | None, earlier: Forecaster | None = None
    ) -> Forecaster:
        pretrained, core = getattr(self, "pretrained_state_", None), self._new_core()
        is_open = fh is not None and not pretrained
        if is_open and isinstance(core, ChunkForecaster) and core.output_chunk_length is None:
            reach = int((self._ticks(fh)[:, -1] - self._stops).max()) + 1
            check_horizon(core.name(), reach)
            usual = int(np.median(self._stops - self._data.history.values.starts))
            core = core.with_horizon(reach, usual)
        if earlier is not None:
            core.start_from(earlier)
        trained: Forecaster = core.fit(self._training_records(core), pretrained=pretrained)
        return trained

    def _training_records(self, core: Forecaster) -> Sequence[Record]:
        return self._data.training_panel(core, self._stops)

    def _forecast_records(
        self,
        data: Dataset,
        series: IntArray,
        origins: Origins,
        steps: IntArray,
        given: Covariates,
        *,
        for_distribution: bool = False,
    ) -> tuple[Sequence[Record], Origins]:
        if "past" in data.covariates and steps.max() > self._core.chunk_length:
            raise ValueError(
                f"{type(self).__name__} forecasts {self._core.chunk_length} steps at once, and "
                f"would need later values of {list(data.schema.covariates['past'])} for "
                f"{steps.max()}. Raise output_chunk_length, or pass the longest fh to fit."
            )
        return data.forecast_panel(
            self._core, series, origins, steps, given, for_distribution=for_distribution
        )

    def _answers(
        self, ask: Ask, fh: ForecastingHorizon, X: pd.DataFrame | None, width: int = 1
    ) -> tuple[pd.Index, FloatArray]:
        """The index of a forecast, and the core's `width` numbers for each row and column."""
        ticks, stops, history = self._ticks(fh), self._stops, self._data.history
        times = self._times_of_array(X, stops[0], ticks[0])
        given, static = self._read_exogenous(X, history, times)
        data, steps = self._data.with_static(static), ticks - stops[:, None] + 1
        values = np.full((*ticks.shape, len(self._columns), width), np.nan)

        def answers(series: IntArray, origins: Origins, wanted: IntArray) -> FloatArray:
            records, rows = self._forecast_records(
                data, series, origins, wanted, given, for_distribution=ask != self._core.predict
            )
            return ask(records, rows, int(wanted.max())).reshape(
                len(rows.rows), -1, *values.shape[2:]
            )

        if len(series := np.flatnonzero(steps[:, -1] > 0)):
            wanted = np.where(steps[series] > 0, steps[series], steps[series, -1:])
            ahead = answers(series, Origins(stops[series], np.arange(len(series) + 1)), wanted)
            values[series] = ahead[np.arange(len(series))[:, None], wanted - 1]
        if (is_past := steps < 1).any():
            # In-sample steps are one-step forecasts, and NaN where too little comes before them.
            values[is_past] = np.nan
            is_past &= ticks >= self._first_origins()[:, None]
            if len(series := np.flatnonzero(is_past.any(axis=1))):
                origins = Origins(ticks[is_past], bounds_of(is_past[series].sum(axis=1)))
                values[is_past] = answers(series, origins, np.ones((len(series), 1), int))[:, 0]
        series = np.arange(len(stops)).repeat(ticks.shape[1])
        index = history.index(series, ticks.ravel(), self._index_names)
        return index, values.reshape(len(index), *values.shape[2:])

    def _predict_moving_cutoff(
        self,
        y: pd.DataFrame,
        cv: Any,
        X: pd.DataFrame | None = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        """Serve `update_predict`, in one batched call unless the model is to be trained again."""
        fh, (rows, layout) = cv.get_fh(), frames.read(y, self._columns, "y")
        if (
            update_params
            or not _cutoffs.is_ahead(fh)
            or not (counts := _cutoffs.rows_before_cutoffs(cv, rows)).size
        ):
            return super()._predict_moving_cutoff(y, cv, X, update_params, reset_forecaster)
        result = self._backtest(y, X, counts, fh.to_numpy()).laid_out_for(self)
        if not reset_forecaster:
            is_reached = ranges(0 * rows.lengths, rows.lengths) < counts[:, -1].repeat(rows.lengths)
            self._update(y[layout.restore(is_reached)], X, update_params=False)
        return result

    def _backtest(
        self, y: pd.DataFrame, X: pd.DataFrame | None, counts: IntArray, steps: IntArray
    ) -> _cutoffs.Backtest:
        """Forecast after the (series, cutoff) counts of y's rows, and remember none of them."""
        later = object.__new__(type(self))
        later.__dict__.update(vars(self))
        later._take_new_data(y, X)
        history, rows = later._data.history, frames.read(y, self._columns, "y")[0]
        series = history.look_up(rows)
        chunk = history.place(rows, series)
        ticks = chunk.pick(ranges(chunk.values.starts, chunk.values.lengths))
        origins = ticks[rows.bounds[:-1, None] + (counts - 1).clip(0)] + (counts > 0)
        packed = Origins(origins.ravel(), np.arange(len(series) + 1) * origins.shape[1])
        wanted = np.tile(steps, (len(series), 1))
        records = later._forecast_records(later._data, series, packed, wanted, {})
        forecasts = self._core.predict(*records, int(steps.max()))[:, steps - 1]
        labels = self._index_names, self._columns
        return _cutoffs.Backtest(history, series, origins, steps, forecasts, *labels)

    def _steps_ahead(self, fh: ForecastingHorizon) -> IntArray:
        """The (series, step) distances of a horizon from each series' cutoff."""
        return self._ticks(fh) - self._stops[:, None] + 1

    def _ticks(self, fh: ForecastingHorizon) -> IntArray:
        """The (series, step) ticks that a horizon asks for."""
        wanted, history, last = fh.to_pandas(), self._data.history, self._stops[:, None] - 1
        if fh.is_relative and wanted.dtype.kind in "iu":
            return np.asarray(last + wanted.to_numpy(dtype=np.int64))
        series, grids = np.arange(len(last)).repeat(len(wanted)), history.grids
        if fh.is_relative:
            cutoffs = history.clock.index(grids.times(series, last[series, 0]))
            wanted = cutoffs + np.tile(wanted, len(last))
        if not history.clock.can_read(Clock.of(wanted)):
            raise ValueError(f"fh has {Clock.of(wanted)}, but the series have {history.clock}.")
        times = np.resize(history.clock.numbers(wanted), len(series))
        ticks, is_near = grids.locate(series, times)
        if not is_near.all():
            number = series[stray := is_near.argmin()]
            raise ValueError(
                f"fh asks for {history.clock.show(times[stray])}, which is not a step of "
                f"{history.label(number)}: that starts at "
                f"{grids.show(number, history.values.starts[number])} and goes on by "
                f"{grids.step(number)}."
            )
        return ticks.reshape(len(last), -1)

    def _first_origins(self) -> IntArray:
        """Each series' first tick with enough before it for a forecast."""
        panel = self._data.targets_panel()
        needed = np.ones(len(panel), dtype=int)
        for number in np.flatnonzero(self._core.has_model(panel)):
            needed[number] = self._core.min_history(panel[number])
        firsts = np.maximum(needed, panel.first_observed.max(axis=1) + 1)
        return np.asarray(self._data.history.values.starts + np.where(needed > 0, firsts, 0))
