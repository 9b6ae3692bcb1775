"""Discords: windows that are far from their nearest neighbour."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from tsext.core import Detector, FloatArray, IntArray, ThresholdMargins, param

if TYPE_CHECKING:
    from tsext_builtin.matrix_profile.diagonals import WindowTerms


class MatrixProfile(Detector):
    """Score a window by its distance from the nearest one in the training data, or in its past.

    A window that is itself part of the training data is compared with the rest of it.

    Attributes
    ----------
    values_ : ndarray of shape (time, channel)
        The standardised training steps that windows are compared with, series after series.
    ends_ : ndarray of int
        The row of `values_` at which each series ends.

    References
    ----------
    Yeh, Zhu, Ulanova, Begum, Ding, Dau, Silva, Mueen and Keogh, "Matrix Profile I: All Pairs
    Similarity Joins for Time Series", ICDM 2016.
    """

    reference: Literal["training", "past"] = param(
        "training", "Where neighbours are sought: in the training data, or earlier in the series."
    )
    normalization: Literal["none", "standard"] = param(
        "none",
        "Whether each window is z-normalised, so that only its shape counts and not its level or "
        "size.",
        search=("none", "standard"),
    )
    max_samples: int = param(
        20_000,
        "Windows that each is compared with: the latest of each training series, or of the past.",
        at_least=1,
        at_most=10**6,
    )

    requires = {"numba": "numba"}  # noqa: RUF012
    # Training windows are scored without their own match, so new ones score no higher.
    threshold_margins = ThresholdMargins(deviations=6.0, ratio=1.25)
    test_params = (
        {"window": 4, "causal": True, "reference": "past"},
        {"window": 6, "normalization": "standard"},
    )

    @property
    def context_length(self) -> int:
        reach = self.max_samples + self._exclusion if self.reference == "past" else 0
        return self.window_ - 1 + reach

    @property
    def _exclusion(self) -> int:
        """Windows that start at most so far apart are trivial matches."""
        return math.ceil(self.window_ / 4)

    def _fit(self, series: Sequence[FloatArray]) -> None:
        if self.reference == "past":
            return
        # In a large fleet, each series that is kept gives at least a few windows' length.
        length = max(self.max_samples // len(series), 8 * self.window_)
        spacing = math.ceil(length * len(series) / max(self.max_samples, length) / 2)
        if sum(map(len, series)) - len(series) * (self.window_ - 1) <= self.max_samples:
            length, spacing = self.max_samples, 1
        length = min(length, self.max_samples)
        parts = [values[-(length + self.window_ - 1) :] for values in series[::spacing]]
        self.values_, self.ends_ = np.concatenate(parts), np.cumsum([*map(len, parts)])
        for name in ("_training_terms", "_training_fingerprints"):
            vars(self).pop(name, None)

    @functools.cached_property
    def _training_terms(self) -> "WindowTerms":
        return self._terms(self.values_)

    @functools.cached_property
    def _training_fingerprints(self) -> tuple[IntArray, IntArray]:
        """Those of the training windows in rising order, and the window of each."""
        known = _fingerprints(self.values_, self.window_)
        order = np.argsort(known, kind="stable")
        return known[order], order

    def _terms(self, values: FloatArray) -> "WindowTerms":
        from tsext_builtin.matrix_profile.diagonals import WindowTerms

        return WindowTerms.of(values, self.window_, normalize=self.normalization == "standard")

    def _sliding_scores(self, values: FloatArray) -> FloatArray:
        return self._distances(values, len(values) - self.window_ + 1)

    def _last_scores(self, values: FloatArray, count: int) -> FloatArray:
        if not self.causal or len(values) - count < self.window_:
            return super()._last_scores(values, count)
        return self._distances(values, count)

    def _step_scores(self, values: FloatArray) -> FloatArray:
        if self.causal or self.reference == "training":
            return super()._step_scores(values)
        # The first windows have no past, and must not spread their NaN to later steps.
        scores, first = np.full(len(values), np.nan), self._exclusion + 1
        if len(values) >= first + self.window_:
            scores[first:] = self.windows_to_steps(self._sliding_scores(values)[first:])
        return scores

    def _distances(self, values: FloatArray, count: int) -> FloatArray:
        """The matrix profile of a series' last `count` windows."""
        from tsext_builtin.matrix_profile.neighbours import nearest_windows, squared_distances_to

        window, first = self.window_, len(values) - self.window_ + 1 - count
        query = self._terms(values[first:])
        reference = self._terms(values) if self.reference == "past" else self._training_terms
        n_others = len(reference.energies)
        penalties, barred = np.zeros(n_others), np.zeros((count, 2), dtype=int)
        if self.reference == "past":
            lags = range(first - self._exclusion - self.max_samples, first - self._exclusion)
        else:
            lags, barred = range(-count, n_others), self._trivial_matches(values[first:])
            # No window spans two training series.
            penalties[self.ends_[:-1, None] - np.arange(1, window)] = np.inf
        nearest = nearest_windows(query, reference, lags, barred, penalties)
        squares = squared_distances_to(query, reference, nearest, window).sum(axis=1)
        # A training series may be too short to hold a second window.
        return np.asarray(np.sqrt(squares if self.reference == "past" else np.nan_to_num(squares)))

    def _trivial_matches(self, values: FloatArray) -> IntArray:
        """For each window, the range of training windows around its exact copy, if it has one."""
        own, (known, order) = _fingerprints(values, self.window_), self._training_fingerprints
        places = np.searchsorted(known, own).clip(max=len(order) - 1)
        zones = order[places, None] + [-self._exclusion, self._exclusion + 1]
        return np.where((known[places] == own)[:, None], zones, 0)


def _fingerprints(values: FloatArray, window: int) -> IntArray:
    """A hash of the bits of each window, in arithmetic that wraps around."""
    bits = np.ascontiguousarray(values).view(np.uint64)
    odd = np.random.default_rng(0).integers(2**63, size=bits.shape[1] + window, dtype=np.uint64) | 1
    rows = (bits ^ (bits >> 32)) @ odd[window:]
    return np.asarray(np.lib.stride_tricks.sliding_window_view(rows, window) @ odd[:window])
