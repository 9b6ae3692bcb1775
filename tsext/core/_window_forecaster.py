"""Forecasters that map a window of the past to a chunk of the future."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tsext.core._calendar import calendar_inputs
from tsext.core._chunk_forecaster import ChunkForecaster
from tsext.core._forecaster import Lookback
from tsext.core._gaps import nan_median
from tsext.core._hooks import hook
from tsext.core._panel import Origins, Panel
from tsext.core._params import param
from tsext.core._ragged import bounds_of, last_observed, ranges
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import (
    Normalization,
    Normalized,
    divide,
    moments,
    normalize,
    rescale_quiet,
    series_deviations,
    size_range,
    size_ratios,
    training_statistics,
)
from tsext.core._seasons import find_seasons
from tsext.core._traits import (
    has_intermittent_series,
    is_intermittent,
    largest_jump,
    naive_errors,
    repeats_better,
    sleeps_in_tails,
    wakes_up,
)
from tsext.core._windows import Covariates, Stretches, TrainingWindows, WindowInputs, Windows

#: Maps window numbers and their inputs to the next steps of each path, in the data's units.
Advance = Callable[[IntArray, WindowInputs], FloatArray]

# The steps whose deviation is a quiet window's scale.
_HISTORY = 1024
# The longest window that a season may call for.
_LONGEST_SEASON = 800
# Later chunks stay within this many spans of the first window, or more if training had large jumps,
# and as many more for each window's length ahead.
_REACH = 4.0


class WindowShape(NamedTuple):
    """The sizes of a windowed model's inputs and output."""

    input_length: int
    output_length: int
    n_channels: int
    n_past: int
    #: Future covariates, then holidays, calendar inputs and static features.
    n_future: int


