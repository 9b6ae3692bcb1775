"""A linear map from the window to the horizon, solved in closed form."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsext.core import (
    CovariateWindowForecaster,
    FloatArray,
    IntArray,
    LinearMap,
    Record,
    TrainingWindows,
    check_memory,
    param,
)


class Linear(CovariateWindowForecaster):
    """Ridge regression from the centred window and the covariates to the horizon.

    This is the baseline that a network has to beat. After `pretrain`, the penalty pulls the map
    towards the pretrained one. `predict_components` gives the window's
    level, its pattern, and the effect of each covariate.

    Attributes
    ----------
    coef_ : ndarray of shape (input length, output length)
        The map of the window, which all channels share.
    alpha_ : float
        Its penalty.
    covariate_coef_ : dict of ndarray
        The covariates' coefficients; see `tsext.core.LinearMap`.
    effect_names_ : list of str
        The covariates' names in `predict_components`.

    References
    ----------
    Zeng, Chen, Zhang and Xu, "Are Transformers Effective for Time Series Forecasting?",
    arXiv:2205.13504, 2022.
    """

    alpha: float | None = param(
        None,
        "The ridge penalty, relative to the inputs' sum of squares per lag. None chooses it by "
        "cross-validation, and pulls the map towards a naive forecast and not towards zero.",
        above=0,
        search=(None, 1e-3, 1e-2, 1e-1),
    )

    capabilities = CovariateWindowForecaster.capabilities | {"components", "sample_weight"}
    state_version = 2
    test_params = (
        {"input_chunk_length": 4},
        {"input_chunk_length": 3, "output_chunk_length": 2, "alpha": 0.1},
    )

    def upgrade_state(self, version: int) -> None:
        self.effect_names_: list[str] = []
        self._store(LinearMap.zero(self.shape, 0), self.coef_, self.alpha_)

    @property
    def component_names(self) -> tuple[str, ...]:
        holidays, static = ("holidays",) * bool(self.holidays_), ("static",) * bool(self.n_static)
        return ("level", "pattern", *self.effect_names_, *holidays, *static)

    @property
    def _map(self) -> LinearMap:
        return LinearMap(self.coef_, **self.covariate_coef_)

    def _store(self, fitted: LinearMap, lags: FloatArray, penalty: float) -> None:
        self.coef_: FloatArray = lags
        self.alpha_: float = penalty
        self.covariate_coef_: dict[str, Any] = {
            name: vars(fitted)[name] for name in ("effects", "past", "static")
        }

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        super()._fit(records, validation)
        names = [name for kind in ("past", "future") for name in records[0].covariate_names(kind)]
        self.effect_names_ = [f"effect_{name}" for name in names]

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        size = 4 * 8 * self.context_length * (self.context_length + self.chunk_length)
        check_memory(self.name(), size, "to fit", f"Lower {' or '.join(self.length_params)}.")
        prior = self._map if self.is_pretrained else LinearMap.zero(self.shape, self.n_static)
        if self.alpha is None and not self.is_pretrained:
            prior = prior.naive(self.naive_lag_)
        is_robust, is_centred = self.has_naive_units, self.normalization_ in ("mean", "standard")
        fitted = prior.fitted(train, self.alpha, is_robust=is_robust, is_centred=is_centred)
        self._store(fitted, fitted.lags, fitted.penalty)

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        return self._map.predict(values, past, future)

    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        def explain(values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
            parts = self._map.parts(values, past, future)
            known, holidays = np.split(parts.future, [self.future_moments_.shape[1]], axis=-1)
            columns = [0 * parts.window[..., None], parts.window[..., None], parts.past, known]
            columns += [holidays.sum(axis=-1, keepdims=True)] * bool(self.holidays_)
            columns += [parts.static[..., None]] * bool(self.n_static)
            return np.concatenate(columns, axis=-1)

        return self.roll_out_parts(records, origins, horizon, explain)
