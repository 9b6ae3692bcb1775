"""What the cores of both bridges share."""

import dataclasses
import functools
import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters.dataset import Dataset
from tsext.core import FloatArray, Forecaster, IntArray, Parameter, Record

#: A time index and its (time, column) values.
Track = tuple[pd.Index, FloatArray]


@dataclasses.dataclass(frozen=True, eq=False)
class Dated(Record):
    """A record with what the other host needs to rebuild the series.

    Attributes
    ----------
    axis : pandas.Index
        The regular index of the rows, which reaches as far as the forecast.
    covariates : Track, optional
        For Darts: all covariates that were given, on their own regular index.
    """

    axis: pd.Index = None
    covariates: Track | None = None


def dated(data: Dataset, series: int, record: Record, lead: int, **more: Any) -> Dated:
    """A whole series' record, with an index that reaches `lead` steps beyond it."""
    ticks = data.history.values.starts[series] + np.arange(len(record) + lead)
    return Dated(**vars(record), axis=data.history.grids.index(series, ticks), **more)


class Wrapper(Forecaster):
    """A core that asks a model of the other host for one forecast at a time."""

    non_negative: bool | None = False

    is_transparent = True

    @classmethod
    @functools.cache
    def parameters(cls) -> list[Parameter]:
        """A bridge's own; those of the base are left to the model that it wraps."""
        return [one for one in super().parameters() if one.name in inspect.get_annotations(cls)]

    def _warn_of_refit(self, model: object) -> None:
        warnings.warn(
            f"{type(model).__name__} can't forecast from these values with the fit that it has, so "
            f"{self.name()} fits a copy to them.",
            stacklevel=2,
        )


def each_origin(records: Sequence[Any], origins: Sequence[IntArray]) -> list[Dated]:
    """For each origin, its record with only the values before it."""
    return [
        dataclasses.replace(record, values=record.values[:row])
        for record, rows in zip(records, origins, strict=True)
        for row in rows.tolist()
    ]


def continues(record: Dated, trained: Track) -> bool:
    """Whether a record holds the last step of the training series, and agrees with that series."""
    times, values = trained
    axis = record.axis[: len(record)]
    rows = times.get_indexer(axis) if axis.dtype.kind == times.dtype.kind else np.array([-1])
    shared: FloatArray = record.values[: len(rows)][rows >= 0]
    return len(times) - 1 in rows and np.array_equal(
        shared, values[rows[rows >= 0]], equal_nan=True
    )
