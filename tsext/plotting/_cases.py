"""Plots of what distances, classifiers and clusterers see in whole series."""

import math
from typing import Any

import numpy as np

from tsext.plotting._figure import check_width, drawable, legend, panels

_MOST_LINKS = 150
_MOST_CLUSTERS = 36
_MOST_MEMBERS = 100


def plot_warping(first: Any, second: Any, path: Any) -> Any:
    """Draw the first column of two series with the steps that `path` matches, and the path."""
    x, y = (drawable(series).iloc[:, 0].to_numpy() for series in (first, second))
    pairs = np.asarray(path)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or (pairs >= (len(x), len(y))).any():
        raise ValueError(f"The path must hold pairs of steps below {len(x)} and {len(y)}.")
    # The first series is lifted clear of the second.
    lifted = x - np.nanmin(x) + np.nanmax(y) + 0.2 * (np.nanmax(y) - np.nanmin(y) or 1)
    links = pairs[:: 1 + len(pairs) // _MOST_LINKS].T
    with panels(1, 2, width_ratios=[2.5, 1]) as (figure, ((matches, route),)):
        matches.plot(links, [lifted[links[0]], y[links[1]]], color="0.75", linewidth=0.6)
        matches.plot(lifted, color="C0")
        matches.plot(y, color="C1")
        matches.set(title="matched steps; the first series is above", xlabel="step", yticks=[])
        route.plot([0, len(y) - 1], [0, len(x) - 1], color="0.75", linestyle=":")
        route.plot(pairs[:, 1], pairs[:, 0], color="black")
        route.set(title="warping path", xlabel="step of the second", ylabel="step of the first")
    return figure


def plot_temporal_importance(forest: Any, *, corrected: bool = True) -> Any:
    """Draw a fitted TSForest's importance of each kind of feature over time, for each channel.

    Central steps lie in more intervals; `corrected` divides by their relative number.
    """
    curves = forest.temporal_importance_
    length, n_channels = curves["mean"].shape
    check_width(n_channels)
    steps = np.arange(1, length + 1)
    coverage = steps * (length - steps + 1) if corrected else np.ones(length)
    with panels(n_channels, sharex=True, sharey=True) as (figure, axes):
        for channel, (panel,) in enumerate(axes):
            for kind, curve in curves.items():
                panel.plot(curve[:, channel] * coverage.mean() / coverage, label=kind)
            panel.set(title=f"channel {channel}" * (n_channels > 1), ylabel="importance")
        panel.set(xlabel="step")
        legend(figure, panel)
    return figure


def plot_clusters(clusterer: Any, X: Any, *, channel: int = 0) -> Any:
    """Draw one channel of the series in each of a fitted clusterer's clusters, with its centre.

    A panel shows at most 100 of its series, and its title counts them all.
    """
    groups, centers = clusterer.members(X), clusterer.cluster_centers_
    if len(centers) > _MOST_CLUSTERS:
        raise ValueError(
            f"A plot shows at most {_MOST_CLUSTERS} clusters, but got {len(centers)}. Draw some of "
            "the clusterer's members(X) yourself."
        )
    if channel not in range(centers.shape[2]):
        raise ValueError(f"channel must be from 0 to {centers.shape[2] - 1}. Got {channel!r}.")
    n_columns = min(len(centers), 2 if len(centers) == 4 else 3)
    n_rows = math.ceil(len(centers) / n_columns)
    with panels(n_rows, n_columns, sharex=True, sharey=True) as (figure, axes):
        for number, (panel, group) in enumerate(zip(axes.flat, groups, strict=False)):
            for series in group[:: 1 + (len(group) - 1) // _MOST_MEMBERS or 1]:
                panel.plot(series[:, channel], color="0.6", linewidth=0.5, alpha=0.5)
            panel.plot(centers[number, :, channel], color="C3", linewidth=2)
            panel.set(title=f"cluster {number}: {len(group)} series")
        for panel in axes.flat[len(centers) :]:
            panel.remove()
        for panel in axes.flat[len(centers) - n_columns : len(centers)]:
            panel.set(xlabel="step")
            panel.tick_params(labelbottom=True)
    return figure
