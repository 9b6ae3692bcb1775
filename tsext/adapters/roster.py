"""Which of the known series some rows belong to. The rule is in the manual: "Series and time"."""

import dataclasses
from typing import Self

import numpy as np
import pandas as pd

from tsext.adapters.grids import Mask
from tsext.adapters.rows import Rows, label_of
from tsext.adapters.sketch import ROUNDING, Sketch, distance
from tsext.adapters.spacing import TELLING_ROWS
from tsext.core import IntArray

# The distance of a copy with a few corrected values.
_CORRECTED = 0.1
# A series repeats a known one only if it is so much nearer to it than to others.
_NEARER = 0.25
# A series may go on after a break of up to so many times its own span.
_LONGEST_BREAK = 2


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
        """Like `look_up`, but numbers are reordered and reused, so values and times decide."""
        namesakes, sketch = self.look_up(rows), self.sketch
        if self.keys is None or sketch is None or rows.is_named:
            return namesakes
        series = np.full(len(rows), -1)
        if not sketch.clock.can_read(rows.clock):
            return series
        if len(known := np.flatnonzero(namesakes >= 0)):
            known = known[_are_namesakes(sketch, rows.take(known), namesakes[known])]
            series[known] = namesakes[known]
        originals = _originals(sketch, rows, series)
        is_reordered = ((originals >= 0) & (namesakes >= 0) & (originals != namesakes)).any()
        return np.where((originals >= 0) | is_reordered, originals, series)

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


def _originals(sketch: Sketch, rows: Rows, likely: IntArray) -> IntArray:
    """The known series that each series repeats from its start, or -1. Ties go to the `likely`."""
    firsts = rows.spans(sketch.clock)[0]
    if not (could_repeat := np.isin(firsts, sketch.firsts)).any():
        return np.full(len(rows), -1)
    copied = sketch.copied(rows)
    is_twin = (likely >= 0) & (copied >= 0) & (sketch.checksums[likely] == sketch.checksums[copied])
    # A few rows, such as a new product's, may be the start of another series by chance.
    is_sure = (copied >= 0) & (sketch.lengths[copied] >= np.maximum(rows.lengths / 2, TELLING_ROWS))
    originals = np.where(is_twin | (~is_sure & (likely >= 0) & (copied >= 0)), likely, copied)
    if len(others := np.flatnonzero(could_repeat & ~is_sure)):
        nearest, least, second = sketch.nearest(some := rows.take(others))
        stays = (likely[others] >= 0) & (sketch.distances(some, likely[others]) <= least)
        is_clear = (least <= _CORRECTED) & (least < _NEARER * second)
        originals[others[is_clear]] = np.where(stays, likely[others], nearest)[is_clear]
    # A case may resemble a known one by chance, or begin with its zeros, but not most of them.
    if (originals >= 0).mean() >= 0.5:
        return originals
    is_telling = sketch.is_lively[copied] | (rows.lengths == sketch.lengths[copied])
    return np.where(is_telling & (copied >= 0), originals, -1)


def _are_namesakes(sketch: Sketch, rows: Rows, series: IntArray) -> Mask:
    """Whether numbered series repeat or go on from the known ones of their numbers."""
    first, last = rows.spans(sketch.clock)
    firsts, lasts = sketch.firsts[series], sketch.lasts[series]
    neighbours = sketch.values[(series + 1) % len(sketch.values)]
    tolerance = max(
        _NEARER * float(np.median(distance(neighbours, sketch.values[series]))), ROUNDING
    )
    delays, overlaps = _overlap(sketch, rows, series)
    starts_alike, agrees = first == firsts, sketch.distances(rows, series, delays) <= tolerance
    is_near = np.maximum(first - lasts, firsts - last) / _LONGEST_BREAK <= lasts - firsts
    if _are_parallel(sketch.firsts, sketch.lasts):
        # Series that ran side by side, and do so again, go on after any break.
        is_near |= (first > lasts) & _are_parallel(first, last)
    elif _are_windows(sketch, rows):
        return np.asarray(starts_alike & agrees)
    # One case may resemble its namesake by chance, but not most of them.
    is_same_panel = np.where(starts_alike | overlaps, agrees, is_near).mean() > 0.5
    return np.asarray(is_same_panel & (agrees | ~starts_alike))


def _overlap(sketch: Sketch, rows: Rows, series: IntArray) -> tuple[IntArray, Mask]:
    """How many rows later each series starts, and whether that leaves much to compare."""
    first, last = rows.spans(sketch.clock)
    firsts, lengths = sketch.firsts[series], sketch.lengths[series]
    step = ((last - first) // (rows.lengths - 1).clip(1)).clip(1)
    delays, rest = np.divmod(first - firsts, step)
    is_aligned = (rest == 0) & (sketch.lasts[series] - firsts == step * (lengths - 1))
    shared = np.minimum(lengths, delays + rows.lengths) - delays.clip(0)
    return delays * is_aligned, is_aligned & (2 * shared > lengths)


def _are_parallel(firsts: IntArray, lasts: IntArray) -> bool:
    """Whether most of some spans hold one moment, as windows cut from a recording don't."""
    moment = np.sort(firsts + (lasts - firsts) // 2)[len(firsts) // 2]
    return bool(((firsts <= moment) & (moment <= lasts)).mean() > 0.5)


def _are_windows(sketch: Sketch, rows: Rows) -> bool:
    """Whether known and new series look cut from one recording: of one length, or end to end."""
    lengths = np.r_[sketch.lengths, rows.lengths]
    spans = np.hstack([[sketch.firsts, sketch.lasts], rows.spans(sketch.clock)])
    firsts, lasts = spans[:, np.argsort(spans[0])]
    step, gaps = (lasts - firsts).sum() / max((lengths - 1).sum(), 1), firsts[1:] - lasts[:-1]
    return bool(np.ptp(lengths) == 0 or ((gaps >= 0) & (gaps < 1.5 * step)).all())
