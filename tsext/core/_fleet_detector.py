"""The states of a detector with a fixed normal: each series' baseline and its latest steps."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tsext.core._base_detector import BaseDetector, States, Verdicts, count_series
from tsext.core._params import param
from tsext.core._ragged import bounds_of, ranges
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._rings import read_rings, write_rings
from tsext.core._stretches import SHORT_GAP

_REFITS_PER_MEMORY = 4
_KEPT_IN_A_REFIT = ("states_", "usual_score_", "threshold_", "longest_bridge_", "warm_up_")


class FleetDetector(BaseDetector):
    """The part of `Detector` that steps a fleet, takes in new series, and forgets."""

    memory: int | None = param(
        None,
        "Makes `update` forget: after every quarter of so many steps, the detector is fitted again "
        "on each series' latest so many. None keeps the model as it is.",
        at_least=8,
        at_most=10**6,
    )

    @property
    def forgets(self) -> bool:
        return self.memory is not None

    def blank_states(self, count: int) -> States:
        size = max(self._lookback if self.causal else 1, self.warm_up_, self.memory or 0)
        # NaN marks a baseline that is still to be learned.
        scaling = self.scaling_ * (np.nan if self.warm_up_ else 1)
        return {
            "recent": np.full((count, size, scaling.shape[1]), np.nan),
            "n_steps": np.zeros(count, dtype=int),
            "n_unlearned": np.zeros(count, dtype=int),
            "scaling": np.tile(scaling, (count, 1, 1)),
            "score_range": np.tile(self.score_range_, (count, 1)),
        }

    def rewound(self, states: States) -> States:
        baselines = {name: states[name] for name in ("scaling", "score_range")}
        return self.blank_states(count_series(states)) | baselines

    def shortened_gaps(self, gaps: IntArray) -> IntArray:
        return np.minimum(gaps, self.states_["recent"].shape[1])

    def advance(
        self,
        states: States,
        numbers: IntArray,
        values: FloatArray,
        bounds: IntArray,
        *,
        by_channel: bool = False,
    ) -> Verdicts:
        result = _blank_verdicts(values, by_channel)
        starts, lengths = bounds[:-1].copy(), np.diff(bounds)
        for part in np.flatnonzero(np.isnan(states["scaling"][numbers, 0, 0])).tolist():
            chunk = values[bounds[part] : bounds[part + 1]]
            n_used = self._warm_up(states, numbers[part : part + 1], chunk)
            result.scores[starts[part] :][:n_used] = self.usual_score_
            starts[part], lengths[part] = starts[part] + n_used, lengths[part] - n_used
        for length in np.unique(lengths[lengths > 0]).tolist():
            parts = np.flatnonzero(lengths == length)
            rows = starts[parts, None] + np.arange(length)
            verdicts = self._judge_chunks(states, numbers[parts], values[rows], by_channel)
            _place(verdicts, result, rows)
            self._remember(states, numbers[parts], values[rows])
        return result

    def follow(
        self,
        states: States,
        numbers: IntArray,
        values: FloatArray,
        bounds: IntArray,
        *,
        by_channel: bool = False,
    ) -> Verdicts:
        if self.memory is None:
            return self.advance(states, numbers, values, bounds, by_channel=by_channel)
        result, starts = _blank_verdicts(values, by_channel), bounds[:-1]
        interval = self.memory // _REFITS_PER_MEMORY
        while (starts < bounds[1:]).any():
            # A score that reads both sides of a step needs the chunk whole.
            room = interval - states["n_unlearned"].max() if self.causal else len(values)
            lengths = np.minimum(bounds[1:] - starts, room)
            rows, starts = ranges(starts, lengths), starts + lengths
            part = states, numbers, values[rows], bounds_of(lengths)
            _place(self.advance(*part, by_channel=by_channel), result, rows)
            if states["n_unlearned"].max() >= interval:
                self._relearn(states, self.memory)
        return result

    def _remember(self, states: States, numbers: IntArray, chunks: FloatArray) -> None:
        write_rings(states["recent"], numbers, states["n_steps"][numbers], chunks)
        states["n_steps"][numbers] += chunks.shape[1]
        states["n_unlearned"][numbers] += chunks.shape[1]

    def _warm_up(self, states: States, number: IntArray, chunk: FloatArray) -> int:
        """Learn a new series' baseline once enough has come. Return the steps left unjudged."""
        size, n_used = self.warm_up_, 0
        if not self.causal:
            first = int(np.isnan(chunk).all(axis=1).argmin())
            self._set_baseline(states, number, chunk[first : first + size])
            return 0
        while n_used < len(chunk):
            count = size - states["n_steps"][number].item() % size
            part = chunk[n_used : n_used + count]
            self._remember(states, number, part[None])
            n_used += len(part)
            (past,) = read_rings(states["recent"], number, states["n_steps"][number], size)
            most_missing = 0.5 if self.longest_bridge_ == SHORT_GAP else 0.95
            if len(part) == count and np.isnan(past).all(axis=1).mean() <= most_missing:
                self._set_baseline(states, number, past)
                break
        return n_used

    def _relearn(self, states: States, memory: int) -> None:
        """Fit again on each series' latest steps. The scale of the scores stays as it was."""
        everyone = np.arange(count_series(states))
        recent = read_rings(states["recent"], everyone, states["n_steps"], memory)
        counts = (~np.isnan(recent)).sum(axis=1).min(axis=1)
        needed = max(self.min_train_length, 2 * self.window_, self.warm_up_)
        ready = np.flatnonzero(counts >= min(needed, memory))
        if len(ready):
            records = [Record(recent[one, -states["n_steps"][one] :]) for one in ready]
            fresh = self._refitted(records)
            for name in ("scaling", "score_range"):
                states[name][ready] = fresh.states_[name]
            for name in _KEPT_IN_A_REFIT:
                setattr(fresh, name, getattr(self, name))
            self.__dict__ = vars(fresh)
        states["n_unlearned"][:] = 0

    @property
    def _lookback(self) -> int:
        """The earlier steps that a causal verdict needs."""
        raise NotImplementedError

    def _judge_chunks(
        self, states: States, numbers: IntArray, chunks: FloatArray, by_channel: bool
    ) -> Verdicts:
        raise NotImplementedError

    def _set_baseline(self, states: States, number: IntArray, values: FloatArray) -> None:
        raise NotImplementedError

    def _refitted(self, records: Sequence[Record]) -> Self:
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        # What `Detector.fit` sets for the methods here.
        self.window_: int
        self.warm_up_: int
        self.longest_bridge_: int
        self.scaling_: FloatArray
        self.score_range_: FloatArray


def _blank_verdicts(values: FloatArray, by_channel: bool) -> Verdicts:
    channels = np.zeros(values.shape) if by_channel else None
    return Verdicts(np.zeros(len(values)), np.zeros(len(values), dtype=bool), channels)


def _place(part: Verdicts, whole: Verdicts, rows: IntArray) -> None:
    for source, target in zip(part, whole, strict=True):
        if target is not None:
            target[rows] = source
