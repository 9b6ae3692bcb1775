"""Calendar inputs: the phase of each timestamp in the cycles that the training data shows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsext.core._panel import Panel
from tsext.core._record import FloatArray, Record

_SECONDS = {"h": 3600, "D": 86_400, "W": 604_800, "Y": 31_557_600}


def observable_cycles(records: Sequence[Record]) -> list[str]:
    """The cycles, as numpy time units, that are longer than a step and repeat in the data.

    A cycle seen only once would let a network memorise dates.
    """
    record = records[int(Panel.of(records).lengths.argmax())]
    if record.times is None:
        return []
    longest = record.times[: len(record)]
    span = (longest[-1] - longest[0]) / np.timedelta64(1, "s")
    step = span / max(len(longest) - 1, 1)
    return [unit for unit, seconds in _SECONDS.items() if 2 * step <= seconds <= span / 2]


def calendar_inputs(times: NDArray[np.datetime64], cycles: Sequence[str]) -> FloatArray:
    """The sine and cosine of the phase in each cycle, of shape (time, 2 * len(cycles))."""
    seconds = times.astype("M8[s]")
    inputs = np.empty((len(times), 2 * len(cycles)), dtype=np.float32)
    for column, unit in enumerate(cycles):
        start = seconds.astype(f"M8[{unit}]").astype(seconds.dtype)
        angle = (seconds - start).astype(float) * (2 * np.pi / _SECONDS[unit])
        inputs[:, 2 * column], inputs[:, 2 * column + 1] = np.sin(angle), np.cos(angle)
    return inputs