class WindowForecaster(ChunkForecaster):
    """Base of windowed forecasters: implement `_fit_windows` and `_forecast`.

    The base scales the data, carries the last value over gaps in the input, and feeds forecasts
    back for horizons beyond one chunk. With the capability ``short_series``, a panel may hold
    series shorter than a window, which the model sees as starting with zeros.

    Attributes
    ----------
    seasons_ : list of int
        The training data's seasons; see `find_seasons`.
    naive_lag_ : int
        The main season if repeating it beats repeating the last value, and otherwise 1.
    is_intermittent_ : bool
        Whether a tenth or more of the training series are intermittent.
    wakes_up_ : bool
        Whether training had flat spells, or quiet ones that end in a leap. Quiet windows are then
        measured in their series' scale, not in their own.
    normalization_ : str
        The normalisation that is used.
    statistics_, past_moments_, future_moments_ : ndarray
        The training statistics of the targets, and of the past and future covariates.
    cycles_ : list of str
        The calendar cycles that are inputs.
    is_padded_ : bool
        Whether training padded short series, so that forecasts may too.
    n_earlier_ : int
        The steps before a window that are read to scale it, if it is quiet.
    sizes_ : ndarray or None
        With `normalization="auto"` and one training series, the lowest and highest root mean
        square of its windows. A window far outside that range is scaled into it.
    reach_ : float
        How far forecasts that are fed back may leave their window, in its spans.
    """

    normalization: Normalization = param(
        "auto",
        "What is taken out of each window and put back on its forecast: mean and deviation "
        "('standard'), the mean, the least-squares line's value at the last step ('trend'), or "
        "nothing. The last three measure in the training data's deviation, so they suit series "
        "of one scale; 'auto' is 'mean' for one training series and 'standard' for several.",
        search=("standard", "mean"),
    )

    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values", "pretrain"})

    #: Whether training included windows that begin before their series.
    is_padded_ = False
    #: The steps before a window that give it a scale if it is quiet.
    n_earlier_ = 0
    #: The range of the training windows' sizes, if later windows are scaled into it.
    sizes_ = cast(FloatArray | None, None)
    state_version = 2

    def upgrade_state(self, version: int) -> None:
        self.seasons_: list[int] = []
        self.naive_lag_, self.is_intermittent_, self.wakes_up_ = 1, False, False
        self.reach_ = np.inf

    @property
    def shape(self) -> WindowShape:
        """The sizes of the fitted model's inputs and output."""
        return WindowShape(
            self._window_length,
            self.chunk_length,
            self.statistics_.shape[1],
            self.past_moments_.shape[1],
            self.future_moments_.shape[1] + 2 * len(self.cycles_),
        )

    @property
    def lookback(self) -> Lookback | None:
        return Lookback(self._window_length + self.n_earlier_)

    def min_history(self, record: Record) -> int:
        # Padded windows are accepted only by a model that was trained on some.
        return 1 if self.is_padded_ else self.context_length

    @property
    @hook
    def _window_length(self) -> int:
        """The steps that the model is given; those beyond `context_length` may be padding."""
        return self.context_length

    @property
    @hook
    def _target_overlap(self) -> int:
        """How many of a training window's own last steps are targets too."""
        return 0

    @property
    @hook
    def _steps_per_call(self) -> int:
        """The steps that `_forecast` returns; later ones follow from feeding those back."""
        return self.chunk_length

    @hook
    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        """Set the fitted attributes, from training windows and any held-out ones."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit_windows.")

    @hook
    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        """Map normalised (batch, time, column) inputs to (batch, output length, channel)."""
        raise NotImplementedError(f"{type(self).__name__} must implement _forecast.")

    @hook
    def _validation_lengths(self, records: Sequence[Record]) -> list[int]:
        """How many of each series' last steps are held out for validation."""
        return [0] * len(records)

    @hook
    def _static_inputs(self, records: Sequence[Record]) -> FloatArray:
        """(series, feature) float32 inputs, which become the last columns of `future`."""
        return np.empty((len(records), 0), dtype=np.float32)

    @hook
    def _calendar_cycles(self, records: Sequence[Record]) -> list[str]:
        """The calendar cycles to give the model as inputs."""
        return []

    @hook
    def _error_units(self, records: Sequence[Record]) -> FloatArray:
        """The (series, channel) scale of training errors.

        By default it is a lone series' deviation. In a panel it is the error of the naive
        forecast, so that regular series are learnt as closely as they allow.
        """
        panel = Panel.of(records)
        if self.has_naive_units:
            return self.naive_units(panel)
        deviations = series_deviations(panel.values, panel.bounds)
        if self.is_intermittent_ and len(panel) > 1:
            # A series that sold little must not weigh more for that, or the mean comes out low.
            is_sparse = is_intermittent(panel) | (deviations == 0)
            usual = nan_median(np.where(is_sparse, deviations, np.nan).T)
            return np.where(is_sparse, np.hypot(deviations, 2 * usual), deviations)
        return deviations

    @property
    def has_naive_units(self) -> bool:
        """Whether training errors are, by default, measured in `naive_units`."""
        return self.normalization_ == "standard" and not self.is_intermittent_

    def naive_units(self, records: Sequence[Record]) -> FloatArray:
        """The (series, channel) mean error of the naive forecast, as in MASE."""
        panel = Panel.of(records)
        deviations = series_deviations(panel.values, panel.bounds)
        errors = naive_errors(panel, self.naive_lag_)
        # The floor is for series that repeat exactly.
        return np.where(np.isnan(errors), deviations, np.maximum(errors, deviations / 100))

    def _seasonal_length(self, most: int) -> int:
        main = max(self.seasons_[:1], default=0)
        fitting = [one for one in (2 * main, *self.seasons_) if one <= min(most, _LONGEST_SEASON)]
        # A few more steps show where the last season stood, compared with this one.
        return max(fitting, default=0) + min(self.seasons_, default=0) * (len(self.seasons_) > 1)

    @hook
    def _normalize(self, values: FloatArray) -> Normalized:
        """Normalise (window, time, channel) values, as `normalization` says."""
        return normalize(values, self.normalization_, self.statistics_)

    def normalized(self, values: FloatArray) -> Normalized:
        """What the model is given of the raw `values` of `make_windows` or `roll_out`."""
        if self.sizes_ is not None and ((ratios := size_ratios(values, self.sizes_)) != 1).any():
            inputs, level, scale = self._normalize(values / ratios)
            return Normalized(inputs, level * ratios, scale * ratios)
        normalized = self._normalize(values[:, self.n_earlier_ :])
        return rescale_quiet(normalized, values) if self.n_earlier_ else normalized

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        panel = _without_missing_ends(Panel.of(records), self.min_train_length)
        if self.is_pretrained:
            self._check_matches_pretraining(panel[0])
        else:
            self.seasons_ = self._find_seasons(panel)
            self._choose_lengths(panel, validation)
        panel = self.without_short_series(panel)
        self._check_train_lengths(panel, validation)
        if min(panel.lengths.min(), *map(len, validation), np.inf) < self.min_train_length:
            self.is_padded_ = True

        tails = np.array([0] * len(panel) if validation else self._validation_lengths(panel))
        heads = panel.heads(panel.lengths - tails)
        if tails.any() and (_varies_only_in_tails(panel, heads) or sleeps_in_tails(panel, heads)):
            tails, heads = 0 * tails, panel
        if not self.is_pretrained:
            self.normalization_ = self._choose_normalization(panel)
            self.statistics_ = training_statistics(heads.values, heads.bounds)
            self.past_moments_ = _covariate_moments(heads.past)
            self.future_moments_ = _covariate_moments(heads.future)
            self.cycles_ = self._calendar_cycles(heads)
            self._find_traits(panel)
        units = self._error_units(heads)
        train, held_out = self._training_windows(heads, 0, units), None
        if validation:
            units = units if len(validation) == len(panel) else self._error_units(validation)
            held_out = self._training_windows(Panel.of(validation), 0, units)
        elif len(held := np.flatnonzero(tails)):
            held_out = self._training_windows(panel.take(held), heads.lengths[held], units[held])
        self._fit_windows(train, held_out)

    @hook
    def _find_seasons(self, records: Sequence[Record]) -> list[int]:
        """The value of `seasons_`: the parameter `season_length`, if there is one and it is set."""
        given = getattr(self, "season_length", None)
        return find_seasons(records) if given is None else [int(given)] * (given > 1)

    @hook
    def _choose_normalization(self, records: Sequence[Record]) -> Normalization:
        """The value of `normalization_`."""
        suited: Normalization = "mean" if len(records) == 1 else "standard"
        return suited if self.normalization == "auto" else self.normalization

    @hook
    def _find_traits(self, panel: Panel) -> None:
        """Set what follows from the training series once the lengths are chosen; extend it."""
        season = max(self.seasons_[:1], default=1)
        self.naive_lag_ = season if repeats_better(panel, season, self.chunk_length) else 1
        self.is_intermittent_ = has_intermittent_series(panel)
        self.wakes_up_ = self.is_intermittent_ or wakes_up(
            panel, self.context_length, self.chunk_length
        )
        history = min(_HISTORY, int(panel.lengths.max()))
        needs_history = self.wakes_up_ and self.normalization_ == "standard"
        self.n_earlier_ = max(history - self._window_length, 0) * needs_history
        self.reach_ = max(_REACH, largest_jump(panel))
        # The training deviation is the scale, and would not suit a series of another size.
        is_lone = self.normalization == "auto" and self.normalization_ == "mean"
        self.sizes_ = size_range(panel.values, self.context_length) if is_lone else None

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self.roll_out(records, origins, horizon, self._next_steps)[..., 0]

    def _next_steps(self, rows: IntArray, inputs: WindowInputs) -> FloatArray:
        values, level, scale = self.normalized(inputs.values)
        return self._forecast(values, inputs.past, inputs.future) * scale + level

    def make_windows(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> Windows:
        """The raw window before each origin, with scaled covariates for `horizon` more steps."""
        panel, static = Panel.of(records), self._static_inputs(records)
        lengths = self._window_length, horizon
        return Windows(
            panel, Origins.of(origins), *lengths, self._covariates, static, self.n_earlier_
        )

    def roll_out(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        advance: Advance,
        n_paths: int = 1,
    ) -> FloatArray:
        """(origin, step, channel, path) forecasts, by feeding what `advance` returns back to it."""
        length, chunk = self._window_length, self._steps_per_call
        steps = -(-horizon // chunk) * chunk
        windows = self.make_windows(records, origins, steps)
        forecasts = np.empty((len(windows), n_paths, steps, self.shape.n_channels))
        for rows in windows.batches(n_paths if steps > chunk else 1):
            values, past, future = windows.inputs(rows)
            confine = self.confinement(values, n_paths) if steps > chunk else None
            for start in range(0, steps, chunk):
                now = start + length
                inputs = WindowInputs(values, past[:, start:now], future[:, start : now + chunk])
                output = advance(rows, inputs)
                confined = confine(output, start) if confine else output
                # The first chunk rests on observed values alone.
                output = confined if start else output
                forecasts[rows, :, start : start + chunk] = output.reshape(
                    len(rows), n_paths, chunk, -1
                )
                if start + chunk < steps:
                    # All paths share the first window, and then each needs its own copy.
                    if len(values) < len(output):
                        values, past, future = (
                            part.repeat(n_paths, axis=0) for part in (values, past, future)
                        )
                    values = np.concatenate([values, confined], axis=1)[:, chunk:]
        return np.moveaxis(forecasts[:, :, :horizon], 1, -1)

    def confinement(
        self, values: FloatArray, n_paths: int
    ) -> Callable[[FloatArray, int], FloatArray]:
        """A function that clips the steps after these windows, so that no path runs away.

        It takes (window * path, step, channel) values and the number of steps before them. The
        bounds are wide, and grow with time faster than any trend that the window shows.
        """
        if np.isinf(self.reach_):
            return lambda steps, start: steps
        low, high = (extreme(values, axis=1, keepdims=True) for extreme in (np.nanmin, np.nanmax))
        span = np.maximum(high - low, self.normalized(values).scale)
        low, high, span = (part.repeat(n_paths, axis=0) for part in (low, high, span))

        def confine(steps: FloatArray, start: int) -> FloatArray:
            ahead = (start + 1 + np.arange(steps.shape[1]))[:, None] / self._window_length
            margin = self._margin(self.reach_ + _REACH * ahead, span)
            return np.asarray(steps.clip(low - margin, high + margin))

        return confine

    @hook
    def _margin(self, n_spans: FloatArray, span: FloatArray) -> FloatArray:
        """How far later steps may lie outside the first window's `span`."""
        return n_spans * span

    def roll_out_parts(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        explain: Callable[[FloatArray, FloatArray, FloatArray], FloatArray],
    ) -> FloatArray:
        """The result of `_components`, from an `explain` that is `_forecast` with an axis of parts.

        The window's level is added to the first part.
        """
        chunks: dict[int, list[FloatArray]] = {}

        def advance(rows: IntArray, inputs: WindowInputs) -> FloatArray:
            values, level, scale = self.normalized(inputs.values)
            chunk = explain(values, inputs.past, inputs.future) * scale[..., None]
            chunk[..., 0] += level
            chunks.setdefault(rows[0], []).append(chunk)
            return np.asarray(chunk.sum(axis=-1))

        forecasts = self.roll_out(records, origins, horizon, advance)[..., 0]
        parts = np.concatenate([np.concatenate(batch, axis=1) for batch in chunks.values()])
        parts = parts[:, :horizon]
        # What `confinement` has clipped comes off the level.
        parts[..., 0] += forecasts - parts.sum(axis=-1)
        return parts

    def _check_matches_pretraining(self, record: Record) -> None:
        for kind, array, known in (
            ("channels", record.values, self.statistics_),
            ("past covariates", record.past, self.past_moments_),
            ("future covariates", record.future, self.future_moments_),
        ):
            width = 0 if array is None else array.shape[1]
            if width != known.shape[1]:
                raise ValueError(
                    f"{self.name()} was pretrained with {known.shape[1]} {kind}, but "
                    f"{record.label} has {width}. Pretrain on data with the same columns."
                )
        for name, given, fitted in (
            ("input_chunk_length", self.input_chunk_length, self.input_length_),
            ("output_chunk_length", self.output_chunk_length, self.output_length_),
            (
                "normalization",
                self.normalization != "auto" and self._choose_normalization([record]),
                self.normalization_,
            ),
        ):
            if given and given != fitted:
                raise ValueError(
                    f"{self.name()} was pretrained with {name}={fitted}, which is now {given}. "
                    "Set it back, or pretrain a new estimator."
                )

    def _training_windows(
        self, panel: Panel, starts: IntArray | int, units: FloatArray
    ) -> TrainingWindows:
        """Every window whose target lies in a series, from the row in `starts` onwards."""
        first: IntArray | int = self.context_length
        last = panel.lengths - self.chunk_length
        if self.is_padded_:
            # At least half of a short series' steps become targets, even as partial chunks.
            last = np.where(last > 0, last, (panel.lengths - 1).clip(1))
            first = np.minimum(first, (last + 1) // 2)
        observed = panel.first_observed.max(axis=1)
        if (observed >= last).any():
            number = int((observed >= last).argmax())
            self.check_observed(panel[number], last[number])
        firsts = np.maximum(np.maximum(starts, first), observed + 1)
        counts = last + 1 - firsts
        return TrainingWindows(
            panel,
            Origins(ranges(firsts, counts), bounds_of(counts)),
            self._window_length,
            self.chunk_length,
            self._covariates,
            self._static_inputs(panel),
            self.normalized,
            units,
            self._target_overlap,
            self.n_earlier_,
        )

    def _covariates(self, panel: Panel, stretches: Stretches) -> Covariates:
        """The scaled past and future covariates of some stretches."""

        def scaled(array: FloatArray | None, fitted: FloatArray) -> FloatArray:
            if array is None:
                return np.empty(((stretches.stops - stretches.starts).sum(), 0), dtype=np.float32)
            filled = stretches.filled(array, panel.covariate_bounds, np.nan_to_num(fitted[0]))
            return np.nan_to_num(divide(filled - fitted[0], fitted[1])).astype(np.float32)

        future = scaled(panel.future, self.future_moments_)
        if self.cycles_:
            times = self._timestamps(panel, "calendar inputs", "calendar=False")
            rows = stretches.rows(panel.covariate_bounds)
            future = np.hstack([future, calendar_inputs(times[rows], self.cycles_)])
        return Covariates(scaled(panel.past, self.past_moments_), future)

    def _timestamps(self, panel: Panel, purpose: str, setting: str) -> NDArray[np.datetime64]:
        if panel.times is None:
            raise ValueError(
                f"{self.name()} reads {purpose}, but {panel[0].label} has no timestamps. Give it "
                f"a datetime index, or train with {setting}."
            )
        return panel.times


def _covariate_moments(covariates: FloatArray | None) -> FloatArray:
    return np.empty((2, 0)) if covariates is None else moments(covariates)


def _without_missing_ends(panel: Panel, shortest: int) -> Panel:
    """Drop the steps after the last observation, which would make an empty validation tail."""
    starts = panel.bounds[:-1]
    ends = last_observed(panel.values, panel.bounds[1:] - 1, starts).max(axis=1) + 1 - starts
    return panel.heads(np.minimum(ends.clip(shortest), panel.lengths))


def _varies_only_in_tails(panel: Panel, heads: Panel) -> bool:
    """Whether a column starts, or starts to vary, only in the validation tails."""
    for name in ("values", "past", "future"):
        if getattr(panel, name) is not None:
            whole, kept = (moments(getattr(part, name))[1] for part in (panel, heads))
            if (~(kept > 0) & (whole > 0)).any():
                return True
    return bool((heads.first_observed >= heads.lengths[:, None]).any())
