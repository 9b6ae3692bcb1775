"""A Darts model as a core."""

import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import joblib
import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.models.forecasting.forecasting_model import ForecastingModel, GlobalForecastingModel

from tsext.bridges._darts_traits import draws, is_global, reads_new_values
from tsext.bridges._wrapper import Dated, Wrapper, continues, each_origin
from tsext.core import FloatArray, Generators, IntArray, RandomState, param


class Models(list[Any]):
    """Fitted Darts models that survive pickling, which drops the network of a torch model."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        if all(type(model).save is ForecastingModel.save for model in self):
            return Models, (list(self),)
        with tempfile.TemporaryDirectory() as folder:
            for number, model in enumerate(self):
                model.save(f"{folder}/{number}.pt")
            files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        return _load_models, ([type(model) for model in self], files)


def _load_models(classes: list[Any], files: dict[str, bytes]) -> Models:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(content)
        # Whoever unpickles these bytes trusts them already.
        return Models(cls.load(f"{folder}/{n}.pt", trusted=True) for n, cls in enumerate(classes))


class _Advancing(np.random.RandomState):
    """A seed that moves on when it is read.

    Darts' regression models start again from the seed at each step that they feed back. Each path
    would draw the same quantile every time, and the intervals would be far too wide.
    """

    def get_state(self, legacy: Any = True) -> Any:
        return np.random.RandomState(self.randint(2**31 - 1)).get_state(legacy=legacy)


class DartsForecaster(Wrapper):
    """Fits one global model to all series, or a local one to each; to each column if need be."""

    model: Any
    past_covariates: Sequence[Hashable] | None = None
    n_paths: int = param(1000, "Sample paths behind quantiles.", at_least=2)
    random_state: RandomState = param(None, "Seed of joint sample paths.", at_least=0)

    #: Darts models don't say whether they take NaN, and most answer it with NaN.
    capabilities: ClassVar[frozenset[str]] = frozenset({"probabilistic"})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model.output_chunk_shift:
            raise ValueError(
                "DartsForecaster can't take a model with an output_chunk_shift. Set it to 0, and "
                "leave the first steps out of fh."
            )

    @property
    def is_probabilistic(self) -> bool:
        return bool(self.model.supports_probabilistic_prediction)

    def assign_covariates(self, columns: Sequence[Hashable]) -> None:
        """Decide which columns of X the model gets as past covariates, and which as future ones."""
        default = [] if self.model.supports_future_covariates else columns
        past = default if self.past_covariates is None else self.past_covariates
        if unknown := [name for name in past if name not in columns]:
            raise ValueError(f"past_covariates names {unknown}, but X has the columns {columns}.")
        self.covariates_: dict[str, dict[int, str]] = {}
        for number, name in enumerate(columns):
            kind = "past_covariates" if name in past else "future_covariates"
            if not getattr(self.model, f"supports_{kind}"):
                raise ValueError(
                    f"{type(self.model).__name__} takes no {kind}, which column {name!r} of X "
                    "would be. Drop the column, or change past_covariates."
                )
            self.covariates_.setdefault(kind, {})[number] = str(name)

    def _fit(self, records: Sequence[Any], validation: Sequence[Any]) -> None:
        self.trained_ = [(record.axis, record.values) for record in records]
        groups = [records] if is_global(self.model) else [[record] for record in records]
        # The work is spread by any `joblib.parallel_config` around the call.
        fits = joblib.Parallel()(joblib.delayed(self._fit_group)(group) for group in groups)
        self.models_ = Models(model for models in fits for model in models)

    def _fit_group(self, records: Sequence[Dated]) -> Models:
        """A model for each set of columns."""
        models = Models()
        for columns in self._column_sets(records[0]):
            models.append(self.model.untrained_model())
            models[-1].fit(**self._inputs(records, columns), verbose=False)
        return models

    def _predict(
        self, records: Sequence[Any], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        if draws(self.model):
            return self.summarize_paths(
                records, origins, horizon, lambda paths: np.median(paths, -1)
            )
        histories = each_origin(records, origins)
        return np.stack([self._paths(history, horizon)[..., 0] for history in histories])

    def _sample(
        self,
        records: Sequence[Any],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        seeds = (_Advancing(rng.integers(2**31 - 1)) for rng in rngs)
        return np.stack(
            [
                self._paths(history, horizon, num_samples=n_samples, random_state=seed)
                for history, seed in zip(each_origin(records, origins), seeds, strict=True)
            ]
        )

    def _paths(self, record: Dated, horizon: int, **options: Any) -> FloatArray:
        """The (step, column, sample) forecast after a record's last value."""
        sets, number = self._column_sets(record), 0 if is_global(self.model) else record.number
        models = self.models_[number * len(sets) :][: len(sets)]
        if not models or not (reads_new_values(self.model) or self._is_as_trained(record)):
            self._warn_of_refit(self.model)
            models = self._fit_group([record])
        parts = []
        for model, columns in zip(models, sets, strict=True):
            inputs = self._inputs([record], columns)
            if not model.supports_transferable_series_prediction:
                del inputs["series"]
            forecast = model.predict(horizon, **inputs, verbose=False, **options)
            parts.append(forecast.all_values(copy=False))
        return np.concatenate(parts, axis=1)

    def _is_as_trained(self, record: Dated) -> bool:
        trained = self.trained_[record.number]
        return len(record) == len(trained[0]) and continues(record, trained)

    def _column_sets(self, record: Dated) -> list[list[int]]:
        numbers = list(range(len(record.columns)))
        return [numbers] if self.model.supports_multivariate else [[one] for one in numbers]

    def _inputs(self, records: Sequence[Dated], columns: list[int]) -> dict[str, Any]:
        """The series and covariates for `fit` or `predict`; lists only if there are several."""
        names = [str(records[0].columns[number]) for number in columns]
        inputs = {
            "series": [_series(r.axis[: len(r)], r.values[:, columns], names) for r in records]
        }
        for kind, chosen in self.covariates_.items():
            inputs[kind] = [_covariates(record, chosen) for record in records]
        is_local = not isinstance(self.model, GlobalForecastingModel)
        if is_local and self.covariates_ and inputs["series"][0].has_range_index:
            # Darts' local models take an integer time for a position in their covariates.
            times = inputs["series"][0].time_index
            inputs = {name: [_from_zero(one, times)] for name, (one,) in inputs.items()}
        return {name: parts[0] if len(parts) == 1 else parts for name, parts in inputs.items()}


