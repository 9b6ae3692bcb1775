"""Where ClaSP looks for cuts, and which it keeps."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tsext.core import FloatArray
from tsext_builtin.clasp.profile import split_scores

#: A segment is at least this many windows long.
WINDOWS_IN_A_SEGMENT = 5
# The neighbour search is quadratic, so no stretch is longer than the larger of these.
_MOST_WINDOWS, _MOST_STEPS = 200, 4000
# Many short stretches are searched, so a cut in one must also separate its two sides this well.
_LEAST_LOCAL_SCORE = 0.7


class Split(NamedTuple):
    """The best cut of a stretch, with the stretch's first row and its profile."""

    row: int
    score: float
    is_significant: bool
    first: int
    scores: FloatArray


@dataclasses.dataclass
class CutSearch:
    """Binary segmentation that falls back on ever shorter stretches.

    In the order A B A, no cut of the whole separates the windows, but a cut of either half does.
    """

    values: FloatArray
    windows: Sequence[int]
    significance: float
    n_lengths: int

    def __post_init__(self) -> None:
        self._longest = max(_MOST_WINDOWS * max(self.windows), _MOST_STEPS)
        self._known: dict[tuple[int, int], Split | None] = {}

    def splits(self, n_segments: int | None) -> list[Split]:
        """The significant cuts in order; or, for a given number of segments, the best ones."""
        splits = self._confirmed(self._sweep())
        if n_segments is None:
            return splits
        while len(splits) >= n_segments:
            splits.remove(min(splits, key=lambda split: split.score))
        while len(splits) + 1 < n_segments:
            bounds = [0, *(split.row for split in splits), len(self.values)]
            best = _best(one for part in itertools.pairwise(bounds) for one in self.overview(*part))
            if best is None:
                break
            splits = sorted([*splits, best], key=lambda split: split.row)
        return splits

    def overview(self, start: int, stop: int) -> list[Split]:
        """The best cuts of the longest stretches that cover some rows."""
        return self._in_stretches(start, stop, min(stop - start, self._longest))

    def _sweep(self) -> list[Split]:
        """Segment one longest stretch after another, each from the last cut or the middle on."""
        splits, start = list[Split](), 0
        while True:
            stop = min(start + self._longest, len(self.values))
            parts = [(start, stop)]
            found = []
            while parts:
                first, last = parts.pop()
                if split := self._significant_split(first, last):
                    found.append(split)
                    parts += [(first, split.row), (split.row, last)]
            splits += sorted(found, key=lambda split: split.row)
            if stop == len(self.values):
                return splits
            start = max([start + self._longest // 2, *(split.row for split in found)])

    def _significant_split(self, start: int, stop: int) -> Split | None:
        """The best cut among the longest stretches that have a significant one."""
        for halvings in range(self.n_lengths):
            length = (stop - start) >> halvings
            # A stretch with room for just one cut shows none that a longer one would not.
            if halvings and length < 4 * WINDOWS_IN_A_SEGMENT * min(self.windows):
                break
            least = _LEAST_LOCAL_SCORE if halvings else 0.0
            splits = self._in_stretches(start, stop, length)
            if best := _best(one for one in splits if one.is_significant and one.score > least):
                return best
        return None

    def _confirmed(self, splits: Sequence[Split]) -> list[Split]:
        """Seek each cut again between its neighbours, which may move it or show it to be false."""
        kept: list[Split] = []
        stops = [*(split.row for split in splits[1:]), len(self.values)]
        for split, stop in zip(splits, stops, strict=False):
            start = max(kept[-1].row if kept else 0, split.row - self._longest // 2)
            again = self._split(start, min(stop, split.row + self._longest // 2))
            if again and again.is_significant:
                kept.append(again)
        return kept

    def _in_stretches(self, start: int, stop: int, length: int) -> list[Split]:
        """The best cut of each stretch of a length. The stretches overlap by about half."""
        count = 1 + round(2 * (stop - start - length) / max(length, 1) + 0.4)
        firsts = np.linspace(start, stop - length, count).astype(int).tolist()
        return [split for first in firsts if (split := self._split(first, first + length))]

    def _split(self, start: int, stop: int) -> Split | None:
        if (start, stop) not in self._known:
            splits = [
                self._split_by_window(start, stop, window)
                for window in self.windows
                if stop - start > 2 * WINDOWS_IN_A_SEGMENT * window
            ]
            significant = [split for split in splits if split.is_significant]
            self._known[start, stop] = _best(significant or splits[:1])
        return self._known[start, stop]

    def _split_by_window(self, start: int, stop: int, window: int) -> Split:
        from tsext_builtin.clasp.neighbours import middle_neighbours

        middles = middle_neighbours(self.values[start:stop], window)
        scores, deviations = split_scores(middles, window, WINDOWS_IN_A_SEGMENT * window)
        row = int(np.nanargmax(scores))
        p_value = math.erfc(abs(deviations[row]) / math.sqrt(2))
        return Split(start + row, float(scores[row]), p_value <= self.significance, start, scores)


def _best(splits: Iterable[Split]) -> Split | None:
    return max(splits, key=lambda split: split.score, default=None)
