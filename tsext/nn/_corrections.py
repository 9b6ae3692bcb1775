"""Networks that learn a correction to a linear map's forecast."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsext.core import QUIET_SHARE, FloatArray, IntArray, TrainingWindows


class LinearStart(NamedTuple):
    """What a linear map has done for a network, in the normalised window's scale."""

    #: The network's input.
    values: FloatArray
    #: Added to its output. The steps end with the horizon's, and may start with the window's.
    shift: FloatArray
    #: The (batch, 1, channel) scale of its output.
    size: FloatArray


@dataclasses.dataclass
class Corrections:
    """Training windows whose level is a first forecast, so that the target is its error."""

    windows: TrainingWindows
    start: Callable[[FloatArray, FloatArray, FloatArray], LinearStart]

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        batch = self.windows[rows]
        batch["values"], shift, size = self.start(batch["values"], batch["past"], batch["future"])
        shift = shift[:, -batch["target"].shape[1] :] * batch["gain"]
        batch["target"] -= shift
        return batch | {
            "level": batch["level"] + shift * batch["unit"],
            "gain": batch["gain"] * size,
        }


def correction_size(values: FloatArray, lag: int, *, wakes_up: bool) -> FloatArray:
    """The (batch, 1, channel) error of the naive forecast within each normalised window."""
    lag = min(lag, values.shape[1] // 2)
    # One or two errors are no measure of a scale.
    if values.shape[1] - lag < 3:
        return np.ones((len(values), 1, values.shape[2]))
    size = np.abs(values[:, lag:] - values[:, :-lag]).mean(axis=1, keepdims=True) + 0.01
    is_quiet = wakes_up and values.std(axis=1, keepdims=True) < QUIET_SHARE
    return np.where(is_quiet, 1.0, size)
