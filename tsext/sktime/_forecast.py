"""Forecasters in sktime: the public class, with the methods that its core can serve."""

import dataclasses
import functools
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from tsext.adapters.forecast import core_methods
from tsext.core import FloatArray, Forecaster
from tsext.sktime import _exogenous, _marks
from tsext.sktime._base import sktime_class
from tsext.sktime._exogenous import Exogenous
from tsext.sktime._point_forecasts import ForecasterAdapter

# A distribution that has no closed form is given by this many values at each step.
_ATOMS = 200
_FAR_TAIL = 1e-4


class ProbabilisticAdapter(ForecasterAdapter):
    """Adds quantiles, intervals, variances and distributions."""

    def predict_quantiles(self, fh: Any = None, X: Any = None, alpha: Any = None) -> pd.DataFrame:
        """The quantiles at the levels `alpha`, for each step in `fh`."""
        return _marks.mark(super().predict_quantiles(fh, X, alpha), _marks.QUANTILES)

    def predict_interval(self, fh: Any = None, X: Any = None, coverage: Any = 0.9) -> pd.DataFrame:
        """The central intervals of each `coverage`, for each step in `fh`."""
        return _marks.mark(super().predict_interval(fh, X, coverage), _marks.QUANTILES)

    def _sample_paths(self, fh: Any, X: Any, n_paths: int) -> tuple[pd.DataFrame, FloatArray]:
        """The first of some paths as a forecast, and all of them; the same at every call."""
        seed = 0 if self._core.random_state is None else None
        ask = functools.partial(self._core.sample, n_samples=n_paths, random_state=seed)
        index, paths = self._answers(ask, fh, self._check_X(X=X)[0], n_paths)
        return pd.DataFrame(paths[..., 0], index, self._columns), paths

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]
    ) -> pd.DataFrame:
        ask = functools.partial(self._core.quantiles, levels=np.array(alpha, dtype=float))
        index, values = self._answers(ask, fh, X, len(alpha))
        columns = self._get_columns("predict_quantiles", alpha=alpha)
        return pd.DataFrame(values.reshape(len(index), -1), index, columns)

    def _predict_var(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, cov: bool = False
    ) -> pd.DataFrame:
        if cov:
            raise ValueError(
                f"{type(self).__name__} gives no covariances. Use predict_proba(marginal=False) "
                "for sample paths."
            )
        index, values = self._answers(self._core.variance, fh, X)
        return pd.DataFrame(values[..., 0], index, self._get_columns())

    def _predict_proba(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, marginal: bool = True
    ) -> Any:
        from scipy.special import ndtri
        from skpro.distributions import Normal

        if marginal and self._core.is_normal:
            mean, deviation = self._predict(fh, X), np.sqrt(self._predict_var(fh, X))
            lowest = self._predict_quantiles(fh, X, [_FAR_TAIL]).to_numpy()
            # A floor at zero, or the fallback, shows in the tail.
            tail, expected = mean.to_numpy() - lowest, -ndtri(_FAR_TAIL) * deviation.to_numpy()
            if np.allclose(tail, expected, rtol=1e-3, atol=0, equal_nan=True):
                return Normal(mean.to_numpy(), deviation.to_numpy(), mean.index, deviation.columns)
        ask = (
            functools.partial(self._core.quantiles, levels=(np.arange(_ATOMS) + 0.5) / _ATOMS)
            if marginal
            else functools.partial(self._core.sample, n_samples=_ATOMS)
        )
        return empirical(*self._answers(ask, fh, X, _ATOMS), self._get_columns(), marginal)


class PretrainableAdapter(ProbabilisticAdapter):
    """Adds `pretrain`, after which each `fit` fine-tunes a copy of the pretrained state."""

    _tags: ClassVar[dict[str, Any]] = {"capability:pretrain": True}
    _rebuilt: ClassVar[frozenset[str]] = frozenset(
        {"pretrained_state_", "pretrained_columns_", "pretrained_categories_"}
    )

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Pretraining is kept, so that a tuner can search how to fine-tune."""
        kept = self._save_pretrained_state()
        super().set_params(**params)
        self._restore_pretrained_state(kept)
        return self

    def _pretrain(self, y: pd.DataFrame, X: pd.DataFrame | None = None, fh: Any = None) -> None:
        scratch = self.clone()
        scratch._take_training_data(y, X)
        self.pretrained_state_ = scratch._train(fh).fitted_state()
        self.pretrained_columns_ = [[] if frame is None else list(frame) for frame in (y, X)]
        self.pretrained_categories_ = {} if X is None else scratch._exogenous.categories

    def _take_training_data(self, y: pd.DataFrame, X: pd.DataFrame | None) -> None:
        targets, covariates = getattr(self, "pretrained_columns_", ([], []))
        if list(y) != targets and set(y) == set(targets):
            raise ValueError(f"y has the columns {list(y)}. Order them as in pretrain: {targets}.")
        is_same = X is not None and set(X) == set(covariates)
        super()._take_training_data(y, X[covariates] if X is not None and is_same else X)

    def _assign_roles(self, X: pd.DataFrame) -> Exogenous:
        roles = super()._assign_roles(X)
        categories = {**roles.categories, **getattr(self, "pretrained_categories_", {})}
        return dataclasses.replace(roles, categories=categories)

    def _saved(self) -> dict[str, Any]:
        return super()._saved() | {"pretrained": self.get_pretrained_params(deep=False)}

    def _restore(self, saved: dict[str, Any]) -> None:
        if pretrained := saved.get("pretrained"):
            self._restore_pretrained_state(pretrained | {"_pretrained_attrs": list(pretrained)})
        super()._restore(saved)


def empirical(index: pd.Index, values: FloatArray, columns: Any, marginal: bool) -> Any:
    """The distribution of (row, column, atom) values; unless `marginal`, each atom is a path."""
    from skpro.distributions import Empirical

    count = values.shape[-1]
    rows = np.tile(np.arange(len(index)), count)
    levels = [index.get_level_values(level)[rows] for level in range(index.nlevels)]
    atoms = pd.DataFrame(
        np.moveaxis(values, 2, 0).reshape(len(rows), -1),
        pd.MultiIndex.from_arrays([np.arange(count).repeat(len(index)), *levels]),
        columns,
    )
    return Empirical(
        atoms, time_indep=marginal, skip_init_sorted=True, index=index, columns=atoms.columns
    )


def predict_components(self: ForecasterAdapter, fh: Any = None, X: Any = None) -> pd.DataFrame:
    """The parts that add up to `predict(fh, X)`, with a column for each variable and part."""
    self.check_is_fitted()
    names = self._core.component_names
    index, values = self._answers(
        self._core.components, self._check_fh(fh), self._check_X(X=X)[0], len(names)
    )
    columns = pd.MultiIndex.from_product([self._get_columns(), names])
    return pd.DataFrame(values.reshape(len(index), -1), index, columns)


def adapt(core: type[Forecaster]) -> type[Any]:
    """Make the core's sktime forecaster."""
    tags = {
        "capability:exogenous": not core.capabilities.isdisjoint(_exogenous.CAPABILITIES),
        "capability:missing_values": "missing_values" in core.capabilities,
        "capability:pred_int": True,
        "capability:pred_int:insample": True,
    }
    base = PretrainableAdapter if "pretrain" in core.capabilities else ProbabilisticAdapter
    return sktime_class(base, core, tags, **core_methods(core, predict_components))
