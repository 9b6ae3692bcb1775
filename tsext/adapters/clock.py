"""The times of any index as whole numbers, and back."""

import dataclasses
import functools
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.core import IntArray


@dataclasses.dataclass(frozen=True)
class Clock:
    """What the numbers of a time axis count.

    Attributes
    ----------
    kind : str
        The kind of index. Timestamps are counted from 1970, in UTC if they have a zone.
    unit : str
        The resolution of timestamps and time deltas, or the frequency of periods.
    zone : tzinfo, optional
        The time zone.
    """

    kind: Literal["integers", "periods", "timestamps", "time deltas"]
    unit: str = ""
    # Some of dateutil's zones can't be hashed.
    zone: Any = dataclasses.field(default=None, hash=False)

    @classmethod
    def of(cls, index: pd.Index) -> Self:
        """The clock of an index."""
        if isinstance(index, pd.DatetimeIndex):
            return cls("timestamps", index.unit, index.tz)
        if isinstance(index, pd.PeriodIndex):
            return cls("periods", index.freqstr)
        if isinstance(index, pd.TimedeltaIndex):
            return cls("time deltas", index.unit)
        if index.dtype.kind in "iu":
            return cls("integers")
        raise ValueError(
            f"The index must hold times or integers, but holds {index.dtype}. Convert it, for "
            "example with pandas.to_datetime."
        )

    def __str__(self) -> str:
        if self.kind == "timestamps":
            return f"timestamps {'without' if self.zone is None else 'with'} a time zone"
        return f"periods of {self.unit}" if self.kind == "periods" else self.kind

    @property
    def has_dates(self) -> bool:
        """Whether its times are points of the calendar."""
        return self.kind in ("timestamps", "periods")

    @functools.cached_property
    def day(self) -> int:
        """The length of a day; 0 if times have no duration."""
        has_duration = self.kind in ("timestamps", "time deltas")
        return int(np.timedelta64(1, "D") // np.timedelta64(1, self.unit)) if has_duration else 0  # type: ignore[call-overload]

    def can_read(self, other: "Clock") -> bool:
        """Whether the other clock's times can be counted on this one."""
        return self == other or str(self) == str(other)

    def numbers(self, index: pd.Index) -> IntArray:
        """The times of an index that it can read."""
        if self.kind == "integers":
            return np.asarray(index, dtype=np.int64)
        if self.kind != "periods" and index.unit != self.unit:
            index = index.as_unit(self.unit)
        return np.asarray(index.asi8)

    def index(self, numbers: IntArray, name: Any = None) -> pd.Index:
        """The index of some times."""
        if self.kind == "integers":
            return pd.Index(numbers, name=name)
        if self.kind == "periods":
            return pd.PeriodIndex.from_ordinals(numbers, freq=self.unit, name=name)
        if self.kind == "time deltas":
            return pd.TimedeltaIndex(numbers.view(f"m8[{self.unit}]"), name=name)
        index = pd.DatetimeIndex(numbers.view(f"M8[{self.unit}]"), name=name)
        return index if self.zone is None else index.tz_localize("UTC").tz_convert(self.zone)

    def show(self, number: Any) -> Any:
        """One time, for a message."""
        return self.index(np.array([number], dtype=np.int64))[0]

    def to_local(self, numbers: IntArray) -> IntArray:
        """What the wall clock shows at some times."""
        if self.zone is None:
            return numbers
        return np.asarray(self.index(numbers.ravel()).tz_localize(None).asi8).reshape(numbers.shape)

    def from_local(self, numbers: IntArray) -> IntArray:
        """When the wall clock first shows some times, or else first passes them."""
        if self.zone is None:
            return numbers
        local = pd.DatetimeIndex(numbers.ravel().view(f"M8[{self.unit}]"))
        zoned = local.tz_localize(self.zone, np.ones(len(local), bool), "shift_forward")
        return np.asarray(zoned.asi8).reshape(numbers.shape)

    def wall_clock(self, numbers: IntArray) -> NDArray[np.datetime64] | None:
        """Local times without their zone; None if the times are no dates."""
        if self.kind == "periods":
            return np.asarray(self.index(numbers).to_timestamp())
        if self.kind != "timestamps":
            return None
        return self.to_local(numbers).view(f"M8[{self.unit}]")
