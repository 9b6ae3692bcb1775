"""Which of the known series some rows belong to."""

import dataclasses
from typing import Self

import numpy as np
import pandas as pd

from tsext.adapters.clock import Clock
from tsext.adapters.grids import Mask
from tsext.adapters.rows import Rows, label_of
from tsext.core import FloatArray, IntArray

# A series is compared by so many first rows, and by as many from all over it.
_SAMPLED = 16
# Distances, as `distance` measures them: of mere rounding, and between unrelated series.
ROUNDING, UNRELATED = 0.02, 0.35
# A series is its namesake if it is so much nearer to it than the panel's series are to each other.
_NEARER = 0.25
# A series may go on after a break of up to so many times its own span.
_LONGEST_BREAK = 2


@dataclasses.dataclass(frozen=True, eq=False)
class Sketch:
    """Enough of each series to know it again: its first and last time, and some values."""

    clock: Clock
    firsts: IntArray
    lasts: IntArray
    lengths: IntArray
    #: (series, sample, column)
    values: FloatArray

    @classmethod
    def of(cls, rows: Rows, clock: Clock | None = None) -> Self:
        """Sketch some series."""
        clock = clock or rows.clock
        return cls(clock, *rows.spans(clock), rows.lengths, _sample(rows, rows.lengths))

    def distances(self, rows: Rows, series: IntArray, delays: IntArray | int = 0) -> FloatArray:
        """How far the rows are from some sketched series, if they start so many rows later."""
        return distance(_sample(rows, self.lengths[series], delays), self.values[series])

    def recognises(self, rows: Rows, series: IntArray) -> Mask:
        """Whether numbered series are the sketched ones of their numbers, and not new cases."""
        if not self.clock.can_read(rows.clock):
            return np.zeros(len(rows), dtype=bool)
        first, last = rows.spans(self.clock)
        firsts, lasts = self.firsts[series], self.lasts[series]
        neighbours = self.values[(series + 1) % len(self.values)]
        tolerance = max(
            _NEARER * float(np.median(distance(neighbours, self.values[series]))), ROUNDING
        )
        delays, overlaps = self._overlap(rows, series, first, last)
        starts_alike, agrees = first == firsts, self.distances(rows, series, delays) <= tolerance
        is_near = np.maximum(first - lasts, firsts - last) / _LONGEST_BREAK <= lasts - firsts
        # Series that ran side by side, and do so again, go on after any break.
        if _are_parallel(self.firsts, self.lasts) and _are_parallel(first, last):
            is_near |= first > lasts
        # One case may resemble its namesake by chance, but not most of them.
        is_same_panel = np.where(starts_alike | overlaps, agrees, is_near).mean() > 0.5
        return np.asarray(is_same_panel & (agrees | ~starts_alike))

    def _overlap(
        self, rows: Rows, series: IntArray, first: IntArray, last: IntArray
    ) -> tuple[IntArray, Mask]:
        """How many rows later each series starts, and whether that leaves much to compare."""
        firsts, lengths = self.firsts[series], self.lengths[series]
        step = ((last - first) // (rows.lengths - 1).clip(1)).clip(1)
        delays, rest = np.divmod(first - firsts, step)
        is_aligned = (rest == 0) & (self.lasts[series] - firsts == step * (lengths - 1))
        shared = np.minimum(lengths, delays + rows.lengths) - delays.clip(0)
        return delays * is_aligned, is_aligned & (2 * shared > lengths)

    def merged(self, rows: Rows, series: IntArray) -> Self:
        """With more rows of some series; numbers beyond the last add series."""
        new, count = self.of(rows, self.clock), len(self.firsts)
        added = max(int(series.max()) + 1 - count, 0)
        names = "firsts", "lasts", "lengths", "values"
        old = [getattr(self, name) for name in names]
        firsts, lasts, lengths, values = (np.concatenate([a, a[[0] * added]]) for a in old)
        lasts[series] = np.where(series < count, np.maximum(lasts[series], new.lasts), new.lasts)
        is_anew = (series >= count) | (new.firsts == firsts[series]) & (
            new.lengths >= lengths[series]
        )
        for array, fresh in ((firsts, new.firsts), (lengths, new.lengths), (values, new.values)):
            array[series[is_anew]] = fresh[is_anew]
        return type(self)(self.clock, firsts, lasts, lengths, values)


@dataclasses.dataclass(frozen=True, eq=False)
class Roster:
    """The series that an estimator knows.

    Attributes
    ----------
    keys : pandas.Index, optional
        Their names or numbers; None for a lone series.
    sketch : Sketch, optional
        Kept where a key alone can't tell: of a lone series, and of numbered ones.
    """

    keys: pd.Index | None
    sketch: Sketch | None

    def __len__(self) -> int:
        return 1 if self.keys is None else len(self.keys)

    def label(self, series: int, role: str = "series") -> str:
        """How an error message refers to a series."""
        return label_of(self.keys, series, role)

    def look_up(self, rows: Rows) -> IntArray:
        """Each series' number, by its key; -1 if it is new."""
        if self.keys is None or rows.keys is None:
            return np.full(len(rows), 0 if self.keys is rows.keys else -1)
        if self.keys.nlevels != rows.keys.nlevels:
            return np.full(len(rows), -1)
        return np.asarray(self.keys.get_indexer(rows.keys), dtype=np.int64)

    def identify(self, rows: Rows) -> IntArray:
        """Like `look_up`, but numbered cases that merely reuse the known numbers are new."""
        series = self.look_up(rows)
        if self.keys is not None and self.sketch and len(known := np.flatnonzero(series >= 0)):
            series[known[~self.sketch.recognises(rows.take(known), series[known])]] = -1
        return series

    def enrolled(self, rows: Rows, series: IntArray) -> tuple[Self, IntArray]:
        """With the new series of some rows after the known ones, and the number of each."""
        keys, series, new = self.keys, series.copy(), np.flatnonzero(series < 0)
        if len(new):
            if keys is None or rows.keys is None or keys.nlevels != rows.keys.nlevels:
                had = "one series" if keys is None else f"an index of {keys.nlevels + 1} levels"
                raise ValueError(f"Training had {had}. Pass new rows in the same form.")
            keys, series[new] = keys.append(rows.keys[new]), len(keys) + np.arange(len(new))
        sketch = self.sketch
        if sketch and sketch.clock.can_read(rows.clock):
            sketch = sketch.merged(rows, series)
        return dataclasses.replace(self, keys=keys, sketch=sketch), series


def sketch_of(rows: Rows) -> Sketch | None:
    """The sketch that a roster of these series needs."""
    is_named = rows.keys is not None and rows.keys.dtype.kind not in "iu"
    return None if is_named else Sketch.of(rows)


def distance(values: FloatArray, known: FloatArray) -> FloatArray:
    """How unlike two (series, step, column) arrays are, from 0 to 1, where both have values.

    Differences count in a quarter of the known values' range, and none as more than that.
    """
    low, high = np.fmin.reduce(known, axis=1), np.fmax.reduce(known, axis=1)
    unit = np.where(high > low, (high - low) / 4, np.abs(high) / 100)[:, None]
    with np.errstate(all="ignore"):
        shares = np.where(values == known, 0, np.minimum(np.abs(values - known) / unit, 1))
    counts = (~np.isnan(shares)).sum(axis=(1, 2))
    return np.asarray(np.nansum(shares, axis=(1, 2)) / counts.clip(1))


def _are_parallel(firsts: IntArray, lasts: IntArray) -> bool:
    """Whether most of some spans hold one moment, as windows cut from a recording don't."""
    moment = np.sort(firsts + (lasts - firsts) // 2)[len(firsts) // 2]
    return bool(((firsts <= moment) & (moment <= lasts)).mean() > 0.5)


def _sample(rows: Rows, lengths: IntArray, delays: IntArray | int = 0) -> FloatArray:
    """The values at the rows that stand for series of some lengths; NaN beyond a series' ends."""
    counts = np.arange(_SAMPLED)
    spread = (counts + 1) * (lengths[:, None] - 1) // _SAMPLED
    steps = np.hstack([np.minimum(counts, lengths[:, None] - 1), spread])
    steps -= np.reshape(delays, (-1, 1))
    values: FloatArray = rows.values.take(rows.bounds[:-1, None] + steps, axis=0, mode="clip")
    values[(steps < 0) | (steps >= rows.lengths[:, None])] = np.nan
    return values
