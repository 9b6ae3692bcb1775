"""Any Darts forecasting model as an sktime forecaster."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from darts.models.forecasting.forecasting_model import ForecastingModel
from sktime.utils.deep_equals import deep_equals

from tsext.adapters.dataset import Covariates, Dataset
from tsext.adapters.history import History
from tsext.bridges import _darts_core, _nested
from tsext.bridges._wrapper import dated
from tsext.core import Forecaster, IntArray, Origins, RandomState, Record
from tsext.sktime._exogenous import Exogenous
from tsext.sktime._forecast import ProbabilisticAdapter


class DartsForecaster(ProbabilisticAdapter):
    """Any Darts forecasting model as an sktime forecaster.

    The model's constructor arguments are nested parameters, such as ``model__theta``. On a panel, a
    global model is fitted once, and a local model to each series.

    Parameters
    ----------
    model : darts.models.forecasting.forecasting_model.ForecastingModel
        Untrained copies of it are fitted; it is never changed.
    past_covariates : sequence, optional
        The columns of `X` that are known only up to the present; the rest are future covariates.
        By default there are none, unless the model takes no other kind.
    n_paths : int, default=1000
        Sample paths behind a probabilistic model's quantiles and variances.
    random_state : int or numpy.random.RandomState, optional
        Seed of the paths of ``predict_proba(marginal=False)``. That of training is
        ``model__random_state``.

    Attributes
    ----------
    models_ : list
        The fitted Darts models, by series and then by column.

    Examples
    --------
    >>> from darts.models import Theta
    >>> from sktime.datasets import load_airline
    >>> from tsext.sktime import DartsForecaster
    >>> DartsForecaster(Theta()).fit(load_airline()).predict([1, 2, 3]).shape
    (3,)
    """

    _core_class: ClassVar[Any] = _darts_core.DartsForecaster
    _tags: ClassVar[dict[str, Any]] = {
        "authors": "tsext",
        "maintainers": "tsext",
        "python_dependencies": "darts",
        "capability:categorical_in_X": False,
        "capability:insample": False,
        "capability:non_contiguous_X": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def __init__(
        self,
        model: ForecastingModel,
        *,
        past_covariates: Sequence[Hashable] | None = None,
        n_paths: int = 1000,
        random_state: RandomState = None,
    ) -> None:
        self.model, self.past_covariates = _checked(model), past_covariates
        self.n_paths, self.random_state = n_paths, random_state
        super().__init__()

    def __dynamic_tags__(self) -> None:
        takes_x = self.model.supports_past_covariates or self.model.supports_future_covariates
        is_able = self.model.supports_probabilistic_prediction
        self.set_tags(**{"capability:exogenous": takes_x, "capability:pred_int": is_able})

    def __eq__(self, other: Any) -> bool:
        # Darts models compare by identity, so a clone would differ from its original.
        return type(self) is type(other) and bool(deep_equals(*map(_nested.plain, (self, other))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters and, if `deep`, those of the Darts model as ``model__name``."""
        params: dict[str, Any] = super().get_params(deep=False)
        return params | _nested.flattened("model", self.model) if deep else params

    def set_params(self, **params: Any) -> Self:
        """Set parameters; ``model__name`` rebuilds the Darts model with that argument."""
        nested = {key[7:]: params.pop(key) for key in list(params) if key.startswith("model__")}
        if nested or "model" in params:
            params["model"] = _nested.rebuilt(_checked(params.get("model", self.model)), nested)
        super().set_params(**params)
        return self

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return a local and a global model, for sktime's checks."""
        from darts.models import LinearRegressionModel, Theta

        return [{"model": Theta()}, {"model": LinearRegressionModel(lags=2)}]

    def _assign_roles(self, X: pd.DataFrame) -> Exogenous:
        # The core divides the columns into past and future ones, as its model takes them.
        return Exogenous(future=list(X))

    def _read_exogenous(
        self, X: pd.DataFrame | None, history: History, times: pd.Index | None = None
    ) -> tuple[Covariates, dict[str, Any]]:
        if X is not None and self._exogenous is not None:
            # What is known only up to the present may be left out of a forecast's X.
            past = [name for name in self.past_covariates or () if name in self._exogenous.future]
            X = X.reindex(columns=X.columns.union(past, sort=False))
        return super()._read_exogenous(X, history, times)

    def _training_records(self, core: Forecaster) -> Sequence[Record]:
        assert isinstance(core, _darts_core.DartsForecaster)
        core.assign_covariates(list(self._data.schema.covariates.get("future", ())))
        panel = dataclasses.replace(self._data, covariates={}).training_panel(core, self._stops)
        return _dated(self._data, np.arange(len(panel)), panel, 0)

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
        targets = dataclasses.replace(data, covariates={})
        panel, rows = targets.forecast_panel(self._core, series, origins, steps, {})
        data = data.extended(data.history, self._stops, given)
        return _dated(data, series, panel, panel.lead), rows


def _dated(data: Dataset, series: IntArray, records: Sequence[Record], lead: int) -> list[Record]:
    """Records with all of X: only the model knows which lags it reads, and checks the range."""
    packed, results = data.covariates.get("future"), list[Record]()
    for number, record in zip(series, records, strict=True):
        covariates = None
        if packed is not None and packed.lengths[number]:
            ticks = np.arange(packed.starts[number], packed.stops[number])
            values = packed.select(np.array([number])).values[:, :-1]
            covariates = data.history.grids.index(number, ticks), values
        results.append(dated(data, number, record, lead, covariates=covariates))
    return results


def _checked(model: Any) -> Any:
    if not isinstance(model, ForecastingModel):
        raise TypeError(
            f"DartsForecaster needs an instance of a Darts forecasting model, such as Theta(). "
            f"Got {model!r}."
        )
    return model
