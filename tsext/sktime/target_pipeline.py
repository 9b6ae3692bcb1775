"""A pipeline of transformers and a forecaster that keeps track of time and of uncertainty."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.compose import TransformedTargetForecaster
from sktime.transformations.compose import TransformerPipeline
from sktime.transformations.difference import Differencer

from tsext.core import FloatArray, IntArray, ranges
from tsext.sktime import _cutoffs, _marks
from tsext.sktime import _frames as frames
from tsext.sktime._forecast import ProbabilisticAdapter, empirical
from tsext.sktime._panels import PanelForecaster
from tsext.sktime._point_forecasts import ForecasterAdapter
from tsext.sktime._transform import TransformerAdapter

_N_PATHS = 2000


class _Horizon(NamedTuple):
    """What the forecaster is asked for."""

    fh: ForecastingHorizon
    #: How many of its steps lie at or before the cutoff.
    n_in_sample: int = 0
    #: For each series and step, whether the user asked for it; None if for all.
    is_wanted: Any = None

    def wanted_rows(self, n_rows: int) -> Any:
        return slice(None) if self.is_wanted is None else np.resize(self.is_wanted, n_rows)


class TargetPipeline(PanelForecaster, TransformedTargetForecaster):
    """sktime's `TransformedTargetForecaster`, right also for arrays, corrections and differences.

    `transformer * forecaster` makes one if either is tsext's. An array given to `update` follows
    the cutoff. After differencing, intervals come from whole sample paths that are added up, and
    `fh` may have gaps.

    Parameters
    ----------
    steps : list
        Transformers and one forecaster, each with or without a name.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from tsext.sktime import Differencer, SeasonalNaiveForecaster
    >>> pipeline = Differencer() * SeasonalNaiveForecaster(season_length=12)
    >>> pipeline.fit(load_airline()).predict([1, 12]).tolist()
    [444.0, 459.0]
    """

    @classmethod
    def adopt(cls, pipeline: Any) -> Any:
        """One of sktime's own pipelines as one of these; anything else as it is."""
        return cls(pipeline.steps) if type(pipeline) is TransformedTargetForecaster else pipeline

    def __mul__(self, other: Any) -> Any:
        return self.adopt(super().__mul__(other))

    def __rmul__(self, other: Any) -> Any:
        return self.adopt(super().__rmul__(other))

    @property
    def _adds_up(self) -> bool:
        """Whether an inverse reads the steps before, so that it must be given whole paths."""
        return any(_needs_history(step) for _, step in self.transformers_pre_)

    def _fit(self, y: pd.DataFrame, X: Any, fh: ForecastingHorizon | None) -> Any:
        if fh is not None and self._adds_up and fh.is_relative and _is_counted(fh):
            fh = _without_gaps(fh.to_numpy())
        super()._fit(y, X, fh)
        self._take_cutoff()
        return self

    def _update(self, y: pd.DataFrame, X: Any = None, update_params: bool = True) -> Any:
        if self._y_metadata["mtype"] == "np.ndarray":
            y, X = (_cutoffs.after_cutoff(part, self.forecaster_.cutoff) for part in (y, X))
        for step in _flattened(self.transformers_pre_):
            if isinstance(step, TransformerAdapter):
                y = step._update_transform(y)
            else:
                y = step.update(y, X, update_params=update_params).transform(y, X)
        self.forecaster_.update(y, X, update_params=update_params)
        for _, step in self.transformers_post_:
            y = step.update(y, X, update_params=update_params).transform(y, X)
        self._take_cutoff()
        return self

    def _take_cutoff(self) -> None:
        self._cutoff = self.forecaster_.cutoff

    def _set_cutoff(self, cutoff: Any) -> None:
        super()._set_cutoff(cutoff)
        self.forecaster_._set_cutoff(cutoff)

    def _predict(self, fh: ForecastingHorizon, X: Any = None) -> Any:
        X, whole = self._timed(X, fh), self._whole_horizon(fh)
        forecast = self.forecaster_.predict(whole.fh, X)
        for _, step in reversed(self.transformers_pre_):
            forecast = step.inverse_transform(_marks.mark_in_sample(forecast, whole.n_in_sample), X)
        forecast = forecast[whole.wanted_rows(len(forecast))]
        forecast.attrs = {}
        for _, step in self.transformers_post_:
            forecast = step.transform(forecast, X)
        return forecast

    def _predict_quantiles(self, fh: ForecastingHorizon, X: Any, alpha: list[float]) -> Any:
        if not self._needs_paths(fh):
            return super()._predict_quantiles(fh, self._timed(X, fh), alpha)
        return self._quantiles(fh, X, alpha, self._get_columns("predict_quantiles", alpha=alpha))

    def _predict_interval(self, fh: ForecastingHorizon, X: Any, coverage: list[float]) -> Any:
        if not self._needs_paths(fh):
            return super()._predict_interval(fh, self._timed(X, fh), coverage)
        levels = [0.5 + sign * share / 2 for share in coverage for sign in (-1, 1)]
        return self._quantiles(
            fh, X, levels, self._get_columns("predict_interval", coverage=coverage)
        )

    def _predict_var(self, fh: ForecastingHorizon, X: Any = None, cov: bool = False) -> Any:
        if not self._needs_paths(fh):
            return super()._predict_var(fh, self._timed(X, fh), cov)
        index, paths = self._paths(fh, X)
        return pd.DataFrame(paths.var(axis=-1), index, self._get_columns())

    def _predict_proba(self, fh: ForecastingHorizon, X: Any, marginal: bool = True) -> Any:
        if not self._needs_paths(fh):
            return super()._predict_proba(fh, self._timed(X, fh), marginal)
        index, paths = self._paths(fh, X)
        return empirical(index, paths[..., :: _N_PATHS // 200], self._get_columns(), marginal)

    def _needs_paths(self, fh: ForecastingHorizon) -> bool:
        if not self._adds_up or isinstance(self.forecaster_, ProbabilisticAdapter):
            return self._adds_up
        if self._steps_ahead(fh).tolist() == [[1]]:
            return False
        raise ValueError(
            "After differencing, intervals beyond one step need whole sample paths, which "
            f"{type(self.forecaster_).__name__} does not give. Use a forecaster of tsext, or let "
            "the forecaster take the differences itself."
        )

    def _quantiles(self, fh: ForecastingHorizon, X: Any, levels: Any, columns: Any) -> pd.DataFrame:
        index, paths = self._paths(fh, X)
        quantiles = np.moveaxis(np.quantile(paths, levels, axis=-1), 0, -1)
        return pd.DataFrame(quantiles.reshape(len(index), -1), index, columns)

    def _paths(self, fh: ForecastingHorizon, X: Any) -> tuple[pd.Index, FloatArray]:
        """The index of a forecast, and its (row, column, path) samples in the data's units."""
        X, whole = self._timed(X, fh), self._whole_horizon(fh)
        frame, paths = self.forecaster_._sample_paths(whole.fh, X, _N_PATHS)
        for step in reversed([*_flattened(self.transformers_pre_)]):
            if isinstance(step, TransformerAdapter):
                paths = step._inverse_paths(frame, paths, whole.n_in_sample)
            elif not step.get_tag("skip-inverse-transform"):
                each = (
                    pd.DataFrame(one, frame.index, frame.columns)
                    for one in np.moveaxis(paths, 2, 0)
                )
                marked = (_marks.mark_in_sample(one, whole.n_in_sample) for one in each)
                inverted = [step.inverse_transform(one, X) for one in marked]
                frame, paths = inverted[0], np.stack(inverted, axis=2)
        is_wanted = whole.wanted_rows(len(frame))
        return frame.index[is_wanted], paths[is_wanted]

    def _steps_ahead(self, fh: ForecastingHorizon) -> Any:
        """The (series, step) distances of a horizon from the cutoffs; one row if all are alike."""
        if _is_counted(fh):
            return fh.to_numpy()[None]
        if isinstance(self.forecaster_, ProbabilisticAdapter):
            return self.forecaster_._steps_ahead(fh)
        return fh.to_relative(self.cutoff).to_numpy()[None]

    def _whole_horizon(self, fh: ForecastingHorizon) -> _Horizon:
        """The horizon with the steps between, if the inverse adds them up."""
        if not self._adds_up or (steps := self._steps_ahead(fh)).dtype.kind != "i":
            return _Horizon(fh)
        if ((steps > 0).sum(axis=1) >= steps[:, -1]).all():
            return _Horizon(fh, int((steps < 1).sum(axis=1).max()))
        whole = _without_gaps(steps)
        is_wanted = np.zeros((len(steps), len(whole)), dtype=bool)
        np.put_along_axis(is_wanted, whole.to_numpy().searchsorted(steps), True, axis=1)
        return _Horizon(whole, int((whole.to_numpy() < 1).sum()), is_wanted)

    def _timed(self, X: Any, fh: ForecastingHorizon) -> Any:
        """An array's `X` for a forecast follows the cutoff, unless it covers the whole series."""
        if X is None or self._y_metadata["mtype"] != "np.ndarray" or len(X) > self.cutoff[0]:
            return X
        X = X.copy(deep=False)
        X.attrs = {}
        if len(X) == len(fh):
            return X.set_axis(fh.to_absolute_index(self.cutoff))
        return _cutoffs.after_cutoff(X, self.cutoff)

    def _predict_moving_cutoff(
        self,
        y: pd.DataFrame,
        cv: Any,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        """Serve `update_predict` with each row once, where sktime would repeat whole windows."""
        layout = frames.layout_of(y.index)
        counts, starts = _cutoffs.rows_before_cutoffs(cv, layout.rows), layout.rows.bounds[:-1]
        if not counts.size or not counts[:, 0].all():
            return super()._predict_moving_cutoff(y, cv, X, update_params, reset_forecaster)
        may_batch = reset_forecaster and not update_params and self._can_batch(y, cv.get_fh())
        if may_batch and (backtest := self._backtest(y, X, counts, cv.get_fh().to_numpy())):
            return backtest.laid_out_for(self)
        twin = copy.deepcopy(self) if reset_forecaster else self
        if self._y_metadata["mtype"] == "pd.Series":
            y = y.iloc[:, 0].rename(self._converter_store_y.get("name"))
        forecasts, cutoffs, known = [], [], 0 * starts
        for reached in counts.T:
            rows = ranges(starts + known, reached - known)
            new, known = y.iloc[rows if layout.order is None else layout.order[rows]], reached
            forecasts.append(twin.update_predict_single(new, cv.get_fh(), X, update_params))
            cutoffs.append(twin.cutoff[0])
        if len(forecasts[0]) == 1:
            return pd.concat(forecasts)
        return pd.concat(forecasts, axis=1, keys=cutoffs, sort=True)

    def _can_batch(self, y: pd.DataFrame, fh: ForecastingHorizon) -> bool:
        """Whether all of y can be transformed at once, without a forecast reading later rows."""
        is_plain = isinstance(self.forecaster_, ForecasterAdapter) and not self.transformers_post_
        # A new series would get its fit from all of its rows.
        return (is_plain and _cutoffs.is_ahead(fh)) and all(
            isinstance(step, TransformerAdapter) and step.is_causal and step._knows(y)
            for step in _flattened(self.transformers_pre_)
        )

    def _backtest(
        self, y: pd.DataFrame, X: Any, counts: IntArray, steps: IntArray
    ) -> _cutoffs.Backtest | None:
        """All cutoffs in one batch; None if y corrects rows that later ones than its own read."""
        transformers, transformed = copy.deepcopy([*_flattened(self.transformers_pre_)]), y
        for step in transformers:
            transformed = step._update_transform(transformed)
        if not transformed.index.equals(y.index):
            return None
        asked = _without_gaps(steps).to_numpy() if self._adds_up else steps
        backtest: _cutoffs.Backtest = self.forecaster_._backtest(transformed, X, counts, asked)
        rows = backtest.as_rows()
        for step in reversed(transformers):
            series = step._fitted.look_up(step._read(y)[0]).repeat(counts.shape[1])
            rows = rows.with_values(step._fitted.inverse(rows, series), rows.columns)
        forecasts = rows.values.reshape(backtest.forecasts.shape)[:, asked.searchsorted(steps)]
        return backtest._replace(steps=steps, forecasts=forecasts)


def _flattened(steps: Any) -> Iterator[Any]:
    """The transformers of some named steps, and of the pipelines among them."""
    for _, step in steps:
        yield from _flattened(step.steps_) if type(step) is TransformerPipeline else [step]


def _needs_history(step: Any) -> bool:
    if isinstance(step, TransformerAdapter):
        return step.needs_history
    if step.get_tag("skip-inverse-transform", False, raise_error=False):
        return False
    parts = step, *step.get_params().values()
    return any(isinstance(one, Differencer) or getattr(one, "needs_history", 0) for one in parts)


def _is_counted(fh: ForecastingHorizon) -> bool:
    return bool(fh.is_relative and fh.to_pandas().dtype.kind == "i")


def _without_gaps(steps: Any) -> ForecastingHorizon:
    return ForecastingHorizon(np.union1d(steps, np.arange(1, steps.max() + 1)), is_relative=True)
