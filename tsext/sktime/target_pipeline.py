"""A pipeline of transformers and a forecaster that keeps track of time and of uncertainty."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.compose import TransformedTargetForecaster
from sktime.transformations.difference import Differencer

from tsext.core import FloatArray, ranges
from tsext.sktime import _cutoffs, _marks
from tsext.sktime import _frames as frames
from tsext.sktime._forecast import ProbabilisticAdapter, empirical
from tsext.sktime._panels import PanelForecaster
from tsext.sktime._transform import TransformerAdapter

_N_PATHS = 2000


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

    def update_predict(
        self,
        y: Any,
        cv: Any = None,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        """Forecast from each cutoff that `cv` sets in `y`. An array follows the present cutoff."""
        self.check_is_fitted()
        with _cutoffs.arrays_as_frames(self, y, X) as (y, X):
            return super().update_predict(y, cv, X, update_params, reset_forecaster)

    @property
    def _adds_up(self) -> bool:
        """Whether an inverse reads the steps before, so that it must be given whole paths."""
        return any(
            isinstance(step, Differencer) or getattr(step, "needs_history", False)
            for _, step in self.transformers_pre_
        )

    def _fit(self, y: pd.DataFrame, X: Any, fh: ForecastingHorizon | None) -> Any:
        if fh is not None and self._adds_up and fh.is_relative and _is_counted(fh):
            fh = _without_gaps(fh.to_numpy())
        super()._fit(y, X, fh)
        self._take_cutoff()
        return self

    def _update(self, y: pd.DataFrame, X: Any = None, update_params: bool = True) -> Any:
        if self._y_metadata["mtype"] == "np.ndarray":
            y, X = (_cutoffs.after_cutoff(part, self.forecaster_.cutoff) for part in (y, X))
        for _, step in self.transformers_pre_:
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
        forecast = self.forecaster_.predict(whole, X)
        for _, step in reversed(self.transformers_pre_):
            forecast = step.inverse_transform(_marks.mark(forecast, _marks.ONE_STEP), X)
        forecast = forecast[self._is_wanted(forecast.index, fh, whole)]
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
        if self._steps_ahead(fh).tolist() == [1]:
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
        frame, paths = self.forecaster_._sample_paths(whole, X, _N_PATHS)
        for _, step in reversed(self.transformers_pre_):
            if isinstance(step, TransformerAdapter):
                paths = step._inverse_paths(frame, paths)
            elif not step.get_tag("skip-inverse-transform"):
                each = (
                    pd.DataFrame(one, frame.index, frame.columns)
                    for one in np.moveaxis(paths, 2, 0)
                )
                inverted = [step.inverse_transform(one, X) for one in each]
                frame, paths = inverted[0], np.stack(inverted, axis=2)
        is_wanted = self._is_wanted(frame.index, fh, whole)
        return frame.index[is_wanted], paths[is_wanted]

    def _steps_ahead(self, fh: ForecastingHorizon) -> Any:
        """The horizon as steps after the latest cutoff."""
        return fh.to_numpy() if _is_counted(fh) else fh.to_relative(self.cutoff).to_numpy()

    def _whole_horizon(self, fh: ForecastingHorizon) -> ForecastingHorizon:
        """The horizon with the steps between, if the inverse adds them up."""
        if not self._adds_up or not (fh.is_relative or self._y_metadata["scitype"] == "Series"):
            return fh
        steps = self._steps_ahead(fh)
        whole = _without_gaps(steps) if steps.dtype.kind == "i" else fh
        return fh if len(whole) == len(fh) else whole

    def _is_wanted(self, index: pd.Index, fh: ForecastingHorizon, whole: ForecastingHorizon) -> Any:
        """Which rows of a forecast of the whole horizon belong to `fh`."""
        if whole is fh:
            return slice(None)
        return np.resize(np.isin(whole.to_numpy(), self._steps_ahead(fh)), len(index))

    def _timed(self, X: Any, fh: ForecastingHorizon) -> Any:
        """An array's `X` for a forecast follows the cutoff, unless it covers the whole series."""
        if X is None or self._y_metadata["mtype"] != "np.ndarray" or len(X) > self.cutoff[0]:
            return X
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


def _is_counted(fh: ForecastingHorizon) -> bool:
    return bool(fh.is_relative and fh.to_pandas().dtype.kind == "i")


def _without_gaps(steps: Any) -> ForecastingHorizon:
    return ForecastingHorizon(np.union1d(steps, np.arange(1, steps.max() + 1)), is_relative=True)