def _covariates(record: Dated, chosen: dict[int, str]) -> TimeSeries:
    """Some columns of X, from their first whole row to their last."""
    if record.covariates is None:
        raise ValueError(f"X has no rows for {record.label}. Pass them.")
    times, values = record.covariates[0], record.covariates[1][:, list(chosen)]
    whole = np.flatnonzero(~np.isnan(values).any(axis=1))
    span = slice(whole[0], whole[-1] + 1) if len(whole) else slice(None)
    times, values, names = times[span], values[span], list(chosen.values())
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        raise ValueError(
            f"DartsForecaster needs X without gaps, but column {names[column]!r} of {record.label} "
            f"has no value at {times[row]}. Fill the gaps first, for example with Imputer."
        )
    return _series(times, values, names)


def _from_zero(series: TimeSeries, target: pd.RangeIndex) -> TimeSeries:
    """The series from the target's start on, which becomes time 0."""
    first = (series.start_time() - target.start) // target.step
    series = series[max(-first, 0) :]
    times = pd.RangeIndex(max(first, 0), max(first, 0) + len(series))
    return series.with_times_and_values(times, series.all_values(copy=False))


def _series(times: pd.Index, values: FloatArray, names: list[str]) -> TimeSeries:
    """A series on an index that Darts takes: integers, or timestamps without a zone."""
    if isinstance(times, pd.PeriodIndex):
        # Two periods are too few for pandas to infer their timestamps' spacing.
        spacing = pd.period_range(times[0], periods=8, freq=times.freq).to_timestamp().inferred_freq
        times = pd.date_range(times[0].start_time, periods=len(times), freq=spacing)
    elif isinstance(times, pd.TimedeltaIndex):
        first = times[0] // pd.Timedelta(times.freq)
        times = pd.RangeIndex(first, first + len(times))
    elif getattr(times, "tz", None):
        # Hours are evenly spaced in UTC, and days on the wall clock.
        is_short = times.freq.base.name in ("h", "min", "s", "ms", "us", "ns")
        first = times[0].tz_convert(None) if is_short else times[0].tz_localize(None)
        times = pd.date_range(first, periods=len(times), freq=times.freq)
    return TimeSeries(times.rename(None), values, components=pd.Index(names))
