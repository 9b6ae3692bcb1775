"""A detector that learns as it goes, for monitoring."""

import functools
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from tsext.core import (
    BaseDetector,
    FloatArray,
    IntArray,
    Panel,
    Record,
    States,
    Verdicts,
    param,
)
from tsext_builtin.online.state import COLUMN, LONG_BLOCK, N_PERIODS, N_SHAPES, SERIES, blank_states

# After a gap of so many steps, the state differs only by its place in the rings.
_RING_STEPS = N_SHAPES * LONG_BLOCK
_ONLY, _ONE_ROW = np.zeros(1, dtype=int), np.arange(2)


class Online(BaseDetector):
    """Flag what a series has not done before, and then accept it.

    Each column is watched for its level, its changes, its roughness, its shapes at three time
    scales, and for standing still. A score of 1 means that one of those has clearly beaten its
    record, or that several columns are unusual at once.

    Attributes
    ----------
    n_columns_ : int
        The columns of training.
    period_length_ : int
        The steps in each of the 16 periods whose peaks are remembered.

    References
    ----------
    Lavin and Ahmad, "Evaluating Real-Time Anomaly Detection Algorithms: The Numenta Anomaly
    Benchmark", ICMLA 2015, for the task.
    """

    causal: bool = param(True, "Always True.")
    contamination: float | None = param(
        None,
        "The share of training steps above the threshold. If neither this nor `n_deviations` is "
        "set, it is `threshold`.",
        at_least=0,
        at_most=0.5,
    )
    threshold: float = param(
        1.0,
        "Scores above this are anomalous. At 1.5, a record must be beaten by half as much again.",
        above=0,
        search=(1.0, 1.1, 1.5),
    )
    memory: int = param(
        4096,
        "Steps for which an event is a precedent, rounded up to a power of two. Let it span two of "
        "the longest cycles.",
        at_least=1024,
        at_most=10**6,
    )

    requires = {"numba": "numba"}  # noqa: RUF012
    test_params = ({}, {"memory": 1024, "threshold": 1.5})

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.causal:
            raise ValueError("Online is always causal. Leave causal=True.")

    @property
    def context_length(self) -> int:
        return 2 * LONG_BLOCK - 1

    def fit(self, records: Sequence[Record]) -> Self:
        """Read the training series, as the start of their streams."""
        panel = Panel.of(records)
        if not np.isfinite(panel.values).all():
            for record in records:
                self.check_values(record)
            self.check_observed(Record(panel.values, columns=records[0].columns), len(panel.values))
        self.n_columns_, self.usual_score_, self.threshold_ = panel.values.shape[1], 0.0, np.inf
        self.period_length_ = (1 << int(self.memory - 1).bit_length()) // N_PERIODS
        self.states_ = self.blank_states(len(panel))
        verdicts = self.advance(self.states_, np.arange(len(panel)), panel.values, panel.bounds)
        self.threshold_ = self.threshold_for(verdicts.scores[~np.isnan(panel.values).all(axis=1)])
        return self

    def blank_states(self, count: int) -> States:
        return blank_states(count, self.n_columns_)

    def interrupted(self, states: States) -> States:
        # The records stay. After this gap, no shape or mean reaches back to the earlier steps.
        count, gap = len(states["series"]), self.context_length
        states = {name: array.copy() for name, array in states.items()}
        missing = (count * gap, self.n_columns_)
        self.advance(states, np.arange(count), np.full(missing, np.nan), gap * np.arange(count + 1))
        return states

    def shortened_gaps(self, gaps: IntArray) -> IntArray:
        return np.minimum(gaps, 2 * _RING_STEPS + gaps % _RING_STEPS)

    def advance(
        self,
        states: States,
        numbers: IntArray,
        values: FloatArray,
        bounds: IntArray,
        *,
        by_channel: bool = False,
    ) -> Verdicts:
        table = self._advance(states, numbers, np.ascontiguousarray(values), bounds)
        return Verdicts(table[:, 0], self.flags(table[:, 0]), table[:, 1:] if by_channel else None)

    def follow_point(self, states: States, values: FloatArray) -> FloatArray:
        return self._advance(states, _ONLY, values, _ONE_ROW)

    def _advance(
        self, states: States, numbers: IntArray, values: FloatArray, bounds: IntArray
    ) -> FloatArray:
        series, columns = states["series"].view(SERIES), states["columns"].view(COLUMN)
        return _kernel()(series, columns, numbers, bounds, values, self.period_length_)

    def _default_threshold(self, scores: FloatArray) -> float:
        return float(self.threshold)


@functools.cache
def _kernel() -> Callable[..., FloatArray]:
    """Loads numba on first use. An import at each call would take longer than a step."""
    from tsext_builtin.online.kernel import advance

    return advance
