"""Forecasters that fit a model to each series."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsext.core._batches import Generators
from tsext.core._compute import worker_count
from tsext.core._forecaster import Forecaster, Lookback
from tsext.core._gaps import carry_forward
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._quiet import quietly
from tsext.core._record import Checkpoint, FloatArray, IntArray, Record
from tsext.core._scaling import divide, moments

#: One fitted model, as plain data.
Model = dict[str, Any]

# Seconds of remaining work above which it pays to start worker processes.
_WORTH_PROCESSES = 4.0
# With fewer values than this, a series of a panel that has not moved is new and not constant.
_FEWEST_CONSTANT = 16


class LocalForecaster(Forecaster):
    """Base of statistical models: implement `_fit_model`, `_means`, `_variances` and `_paths`.

    Each series gets its own model, and so does each column unless the core has the capability
    ``joint``. The methods are given standardised values and covariates, so that no fit depends
    on the units; where `_is_centred` is false, they are only scaled. A column that is
    constant in training never reaches them, and is forecast as its last value. In a panel, a
    series that is too short or whose fit raises an error has no models, and gets the fallback.

    Attributes
    ----------
    models_ : list of list of dict
        For each series, the models of its varying columns.
    failures_ : dict
        The reason why a series that was long enough got no models, by the series' number.
    """

    n_jobs: int = param(
        -1, "Models fitted at once; -1 uses all cores. Quick fits stay in this process."
    )

    capabilities: ClassVar[frozenset[str]] = frozenset({"local", "probabilistic"})
    capability_words: ClassVar[Mapping[str, str]] = {
        "joint": "One model covers all columns of a series."
    }
    #: What joblib should prefer: "threads" if fitting releases the GIL.
    workers: ClassVar[str] = "processes"

    models_ = cast(Sequence[list[Model]], ())
    failures_ = cast(Mapping[int, str], {})
    _earlier_models = cast(Sequence[list[Model]], ())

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
    def _refit_model(self, record: Record, earlier: Model) -> Model:
        """`_fit_model` in an update, which also gets the same columns' model from before it."""
        return self._fit_model(record)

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
    def _estimation_size(self, model: Model) -> tuple[int, int]:
        """The observations and the parameters behind a maximum-likelihood variance of the errors.

        From them, the base widens variances and paths to allow for the fitted parameters. The
        default, (0, 0), leaves them as they are.
        """
        return 0, 0

    @hook
    def _state(self, model: Model, record: Record, row: int) -> Any:
        """A ``stateful`` model's state before a row. It comes back in `Record.checkpoint`."""
        raise NotImplementedError(f"{type(self).__name__} must implement _state.")

    def state_at(self, record: Record, row: int) -> Any:
        return {
            model["channels"][0]: self._state(model, self.standardized(model, record), row)
            for model in self.models_of(record)
        }

    def start_from(self, earlier: Self) -> None:
        self._earlier_models = earlier.models_

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        by_series = {record.number: self._unfitted_models(record) for record in records}
        tasks = [(record, model) for record in records for model in by_series[record.number]]
        earlier = {
            (number, *model["channels"]): model
            for number, models in enumerate(self._earlier_models)
            for model in models
        }
        self._earlier_models = ()
        results = self._fit_all(
            [
                (self.standardized(model, record), earlier.get((record.number, *model["channels"])))
                for record, model in tasks
            ]
        )
        errors = [result for result in results if isinstance(result, Exception)]
        if errors and (len(records) == 1 or len(errors) == len(results)):
            raise errors[0]
        failures = {
            record.number: f"{record.label} has few values, and all are equal."
            for record in records
            if len(records) > 1 and not by_series[record.number] and _is_short(record)
        }
        for (record, model), result in zip(tasks, results, strict=True):
            if isinstance(result, Exception):
                failures[record.number], by_series[record.number] = str(result), []
            else:
                model.update(result)
        numbers = range(max(self.n_series_, max(by_series) + 1))
        self.models_ = [by_series.get(number, []) for number in numbers]
        self.failures_ = dict(sorted(failures.items()))

    def _fit_all(self, tasks: Sequence[tuple[Record, Model | None]]) -> list[Model | Exception]:
        import joblib

        # The first fit pays for imports, so the second tells how long the rest will take.
        results, start = [], 0.0
        for task in tasks[:2]:
            start = time.perf_counter()
            results.append(self._fit_quietly(*task))
        remaining = (time.perf_counter() - start) * (len(tasks) - 2)
        is_worth = remaining > (0.01 if self.workers == "threads" else _WORTH_PROCESSES)
        n_jobs = worker_count(self.n_jobs) if is_worth else 1
        results += joblib.Parallel(n_jobs, prefer=self.workers)(
            joblib.delayed(self._fit_quietly)(*task) for task in tasks[2:]
        )
        return results

    def _fit_quietly(self, record: Record, earlier: Model | None) -> Model | Exception:
        """A model, or the error with which the data defeated the fit."""
        try:
            with quietly(), np.errstate(all="ignore"):
                return self._refit_model(record, earlier) if earlier else self._fit_model(record)
        except (ValueError, ArithmeticError, RuntimeError) as error:
            return error

    def _was_constant(self, records: Sequence[Record]) -> NDArray[np.bool_]:
        is_constant = ~super()._was_constant(records)
        for own, record in zip(is_constant, records, strict=True):
            for model in self.models_of(record):
                own[model["channels"]] = False
        return is_constant

    def _failed_series(self) -> Sequence[int]:
        return list(self.failures_)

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
        """The fitted models of a record's series; none if it is constant or gets the fallback."""
        if record.number >= len(self.models_):
            if self._calibration.n_series > 1:
                return []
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
                if is_variance:
                    result = result * scale**2 * estimation_widening(*self._estimation_size(model))
                else:
                    result = self._widened(result, model, own, rows) if rngs else result
                    result = result * scale + level
                answer[:, :, model["channels"]] = result
            answers.append(answer if rngs else answer[..., 0])
            start += len(rows)
        return np.concatenate(answers)

    def _widened(self, paths: FloatArray, model: Model, own: Record, rows: IntArray) -> FloatArray:
        """Paths that are spread further around their means, to allow for the fitted parameters."""
        if (widening := estimation_widening(*self._estimation_size(model))) == 1:
            return paths
        means = self._means(model, own, rows, paths.shape[1]).reshape(*paths.shape[:3], 1)
        return np.asarray(means + (paths - means) * np.sqrt(widening))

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


def _is_short(record: Record) -> bool:
    return bool(np.sum(~np.isnan(record.values).all(axis=1)) < _FEWEST_CONSTANT)


def estimation_widening(n_observations: ArrayLike, n_parameters: ArrayLike) -> FloatArray:
    """The variance of a forecast's error, over the maximum-likelihood variance in training.

    It is Akaike's final prediction error, with the 90% interval of Student's t for the normal's;
    and 1 for no observations.
    """
    from scipy.special import ndtri, stdtrit

    freedom = np.maximum(np.subtract(n_observations, n_parameters), 1)
    tails = stdtrit(freedom, 0.95) / ndtri(0.95)
    return np.where(n_observations, np.add(n_observations, n_parameters) / freedom * tails**2, 1.0)
