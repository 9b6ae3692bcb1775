"""A window's distance from the nearest k-means centre."""

import numpy as np

from tsext.core import (
    FeatureDetector,
    Flags,
    FloatArray,
    RandomState,
    draw_seed,
    param,
    quietly,
    share_cores,
    squared_distances,
    worker_count,
)

# A cluster is normal if it holds so many separate events, or this share of the windows.
_FEWEST_EVENTS, _LONG_EVENT = 3, 0.05


class KMeans(FeatureDetector):
    """Score a window by its distance from the nearest cluster centre of the training windows.

    Attributes
    ----------
    centres_ : ndarray of shape (cluster, feature)
        The centres that were kept.

    References
    ----------
    Yairi, Kato and Hori, "Fault Detection by Mining Association Rules from House-Keeping Data",
    i-SAIRAS 2001.
    """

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
        share_cores(worker_count(-1))
        # Flat data has fewer distinct windows than centres, which does no harm.
        with quietly():
            model.fit(features)
        is_normal = [self._recurs(model.labels_ == cluster) for cluster in range(count)]
        # In a short series, no window recurs.
        is_enough = np.isin(model.labels_, np.flatnonzero(is_normal)).mean() >= 0.5
        self.centres_ = model.cluster_centers_[is_normal if is_enough else slice(None)]

    def _recurs(self, is_member: Flags) -> bool:
        """Whether a cluster is more than one or two events, which would then look normal."""
        n_events = 1 + (np.diff(np.flatnonzero(is_member)) > self.window_).sum()
        return bool(n_events >= _FEWEST_EVENTS or is_member.mean() >= _LONG_EVENT)

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        nearest = self.centres_[squared_distances(features, self.centres_).argmin(axis=1)]
        return np.asarray(np.linalg.norm(features - nearest, axis=1))
