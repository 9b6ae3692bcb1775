"""Detectors that apply a tabular method to a summary of each window."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from tsext.core._detector import Detector
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._record import FloatArray
from tsext.core._sliding_windows import SlidingWindows


class FeatureDetector(Detector):
    """Base of tabular detectors: implement `_fit_features` and `_feature_scores`.

    In each column, a window becomes the means of its segments and, if those are longer than a
    step, the root mean square and the largest of its changes from step to step.

    Attributes
    ----------
    n_segments_ : int
        The segments used.
    has_jumps_ : bool
        Whether the largest change is among the features; False in a model of an older release.
    """

    n_segments: int | None = param(
        None,
        "Segments of a window, whose means are its features. None is 64 over all columns, at "
        "least 1 in each, and at most 32.",
        at_least=1,
    )

    #: The method is fitted on at most this many windows.
    most_windows: ClassVar[int] = 20_000
    state_version: ClassVar[int] = 2

    def upgrade_state(self, version: int) -> None:
        self.has_jumps_ = False

    @hook
    def _fit_features(self, features: FloatArray) -> None:
        """Learn what is normal from a (window, feature) table."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit_features.")

    @hook
    def _feature_scores(self, features: FloatArray) -> FloatArray:
        """A score for each row of a (window, feature) table; higher is stranger."""
        raise NotImplementedError(f"{type(self).__name__} must implement _feature_scores.")

    def _fit(self, series: Sequence[FloatArray]) -> None:
        wanted = self.n_segments or min(max(64 // series[0].shape[1], 1), 32)
        self.n_segments_ = min(wanted, self.window_)
        # A one-step spike all but vanishes in the means, so the largest change is a feature too.
        self.has_jumps_ = True
        windows = SlidingWindows(series, self.window_)
        batches = windows.batches(windows.spread(self.most_windows))
        self._fit_features(np.concatenate([*map(self.window_features, batches)]))

    def _window_scores(self, windows: FloatArray) -> FloatArray:
        return self._feature_scores(self.window_features(windows))

    def window_features(self, windows: FloatArray) -> FloatArray:
        """The (window, feature) table of some (window, time, channel) windows."""
        count, length, _ = windows.shape
        if self.n_segments_ == length:
            return windows.reshape(count, -1)
        members = (
            np.arange(length) * self.n_segments_ // length == np.arange(self.n_segments_)[:, None]
        )
        means = members / members.sum(axis=1, keepdims=True) @ windows
        changes = np.diff(windows, axis=1)
        roughness = np.sqrt(np.einsum("btc,btc->bc", changes, changes) / (length - 1))
        parts = [means.reshape(count, -1), roughness]
        if self.has_jumps_:
            parts.append(np.abs(changes).max(axis=1))
        return np.hstack(parts)


def squared_distances(rows: FloatArray, others: FloatArray) -> FloatArray:
    """Between each of `rows` and each of `others`, by one matrix product."""
    distances: FloatArray = rows @ (-2 * others.T)
    distances += np.square(others).sum(axis=1)
    distances += np.square(rows).sum(axis=1, keepdims=True)
    return distances
