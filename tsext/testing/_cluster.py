"""Checks for clusterers."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.testing._cases import (
    CASE_CHECKS,
    CaseDriver,
    check_array_lists,
    check_scikit_learn_tools,
    ragged,
)
from tsext.testing._driver import expect, expect_close, expect_refusal, waves


class ClusterDriver(CaseDriver):
    """Gives each case's cluster."""

    def apply(self, model: Any, frame: Any) -> pd.DataFrame:
        return pd.DataFrame(model.predict(self.native(frame)))


DRIVER = ClusterDriver


def check_clusters(driver: ClusterDriver) -> None:
    """Promise 6: two plain groups are found, and the fitted attributes agree with `predict`.

    Usual fix: set `cluster_centers_` to a (cluster, time, channel) array, and return from
    `_distances` a column for each of its centres.
    """
    groups, slope = np.array([0, 1, 1, 0, 1, 0, 0, 1]), np.linspace(0, 100, 30)[:, None]
    series = [waves(30, seed) + (slope if group else -slope) for seed, group in enumerate(groups)]
    model, X = driver.fit(driver.make(n_clusters=2), series), driver.native(series)
    labels, distances = model.predict(X), model.distances(X)
    expect(np.array_equal(labels != labels[0], groups), "Rising and falling series are mixed.")
    expect(model.cluster_centers_.shape[::2] == (2, 2), "cluster_centers_ has the wrong shape.")
    expect(distances.shape == (8, 2), "The distances have the wrong shape.")
    expect_close(model.labels_, labels, "labels_ differs from predict.", 0)
    expect_close(model.score(X), -model.inertia_, "The score is not minus the inertia.")


def check_cluster_counts(driver: ClusterDriver) -> None:
    """Promise 6: one cluster works, so does one for each series, and more are refused.

    Usual fix: start the centres from distinct series, and let an empty cluster keep its centre.
    """
    series = ragged([20] * 4)
    expect_close(driver.run(series, n_clusters=1), 0, "One cluster has several labels.", 0)
    labels = np.sort(driver.run(series, n_clusters=4)[0])
    expect_close(labels, range(4), "Series share a cluster while another is empty.", 0)
    expect_refusal(
        lambda: driver.run(series, n_clusters=5), ["n_clusters"], "Too few series must be refused"
    )


CHECKS = (
    *CASE_CHECKS,
    check_array_lists,
    check_scikit_learn_tools,
    check_clusters,
    check_cluster_counts,
)
