"""Bridging a detector's short gaps, and cutting its series at the long ones."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._detection_metric import runs
from tsext.core._gaps import interpolate
from tsext.core._record import FloatArray, IntArray

#: Gaps of so many steps are always bridged.
SHORT_GAP = 3
# Longer ones are too, up to a limit, if so many in training take up this share of it.
_FEWEST_USUAL_GAPS, _USUAL_SHARE, _LONGEST_BRIDGE = 5, 0.1, 2000
_RIDGE = 0.01


class Stretches(NamedTuple):
    """Standardised series of one length, without NaN, and the stretches that they fall into.

    No window may span two stretches, since the jump between them is not the signal's.
    """

    #: Of shape (series, time, channel).
    values: FloatArray
    #: For each (series, time), the first step of its stretch; beyond the end if it is in none.
    firsts: IntArray

    @classmethod
    def whole(cls, values: FloatArray) -> Self:
        """One (time, channel) series without a gap."""
        return cls(values[None], np.zeros((1, len(values)), dtype=int))

    def slices(self, series: int) -> Iterator[slice]:
        """The stretches of one series."""
        firsts = self.firsts[series]
        cuts = [0, *(np.flatnonzero(np.diff(firsts)) + 1).tolist(), len(firsts)]
        return (slice(*pair) for pair in itertools.pairwise(cuts) if firsts[pair[0]] == pair[0])


def longest_bridge(series: Sequence[FloatArray]) -> int:
    """The longest gap to bridge: a short one, or one that is usual in these training series."""
    longest = SHORT_GAP
    for missing in map(np.isnan, series):
        for column in missing.T[missing.mean(axis=0) > _USUAL_SHARE]:
            starts, stops = runs(column)
            if len(starts) >= _FEWEST_USUAL_GAPS:
                longest = max(longest, int(np.quantile(stops - starts, 0.99, method="lower")))
    return min(longest, _LONGEST_BRIDGE)


def find_stretches(
    values: FloatArray, longest: int, covariance: FloatArray, *, causal: bool
) -> Stretches:
    """Fill the gaps of standardised (series, time, channel) values, in place.

    A column that is missing for more than `longest` steps is absent, and is estimated from the
    others. A stretch ends wherever a column leaves or returns.
    """
    firsts = np.zeros(values.shape[:2], dtype=int)
    gapped = np.flatnonzero(np.isnan(values).any(axis=(1, 2)))
    if not len(gapped):
        return Stretches(values, firsts)
    filled, length = values[gapped], values.shape[1]
    missing, steps = np.isnan(filled), np.arange(length)[:, None]
    before = np.maximum.accumulate(np.where(missing, -1, steps), axis=1)
    if causal:
        is_absent = (steps - before > longest) | (before < 0)
        filled = np.take_along_axis(filled, before.clip(0), axis=1)
    else:
        after = np.minimum.accumulate(np.where(missing, length, steps)[:, ::-1], axis=1)[:, ::-1]
        is_absent, filled = after - before - 1 > longest, interpolate(filled)
    _estimate_absent(filled, is_absent, covariance)
    if causal:
        # A step without any value gets no score, so the next value may be used to fill it.
        filled[missing.all(axis=2)] = np.nan
        filled = interpolate(filled)
    is_cut = (is_absent != np.roll(is_absent, 1, axis=1)).any(axis=2)
    starts = np.maximum.accumulate(is_cut * steps.T, axis=1)
    values[gapped] = np.nan_to_num(filled)
    firsts[gapped] = np.where(is_absent.all(axis=2), length, starts)
    return Stretches(values, firsts)


def _estimate_absent(
    values: FloatArray, is_absent: NDArray[np.bool_], covariance: FloatArray
) -> None:
    """Regress absent columns on the present ones, so that they contradict none of those."""
    series, steps = np.nonzero(is_absent.any(axis=2) & ~is_absent.all(axis=2))
    patterns, kinds = np.unique(is_absent[series, steps], axis=0, return_inverse=True)
    for kind, absent in enumerate(patterns):
        known = covariance[np.ix_(~absent, ~absent)] + _RIDGE * np.eye((~absent).sum())
        slopes = np.linalg.solve(known, covariance[np.ix_(~absent, absent)])
        where = series[kinds == kind], steps[kinds == kind]
        rows = values[where]
        rows[:, absent] = rows[:, ~absent] @ slopes
        values[where] = rows
