"""TS2Vec for anomaly detection."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tsext.core import Detector, Flags, FloatArray, Record, SlidingWindows, param, quietly
from tsext.nn import Samples
from tsext_builtin.ts2vec.base import TINY, TS2VecCore

if TYPE_CHECKING:
    from torch import nn

_PAPERS_WINDOW = 201
# A distance is compared with the mean of this many before it.
_MEMORY = 21
_MOST_TESTED_STEPS = 5000


class TS2VecDetector(TS2VecCore, Detector):
    """Score a step by how much hiding it changes its TS2Vec code, relative to the steps before.

    This is the paper's streaming protocol, so it is always causal. It marks the start of an
    anomaly rather than its whole length.

    Attributes
    ----------
    memory_ : int
        The earlier distances that each is compared with.
    is_differenced_ : ndarray of shape (channel,)
        Which columns have a unit root, and are differenced.
    change_units_ : ndarray of shape (channel,)
        The standard deviation of each column's changes.
    """

    window: int | None = param(
        None, "Steps that a code sees. None is 201, or a quarter of the longest series.", at_least=2
    )
    causal: bool = param(True, "Always True.")
    contamination: float | None = param(
        None,
        "The share of training steps above the threshold. If neither this nor `n_deviations` is "
        "set, it lies 4 deviations above their mean score.",
        at_least=0,
        at_most=0.5,
    )
    validation_size: int | float = param(
        0, "Unused: without labels there is nothing to stop on.", at_least=0, at_most=0
    )
    delay: int = param(
        0,
        "Drop an alarm that comes within so many steps of another.",
        at_least=0,
        at_most=1_000_000,
    )

    test_params = ({**TINY, "window": 3, "delay": 2}, {**TINY, "window": 5})

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.causal:
            raise ValueError("TS2Vec's detector is always causal. Leave causal=True.")
        if self.contamination is None and self.n_deviations is None:
            self.n_deviations = 4.0

    @property
    def min_train_length(self) -> int:
        return max(self.window or 2, 8)

    @property
    def context_length(self) -> int:
        return self.window_ + self.memory_ + self.delay

    def step_budget(self, samples: Samples) -> int:
        return 200

    def build_network(self) -> "nn.Module":
        return self._encoder(self.scaling_.shape[1])

    def flags(self, scores: FloatArray) -> Flags:
        alarms = super().flags(scores)
        rows = np.flatnonzero(alarms)
        alarms[rows[1:][np.diff(rows) <= self.delay]] = False
        return alarms

    def _default_window(self, records: Sequence[Record]) -> int:
        return min(_PAPERS_WINDOW, max(map(len, records)) // 4, min(map(len, records)))

    def _fit(self, series: Sequence[FloatArray]) -> None:
        longest = max(series, key=len)[-_MOST_TESTED_STEPS:]
        self.memory_ = min(_MEMORY, len(longest) // 3)
        self.is_differenced_ = np.array([_has_unit_root(column) for column in longest.T])
        deviations = np.concatenate([np.diff(values, axis=0) for values in series]).std(axis=0)
        self.change_units_ = np.where(deviations > 1e-9, deviations, 1.0)
        self.train_network(SlidingWindows([*map(self._stationary, series)], self.window_), None)

    def _stationary(self, values: FloatArray) -> FloatArray:
        changes = np.diff(values, axis=0, prepend=values[:1]) / self.change_units_
        return np.where(self.is_differenced_, changes, values)

    def _step_scores(self, values: FloatArray) -> FloatArray:
        return self._last_scores(values, len(values))

    def _last_scores(self, values: FloatArray, count: int) -> FloatArray:
        # The encoder masks NaN, so the first steps have codes too.
        padded = np.pad(
            self._stationary(values), ((self.window_ - 1, 0), (0, 0)), constant_values=np.nan
        )
        first = self.memory_ + 1
        distances = self._sliding_scores(padded[max(len(values) - count - first, 0) :])
        scores = np.full(len(distances), np.nan)
        if len(distances) > first:
            usual = np.convolve(distances[1:-1], np.full(self.memory_, 1 / self.memory_), "valid")
            scores[first:] = distances[first:] / np.maximum(usual, 1e-9) - 1
        return scores[-count:]

    def _window_scores(self, windows: FloatArray) -> FloatArray:
        network: Any = self.trained_network
        return self.run_network(windows, function=network.surprise)


def _has_unit_root(column: FloatArray) -> bool:
    from statsmodels.tsa.stattools import adfuller

    if not np.ptp(column):
        return False
    lags = min(int(len(column) ** (1 / 3)), len(column) // 2 - 3)
    with quietly():
        return bool(adfuller(column, lags, autolag=None)[1] > 0.05)
