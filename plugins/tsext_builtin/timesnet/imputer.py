"""TimesNet for imputation."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tsext.core import (
    BaseImputer,
    FloatArray,
    IntArray,
    Record,
    divide,
    draw_seed,
    interpolate,
    moments,
    param,
)
from tsext.nn import Samples
from tsext_builtin.timesnet.base import TINY, TimesNetCore

if TYPE_CHECKING:
    from torch import Tensor, nn

_CELLS_AT_ONCE = 2**19


class TimesNetImputer(TimesNetCore, BaseImputer):
    """Fill gaps with a TimesNet that has learnt to restore hidden cells and hidden stretches.

    One network serves all series of a panel, and sees one series at a time.

    Attributes
    ----------
    window_, n_series_ : int
        The steps in a window, and the number of training series.
    mean_ : ndarray
        Each column's mean.
    """

    window: int | None = param(
        None, "Steps in a window. None is 96, or half the shortest series if less.", at_least=2
    )
    d_model: int = 64
    d_ff: int = 64
    n_periods: int = 3
    n_kernels: int = 2
    dropout: float = 0.0
    batch_size: int = 16
    learning_rate: float = 3e-3

    capabilities = BaseImputer.capabilities | {"global"}
    length_params = ("window",)
    test_params = (TINY, {**TINY, "window": 6})

    @property
    def min_train_length(self) -> int:
        return self.window or 2

    @property
    def context_length(self) -> int:
        return self.window_

    def step_budget(self, samples: Samples) -> int:
        return 2000

    def build_network(self) -> "nn.Module":
        from tsext_builtin.timesnet.network import ImputerNetwork

        n_channels = len(self.mean_)
        return ImputerNetwork(n_channels, self._backbone(n_channels, n_marks=n_channels))

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.losses import masked_loss

        output = network(batch["values"], batch["missing"])
        return masked_loss(output * batch["gain"], batch["target"], "mse")

    def _fit(self, records: Sequence[Record]) -> None:
        self.window_ = window = self.window or max(2, min(96, min(map(len, records)) // 2))
        cuts = [len(record) - self.validation_length(record, window, window) for record in records]
        heads = [record.values[:cut] for record, cut in zip(records, cuts, strict=True)]
        tails = [r.values[cut:] for r, cut in zip(records, cuts, strict=True) if cut < len(r)]
        self.mean_ = moments(np.concatenate([record.values for record in records]))[0]
        self.n_series_ = len(records)
        seed = draw_seed(self.random_state)
        validation = _HiddenCells(tails, window, seed, is_fixed=True) if tails else None
        self.train_network(_HiddenCells(heads, window, seed, is_fixed=False), validation)

    def _estimate(self, record: Record) -> FloatArray:
        length, window = len(record), self.window_
        if self.n_series_ > 1:
            # The training mean would be that of other series.
            self.check_observed(record, length)
        values = np.pad(
            record.values, ((0, max(window - length, 0)), (0, 0)), constant_values=np.nan
        )
        lines = interpolate(values)
        lines = np.where(np.isnan(lines), self.mean_, lines)
        # Each step is taken from the window in whose middle half it lies.
        stride, steps = max(1, window // 2), np.arange(length)
        starts = np.clip((steps // stride) * stride - window // 4, 0, len(values) - window)
        gaps = np.flatnonzero(np.isnan(record.values).any(axis=1))
        estimate = lines[:length].copy()
        for first in range(0, len(gaps), size := max(1, _CELLS_AT_ONCE // values.shape[1])):
            rows = gaps[first : first + size]
            used, numbers = np.unique(starts[rows], return_inverse=True)
            cells = used[:, None] + np.arange(window)
            missing = np.isnan(values[cells])
            inputs, level, scale = _normalize(lines[cells])
            output = self.run_network(inputs, missing.astype(np.float32)) * scale + level
            estimate[rows] = output[numbers, rows - starts[rows]]
        return estimate


class _HiddenCells:
    """Training windows in which scattered cells, and often a stretch, are hidden."""

    def __init__(
        self, series: Sequence[FloatArray], window: int, seed: int, *, is_fixed: bool
    ) -> None:
        # Errors count in each series' own deviation.
        scaled = [divide(values - (both := moments(values))[0], both[1]) for values in series]
        self._values = np.concatenate(scaled)
        ends = np.cumsum([len(values) for values in series])
        self._starts = np.concatenate(
            [
                np.arange(end - len(one), end - window + 1)
                for one, end in zip(series, ends, strict=True)
            ]
        )
        self._steps, self._seed, self._is_fixed = np.arange(window), seed, is_fixed
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        rng = np.random.default_rng([self._seed, rows[0]]) if self._is_fixed else self._rng
        truth = self._values[self._starts[rows, None] + self._steps]
        batch, window, width = truth.shape
        hidden = rng.random(truth.shape) < rng.uniform(0, 0.5, (batch, 1, 1))
        # A quarter of the windows lose a stretch in all channels, another in some.
        length = rng.integers(1, max(2, window // 3), (batch, 1, 1))
        place = self._steps[:, None] - rng.integers(0, window - length + 1)
        share = rng.choice([0, 0, 0.3, 1], (batch, 1, 1))
        hidden |= (place >= 0) & (place < length) & (rng.random((batch, 1, width)) < share)

        shown = np.where(hidden, np.nan, truth)
        inputs, level, scale = _normalize(np.nan_to_num(interpolate(shown)))
        return {
            "values": inputs,
            "missing": np.isnan(shown).astype(np.float32),
            "target": np.where(hidden, truth - level, np.nan),
            "gain": scale,
        }


def _normalize(windows: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Standardise each window's channels; also return the level and scale taken out."""
    shifted = windows - windows[:, :1]
    mean, scale = shifted.mean(axis=1, keepdims=True), shifted.std(axis=1, keepdims=True)
    return divide(shifted - mean, scale), windows[:, :1] + mean, scale
