"""What the STL transformer and imputer share."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Record,
    Transformer,
    find_season,
    param,
)
from tsext_builtin.stl.decomposition import SeasonalWindow, decompose


class STLCore(Transformer):
    """Decomposes the training series, and continues its last season beyond it.

    Attributes
    ----------
    periods_ : sequence of int
        The seasons.
    trend_, seasons_, residual_ : ndarray
        The parts of the training series.

    References
    ----------
    Cleveland, Cleveland, McRae and Terpenning, "STL: A Seasonal-Trend Decomposition Procedure Based
    on Loess", Journal of Official Statistics 6, 1990.
    """

    season_length: int | tuple[int, ...] | None = param(
        None,
        "Steps in the season, or in each of several. None finds the training data's main "
        "season, if it has one.",
        at_least=2,
    )
    seasonal_window: int | Literal["periodic"] | None = param(
        None,
        "Seasons over which each phase is smoothed; odd. 'periodic' keeps the season fixed. None "
        "is 7, or 11, 15... for several seasons.",
        at_least=3,
        at_most=1_000_000,
        search=(7, 15, "periodic"),
    )
    trend_window: int | None = param(
        None,
        "Steps over which the trend is smoothed; odd, and longer than any season. None is about "
        "two seasons.",
        at_least=3,
        at_most=1_000_000,
    )
    robust: bool = param(False, "Give outliers less weight, in about six times the time.")
    seasonality: Literal["additive", "multiplicative"] = param(
        "additive", "Multiplicative decomposes the logarithm, and needs positive data."
    )

    length_params = ("season_length",)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("seasonal_window", "trend_window"):
            if isinstance(value := getattr(self, name), int | np.integer) and value % 2 == 0:
                raise ValueError(
                    f"The parameter {name!r} of {self.name()} must be odd. Got {value}."
                )

    @property
    def min_train_length(self) -> int:
        return 2 * max(self._given_periods, default=0) or 1

    @property
    def is_seasonal(self) -> bool:
        return True

    @property
    def is_columnwise(self) -> bool:
        return self.season_length is not None

    @property
    def _given_periods(self) -> list[int]:
        lengths = () if self.season_length is None else self.season_length
        return sorted(set(np.atleast_1d(lengths).tolist()))

    def _fit(self, records: Sequence[Record]) -> None:
        (record,) = records
        self.check_observed(record, len(record))
        values = self._additive(record)
        periods = self._given_periods
        if self.season_length is None:
            found = find_season([Record(values, times=record.times)])
            periods = [found] * (found > 1)
        if self.trend_window is not None and self.trend_window <= max(periods, default=0):
            raise ValueError(
                f"The parameter 'trend_window' of {self.name()} must be longer than the season "
                f"of {max(periods)} steps. Got {self.trend_window}."
            )
        defaults = [7] if len(periods) == 1 else range(11, 11 + 4 * len(periods), 4)
        windows: list[SeasonalWindow] = [self.seasonal_window or window for window in defaults]
        self.periods_ = periods
        self.trend_, self.seasons_ = decompose(
            values, periods, windows, self.trend_window, self.robust
        )
        self.residual_ = values - self.trend_ - self.seasons_.sum(axis=0)

    def _season(self, record: Record) -> FloatArray:
        """The additive season at a record's steps: as fitted, or else the nearest one repeated."""
        length, total = len(self.trend_), np.zeros(record.values.shape)
        steps = record.offset + np.arange(len(record))
        for period, season in zip(self.periods_, self.seasons_, strict=True):
            if record.offset >= 0 and steps[-1] < length:
                total += season[record.offset : record.offset + len(record)]
            else:
                later = np.where(steps < length, steps, length - period + (steps - length) % period)
                total += season[np.where(steps < 0, steps % period, later)]
        return total

    def _additive(self, record: Record) -> FloatArray:
        if self.seasonality == "additive":
            return record.values
        for row, channel in np.argwhere(record.values <= 0)[:1]:
            raise ValueError(
                f"{self.name()} needs positive values for a multiplicative season, but "
                f"{record.locate(channel)} has {record.values[row, channel]:g} at "
                f"{record.moment(row)}. Put a LogTransformer before an additive one."
            )
        return np.log(record.values)

    def _original(self, values: FloatArray) -> FloatArray:
        return values if self.seasonality == "additive" else np.exp(values)
