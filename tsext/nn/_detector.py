"""Detectors whose network rebuilds a window."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tsext.core import Detector, FloatArray, Record, SlidingWindows
from tsext.nn._estimator import NeuralCore

if TYPE_CHECKING:
    from torch import Tensor, nn

# Unless scoring is causal, each step is rebuilt in about this many windows.
_VIEWS = 4


class NeuralDetector(NeuralCore, Detector):
    """Base of reconstruction networks: implement `build_network`, sized by `self.shape`.

    The network maps standardised (batch, time, channel) windows to their reconstruction. A step's
    error is the root mean square over the columns, and a window's score the mean of its steps'.
    """

    @property
    def shape(self) -> tuple[int, int]:
        """The length and the width of a window."""
        return self.window_, self.scaling_.shape[1]

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.losses import masked_loss

        return masked_loss(network(batch["values"]), batch["values"], "mse")

    def _fit(self, series: Sequence[FloatArray]) -> None:
        window, series = self.window_, [one.astype(np.float32) for one in series]
        cuts = [len(one) - self.validation_length(Record(one), window, window) for one in series]
        heads = [one[:cut] for one, cut in zip(series, cuts, strict=True)]
        tails = [one[cut:] for one, cut in zip(series, cuts, strict=True) if cut < len(one)]
        self.train_network(
            SlidingWindows(heads, window), SlidingWindows(tails, window) if tails else None
        )

    def _sliding_scores(self, values: FloatArray) -> FloatArray:
        return self._window_errors(values)[:, 0]

    def _window_scores(self, windows: FloatArray) -> FloatArray:
        return np.asarray(self._errors(windows)[..., 0].mean(axis=1))

    def _channel_scores(self, values: FloatArray) -> FloatArray:
        errors = np.zeros(values.shape)
        if len(values) >= self.window_:
            errors = np.nan_to_num(self.windows_to_steps(self._window_errors(values)[:, 1:]))
        if not len(self.column_limits_):
            return errors
        # A column that moved long ago is never rebuilt well, and must not hide a new fault.
        return super()._channel_scores(values) + np.log1p(errors)

    def _window_errors(self, values: FloatArray) -> FloatArray:
        """For every window, the mean error over all columns, and then in each."""
        length, windows = self.window_, SlidingWindows([values], self.window_)
        if self.causal:
            batches = windows.batches(np.arange(len(windows)))
            return np.concatenate([self._errors(batch).mean(axis=1) for batch in batches])
        # Neighbouring windows overlap, so a few of them are enough for each step.
        starts = np.unique(np.r_[0 : len(windows) : math.ceil(length / _VIEWS), len(windows) - 1])
        sums, counts = np.zeros((len(values), 1 + values.shape[1])), np.zeros((len(values), 1))
        each = (one for batch in windows.batches(starts) for one in self._errors(batch))
        for start, errors in zip(starts.tolist(), each, strict=True):
            sums[start : start + length] += errors
            counts[start : start + length] += 1
        totals = np.cumsum(np.vstack([0 * sums[0], sums / counts]), axis=0)
        return np.asarray((totals[length:] - totals[:-length]) / length)

    def _errors(self, windows: FloatArray) -> FloatArray:
        """Each step's root mean square error, and then its error in each column."""
        table = np.empty((*windows.shape[:2], 1 + windows.shape[2]))
        errors = np.subtract(windows, self.run_network(windows), out=table[..., 1:])
        np.abs(errors, out=errors)
        overall = np.einsum("btc,btc->bt", errors, errors, out=table[..., 0])
        np.sqrt(np.divide(overall, windows.shape[2], out=overall), out=overall)
        return table
