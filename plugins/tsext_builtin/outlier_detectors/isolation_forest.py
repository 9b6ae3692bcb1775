"""An isolation forest, on windows."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core import (
    FeatureDetector,
    FloatArray,
    RandomState,
    ThresholdMargins,
    draw_seed,
    param,
)

# A path is divided by one plus this times the window's distance from the training range.
_SHORTENING = 0.3


class TSIsolationForest(FeatureDetector):
    """Score a window by how few random splits set it apart from the training windows.

    Attributes
    ----------
    trees_ : tuple of ndarray
        The nodes of all trees.
    limits_ : ndarray of shape (2, feature)
        The range of the training windows.
    shortening_ : tuple of float
        How fast a path shortens beyond that range, and by what factor at most.

    References
    ----------
    Liu, Ting and Zhou, "Isolation Forest", ICDM 2008.
    """

    n_segments: int | None = 2
    n_estimators: int = param(100, "Trees.", at_least=1)
    max_samples: int = param(1024, "Windows that grow each tree.", at_least=2, search=(256, 1024))
    random_state: RandomState = param(None, "Seed of the trees.", at_least=0)

    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    state_version = 2
    most_windows = 4096
    # Scores end at 1.
    threshold_margins = ThresholdMargins(deviations=7.0, ratio=1.0)
    test_params = (
        {"window": 4, "n_estimators": 2, "causal": True},
        {"window": 6, "n_estimators": 3},
    )

    def upgrade_state(self, version: int) -> None:
        # Version 1 shortened the path tenfold if a constant feature moved, and else not at all.
        constants = vars(self).pop("constants_")
        self.limits_ = np.where(np.isnan(constants), [[-np.inf], [np.inf]], constants)
        self.shortening_ = (1e12, 10.0)

    def _fit_features(self, features: FloatArray) -> None:
        from tsext_builtin.outlier_detectors.isolation_trees import grow

        rng = np.random.default_rng(draw_seed(self.random_state))
        self.trees_ = grow(features, self.n_estimators, min(self.max_samples, len(features)), rng)
        self.limits_ = np.stack([features.min(axis=0), features.max(axis=0)])
        self.shortening_ = (_SHORTENING, np.inf)

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        from tsext_builtin.outlier_detectors.isolation_trees import path_lengths

        lengths = path_lengths(features.astype(np.float32), *self.trees_)
        # Splits lie within the training range, though one more would isolate a window beyond it.
        beyond = np.linalg.norm(features - features.clip(*self.limits_), axis=1)
        slope, limit = self.shortening_
        return np.asarray(2 ** -(lengths / np.minimum(1 + slope * (beyond - 1e-6).clip(0), limit)))
