"""Detectors that compare windows with a fixed idea of normal."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core import _blame
from tsext.core._base_detector import States, Verdicts
from tsext.core._baseline import (
    ColumnWeights,
    first_moves,
    fit_baselines,
    fit_scaling,
    standardize,
    without_wild_readings,
)
from tsext.core._blas import one_blas_thread
from tsext.core._fleet_detector import FleetDetector
from tsext.core._gaps import interpolate
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._periods import common_period
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._rings import read_rings
from tsext.core._scaling import moments
from tsext.core._sliding_windows import SlidingWindows, groups_of_one_length
from tsext.core._stretches import SHORT_GAP, Stretches, find_stretches, longest_bridge
from tsext.core._thresholds import ThresholdMargins, quantile, robust_threshold

_SHORTEST_WINDOW, _LONGEST_PERIOD = 16, 400
# Weight of the lowest window score, against the mean, in a step's score. A step next to an anomaly
# also lies in a normal window, so the minimum keeps the anomaly's edges sharp.
_MINIMUM_WEIGHT = 0.8
# A threshold is estimated from about this many training steps at most.
_MOST_THRESHOLD_STEPS = 50_000
# Training series are not alike if, in this share of the columns, some level lies more than a
# standard deviation from the common one.
_UNLIKE_SHARE = 0.25
# Among series that are not alike, a new one learns its baseline from a season, and so many windows.
_WARM_UP_WINDOWS = 6


class Detector(FleetDetector):
    """Base of window detectors: implement `_fit` and `_window_scores`, on standardised series.

    Each series is standardised by its own baseline, and one model serves them all. A step's score
    lies between the mean and the lowest of the windows that hold it or, if `causal`, is that of
    the window that ends with it.

    Attributes
    ----------
    window_ : int
        The window used.
    scaling_ : ndarray of shape (2, channel)
        The level and the unit of each column, over all training series.
    threshold_ : float
        Scores above this are anomalous. Each series' scores are stretched so that its own
        threshold falls here.
    first_moves_ : ndarray of shape (channel,)
        The units that any move counts in a column that was constant in training.
    score_range_ : ndarray of shape (2,)
        The model's usual score and threshold for a series that training did not show.
    warm_up_ : int
        The steps from which such a series learns its own baseline; 0 if it takes `scaling_`.
    longest_bridge_ : int
        The longest gap that is bridged.
    covariance_ : ndarray of shape (channel, channel)
        That of the standardised columns, by which an absent one is estimated.
    column_limits_ : ndarray of shape (2, 3, channel)
        The low and high limits of each column's jumps, window means and roughness in training.
    usual_score_ : float
        The median score in training.
    """

    window: int | None = param(
        None,
        "Steps in a window. None is a quarter of the training data's dominant period if that is "
        "from 64 to 400 steps, and else 16; at most an eighth of the longest series.",
        at_least=1,
        search=(8, 16, 32, 64),
    )
    column_weights: ColumnWeights = param(
        "auto",
        "What one standard deviation of each column counts: a number for each, all equal, or less "
        "for columns that drift, have rare extremes or take just two values.",
        at_least=0,
    )

    length_params: ClassVar[tuple[str, ...]] = ("window",)
    state_version: ClassVar[int] = 2
    #: Where the threshold lies if the user sets neither `contamination` nor `n_deviations`.
    threshold_margins: ClassVar[ThresholdMargins] = ThresholdMargins(deviations=8.0, ratio=2.5)

    @property
    def min_train_length(self) -> int:
        return (self.window or 1) + 1

    @property
    def context_length(self) -> int:
        """How many earlier steps affect a causal score or flag."""
        return self.window_ - 1

    @one_blas_thread
    def fit(self, records: Sequence[Record]) -> Self:
        """Learn what is normal, and set each series' threshold from its own scores."""
        for record in records:
            self.check_length(record, len(record), self.min_train_length, "to fit")
            self.check_values(record)
            self.check_observed(record, len(record))
        self._check_weights(records[0].values.shape[1])
        series = [record.values for record in records]
        cleaned, scalings = fit_baselines(series, self.column_weights)
        self.window_ = self.window or self._default_window([*map(Record, cleaned)])
        if self.memory is not None and self.memory < 2 * self.window_:
            raise ValueError(
                f"{self.name()} needs a memory of at least two windows, {2 * self.window_} steps. "
                f"Got memory={self.memory}. Raise it, or lower window."
            )
        self.longest_bridge_ = longest_bridge(series)
        self._fit_fleet(cleaned, scalings)
        self.first_moves_ = first_moves(scalings, self.column_weights)
        scaled = [
            standardize(*one, self.first_moves_) for one in zip(cleaned, scalings, strict=True)
        ]
        observed = np.nan_to_num(np.concatenate(scaled))
        self.covariance_ = observed.T @ observed / len(observed)
        stretches = [*map(self._training_stretches, scaled)]
        pooled = [one for own in stretches for one in own]
        self._fit(pooled)
        self.column_limits_ = _blame.usual_limits(self._sample(pooled), self.window_)
        score_ranges = self._score_ranges(stretches)
        self.usual_score_, self.threshold_ = np.median(score_ranges, axis=0).tolist()
        self.score_range_ = np.array([self.usual_score_, self.threshold_])
        self.states_ = self.blank_states(len(records))
        self.states_ |= {"scaling": scalings, "score_range": score_ranges}
        for number, record in enumerate(records):
            self._remember(self.states_, np.array([number]), record.values[None])
        self.states_["n_unlearned"][:] = 0
        return self

    def upgrade_state(self, version: int) -> None:
        # Version 1 had one baseline for all series, and nothing for gaps or for blame.
        width = self.scaling_.shape[1]
        self.longest_bridge_, self.covariance_, self.warm_up_ = SHORT_GAP, np.eye(width), 0
        self.first_moves_ = first_moves(self.scaling_[None], "equal")
        self.column_limits_ = np.zeros((0, 3, width))
        self.score_range_ = np.array([self.usual_score_, self.threshold_])
        self.states_ = self.blank_states(1)

    def check_scorable(self, record: Record) -> None:
        self.check_values(record)
        if not self.causal:
            self.check_length(record, len(record), self.window_, "to score")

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
        """A (time, channel) score of each column's part, for one standardised series.

        By default it tells how unusual each column is on its own, and is about 1 at the edge of
        what training showed.
        """
        return np.asarray(self._column_scores(Stretches.whole(values), len(values))[0])

    @hook
    def _sliding_scores(self, values: FloatArray) -> FloatArray:
        """The score of every window of a series. Override it to score them all at once."""
        return self._scores_of_windows(SlidingWindows([values], self.window_))

    @hook
    def _step_scores(self, values: FloatArray) -> FloatArray:
        """The score of every step of a series; NaN where too few steps come before it."""
        if len(values) < self.window_:
            return np.full(len(values), np.nan)
        return self.windows_to_steps(self._sliding_scores(values))

    @hook
    def _last_scores(self, values: FloatArray, count: int) -> FloatArray:
        """The scores of a series' last steps. Override it to spare a stream the earlier ones."""
        return self._step_scores(values)[-count:]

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

    def _default_threshold(self, scores: FloatArray) -> float:
        return robust_threshold(scores, self.threshold_margins)

    @property
    def _lookback(self) -> int:
        """The earlier steps that a causal verdict needs, with those that bridge a gap before."""
        return max(self.context_length, _blame.JUMP_REACH) + self.longest_bridge_ + 1

    def _check_weights(self, width: int) -> None:
        weights = self.column_weights
        if not isinstance(weights, str) and (len(weights) != width or not any(weights)):
            raise ValueError(
                f"{self.name()} needs column_weights for each of the {width} columns, not all 0. "
                f"Got {weights!r}."
            )

    def _refitted(self, records: Sequence[Record]) -> Self:
        fresh = dataclasses.replace(self, window=self.window_).fit(records)
        fresh.window = self.window
        return fresh

    def _fit_fleet(self, series: Sequence[FloatArray], scalings: FloatArray) -> None:
        """Decide how to take a series that training did not show."""
        self.scaling_, self.warm_up_ = scalings[0], 0
        if len(series) == 1:
            return
        level, unit = np.median(scalings, axis=0)
        distances = np.abs(scalings[:, 0] - level).max(axis=0)
        self.scaling_ = np.stack([level, np.where(unit > 0, unit, scalings[:, 1].max(axis=0))])
        deviations = np.median([moments(values)[1] for values in series], axis=0)
        if np.mean(distances > deviations) >= _UNLIKE_SHARE:
            season = common_period([values[-20_000:] for values in series])
            typical = int(np.median([*map(len, series)]))
            wanted = min(max(season, _WARM_UP_WINDOWS * self.window_), typical)
            self.warm_up_ = max(wanted, self.window_ + 1)

    def _stretches(self, scaled: FloatArray) -> Stretches:
        return find_stretches(scaled, self.longest_bridge_, self.covariance_, causal=self.causal)

    def _training_stretches(self, scaled: FloatArray) -> list[FloatArray]:
        """The parts of a standardised series between its long gaps, if those hold most of it."""
        stretches = self._stretches(scaled[None].copy())
        parts = [stretches.values[0, rows] for rows in stretches.slices(0)]
        parts = [
            part for part in parts if len(part) >= max(self.min_train_length, 2 * self.window_)
        ]
        if 2 * sum(map(len, parts)) >= (~np.isnan(scaled)).any(axis=1).sum() > 0:
            return parts
        return [np.nan_to_num(interpolate(scaled))]

    def _sample(self, series: Sequence[FloatArray]) -> Sequence[FloatArray]:
        """The series or, if they are very long, pieces from all over them."""
        total = sum(map(len, series))
        if total <= _MOST_THRESHOLD_STEPS:
            return series
        length = max(_MOST_THRESHOLD_STEPS // 10, 20 * self.context_length)
        pieces = [
            part for one in series for part in np.array_split(one, max(len(one) // length, 1))
        ]
        return pieces[:: total // _MOST_THRESHOLD_STEPS]

    def _score_ranges(self, stretches: Sequence[Sequence[FloatArray]]) -> FloatArray:
        """For each series, from its stretches, its usual score and its threshold."""
        samples = [*map(self._sample, stretches)]
        scored = iter(self._scores_of_each([part for sample in samples for part in sample]))
        ranges = []
        for sample in samples:
            scores = np.concatenate([next(scored) for _ in sample])
            scores = scores[~np.isnan(scores)] if not np.isnan(scores).all() else np.zeros(1)
            ranges.append((quantile(scores, 0.5), self.threshold_for(scores)))
        return np.array(ranges)

    def _set_baseline(self, states: States, number: IntArray, values: FloatArray) -> None:
        # A column that has sent nothing takes the fleet's baseline.
        is_empty = np.isnan(values).all(axis=0)
        cleaned = without_wild_readings(np.where(is_empty, self.scaling_[0], values))
        scaling = np.where(is_empty, self.scaling_, fit_scaling(cleaned, self.column_weights))
        usual, threshold = self._score_ranges(
            [self._training_stretches(standardize(cleaned, scaling, self.first_moves_))]
        )[0]
        # So few scores can make a threshold too tight, but the fleet's margin is known.
        least = usual + self.score_range_[1] - self.score_range_[0]
        states["scaling"][number] = scaling
        states["score_range"][number] = usual, max(threshold, least)

    def _judge_chunks(
        self, states: States, numbers: IntArray, chunks: FloatArray, by_channel: bool
    ) -> Verdicts:
        """Verdicts on (series, time, channel) chunks, with those two axes."""
        count, values = chunks.shape[1], chunks
        if self.causal:
            reach = self._lookback if by_channel else self.context_length + self.longest_bridge_ + 1
            before = read_rings(states["recent"], numbers, states["n_steps"][numbers], reach)
            values = np.concatenate([before, chunks], axis=1)
        stretches = self._stretches(
            standardize(values, states["scaling"][numbers], self.first_moves_)
        )
        # A flag may depend on the scores just before it.
        has_own_flags = self._overrides("flags")
        n_scored = values.shape[1] if has_own_flags else count
        scores = self._scores_of(stretches, n_scored)
        scores[np.isnan(values[:, -n_scored:]).all(axis=2)] = np.nan
        usual, threshold = states["score_range"][numbers].T[:, :, None]
        stretch = (self.threshold_ - self.usual_score_) / (threshold - usual).clip(1e-12)
        scores = np.nan_to_num((scores - usual) * stretch) + self.usual_score_
        flags = np.stack([*map(self.flags, scores)]) if has_own_flags else self.flags(scores)
        channels = None
        if by_channel:
            channels = np.where(np.isnan(chunks), 0.0, self._channels_of(stretches, count))
        return Verdicts(scores[:, -count:], flags[:, -count:], channels)

    @one_blas_thread
    def _scores_of(self, stretches: Stretches, count: int) -> FloatArray:
        """The model's scores of each series' last steps; NaN where a stretch is too short."""
        values, firsts = stretches
        scores, first = np.full((len(values), count), np.nan), values.shape[1] - count
        if (
            self.causal
            and self._overrides("_window_scores")
            and not self._overrides("_step_scores")
        ):
            starts = np.arange(first, first + count) - (self.window_ - 1)
            owners, steps = np.nonzero(firsts[:, first:] <= starts)
            windows = SlidingWindows([values.reshape(-1, values.shape[2])], self.window_)
            batches = windows.batches(owners * values.shape[1] + starts[steps])
            scores[owners, steps] = np.concatenate([[], *map(self._window_scores, batches)])
            return scores
        is_batched = ~firsts.any(axis=1) & (self._scores_side_by_side and not self.causal)
        if is_batched.any():
            scores[is_batched] = np.stack(self._scores_of_each(list(values[is_batched])))[:, first:]
        for series in np.flatnonzero(~is_batched).tolist():
            for rows in stretches.slices(series):
                if (size := rows.stop - max(rows.start, first)) > 0:
                    own = self._last_scores(values[series, rows], size)
                    scores[series, rows.stop - first - size : rows.stop - first] = own
        return scores

    @property
    def _scores_side_by_side(self) -> bool:
        """Whether a step's score comes from `_window_scores` alone, which takes any windows."""
        hooks = "_sliding_scores", "_step_scores", "_last_scores", "windows_to_steps"
        return not any(map(self._overrides, hooks))

    def _scores_of_each(self, series: Sequence[FloatArray]) -> list[FloatArray]:
        """`_step_scores` of each series, with those of one length in one batch if possible."""
        scores: dict[int, FloatArray] = {}
        for members in groups_of_one_length(series) if self._scores_side_by_side else ():
            if len(series[members[0]]) >= self.window_:
                windows = SlidingWindows([series[number] for number in members], self.window_)
                table = self._scores_of_windows(windows).reshape(len(members), -1)
                scores.update(zip(members, self.windows_to_steps(table.T).T, strict=True))
        return [
            scores[number] if number in scores else self._step_scores(values)
            for number, values in enumerate(series)
        ]

    def _scores_of_windows(self, windows: SlidingWindows) -> FloatArray:
        return np.concatenate([*map(self._window_scores, windows.batches(np.arange(len(windows))))])

    def _channels_of(self, stretches: Stretches, count: int) -> FloatArray:
        if not self._overrides("_channel_scores"):
            return self._column_scores(stretches, count)
        scores = np.zeros(stretches.values.shape)
        for series, values in enumerate(stretches.values):
            for rows in stretches.slices(series):
                scores[series, rows] = np.nan_to_num(self._channel_scores(values[rows]))
        return scores[:, -count:]

    def _column_scores(self, stretches: Stretches, count: int) -> FloatArray:
        limits = self.column_limits_
        if not len(limits):
            return np.abs(stretches.values[:, -count:])
        return _blame.column_scores(stretches, count, limits, self.window_, causal=self.causal)

    def _overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(Detector, name)
