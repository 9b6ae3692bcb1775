"""Any sktime forecaster as a Darts model."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sktime.forecasting.base import BaseForecaster

from tsext.adapters.dataset import Dataset
from tsext.bridges import _sktime_core
from tsext.bridges._wrapper import dated
from tsext.core import Origins, Record
from tsext.darts._forecast import ModelAdapter


class SktimeModel(ModelAdapter):
    """Any sktime forecaster as a Darts model of one series.

    Future covariates become `X`. Samples follow the forecaster's quantiles at each step, and are
    independent between steps.

    Parameters
    ----------
    forecaster : sktime.forecasting.base.BaseForecaster
        Clones of it are fitted; it is never changed.
    output_chunk_length : int, optional
        The horizon given to `fit`, which direct reductions and the like need.
    min_train_length : int, default=3
        The shortest series that the forecaster takes, where a backtest starts by default.
    add_encoders : dict, optional
        Future covariates for Darts to generate from the time index, as in its own models.
    **params
        The forecaster's own parameters, such as ``forecaster__sp=12``, for `gridsearch` to vary.

    Attributes
    ----------
    forecaster_ : sktime.forecasting.base.BaseForecaster
        The fitted clone.

    Examples
    --------
    >>> from darts.utils.timeseries_generation import linear_timeseries
    >>> from sktime.forecasting.naive import NaiveForecaster
    >>> from tsext.darts import SktimeModel
    >>> model = SktimeModel(NaiveForecaster(), forecaster__strategy="mean")
    >>> model.fit(linear_timeseries(end_value=4, length=5)).predict(1).values()
    array([[2.]])
    """

    _core_class: ClassVar[Any] = _sktime_core.SktimeModel

    def __init__(
        self,
        forecaster: BaseForecaster,
        *,
        output_chunk_length: int | None = None,
        min_train_length: int = 3,
        add_encoders: dict[str, Any] | None = None,
        **params: Any,
    ) -> None:
        if not isinstance(forecaster, BaseForecaster):
            raise TypeError(
                "SktimeModel needs an instance of an sktime forecaster, such as "
                f"NaiveForecaster(). Got {forecaster!r}."
            )
        for name in params:
            if not name.startswith("forecaster__"):
                raise TypeError(
                    f"SktimeModel has no parameter {name!r}. For the forecaster's own, write "
                    f"forecaster__{name}."
                )
        nested = {name.removeprefix("forecaster__"): value for name, value in params.items()}
        # `output_chunk_length` is a property, which can't be assigned.
        self.__dict__.update(
            forecaster=forecaster.clone().set_params(**nested),
            output_chunk_length=output_chunk_length,
            min_train_length=min_train_length,
            add_encoders=add_encoders,
        )
        self._init_host()

    @property
    def extreme_lags(self) -> tuple[int | None, ...]:
        # As in Darts' local models. A target lag of 0 makes a backtest drop the first value.
        first = -self._core.context_length
        future = (first, 0) if self.supports_future_covariates else (None, None)
        return first, -1, None, None, *future, 0

    def _training_records(self, data: Dataset) -> Sequence[Record]:
        return self._dated(data, super()._training_records(data), 0)

    def _forecast_records(
        self, data: Dataset, origins: Origins, horizon: int, for_distribution: bool
    ) -> tuple[Sequence[Record], Origins]:
        records, rows = super()._forecast_records(data, origins, horizon, for_distribution)
        return self._dated(data, records, horizon), rows

    def _dated(self, data: Dataset, records: Sequence[Record], horizon: int) -> list[Record]:
        lead = horizon + self._core.chunk_length
        return [dated(data, number, record, lead) for number, record in enumerate(records)]
