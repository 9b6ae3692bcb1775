"""A few values of each series, by which it can be recognised."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from tsext.adapters.clock import Clock
from tsext.adapters.grids import Mask
from tsext.adapters.rows import Rows
from tsext.core import FloatArray, IntArray, batches_of, bounds_of, ranges

# A series is compared by so many first rows, and by as many from all over it.
_SAMPLED = 16
# Distances, as `distance` measures them: of mere rounding, and between unrelated series.
ROUNDING, UNRELATED = 0.02, 0.35
# The least share of a sample's values that differ from the one before.
_LIVELY = 1 / 3
_VALUES_PER_BATCH, _MOST_COMPARED = 2**18, 2**21


@dataclasses.dataclass(frozen=True, eq=False)
class Sketch:
    """Enough of each series to know it again: its first and last time, and some values."""

    clock: Clock
    firsts: IntArray
    lasts: IntArray
    lengths: IntArray
    #: (series, sample, column)
    values: FloatArray
    #: Of all the values and the first time; 0 for a lone series, which is never looked for.
    checksums: IntArray

    @classmethod
    def of(cls, rows: Rows, clock: Clock | None = None) -> Self:
        """Sketch some series."""
        clock, everyone = clock or rows.clock, np.arange(len(rows))
        (firsts, lasts), checksums = rows.spans(clock), 0 * everyone
        if rows.keys is not None:
            for part, bounds, running in _running_checksums(rows, firsts):
                checksums[part] = running[bounds[1:] - 1]
        values = _sample(rows, everyone, rows.lengths)
        return cls(clock, firsts, lasts, rows.lengths, values, checksums)

    @functools.cached_property
    def is_lively(self) -> Mask:
        """Whether each series varies enough for its sample to tell it from others."""
        return np.asarray((np.diff(self.values, axis=1) != 0).any(axis=2).mean(axis=1) > _LIVELY)

    def distances(self, rows: Rows, series: IntArray, delays: IntArray | int = 0) -> FloatArray:
        """How far the rows are from some sketched series, if they start so many rows later."""
        sample = _sample(rows, np.arange(len(rows)), self.lengths[series], delays)
        return distance(sample, self.values[series])

    def copied(self, rows: Rows) -> IntArray:
        """The longest sketched series that each series begins with, value for value; or -1."""
        checksums, numbers = np.unique(self.checksums, return_index=True)
        known, originals = pd.Index(checksums), np.full(len(rows), -1)
        for part, bounds, running in _running_checksums(rows, rows.spans(self.clock)[0]):
            ends = np.flatnonzero((found := known.get_indexer(running)) >= 0)
            originals[part][np.searchsorted(bounds, ends, "right") - 1] = numbers[found[ends]]
        return originals

    def nearest(self, rows: Rows) -> tuple[IntArray, FloatArray, FloatArray]:
        """The lively sketched series of the same start time that is nearest to each series.

        Its distance comes too, and that of the next nearest. They are 1 where there is none.
        """
        known, firsts = np.sort(self._candidates(rows)), rows.spans(self.clock)[0]
        given, flat = np.arange(len(rows)).repeat(known.shape[1]), known.ravel()
        sample = _sample(rows, given, self.lengths[flat])
        distances = distance(sample, self.values[flat], if_disjoint=1).reshape(known.shape)
        is_eligible = self.is_lively[known] & (self.firsts[known] == firsts[:, None])
        distances[~is_eligible | (np.diff(known, prepend=-1) == 0)] = 1
        return known[np.arange(len(rows)), distances.argmin(axis=1)], *np.sort(distances).T[:2]

    def merged(self, rows: Rows, series: IntArray) -> Self:
        """With more rows of some series; numbers beyond the last add series."""
        new, count = self.of(rows, self.clock), len(self.firsts)
        added = max(int(series.max()) + 1 - count, 0)
        old = [getattr(self, name) for name in ARRAYS]
        merged = type(self)(self.clock, *(np.concatenate([a, a[[0] * added]]) for a in old))
        merged.lasts[series] = np.where(
            series < count, np.maximum(merged.lasts[series], new.lasts), new.lasts
        )
        is_anew = (series >= count) | (new.firsts == merged.firsts[series]) & (
            new.lengths >= merged.lengths[series]
        )
        for name in ("firsts", "lengths", "values", "checksums"):
            getattr(merged, name)[series[is_anew]] = getattr(new, name)[is_anew]
        return merged

    def _candidates(self, rows: Rows) -> IntArray:
        """For each series, the sketched ones to compare it with: all, if there are few pairs.

        Otherwise a tree finds the two that start most like it by the even rows, and two by the odd
        rows, of which a corrected value spoils only one.
        """
        from scipy.spatial import KDTree

        count, firsts = len(self.firsts), rows.spans(self.clock)[0]
        if len(rows) * self.values.size <= _MOST_COMPARED:
            return np.tile(np.arange(max(count, 2)) % count, (len(rows), 1))
        # Beyond the first rows, only series of one length are sampled at the same steps.
        is_even = np.ptp(self.lengths) == 0 and rows.lengths.min() >= self.lengths[0]
        lengths = self.lengths[:1].repeat(len(rows)) if is_even else rows.lengths
        samples = np.concatenate([self.values, _sample(rows, np.arange(len(rows)), lengths)])
        points = np.arcsinh(np.nan_to_num(samples[:, : _SAMPLED * (1 + is_even)])).mean(axis=2)
        # This is further than any two values can be, so another start time is never nearer.
        starts = 1e5 * np.unique(np.r_[self.firsts, firsts], return_inverse=True)[1]
        candidates = []
        for half in (points[:, ::2], points[:, 1::2]):
            known, given = np.split(np.column_stack([starts, half]), [count])
            unique, numbers = np.unique(known, axis=0, return_index=True)
            candidates.append(numbers.take(KDTree(unique).query(given, 2, eps=1)[1], mode="clip"))
        return np.hstack(candidates)


ARRAYS = tuple(field.name for field in dataclasses.fields(Sketch))[1:]


def sketch_of(rows: Rows) -> Sketch | None:
    """The sketch that a roster of these series needs: none if they have names."""
    return None if rows.is_named else Sketch.of(rows)


def distance(values: FloatArray, known: FloatArray, if_disjoint: float = 0) -> FloatArray:
    """How unlike two (series, step, column) arrays are, from 0 to 1, where both have values.

    Differences count in a quarter of the known values' range, and none as more than that.
    """
    low, high = np.fmin.reduce(known, axis=1), np.fmax.reduce(known, axis=1)
    unit = np.where(high > low, (high - low) / 4, np.abs(high) / 100)[:, None]
    with np.errstate(all="ignore"):
        shares = np.where(values == known, 0, np.minimum(np.abs(values - known) / unit, 1))
    counts = (~np.isnan(shares)).sum(axis=(1, 2))
    return np.where(counts, np.nansum(shares, axis=(1, 2)) / counts.clip(1), if_disjoint)


def _sample(
    rows: Rows, series: IntArray, lengths: IntArray, delays: IntArray | int = 0
) -> FloatArray:
    """Some series' values at the rows that stand for series of some lengths; NaN beyond an end."""
    counts = np.arange(_SAMPLED)
    spread = (counts + 1) * (lengths[:, None] - 1) // _SAMPLED
    steps = np.hstack([np.minimum(counts, lengths[:, None] - 1), spread])
    steps -= np.reshape(delays, (-1, 1))
    values: FloatArray = rows.values.take(rows.bounds[series, None] + steps, axis=0, mode="clip")
    values[(steps < 0) | (steps >= rows.lengths[series, None])] = np.nan
    return values


def _running_checksums(rows: Rows, firsts: IntArray) -> Iterator[tuple[slice, IntArray, IntArray]]:
    """For batches of series, their bounds and a checksum of each up to each of its rows.

    Values count in the single precision that Darts users often use, and the sums wrap around.
    """
    width = rows.values.shape[1]
    for part in batches_of(rows.lengths * width, _VALUES_PER_BATCH):
        lengths, bounds = rows.lengths[part], bounds_of(rows.lengths[part])
        values = rows.values[rows.bounds[part.start] : rows.bounds[part.stop]]
        with np.errstate(over="ignore"):
            bits = np.where(np.isnan(values), np.nan, values + 0).astype(np.float32).view(np.uint32)
        places = ranges(0 * lengths, lengths)[:, None] * width + np.arange(width)
        terms = pd.util.hash_array((places << 32 | bits).ravel()).view(np.int64)
        sums = np.r_[0, terms.cumsum()[width - 1 :: width]]
        yield part, bounds, sums[1:] + (firsts[part] - sums[bounds[:-1]]).repeat(lengths)
