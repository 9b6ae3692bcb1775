"""An sktime forecaster as a core."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tsext.bridges._updates import copy_of, reads_updates
from tsext.bridges._wrapper import Dated, Wrapper, continues, each_origin
from tsext.core import FloatArray, Generators, IntArray, QuantileGrid, param

# Quantiles at these normal scores give the distribution; between them a normal one is linear.
_TAILS = special.ndtr(np.linspace(-3.9, -0.1, 20)).round(6)
_LEVELS = np.r_[_TAILS, 1 - _TAILS[::-1]].round(6)


class SktimeModel(Wrapper):
    """Fits a clone of the forecaster to one series."""

    forecaster: Any
    output_chunk_length: int | None = param(None, "The horizon given to fit.", at_least=1)
    min_train_length: int = param(3, "The shortest series to fit.", at_least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._needs_horizon and self.output_chunk_length is None:
            raise ValueError(
                f"{type(self.forecaster).__name__} must know its horizon when it is fitted. Pass "
                "it to SktimeModel as output_chunk_length."
            )

    @property
    def capabilities(self) -> frozenset[str]:  # type: ignore[override]
        tags = {
            "future_covariates": "capability:exogenous",
            "missing_values": "capability:missing_values",
            "probabilistic": "capability:pred_int",
        }
        return frozenset(
            {"wrapper", *(word for word in tags if self.forecaster.get_tag(tags[word]))}
        )

    @property
    def context_length(self) -> int:
        return self.min_train_length

    @property
    def chunk_length(self) -> int:
        return self.output_chunk_length or 1

    @property
    def _needs_horizon(self) -> bool:
        return bool(self.forecaster.get_tag("requires-fh-in-fit"))

    def _fit(self, records: Sequence[Any], validation: Sequence[Any]) -> None:
        if len(records) > 1:
            raise ValueError(
                f"SktimeModel fits one series, but got {len(records)}. Fit a model to each."
            )
        self.trained_ = records[0].axis[: len(records[0])], records[0].values.copy()
        self.inputs_ = self._inputs(records[0], 0)
        self.forecaster_ = self._fitted(records[0])
        vars(self).pop("_reads_updates", None)

    @functools.cached_property
    def _reads_updates(self) -> bool:
        # Not found out in `fit`, which a backtest may call at every origin.
        return reads_updates(self.forecaster_, **self.inputs_, horizon=self.chunk_length)

    def _fitted(self, record: Dated) -> Any:
        fh = self.output_chunk_length and np.arange(1, self.output_chunk_length + 1)
        return self.forecaster.clone().fit(**self._inputs(record, 0), fh=fh)

    def _predict(
        self, records: Sequence[Any], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        histories = each_origin(records, origins)
        return np.stack([self._answer(one, horizon, "predict")[..., 0] for one in histories])

    def _sample(
        self,
        records: Sequence[Any],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        tables = [
            self._answer(history, horizon, "predict_quantiles", alpha=_LEVELS.tolist())
            for history in each_origin(records, origins)
        ]
        return QuantileGrid(_LEVELS, np.sort(tables)).paths(n_samples, rngs)

    def _answer(self, record: Dated, horizon: int, method: str, **options: Any) -> FloatArray:
        """A method's (step, column, number) result after the record's last value."""
        reach = self.chunk_length if self._needs_horizon else horizon
        if horizon > reach:
            raise ValueError(
                f"{type(self.forecaster).__name__} was fitted for {reach} steps, but {horizon} "
                "are wanted. Raise output_chunk_length."
            )
        X = self._covariates(record, len(record), len(record) + reach)
        table = getattr(self._at_end(record), method)(np.arange(1, reach + 1), X, **options)
        # sktime's pipelines may reorder the columns.
        parts = [table[name] for name in record.columns] if len(record.columns) > 1 else [table]
        return np.stack([np.asarray(one, float).reshape(reach, -1) for one in parts], 1)[:horizon]

    def _at_end(self, record: Dated) -> Any:
        """A forecaster whose cutoff is the record's last step."""
        if continues(record, self.trained_):
            start = record.axis.get_loc(self.trained_[0][-1]) + 1
            if start == len(record):
                return self.forecaster_
            if self._reads_updates:
                twin = copy_of(self.forecaster_)
                return twin.update(**self._inputs(record, start), update_params=False)
        self._warn_of_refit(self.forecaster)
        return self._fitted(record)

    def _inputs(self, record: Dated, start: int) -> dict[str, Any]:
        times = _index(record.axis)[start : len(record)]
        y = pd.DataFrame(record.values[start:], times, record.columns, copy=True)
        return {"y": y.squeeze(axis=1), "X": self._covariates(record, start, len(record))}

    def _covariates(self, record: Dated, start: int, stop: int) -> pd.DataFrame | None:
        if record.future is None:
            return None
        values = record.future[start:stop]
        if "missing_values" not in self.capabilities and np.isnan(values).any():
            row = np.isnan(values).any(axis=1).argmax()
            raise ValueError(
                f"SktimeModel needs future_covariates from {record.axis[start]} to "
                f"{record.axis[stop - 1]}, but one has no value at {record.axis[start + row]}."
            )
        return pd.DataFrame(
            values, _index(record.axis)[start:stop], record.covariate_names("future"), copy=True
        )


def _index(axis: pd.Index) -> pd.Index:
    """The same steps, on an index that sktime's forecasters can count along."""
    if isinstance(axis, pd.RangeIndex):
        # A horizon is counted in ones, whatever the index's step.
        return pd.RangeIndex(axis.start // axis.step, axis.start // axis.step + len(axis))
    # Seasonal forecasters fail on month starts, which the periods that begin there replace.
    period = {"MS": "M", "QS": "Q", "YS": "Y"}.get(axis.freqstr.partition("-")[0])
    if period and (periods := axis.to_period(period)).to_timestamp().equals(axis):
        return periods
    return axis
