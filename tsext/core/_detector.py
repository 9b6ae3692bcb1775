"""The anomaly-detection task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._gaps import carry_forward, interpolate
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._periods import common_period
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import divide, moments

_SHORTEST_WINDOW, _LONGEST_PERIOD = 16, 400
# Weight of the lowest window score, against the mean, in a step's score. A step next to an anomaly
# also lies in a normal window, so the minimum keeps the anomaly's edges sharp.
_MINIMUM_WEIGHT = 0.8
# Widens the scale of a column that drifts in training, since it will keep drifting.
_DRIFT_ALLOWANCE = 30.0
# A column's scale is at least its range over this, so that a rare flag is not a huge value.
_UNITS_IN_RANGE = 4.0
# Widens the scale of a two-valued column, whose ordinary flips would outweigh other columns.
_SWITCH_ALLOWANCE = 4.0
# Standardised values are clipped to this, which keeps their squares finite in float32.
_LARGEST_VALUE = 1e6
_CELLS_PER_BATCH = 2**19
# The threshold is estimated from about this many training steps at most.
_MOST_THRESHOLD_STEPS = 50_000
# The largest share of training steps that the default threshold flags.
_MOST_FLAGGED = 0.05


class ThresholdMargins(NamedTuple):
    """How far a detector's default threshold lies, at least, above the median training score."""

    #: In robust standard deviations of the training scores.
    deviations: float
    #: As a multiple of the median, since new data scores higher than what was fitted.
    ratio: float


