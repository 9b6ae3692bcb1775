"""ClaSP, the classification score profile (Ermshaus, Schäfer and Leser, 2023)."""

import numpy as np

from tsext.core import FloatArray, RandomState, Segmenter, draw_seed, param
from tsext_builtin.clasp.profile import summary_window
from tsext_builtin.clasp.search import WINDOWS_IN_A_SEGMENT, CutSearch

# Noise of this size breaks the ties of flat and exactly repeating stretches, which would all
# match the earliest one and so look like a change.
_JITTER = 1e-4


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
        10,
        "Lengths of stretch that are searched for a cut: the whole, its halves, and so on.",
        at_least=1,
        at_most=1000,
    )
    significance: float | None = param(
        None,
        "A cut needs a p-value below this, unless `n_segments` asks for more. None is 1e-15, or "
        "1e-30 for several columns.",
        above=0,
        below=1,
    )
    random_state: RandomState = param(0, "Seed of the faint noise that breaks ties.", at_least=0)

    capabilities = Segmenter.capabilities | {"profile"}
    requires = {"numba": "numba"}  # noqa: RUF012
    length_params = ("window",)
    test_params = ({}, {"window": 4, "significance": 0.01})

    def _change_points(self, values: FloatArray) -> list[int]:
        return [split.row for split in self._search(values).splits(self.n_segments)]

    def _profile(self, values: FloatArray) -> FloatArray:
        search, profile = self._search(values), np.full(len(values), np.nan)
        for split in (*search.overview(0, len(values)), *search.splits(self.n_segments)):
            part = profile[split.first :][: len(split.scores)]
            np.fmax(part, split.scores, out=part)
        known = np.flatnonzero(~np.isnan(profile))
        if not len(known):
            return np.zeros(len(values))
        return np.asarray(np.interp(np.arange(len(values)), known, profile[known]))

    def _search(self, values: FloatArray) -> CutSearch:
        window = self.window or min(map(summary_window, values.T))
        if self.n_segments and not self.window:
            # Room for the segments asked for, wherever the first cuts fall.
            room = len(values) // (2 * WINDOWS_IN_A_SEGMENT * self.n_segments)
            window = max(3, min(window, room))
        # One window for all segments suits the slowest, and can miss a change among the others.
        windows = [window] if self.window or window < 10 else [window, window // 2]
        noise = np.random.default_rng(draw_seed(self.random_state)).normal(0, _JITTER, values.shape)
        significance = self.significance or (1e-15 if values.shape[1] == 1 else 1e-30)
        return CutSearch(values + noise, windows, significance, self.n_estimators)
