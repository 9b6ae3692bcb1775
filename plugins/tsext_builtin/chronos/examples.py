"""What the network is given for one origin, in forecasting and in fine-tuning."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray, Record, bounds_of, divide, holiday_inputs, moments


class Example(NamedTuple):
    """Standardised (variate, time) float32 arrays: the channels, then the covariates."""

    #: The steps before the origin, with NaN in front up to the wanted length.
    context: FloatArray
    #: The steps from the origin on, with NaN for all that is not known in advance.
    future: FloatArray
    #: Each channel's mean and standard deviation in the context.
    level: FloatArray
    scale: FloatArray


def make_example(record: Record, origin: int, length: int, padded: int, horizon: int) -> Example:
    """Take at most `length` steps before `origin`, and `horizon` steps from it on."""
    start = max(origin - length, 0)
    size, n_channels = origin - start, record.values.shape[1]
    sources = {"values": record.values, "past": record.past, "future": record.future}
    blocks: list[FloatArray] = []
    for kind, array in sources.items():
        if array is not None:
            known = array[start : origin + (horizon if kind == "future" else 0)]
            block = np.full((size + horizon, array.shape[1]), np.nan)
            block[: len(known)] = known
            for column, name in enumerate(record.covariate_columns.get(kind, ())):
                if name in record.categories:
                    block[:, column] = _target_means(block[:, column], blocks[0][:, 0])
            blocks.append(block)
    table = np.hstack(blocks)
    # float32 would lose the variation of a series that is far from zero.
    level, scale = moments(table[:size])
    scaled = np.full((table.shape[1], padded + horizon), np.nan, dtype=np.float32)
    scaled[:, padded - size :] = divide(table - level, scale).T
    return Example(scaled[:, :padded], scaled[:, padded:], level[:n_channels], scale[:n_channels])


def kind_of_day(times: NDArray[np.datetime64], country: str | None, step: float) -> FloatArray:
    """0 on weekdays, 1 on Saturdays, and 2 on Sundays and holidays; for longer steps, holidays."""
    named = holiday_inputs(times, country, step).values() if country else ()
    n_holidays = sum(named, np.zeros(len(times)))
    # Day 0 of numpy's dates is a Thursday.
    weekdays = (times.astype("M8[D]").view(int) + 3) % 7
    return n_holidays if step > 1 else np.where(n_holidays, 2.0, np.maximum(weekdays - 4, 0))


def with_covariate(record: Record, column: FloatArray) -> Record:
    """The record with one more future covariate."""
    known = np.empty((len(column), 0)) if record.future is None else record.future
    length = min(len(known), len(column))
    return dataclasses.replace(record, future=np.column_stack([known[:length], column[:length]]))


def _target_means(codes: FloatArray, target: FloatArray) -> FloatArray:
    """For each category, how far the target is from its mean; rare ones are shrunk to that."""
    labels, places = np.unique(codes, return_inverse=True)
    is_observed = ~np.isnan(target)
    deviations = np.nan_to_num(target - moments(target[:, None])[0])
    means = np.bincount(places, deviations) / (1 + np.bincount(places, is_observed))
    return np.where(np.isnan(labels), np.nan, means)[places]


@dataclasses.dataclass(frozen=True)
class TrainingExamples:
    """An example at each origin in a range of rows of each record, with its targets."""

    records: Sequence[Record]
    origins: Sequence[range]
    length: int
    horizon: int

    def __len__(self) -> int:
        return sum(map(len, self.origins))

    def __getitem__(self, rows: IntArray) -> Mapping[str, FloatArray]:
        bounds = bounds_of(np.array([*map(len, self.origins)]))
        numbers = np.searchsorted(bounds, rows, side="right") - 1
        chosen = [
            (self.records[number], self.origins[number][row - bounds[number]])
            for number, row in zip(numbers, rows, strict=True)
        ]
        padded = min(self.length, max(origin for _, origin in chosen))
        examples, targets = [], []
        for record, origin in chosen:
            examples.append(make_example(record, origin, self.length, padded, self.horizon))
            level, scale = examples[-1].level, examples[-1].scale
            actual = divide(record.values[origin : origin + self.horizon] - level, scale)
            targets.append(np.full(examples[-1].future.shape, np.nan))
            # A flat context is continued as it is, so the network has nothing to learn from it.
            targets[-1][: len(level), : len(actual)] = np.where(scale > 0, actual, np.nan).T
        contexts, futures, *_ = map(np.stack, zip(*examples, strict=True))
        return {"context": contexts, "future": futures, "target": np.stack(targets)}