class SlidingWindows:
    """Every window of some (time, channel) series, gathered on demand."""

    def __init__(self, series: Sequence[FloatArray], length: int) -> None:
        self._values, self._steps = np.concatenate(series), np.arange(length)
        ends = np.cumsum([len(values) for values in series])
        self._starts = np.concatenate(
            [
                np.arange(end - len(one), end - length + 1)
                for one, end in zip(series, ends, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        return {"values": self._values.take(self._starts[rows, None] + self._steps, axis=0)}

    def spread(self, count: int) -> IntArray:
        """The numbers of at most `count` windows, from all parts of the data and of a season."""
        if len(self) <= count:
            return np.arange(len(self))
        # An even stride could keep to one phase, so each is moved at random within its share.
        bounds = np.linspace(0, len(self), count + 1).astype(int)
        return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])

    def batches(self, rows: IntArray) -> Iterator[FloatArray]:
        """Some windows as (batch, time, channel) arrays that fit the processor's cache."""
        size = max(1, _CELLS_PER_BATCH // (len(self._steps) * self._values.shape[1]))
        for start in range(0, len(rows), size):
            yield self[rows[start : start + size]]["values"]


class Detector(Core):
    """Base of anomaly detectors: implement `_fit` and `_window_scores`, on standardised series.

    A step's score lies between the mean and the lowest of the windows that hold it or, if
    `causal`, is that of the window that ends with it.

    Attributes
    ----------
    window_ : int
        The window used.
    threshold_ : float
        Scores above this are anomalous.
    """

    window: int | None = param(
        None,
        "Steps in a window. None is a quarter of the training data's dominant period if that is "
        "from 64 to 400 steps, and else 16; at most an eighth of the longest series.",
        at_least=1,
        search=(8, 16, 32, 64),
    )
    causal: bool = param(False, "Score each step from the past alone, which allows streaming.")
    contamination: float | None = param(
        None,
        "The share of training steps above the threshold. If neither this nor `n_deviations` is "
        "set, it lies well above their median score and its spread, and flags at most 5%.",
        at_least=0,
        at_most=0.5,
    )
    n_deviations: float | None = param(
        None, "Put the threshold so many deviations above the mean training score.", at_least=0
    )

    task: ClassVar[str] = "detect"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Detector", "darts": "Scorer"}
    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values"})
    length_params: ClassVar[tuple[str, ...]] = ("window",)
    capability_words: ClassVar[Mapping[str, str]] = {
        "missing_values": "Gaps are bridged or, if `causal`, carry the last value.",
        "channel_scores": "Implements `_channel_scores`.",
    }
    #: Where the threshold lies if the user sets neither `contamination` nor `n_deviations`.
    threshold_margins: ClassVar[ThresholdMargins] = ThresholdMargins(deviations=8.0, ratio=2.5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.contamination is not None and self.n_deviations is not None:
            raise ValueError(
                f"{self.name()} takes contamination or n_deviations for its threshold, not both."
            )

    @property
    def min_train_length(self) -> int:
        return (self.window or 1) + 1

    @property
    def context_length(self) -> int:
        """How many earlier steps affect a causal score or flag."""
        return self.window_ - 1

    def fit(self, records: Sequence[Record]) -> Self:
        """Learn what is normal, and set the threshold from the training series' scores."""
        for record in records:
            self.check_length(record, len(record), self.min_train_length, "to fit")
            self.check_values(record)
            self.check_observed(record, len(record))
        self.window_ = self.window or self._default_window(records)
        self.scaling_ = _scaling(np.concatenate([record.values for record in records]))
        series = [self._standardized(record) for record in records]
        self._fit(series)
        self._set_threshold(series)
        return self

    def score(self, record: Record) -> FloatArray:
        """A score for each step; higher is stranger.

        Steps without a value get the usual training score and so, if `causal`, do those before
        the first whole window.
        """
        scores = self._step_scores(self._scoring_input(record))
        is_unknown = np.isnan(scores) | np.isnan(record.values).all(axis=1)
        return np.where(is_unknown, self.usual_score_, scores)

    def channel_scores(self, record: Record) -> FloatArray:
        """A (time, channel) score of each column's part in what is strange."""
        return np.nan_to_num(self._channel_scores(self._scoring_input(record)))

    def flags(self, scores: FloatArray) -> NDArray[np.bool_]:
        """Which steps are anomalous, given their scores."""
        return scores > self.threshold_

    @hook
    def _fit(self, series: Sequence[FloatArray]) -> None:
        """Learn what is normal from standardised (time, channel) series without gaps."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit.")

    @hook
    def _window_scores(self, windows: FloatArray) -> FloatArray:
        """A score for each of some (batch, time, channel) windows."""
        raise NotImplementedError(f"{type(self).__name__} must implement _window_scores.")

    @hook
    def _channel_scores(self, values: FloatArray) -> FloatArray:
        """A (time, channel) score of each column's part, for one standardised series."""
        raise NotImplementedError(f"{type(self).__name__} must implement _channel_scores.")

    @hook
    def _sliding_scores(self, values: FloatArray) -> FloatArray:
        """The score of every window of a series. Override it to score them all at once."""
        windows = SlidingWindows([values], self.window_)
        return np.concatenate([*map(self._window_scores, windows.batches(np.arange(len(windows))))])

    @hook
    def _step_scores(self, values: FloatArray) -> FloatArray:
        """The score of every step of a series; NaN where too few steps come before it."""
        if len(values) < self.window_:
            return np.full(len(values), np.nan)
        return self.windows_to_steps(self._sliding_scores(values))

    def windows_to_steps(self, scores: FloatArray) -> FloatArray:
        """From scores of consecutive windows, along the first axis, to those of their steps."""
        from scipy.ndimage import minimum_filter1d

        reach = self.window_ - 1
        if self.causal:
            return np.concatenate([np.full((reach, *scores.shape[1:]), np.nan), scores])
        sums = np.cumsum(np.concatenate([np.zeros_like(scores[:1]), scores]), axis=0, dtype=float)
        steps = np.arange(len(scores) + reach)
        first, stop = np.maximum(steps - reach, 0), np.minimum(steps + 1, len(scores))
        means = ((sums[stop] - sums[first]).T / (stop - first)).T
        padded = np.concatenate([scores, scores[-1:].repeat(reach, axis=0)])
        lowest = minimum_filter1d(padded, self.window_, axis=0, mode="nearest", origin=reach // 2)
        return np.asarray(means + _MINIMUM_WEIGHT * (lowest - means))

    @hook
    def _default_window(self, records: Sequence[Record]) -> int:
        """The window to use if the user sets none."""
        period = common_period([record.values[-20_000:] for record in records])
        wanted = (
            period // 4 if 4 * _SHORTEST_WINDOW < period <= _LONGEST_PERIOD else _SHORTEST_WINDOW
        )
        return max(1, min(wanted, max(map(len, records)) // 8, min(map(len, records)) - 1))

    def _scoring_input(self, record: Record) -> FloatArray:
        self.check_values(record)
        if not self.causal:
            self.check_length(record, len(record), self.window_, "to score")
            self.check_observed(record, len(record))
        return self._standardized(record)

    def _standardized(self, record: Record) -> FloatArray:
        level, unit = self.scaling_
        values = record.values - level
        if not unit.all():
            # A column that never moved has no unit: any move counts as a value seen just once.
            moves = np.sign(values) * (np.abs(values) > 1e-9 * np.abs(level)) * _UNITS_IN_RANGE
            values = np.where(unit > 0, values, moves)
        values = (values / np.where(unit > 0, unit, 1)).clip(-_LARGEST_VALUE, _LARGEST_VALUE)
        return carry_forward(values, leading=0.0) if self.causal else interpolate(values)

    def _set_threshold(self, series: Sequence[FloatArray]) -> None:
        pieces = _pieces(series, max(_MOST_THRESHOLD_STEPS // 10, 20 * self.context_length))
        scores = np.concatenate([*map(self._step_scores, pieces)])
        scores = scores[~np.isnan(scores)]
        self.usual_score_ = median = float(np.median(scores))
        if self.contamination is not None:
            threshold = np.quantile(scores, 1 - self.contamination)
        elif self.n_deviations is not None:
            threshold = scores.mean() + self.n_deviations * scores.std()
        else:
            (count, ratio), deviation = self.threshold_margins, np.median(np.abs(scores - median))
            least = max(ratio * median, np.quantile(scores, 1 - _MOST_FLAGGED))
            threshold = max(median + count * 1.4826 * deviation, least)
        # Rounding alone must not lift an ordinary score above it.
        self.threshold_ = float(threshold + 1e-6 * abs(threshold) + 1e-9)


def _scaling(values: FloatArray) -> FloatArray:
    """Each column's mean, and its unit: the deviation, or more if it jumps or drifts."""
    level, deviation = moments(values)
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile
    lowest, low, high, highest = quantile(values, [0, 0.0005, 0.9995, 1], axis=0)
    extent = np.where(high > low, high - low, highest - lowest)
    # The share of the variance that lies between the eighths of the data.
    centred = np.nan_to_num(divide(values - level, deviation))
    parts = np.array_split(centred, 8) if len(values) >= 8 * _SHORTEST_WINDOW else [centred]
    drift = np.mean([np.square(part.mean(axis=0)) for part in parts], axis=0)
    widened = deviation * (1 + _DRIFT_ALLOWANCE * drift**2)
    unit = np.maximum(widened, extent / _UNITS_IN_RANGE)
    is_switch = ~((values > lowest) & (values < highest)).any(axis=0)
    return np.stack([level, np.where(is_switch, _SWITCH_ALLOWANCE * unit, unit)])


def _pieces(series: Sequence[FloatArray], length: int) -> Sequence[FloatArray]:
    """The series or, if they are very long, pieces from all over them."""
    total = sum(map(len, series))
    if total <= _MOST_THRESHOLD_STEPS:
        return series
    pieces = [part for one in series for part in np.array_split(one, max(len(one) // length, 1))]
    return pieces[:: total // _MOST_THRESHOLD_STEPS]
