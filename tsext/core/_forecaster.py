"""The forecasting task."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core._base import Core
from tsext.core._record import FloatArray, IntArray, Record


class Forecaster(Core):
    """Base of forecasters: implement `_predict`, and `_fit` if there is something to learn.

    The words for `capabilities` are:

    - ``missing_values``: takes NaN in the values; otherwise they are refused.
    - ``past_covariates``, ``future_covariates``: uses them.
    - ``reads_dates``: the timestamps affect the forecast, and no `calendar` parameter stops that.
    - ``validation``: uses the `validation` records given to `_fit`.
    - ``pretrain``: `_fit` continues from the state of an earlier fit, if it finds one.
    """

    task: ClassVar[str] = "forecast"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Forecaster", "darts": "Model"}

    @property
    def context_length(self) -> int:
        """The fewest steps that a forecast needs before its origin."""
        return 1

    @property
    def chunk_length(self) -> int:
        """The number of steps forecast at once, and learnt from each training sample."""
        return 1

    @property
    def min_train_length(self) -> int:
        return self.context_length

    def fit(
        self,
        records: Sequence[Record],
        validation: Sequence[Record] = (),
        pretrained: Mapping[str, object] | None = None,
    ) -> Self:
        """Learn one model from all records.

        Parameters
        ----------
        records : sequence of Record
            The training series.
        validation : sequence of Record
            Series to stop training on, in place of a tail of `records`.
        pretrained : mapping, optional
            The `fitted_state` of an earlier fit, to continue from.
        """
        vars(self).update(pretrained or {})
        for record in (*records, *validation):
            self._check(record, len(record), self.min_train_length, "to fit")
        self._fit(records, validation)
        return self

    def predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Forecast from many origins at once.

        Parameters
        ----------
        records : sequence of Record
            The series to continue.
        origins : sequence of ndarray
            For each record, the rows at which forecasts start. The forecast from row ``t``
            depends on ``values[:t]`` alone.
        horizon : int
            Steps in each forecast.

        Returns
        -------
        ndarray of shape (total number of origins, horizon, channel)
        """
        for record, starts in zip(records, origins, strict=True):
            self._check(record, int(starts.min()), self.context_length, "to forecast")
        forecasts = self._predict(records, origins, horizon)
        if not np.isfinite(forecasts).all():
            raise FloatingPointError(
                f"{self.name()} gave a forecast that is not finite. Check that the series is on "
                "the scale of the training data, or shorten the horizon."
            )
        return forecasts

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        """Set the fitted attributes."""

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        raise NotImplementedError(f"{type(self).__name__} must implement _predict.")

    def _check(self, record: Record, length: int, needed: int, purpose: str) -> None:
        self._check_length(record, length, needed, purpose)
        self._check_values(record)
        self._check_observed(record, length)
