"""Windows of demand for the Tweedie loss, which takes a scale but no shift."""

import numpy as np

from tsext.core import FloatArray, Normalized, Panel, divide


def least_scales(panel: Panel) -> FloatArray:
    """For each channel, the scale of a window without demand: half a slow mover's mean."""
    totals = np.add.reduceat(np.nan_to_num(panel.values), panel.bounds[:-1])
    means = (totals / panel.lengths[:, None]).T
    return np.array([np.quantile(one[one > 0], 0.1) / 2 if one.any() else 0.0 for one in means])


def scale_demand(
    history: FloatArray, length: int, least: FloatArray
) -> tuple[Normalized, FloatArray]:
    """The scaled last steps of (window, time, channel) values, and what those no longer show.

    The second result is (window, channel, feature). NaN in the history is padding.
    """
    window, has_sold = history[:, -length:], history > 0
    lasting, recent = (np.nanmean(np.abs(one), axis=1, keepdims=True) for one in (history, window))
    scale, count = (lasting + recent) / 2 + least, (~np.isnan(history)).sum(axis=1)
    steps_since_demand = np.where(has_sold.any(axis=1), has_sold[:, ::-1].argmax(axis=1), count)
    features = [
        divide(scale, least)[:, 0],
        divide(lasting, scale)[:, 0],
        has_sold.sum(axis=1) / count,
        has_sold[:, -length:].mean(axis=1),
        steps_since_demand,
    ]
    scaled = Normalized(np.nan_to_num(divide(window, scale)), np.zeros_like(scale), scale)
    return scaled, np.stack(features, axis=2)
