"""The forecasting task."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._hooks import hook
from tsext.core._memory import check_memory
from tsext.core._panel import Origins, Panel
from tsext.core._params import RandomState, draw_seed
from tsext.core._record import FloatArray, IntArray, Record

Generators = Sequence[np.random.Generator]

# Size of the batches in which sample paths are drawn and summarised.
_CELLS_PER_BATCH = 2**22
# Number of trailing observations hashed into each series' random seed.
SEEDING_STEPS = 256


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
    """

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
        "reads_dates": "Timestamps affect the forecast, and no `calendar` parameter stops that.",
        "validation": "Uses the `validation` records given to `_fit`.",
        "pretrain": "`_fit` continues from an earlier fit if `is_pretrained`.",
        "probabilistic": "Implements `_sample`, and `_quantiles` and `_variance` if it knows them "
        "in closed form; see `is_probabilistic`.",
        "components": "Implements `_components`, and names them in `component_names`.",
        "short_series": "Only the longest series of a panel needs `min_train_length` steps.",
        "local": "Fits a model to each series; see `LocalForecaster`.",
        "curve": "A function of time that reads no new values, and so suits no other series.",
        "multiplicative": "Forecasts scale with the data, but don't shift with it.",
    }
    #: Methods of the core that each host's class offers too.
    exposed: ClassVar[tuple[str, ...]] = ()
    #: The parameters that decide `is_probabilistic`, for error messages.
    probabilistic_params: ClassVar[tuple[str, ...]] = ()

    #: The seed of sample paths. Declare it as a parameter to let users set it.
    random_state = cast(RandomState, None)
    #: The sample paths behind quantiles and variances. It may be declared as a parameter too.
    n_paths = 1000
    #: Whether `fit` has started from the fitted attributes of an earlier fit.
    is_pretrained = False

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
        """Whether, with these parameters, it gives samples, quantiles and variances."""
        return "probabilistic" in self.capabilities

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
        self._check_train_lengths(panel, validation)
        for part in (panel, Panel.of(validation)) if validation else (panel,):
            self._check_panel_values(part)
            for number in np.flatnonzero(part.first_observed.max(axis=1) >= part.lengths):
                self.check_observed(part[number], part.lengths[number])
        if not pretrained:
            self._check_covariates_observed(panel)
        self._fit(panel, validation)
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
        return self._forecast_with(self._predict, records, origins, horizon)

    def components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Like `predict`, with a last axis of parts that add up to the forecast."""
        return self._forecast_with(self._components, records, origins, horizon)

    def quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        """Like `predict`, with a last axis of quantiles, which never cross."""
        return self._forecast_with(self._quantiles, records, origins, horizon, levels)

    def variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Like `predict`, for the variance of each step."""
        return self._forecast_with(self._variance, records, origins, horizon)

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
        records, origins = Panel.of(records), Origins.of(origins)
        self._check_size(records, origins, horizon, n_samples)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        rngs = _generators(seed, records, origins, lambda last: last)
        return self._forecast_with(self._sample, records, origins, horizon, n_samples, rngs)

    @hook
    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        """Set the fitted attributes."""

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
        self._check_size(records[:1], [origins[0][:1]], horizon, n_paths)
        size = max(1, _CELLS_PER_BATCH // (n_paths * horizon * records[0].values.shape[1]))
        for batch, rows in _in_batches(records, origins, size):
            # Rises and falls seed the draws, because they don't change with the units.
            rngs = _generators(0, batch, rows, lambda last: np.diff(last, axis=0) > 0)
            results.append(statistic(self._sample(batch, rows, horizon, n_paths, rngs)))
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
            self.check_length(part[number], lengths[number], self.min_train_length, "to fit")

    def _check_size(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int, n_paths: int = 1
    ) -> None:
        count, width = len(Origins.of(origins).rows), Panel.of(records).values.shape[1]
        # The host's copy is as large as ours.
        size = 2 * 8 * count * int(horizon) * width * int(n_paths)
        remedy = "Lower num_samples or n_paths" if n_paths > 1 else "Raise the backtest's stride"
        purpose = f"for {count * n_paths:,} forecasts of {horizon:,} steps"
        check_memory(self.name(), size, purpose, f"{remedy}, or shorten the horizon.")

    def _forecast_with(
        self,
        method: Callable[..., FloatArray],
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        *arguments: object,
    ) -> FloatArray:
        """Call a forecasting hook, with the checks and processing that all of them share."""
        panel, origins = Panel.of(records), Origins.of(origins)
        self._check_size(panel, origins, horizon)
        self._check_panel_values(panel)
        least = np.maximum(self.context_length, panel.first_observed.max(axis=1) + 1)
        for number in np.flatnonzero(origins.first < least):
            record, length = panel[number], int(origins.first[number])
            self.check_length(record, length, needed := self.min_history(record), "to forecast")
            if needed:
                self.check_observed(record, length)
        inputs = self._preprocess(panel, origins)
        forecasts = method(inputs.records, inputs.origins, horizon, *arguments)
        forecasts = self._postprocess(forecasts, inputs.state)
        if not np.isfinite(forecasts).all():
            raise FloatingPointError(
                f"{self.name()} gave a forecast that is not finite. Check that the series is on "
                "the scale of the training data, or shorten the horizon."
            )
        return forecasts


def _generators(
    seed: int,
    records: Sequence[Record],
    origins: Sequence[IntArray],
    signature: Callable[[FloatArray], NDArray[Any]],
) -> Generators:
    """A generator for each origin, seeded also by a signature of the values before it."""
    return [
        np.random.default_rng(
            [
                seed,
                record.skipped + row,
                zlib.crc32(signature(record.values[:row][-SEEDING_STEPS:]).tobytes()),
            ]
        )
        for record, rows in zip(records, origins, strict=True)
        for row in rows.tolist()
    ]


def _in_batches(
    records: Sequence[Record], origins: Sequence[IntArray], size: int
) -> Iterator[tuple[list[Record], list[IntArray]]]:
    """The same records and origins, `size` origins at a time."""
    packed = Origins.of(origins)
    owners, rows = packed.series, packed.rows
    for start in range(0, len(rows), size):
        numbers, firsts = np.unique(owners[start : start + size], return_index=True)
        yield [records[number] for number in numbers], np.split(rows[start:][:size], firsts[1:])
