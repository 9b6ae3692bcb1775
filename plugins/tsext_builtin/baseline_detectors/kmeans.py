"""A window's distance from the nearest k-means centre."""

import numpy as np

from tsext.core import (
    FeatureDetector,
    FloatArray,
    RandomState,
    draw_seed,
    param,
    quietly,
    squared_distances,
)


class KMeans(FeatureDetector):
    """Score a window by its distance from the nearest cluster centre of the training windows."""

    n_clusters: int = param(
        32,
        "Centres; fewer if there is under a window's length of training steps for each.",
        at_least=1,
        search=(8, 32, 64),
    )
    random_state: RandomState = param(None, "Seed of the first centres.", at_least=0)

    most_windows = 8192
    test_params = ({"window": 4, "causal": True}, {"window": 6, "n_clusters": 3})

    def _fit_features(self, features: FloatArray) -> None:
        from sklearn import cluster

        count = min(self.n_clusters, max(len(features) // self.window_, 1))
        model = cluster.KMeans(count, max_iter=30, random_state=draw_seed(self.random_state))
        # Flat data has fewer distinct windows than centres, which does no harm.
        with quietly():
            self.centres_ = model.fit(features).cluster_centers_

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        nearest = self.centres_[squared_distances(features, self.centres_).argmin(axis=1)]
        return np.asarray(np.linalg.norm(features - nearest, axis=1))
