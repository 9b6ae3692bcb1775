"""The forecasting task."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._batches import Batch, Generators
from tsext.core._blas import one_blas_thread
from tsext.core._calibration import Calibration
from tsext.core._forecasting import DEMAND_STEPS, Forecasting, error_span
from tsext.core._hooks import hook
from tsext.core._limits import check_horizon
from tsext.core._memory import check_memory
from tsext.core._panel import Origins, Panel
from tsext.core._params import Parameter, RandomState, draw_seed, param
from tsext.core._record import FloatArray, IntArray, Record

# Beside much longer series, one with fewer values than this adds nothing to training.
_FEWEST_TO_TRAIN = 8
# A series with fewer values than this has no scale for a learnt distribution.
_FEWEST_TO_SCALE = 4


class Lookback(NamedTuple):
    """How much of a series a forecast reads: the last `steps`, and what fills gaps in those.

    A missing value is taken to be filled from a whole number of `period` steps before it.
    """

    steps: int
    period: int = 1


class Preprocessed(NamedTuple):
    """What `Forecaster._preprocess` returns: the model's input, and the state that reverses it."""

    records: Sequence[Record]
    origins: Sequence[IntArray]
    state: Any = None


class Forecaster(Core):
    """Base of forecasters: implement `_predict`, and `_fit` if there is something to learn.

    The hooks get sequences of records and of origins. `Panel.of` and `Origins.of` give the same
    as whole arrays, at no cost, for a core that handles all series at once.

    The base adds a distribution from past errors if the core has none, a floor at zero for demand,
    and a fallback for the series of a panel that the core can't serve.

    Attributes
    ----------
    n_series_ : int
        The series that `fit` was given.
    fallback_series_ : list
        The series that get the fallback's forecast.
    """

    non_negative: bool | None = param(
        None,
        "Raise negative forecasts, quantiles and samples to 0. None does so for series that look "
        "like demand: never negative, and often at or near zero.",
    )
    random_state: RandomState = param(None, "Seed of all random draws.", at_least=0)

    task: ClassVar[str] = "forecast"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Forecaster", "darts": "Model"}
    capability_words: ClassVar[Mapping[str, str]] = {
        "missing_values": "Takes NaN in the values; otherwise they are refused.",
        "past_covariates": "Uses `Record.past`.",
        "future_covariates": "Uses `Record.future`.",
        "static_covariates": "Uses `Record.static`; see `uses_static_covariates`.",
        "categories": "Takes a categorical covariate as one column of codes, and reads "
        "`Record.categories`. Other cores get a column of 0 and 1 for each category.",
        "sample_weight": "Uses `Record.weights`.",
        "stateful": "Implements `state_at`, and goes on from `Record.checkpoint`.",
        "any_spacing": "Once fitted, suits series whose steps are longer or shorter.",
        "zero_shot": "Needs no training by default, so that forecasting is all that it costs.",
        "reads_dates": "Timestamps affect the forecast, and no `calendar` parameter stops that.",
        "validation": "Uses the `validation` records given to `_fit`.",
        "pretrain": "`_fit` continues from an earlier fit if `is_pretrained`.",
        "probabilistic": "Has a distribution of its own: implements `_sample`, and `_quantiles` "
        "and `_variance` if it knows them in closed form; see `is_probabilistic`.",
        "components": "Implements `_components`, and names them in `component_names`.",
        "short_series": "`_fit` gets a panel's series below `min_train_length` too.",
        "local": "Fits a model to each series; see `LocalForecaster`.",
        "local_members": "Hands `Record.number` to ``local`` models of its own.",
        "curve": "A function of time that reads no new values, and so suits no other series.",
        "multiplicative": "Forecasts scale with the data, but don't shift with it.",
    }
    #: Methods of the core that each host's class offers too.
    exposed: ClassVar[tuple[str, ...]] = ()
    #: Whether it only passes on another library's forecasts, to which the base then adds nothing.
    is_transparent: ClassVar[bool] = False

    #: The sample paths behind quantiles and variances. It may be declared as a parameter.
    n_paths = 1000
    #: Whether `fit` has started from the fitted attributes of an earlier fit.
    is_pretrained = False
    _calibration = Calibration()

    @classmethod
    @functools.cache
    def parameters(cls) -> list[Parameter]:
        # Darts users give the first ones by position, so those of the base come last.
        shared = inspect.get_annotations(Forecaster)
        return sorted(super().parameters(), key=lambda parameter: parameter.name in shared)

    @property
    def context_length(self) -> int:
        """The steps before its origin that a forecast rests on."""
        return 1

    @property
    def lookback(self) -> Lookback | None:
        """All that the fitted core reads before an origin; None if it may read any earlier row.

        With one, records may start later than their series, so that a forecast costs the same
        after any length of history.
        """
        return None

    @property
    def chunk_length(self) -> int:
        """The number of steps forecast at once, and learnt from each training sample."""
        return 1

    @property
    def min_train_length(self) -> int:
        return self.context_length

    @property
    def is_probabilistic(self) -> bool:
        """Whether, with these parameters, it has a distribution of its own."""
        return "probabilistic" in self.capabilities

    @property
    def has_distribution(self) -> bool:
        """Whether it gives samples, quantiles and variances: its own, or those of past errors."""
        return self.is_probabilistic or not self.is_transparent

    @property
    def reads_past_errors(self) -> bool:
        """Whether its distribution takes earlier forecasts of the series."""
        if self.is_probabilistic:
            return self._draws_independent_steps or self._is_rescaled
        return not self.is_transparent

    @property
    def can_overfit(self) -> bool:
        """Whether a copy must be fitted to learn how much smaller the errors in training are.

        That happens once, when a distribution from past errors is first asked for or the model is
        saved. Override it if `_fit` can't lower the errors much, or if it takes long.
        """
        learns = type(self)._fit is not Forecaster._fit and not self.is_pretrained
        is_exempt = self.is_probabilistic or self.is_transparent
        return learns and not is_exempt and not {"validation", "search"} & self.capabilities

    @property
    @hook
    def _draws_independent_steps(self) -> bool:
        """Whether `_sample` draws steps independently; the base then correlates them."""
        return False

    @property
    @hook
    def _is_rescaled(self) -> bool:
        """Whether the base fits a normal distribution's width to the series' recent errors."""
        return False

    @property
    def is_normal(self) -> bool:
        """Whether each step's distribution is normal about the point forecast."""
        return False

    @property
    def component_names(self) -> tuple[str, ...]:
        """The parts that `components` gives."""
        return ()

    @property
    def uses_static_covariates(self) -> bool:
        """Whether, with these parameters, it reads `Record.static`."""
        return "static_covariates" in self.capabilities

    @property
    def checkpoint_lag(self) -> int:
        """How many steps before a forecast's origin the earlier forecasts behind it may start."""
        return error_span(self) if self.reads_past_errors else 0

    def extra_lookback(self, for_distribution: bool) -> int:
        """The steps that the base reads, beyond the core's `lookback`."""
        reads_errors = self.reads_past_errors or self._calibration.n_series > 1
        return DEMAND_STEPS + (error_span(self) if for_distribution and reads_errors else 0)

    def min_train_length_for(self, n_channels: int, n_future: int) -> int:
        """`min_train_length`, for a model that needs more steps for more columns or covariates."""
        return self.min_train_length

    def min_history(self, record: Record) -> int:
        """The fewest steps of this record that must come before a forecast.

        It is at most `context_length`.
        """
        return self.context_length

    def state_at(self, record: Record, row: int) -> Any:
        """What a ``stateful`` core makes of the values before a row, for a later `Checkpoint`."""
        raise NotImplementedError(f"{type(self).__name__} must implement state_at.")

    def states_at(self, records: Sequence[Record], rows: IntArray) -> Sequence[Any]:
        """`state_at` of each record; None for one that it refuses, as `predict` then will."""

        def state(record: Record, row: int) -> Any:
            try:
                self.check_values(record)
                return self.state_at(record, row)
            except ValueError:
                return None

        return list(map(state, records, rows.tolist()))

    @one_blas_thread
    def fit(
        self,
        records: Sequence[Record],
        validation: Sequence[Record] = (),
        pretrained: Mapping[str, object] | None = None,
    ) -> Self:
        """Learn from all records.

        Parameters
        ----------
        records : sequence of Record
            The training series.
        validation : sequence of Record
            Series to stop training on, in place of a tail of `records`.
        pretrained : mapping, optional
            The `fitted_state` of an earlier fit, to continue from.
        """
        vars(self).update(self.from_state(vars(self), pretrained or {}).fitted_attributes())
        self.is_pretrained = bool(pretrained)
        panel = Panel.of(records)
        if "local" in self.capabilities and len(np.unique(panel.numbers)) < len(panel):
            panel = Panel.of([dataclasses.replace(one, number=n) for n, one in enumerate(panel)])
        trained = self.without_short_series(panel)
        self._check_train_lengths(trained, validation)
        for part in (panel, Panel.of(validation)) if validation else (panel,):
            self._check_panel_values(part)
            for number in np.flatnonzero(part.first_observed.max(axis=1) >= part.lengths):
                self.check_observed(part[number], part.lengths[number])
        if not pretrained:
            self._check_covariates_observed(panel)
        self.n_series_ = len(panel)
        self._fit(trained, validation)
        if not self.is_transparent:
            self._calibration = Calibration.of(panel, self.min_train_length)
            if "local" in self.capabilities:
                self._calibration.modelled = np.setdiff1d(trained.numbers, self._failed_series())
            self.fallback_series_ = np.flatnonzero(self.falls_back(panel)).tolist()
        return self

    def start_from(self, earlier: Self) -> None:
        """Take note of the core that this one replaces; an update calls it before `fit`.

        A core may then reuse choices that are costly to make. It must leave `earlier` unchanged.
        """

    def without_short_series(self, records: Sequence[Record]) -> Panel:
        """The series to train on: those of `min_train_length` steps, or else the longest.

        `fit` calls it. Call it again in `_fit` if that settles `min_train_length`.
        """
        panel = Panel.of(records)
        if self.is_transparent or "short_series" in self.capabilities:
            return panel
        longest, needed = panel.lengths.max(), self.min_train_length
        if "local" not in self.capabilities:
            needed = max(needed, min(_FEWEST_TO_TRAIN, longest // 4))
        kept = np.flatnonzero(panel.lengths >= min(needed, longest))
        return panel if len(kept) == len(panel) else panel.take(kept)

    def has_model(self, records: Sequence[Record]) -> NDArray[np.bool_]:
        """For each series, False if a ``local`` core has fitted no model to it."""
        calibration = self._calibration
        if calibration.modelled is None or calibration.n_series == 1:
            return np.ones(len(records), dtype=bool)
        return np.isin(Panel.of(records).numbers, calibration.modelled)

    def falls_back(
        self, records: Sequence[Record], origins: Sequence[IntArray] | None = None
    ) -> NDArray[np.bool_]:
        """Whether the fallback serves each origin; by default, the end of each series.

        Only a core that was fitted on several series has a fallback.
        """
        panel = Panel.of(records)
        ends = Origins(panel.lengths, np.arange(len(panel) + 1))
        origins = ends if origins is None else Origins.of(origins)
        if self._calibration.n_series == 1:
            return np.zeros(len(origins.rows), dtype=bool)
        is_learnt = self.is_probabilistic and "local" not in self.capabilities
        has_model, needed = self.has_model(panel), np.full(len(panel), _FEWEST_TO_SCALE * is_learnt)
        for number in np.flatnonzero(has_model & (origins.first < self.context_length)):
            needed[number] = max(needed[number], self.min_history(panel[number]))
        return np.asarray(~has_model[origins.series] | (origins.rows < needed[origins.series]))

    def fitted_state(self) -> dict[str, Any]:
        state = super().fitted_state()
        has_calibration = "_calibration" in vars(self)
        return state | {"calibration": self._calibration.state(self)} if has_calibration else state

    @classmethod
    def from_state(cls, params: Mapping[str, Any], state: Mapping[str, Any]) -> Self:
        core = super().from_state(params, state)
        if "calibration" in state:
            core._calibration = Calibration(**vars(core).pop("calibration"))
        return core

    @one_blas_thread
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
        return self._forecasting(records, origins, horizon).points()

    @one_blas_thread
    def components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Like `predict`, with a last axis of parts that add up to the forecast."""
        return self._forecasting(records, origins, horizon).components()

    @one_blas_thread
    def quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        """Like `predict`, with a last axis of quantiles, which never cross."""
        forecasting = self._forecasting(records, origins, horizon)
        return forecasting.summarize(lambda distribution, _: distribution.quantiles(levels))

    @one_blas_thread
    def variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Like `predict`, for the variance of each step."""
        forecasting = self._forecasting(records, origins, horizon)
        return forecasting.summarize(lambda distribution, _: distribution.variance())

    @one_blas_thread
    def sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        random_state: RandomState = None,
    ) -> FloatArray:
        """Like `predict`, with a last axis of sample paths.

        A forecast's draws follow from the seed, by default the core's own, and from the values
        before it. So they differ between series, and don't depend on the batch.
        """
        seed = draw_seed(self.random_state if random_state is None else random_state)
        return self._forecasting(records, origins, horizon, n_samples).summarize(
            lambda distribution, batch: distribution.paths(
                n_samples, batch.generators(seed, lambda last: last)
            )
        )

    @hook
    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        """Set the fitted attributes."""

    @hook
    def _failed_series(self) -> Sequence[int]:
        """The `Record.number` of each series that a ``local`` core's `_fit` found no model for."""
        return ()

    @hook
    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Point forecasts, with the arguments and the result of `predict`."""
        raise NotImplementedError(f"{type(self).__name__} must implement _predict.")

    @hook
    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """The (origin, step, channel, component) parts that add up to the forecast."""
        raise NotImplementedError(f"{type(self).__name__} must implement _components.")

    @hook
    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        """(origin, step, channel, path) samples.

        Draw each origin's paths from its own generator in `rngs`, earlier steps first.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement _sample.")

    @hook
    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        """(origin, step, channel, level) quantiles; by default, those of sample paths."""

        def of_paths(paths: FloatArray) -> FloatArray:
            # Order statistics keep counts whole.
            ranks = np.ceil(levels * paths.shape[-1] - 1e-9).astype(int) - 1
            return np.sort(paths, axis=-1)[..., ranks.clip(0)]

        return self.summarize_paths(records, origins, horizon, of_paths)

    @hook
    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """(origin, step, channel) variances; by default, those of sample paths."""
        return self.summarize_paths(records, origins, horizon, lambda paths: paths.var(axis=-1))

    @hook
    def _expected_squares(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """The variances that `_is_rescaled` compares with; lower them for fitted steps."""
        return self._variance(records, origins, horizon)

    @hook
    def _was_constant(self, records: Sequence[Record]) -> NDArray[np.bool_]:
        """The (series, channel) pairs that get their last value and no spread, as they never moved.

        Once one has moved, the base gives it the distribution of a random walk.
        """
        return np.zeros((len(records), Panel.of(records).values.shape[1]), dtype=bool)

    @hook
    def _preprocess(self, records: Sequence[Record], origins: Sequence[IntArray]) -> Preprocessed:
        """Transform the checked input of any forecast, keeping the origins' number and order."""
        return Preprocessed(records, origins)

    @hook
    def _postprocess(self, forecasts: FloatArray, state: Any) -> FloatArray:
        """Reverse `_preprocess` on (origin, step, channel, ...) forecasts of any kind.

        Variances pass through it too, so override `variance` if it does not suit them.
        """
        return forecasts

    def summarize_paths(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        statistic: Callable[[FloatArray], FloatArray],
    ) -> FloatArray:
        """A statistic over the last axis of `n_paths` sample paths, the same at every call."""
        n_paths, results = self.n_paths, []
        whole = Batch(Panel.of(records), Origins.of(origins), horizon)
        self._check_size(1, horizon, whole.shape[2], n_paths)
        for batch in map(whole.take, whole.groups(np.arange(len(whole)), n_paths)):
            # Rises and falls seed the draws, because they don't change with the units.
            rngs = batch.generators(0, lambda last: np.diff(last, axis=0) > 0)
            paths = self._sample(batch.panel, batch.origins, horizon, n_paths, rngs)
            results.append(statistic(paths))
        return np.concatenate(results)

    def _check_covariates_observed(self, records: Sequence[Record]) -> None:
        panel = Panel.of(records)
        panel = panel.heads(panel.lengths)
        for kind, covariates in (("past", panel.past), ("future", panel.future)):
            if covariates is not None and (is_empty := np.isnan(covariates).all(axis=0)).any():
                raise ValueError(
                    f"{self.name()} got only missing values in "
                    f"{panel[0].locate(int(is_empty.argmax()), kind)}. Drop that column."
                )

    def _check_panel_values(self, panel: Panel) -> None:
        """Check all values in one pass, and only after a refusal find the series to name."""
        try:
            self.check_values(Record(panel.values, past=panel.past, future=panel.future))
            return
        except ValueError as error:
            refusal = error
        for record in panel:
            self.check_values(record)
        raise refusal

    def _check_train_lengths(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        for part in filter(None, (records, validation)):
            lengths = Panel.of(part).lengths
            number = lengths.argmax() if "short_series" in self.capabilities else lengths.argmin()
            self.check_length(part[int(number)], lengths[number], self.min_train_length, "to fit")

    def _check_size(self, count: int, horizon: int, width: int, n_paths: int) -> None:
        # The host's copy is as large as ours.
        size = 2 * 8 * count * int(horizon) * width * int(n_paths)
        remedy = "Lower num_samples or n_paths" if n_paths > 1 else "Raise the backtest's stride"
        purpose = f"for {count * n_paths:,} forecasts of {horizon:,} steps"
        check_memory(self.name(), size, purpose, f"{remedy}, or shorten the horizon.")

    def _forecasting(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int, n_paths: int = 1
    ) -> Forecasting:
        """Check a request for forecasts of any kind."""
        check_horizon(self.name(), horizon)
        panel, packed = Panel.of(records), Origins.of(origins)
        batch = Batch(panel, packed, horizon)
        self._check_size(*batch.shape, n_paths)
        self._check_panel_values(panel)
        is_fallback = self.falls_back(panel, packed)
        least = np.where(is_fallback[packed.bounds[:-1]], 1, self.context_length)
        is_early = packed.first < np.maximum(least, panel.first_observed.max(axis=1) + 1)
        for number in np.flatnonzero(is_early):
            record, length = panel[number], int(packed.first[number])
            needed = 1 if is_fallback[packed.bounds[number]] else self.min_history(record)
            self.check_length(record, length, needed, "to forecast")
            if needed:
                self.check_observed(record, length)
        return Forecasting(self, batch, is_fallback)
