"""Forecasters that fit a model to each series."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from tsext.core._compute import worker_count
from tsext.core._forecaster import Forecaster, Generators, Lookback
from tsext.core._gaps import carry_forward
from tsext.core._hooks import hook
from tsext.core._params import RandomState, param
from tsext.core._quiet import quietly
from tsext.core._record import Checkpoint, FloatArray, IntArray, Record
from tsext.core._scaling import divide, moments

#: One fitted model, as plain data.
Model = dict[str, Any]

# Seconds of remaining work above which it pays to start worker processes.
_WORTH_PROCESSES = 4.0


class LocalForecaster(Forecaster):
    """Base of statistical models: implement `_fit_model`, `_means`, `_variances` and `_paths`.

    Each series gets its own model, and so does each column unless the core has the capability
    ``joint``. The methods are given standardised values and covariates, so that no fit depends
    on the units; where `_is_centred` is false, they are only scaled. A column that is
    constant in training never reaches them, and is forecast as its last value.

    Attributes
    ----------
    models_ : list of list of dict
        For each series, the models of its varying columns.
    """

    n_jobs: int = param(
        -1, "Models fitted at once; -1 uses all cores. Quick fits stay in this process."
    )
    random_state: RandomState = param(None, "Seed of sample paths.", at_least=0)

    capabilities: ClassVar[frozenset[str]] = frozenset({"local", "probabilistic"})
    capability_words: ClassVar[Mapping[str, str]] = {
        "joint": "One model covers all columns of a series."
    }
    #: What joblib should prefer: "threads" if fitting releases the GIL.
    workers: ClassVar[str] = "processes"

    models_ = cast(Sequence[list[Model]], ())

    @property
    def all_models(self) -> list[Model]:
        """The models of every series and column; none before `fit`."""
        return [model for models in self.models_ for model in models]

    @property
    def lookback(self) -> Lookback | None:
        return Lookback(self.context_length) if "stateful" in self.capabilities else None

    @property
    def is_normal(self) -> bool:
        return True

    @property
    @hook
    def _is_centred(self) -> bool:
        """Whether a shift of the data leaves the model unchanged, so that its mean is removed."""
        return True

    @hook
    def _fit_model(self, record: Record) -> Model:
        """Fit one model to a standardised record, and return it as plain data."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit_model.")

    @hook
    def _means(self, model: Model, record: Record, origins: IntArray, horizon: int) -> FloatArray:
        """(origin, step, column) point forecasts."""
        raise NotImplementedError(f"{type(self).__name__} must implement _means.")

    @hook
    def _variances(
        self, model: Model, record: Record, origins: IntArray, horizon: int
    ) -> FloatArray:
        """(origin, step, column) variances."""
        raise NotImplementedError(f"{type(self).__name__} must implement _variances.")

    @hook
    def _paths(
        self,
        model: Model,
        record: Record,
        origins: IntArray,
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        """(origin, step, column, path) samples."""
        raise NotImplementedError(f"{type(self).__name__} must implement _paths.")

    @hook
    def _state(self, model: Model, record: Record, row: int) -> Any:
        """A ``stateful`` model's state before a row. It comes back in `Record.checkpoint`."""
        raise NotImplementedError(f"{type(self).__name__} must implement _state.")

    def state_at(self, record: Record, row: int) -> Any:
        return {
            model["channels"][0]: self._state(model, self.standardized(model, record), row)
            for model in self.models_of(record)
        }

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        import joblib

        by_series = [self._unfitted_models(record) for record in records]
        tasks = [
            (model, self.standardized(model, record))
            for record, models in zip(records, by_series, strict=True)
            for model in models
        ]
        # The first fit pays for imports, so the second tells how long the rest will take.
        results, start = [], 0.0
        for _, record in tasks[:2]:
            start = time.perf_counter()
            results.append(self._fit_quietly(record))
        remaining = (time.perf_counter() - start) * (len(tasks) - 2)
        is_worth = remaining > (0.01 if self.workers == "threads" else _WORTH_PROCESSES)
        n_jobs = worker_count(self.n_jobs) if is_worth else 1
        results += joblib.Parallel(n_jobs, prefer=self.workers)(
            joblib.delayed(self._fit_quietly)(record) for _, record in tasks[2:]
        )
        for (model, _), result in zip(tasks, results, strict=True):
            model.update(result)
        self.models_ = by_series

    def _fit_quietly(self, record: Record) -> Model:
        with quietly(), np.errstate(all="ignore"):
            return self._fit_model(record)

    def _unfitted_models(self, record: Record) -> list[Model]:
        """The series' models, as yet only with their columns and scaling."""
        self._check_covariates_observed([record])
        level, scale = moments(record.values)
        varying = np.flatnonzero(scale > 0)
        groups = [varying] if "joint" in self.capabilities else list(varying[:, None])
        covariates: FloatArray = np.empty((2, 0))
        if record.future is not None:
            covariates = moments(record.future[: len(record)])
        return [
            {
                "channels": channels,
                "level": level[channels] * self._is_centred,
                "scale": scale[channels],
                "covariate_moments": covariates,
            }
            for channels in groups
            if len(channels)
        ]

    def standardized(self, model: Model, record: Record) -> Record:
        """The record as a model's hooks get it: its columns, and the covariates that varied."""
        channels, (mean, deviation) = model["channels"], model["covariate_moments"]
        future, checkpoint = None, record.checkpoint
        if record.future is not None and deviation.any():
            centred = record.future - mean * self._is_centred
            future = carry_forward(divide(centred, deviation)[:, deviation > 0], leading=np.nan)
        return Record(
            (record.values[:, channels] - model["level"]) / model["scale"],
            record.offset,
            record.times,
            future=future,
            label=record.label,
            columns=[record.columns[c] if len(record.columns) else c for c in channels],
            weights=None if record.weights is None else record.weights[:, channels],
            skipped=record.skipped,
            checkpoint=checkpoint and Checkpoint(checkpoint.row, checkpoint.state[channels[0]]),
        )

    def models_of(self, record: Record) -> list[Model]:
        """The fitted models of a record's series."""
        if record.number >= len(self.models_):
            raise ValueError(
                f"{self.name()} has a model for each training series, and none for "
                f"{record.label}. Call update with update_params=True, or fit again."
            )
        return self.models_[record.number]

    def _ask_models(
        self,
        method: Callable[..., FloatArray],
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int = 1,
        rngs: Generators = (),
    ) -> FloatArray:
        """Call a method of each model, and bring its answers back to the data's units."""
        answers, start, is_variance = [], 0, method == self._variances
        for record, rows in zip(records, origins, strict=True):
            last = carry_forward(record.values)[np.maximum(rows - 1, 0), None, :, None]
            shape = len(rows), horizon, record.values.shape[1], n_samples
            answer = np.broadcast_to(0.0 if is_variance else last, shape).copy()
            for model in self.models_of(record):
                extra: tuple[Any, ...] = ()
                if rngs:
                    # A stream for each model keeps a step's draws the same at any horizon.
                    extra = n_samples, [rng.spawn(1)[0] for rng in rngs[start : start + len(rows)]]
                own = self.standardized(model, record)
                result = method(model, own, rows, horizon, *extra)
                result = result.reshape(len(rows), horizon, -1, n_samples)
                level, scale = model["level"][:, None], model["scale"][:, None]
                result = result * scale**2 if is_variance else result * scale + level
                answer[:, :, model["channels"]] = result
            answers.append(answer if rngs else answer[..., 0])
            start += len(rows)
        return np.concatenate(answers)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self._ask_models(self._means, records, origins, horizon)

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        if not self.is_normal:
            return super()._variance(records, origins, horizon)
        return self._ask_models(self._variances, records, origins, horizon)

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        return self._ask_models(self._paths, records, origins, horizon, n_samples, rngs)

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        from scipy.special import ndtri

        if not self.is_normal:
            return super()._quantiles(records, origins, horizon, levels)
        mean, variance = (ask(records, origins, horizon) for ask in (self._predict, self._variance))
        return np.asarray(mean[..., None] + np.sqrt(variance)[..., None] * ndtri(levels))

    def collect(self, name: str) -> Any:
        """An entry of each model: bare if there is one, else listed by series and then column."""
        table = [[model[name] for model in models] for models in self.models_]
        by_series = [row[0] if len(row) == 1 else row for row in table]
        return by_series[0] if len(table) == 1 else by_series
