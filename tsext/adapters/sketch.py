"""A few values of each series, by which it can be recognised."""

import dataclasses
from collections.abc import Iterator
from typing import Self

import numpy as np

from tsext.adapters.clock import Clock
from tsext.adapters.rows import Rows
from tsext.core import FloatArray, IntArray, batches_of, bounds_of, ranges

# A series is compared by so many first rows, and by as many from all over it.
_SAMPLED = 16
# Distances, as `distance` measures them: of mere rounding, and between unrelated series.
ROUNDING, UNRELATED = 0.02, 0.35
_PAIRS_PER_BATCH = 2**15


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
        clock, everyone = clock or rows.clock, np.arange(len(rows))
        return cls(clock, *rows.spans(clock), rows.lengths, _sample(rows, everyone, rows.lengths))

    def distances(self, rows: Rows, series: IntArray, delays: IntArray | int = 0) -> FloatArray:
        """How far the rows are from some sketched series, if they start so many rows later."""
        sample = _sample(rows, np.arange(len(rows)), self.lengths[series], delays)
        return distance(sample, self.values[series])

    def nearest(self, rows: Rows) -> tuple[IntArray, FloatArray, FloatArray]:
        """Each series' nearest sketched one of the same start time, and the two least distances.

        They are -1 and 1 where there is none.
        """
        numbers, least = np.full(len(rows), -1), np.ones((2, len(rows)))
        for given, known in self._candidates(rows):
            distances = distance(_sample(rows, given, self.lengths[known]), self.values[known])
            order = np.lexsort([distances, given])
            ranks = np.arange(len(given)) - np.searchsorted(given, given)
            numbers[given[ranks == 0]] = known[order[ranks == 0]]
            least[ranks[ranks < 2], given[ranks < 2]] = distances[order[ranks < 2]]
        return numbers, least[0], least[1]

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

    def _candidates(self, rows: Rows) -> Iterator[tuple[IntArray, IntArray]]:
        """Sorted batches of the (given, sketched) pairs that start most alike.

        Comparing all pairs would take quadratic time. So a tree finds the two nearest by the even
        rows and by the odd ones, of which a corrected value spoils only one.
        """
        from scipy.spatial import KDTree

        own, count = self.of(rows, self.clock), len(self.firsts)
        # Beyond the first rows, only series of one length are sampled at the same steps.
        is_even = np.ptp(self.lengths) == 0 and rows.lengths.min() >= self.lengths[0]
        lengths = self.lengths[:1].repeat(len(rows)) if is_even else rows.lengths
        samples = np.concatenate([self.values, _sample(rows, np.arange(len(rows)), lengths)])
        points = np.arcsinh(np.nan_to_num(samples[:, : _SAMPLED * (1 + is_even)])).mean(axis=2)
        # This is further than any two values can be, so another start time is never nearer.
        starts = 1e5 * np.unique(np.r_[self.firsts, own.firsts], return_inverse=True)[1]
        members, places, sizes = [], [], []
        for half in range(2):
            both = np.column_stack([starts, points[:, half::2]])
            unique, groups = np.unique(both[:count], axis=0, return_inverse=True)
            near = KDTree(unique).query(both[count:], 2, eps=1)[1].clip(max=len(unique) - 1)
            bounds = bounds_of(np.bincount(groups.ravel()))
            members.append(np.argsort(groups.ravel(), kind="stable"))
            places.append(half * count + bounds[near])
            sizes.append(bounds[near + 1] - bounds[near])
        grouped, first, size = np.concatenate(members), np.hstack(places), np.hstack(sizes)
        for part in batches_of(size.sum(axis=1), _PAIRS_PER_BATCH):
            given = np.arange(len(rows))[part].repeat(size[part].sum(axis=1))
            known = grouped[ranges(first[part].ravel(), size[part].ravel())]
            pairs = (given * count + known)[own.firsts[given] == self.firsts[known]]
            yield np.divmod(np.unique(pairs), count)


def sketch_of(rows: Rows) -> Sketch | None:
    """The sketch that a roster of these series needs: none if they have names."""
    return None if rows.is_named else Sketch.of(rows)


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
