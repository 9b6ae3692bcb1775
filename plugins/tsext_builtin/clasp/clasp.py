"""ClaSP, the classification score profile (Ermshaus, Schäfer and Leser, 2023)."""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsext.core import FloatArray, RandomState, Segmenter, draw_seed, param
from tsext_builtin.clasp.profile import split_scores, summary_window

# A segment is at least this many windows long.
_WINDOWS_IN_A_SEGMENT = 5
# Noise of this size breaks the ties of flat and exactly repeating stretches, which would all
# match the earliest one and so look like a change.
_JITTER = 1e-4


class _Split(NamedTuple):
    """The best cut of the rows from `start` to `stop`. Splits sort by falling score."""

    loss: float
    row: int
    is_significant: bool
    start: int
    stop: int
    #: The scores of the part that gave it, and that part's first row.
    scores: FloatArray
    first: int


class ClaSP(Segmenter):
    """Cut a series where nearest neighbours best tell the windows before from those after.

    It finds changes of shape, frequency or texture. Windows are standardised, so a change of
    level or size alone is for Ruptures.

    References
    ----------
    Ermshaus, Schäfer and Leser, "ClaSP: Parameter-Free Time Series Segmentation", Data Mining and
    Knowledge Discovery 37, 2023.
    """

    window: int | None = param(
        None,
        "Steps in a window; a segment holds at least five. None tries the shortest whose mean, "
        "deviation and range resemble the series' own (SuSS), and half of that.",
        at_least=3,
    )
    n_estimators: int = param(
        10, "Stretches tried for each cut: the whole, and random ones.", at_least=1
    )
    significance: float | None = param(
        None,
        "Without `n_segments`, a cut needs a p-value below this. None is 1e-11, or 1e-30 for "
        "several columns.",
        above=0,
        below=1,
    )
    random_state: RandomState = param(0, "Seed of the stretches.", at_least=0)

    capabilities = Segmenter.capabilities | {"profile"}
    requires = {"numba": "numba"}  # noqa: RUF012
    length_params = ("window",)
    test_params = ({}, {"window": 4, "significance": 0.01})

    def _change_points(self, values: FloatArray) -> list[int]:
        return [split.row for split, is_kept in self._splits(values) if is_kept]

    def _profile(self, values: FloatArray) -> FloatArray:
        profile = np.full(len(values), np.nan)
        for number, (split, is_kept) in enumerate(self._splits(values)):
            if is_kept or not number:
                part = profile[split.first :][: len(split.scores)]
                np.fmax(part, split.scores, out=part)
        known = np.flatnonzero(~np.isnan(profile))
        return (
            np.interp(np.arange(len(values)), known, profile[known])
            if len(known)
            else np.zeros(len(values))
        )

    def _splits(self, values: FloatArray) -> Iterator[tuple[_Split, bool]]:
        """Each candidate cut, best first, and whether it is made."""
        window = self.window or min(map(summary_window, values.T))
        if self.n_segments and not self.window:
            # Room for the segments asked for, wherever the first cuts fall.
            window = max(
                3, min(window, len(values) // (2 * _WINDOWS_IN_A_SEGMENT * self.n_segments))
            )
        # One window for all segments suits the slowest, and can miss a change among the others.
        windows = [window] if self.window or window < 10 else [window, window // 2]
        rng = np.random.default_rng(draw_seed(self.random_state))
        values = values + rng.normal(0, _JITTER, values.shape)
        queue: list[_Split] = []
        parts, n_left = [(0, len(values))], (self.n_segments or len(values)) - 1
        while n_left:
            for start, stop in parts:
                tried = [self._best_split(values, start, stop, size, rng) for size in windows]
                if splits := [split for split in tried if split]:
                    significant = [split for split in splits if split.is_significant]
                    heapq.heappush(queue, min(significant or splits[:1], key=lambda s: s.loss))
            if not queue:
                return
            split = heapq.heappop(queue)
            is_kept = split.is_significant or self.n_segments is not None
            yield split, is_kept
            parts = [(split.start, split.row), (split.row, split.stop)] if is_kept else []
            n_left -= is_kept

    def _best_split(
        self, values: FloatArray, start: int, stop: int, window: int, rng: np.random.Generator
    ) -> _Split | None:
        """Try the whole, then ever shorter stretches, while that helps and none is significant."""
        from tsext_builtin.clasp.neighbours import middle_neighbours

        length, margin = stop - start, _WINDOWS_IN_A_SEGMENT * window
        if length < 2 * margin + 1:
            return None
        firsts, sizes = rng.integers(length, size=(2, 20 * self.n_estimators))
        drawn = zip(np.minimum(sizes, length - firsts).tolist(), firsts.tolist(), strict=True)
        stretches = [(length, 0), *(pair for pair in drawn if pair[0] > 2 * margin)]
        level = self.significance or (1e-11 if values.shape[1] == 1 else 1e-30)
        best = None
        for size, offset in sorted(stretches[: self.n_estimators], reverse=True):
            first = start + offset
            middles = middle_neighbours(values[first : first + size], window)
            scores, deviations = split_scores(middles, window, margin)
            scores = (scores + size / length) / 2
            row = int(np.nanargmax(scores))
            if best and scores[row] <= -best.loss:
                break
            is_significant = math.erfc(abs(deviations[row]) / math.sqrt(2)) <= level
            best = _Split(-scores[row], first + row, is_significant, start, stop, scores, first)
            if is_significant:
                break
        return best
