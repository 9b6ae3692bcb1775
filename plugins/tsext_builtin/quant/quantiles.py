"""QUANT's features: quantiles of dyadic intervals in four representations of a series."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import FloatArray, IntArray

_SMOOTHING_WINDOW = 5


def interval_quantiles(series: FloatArray, depth: int, divisor: int) -> FloatArray:
    """The (case, feature) array of (case, channel, time) series."""
    features = [
        _quantiles(sliding_window_view(values, width, axis=2)[:, :, starts], divisor)
        for values in representations(series)
        for width, starts in intervals(values.shape[2], depth).items()
    ]
    return np.concatenate([part.reshape(len(series), -1) for part in features], axis=1)


def representations(series: FloatArray) -> list[FloatArray]:
    """The values, smoothed differences, second differences and spectrum, if long enough."""
    from scipy.ndimage import uniform_filter1d

    smoothed = uniform_filter1d(np.diff(series), _SMOOTHING_WINDOW, mode="nearest")
    found = [series, smoothed, np.diff(series, 2), np.abs(np.fft.rfft(series))]
    return [values for values in found if values.size]


@functools.lru_cache(maxsize=64)
def intervals(length: int, depth: int) -> dict[int, IntArray]:
    """For each width, the starts of the halves, quarters and so on, and of their shifted copies."""
    edges = []
    for level in range(min(depth, length.bit_length())):
        cuts = np.arange(2**level + 1) * length // 2**level
        edges.append(np.stack([cuts[:-1], cuts[1:]]))
        if np.median(np.diff(cuts)) >= 2:
            edges.append(edges[-1][:, :-1] + -(-length // 2 ** (level + 1)))
    starts, stops = np.concatenate(edges, axis=1)
    return {int(width): starts[stops - starts == width] for width in np.unique(stops - starts)}


def _quantiles(windows: FloatArray, divisor: int) -> FloatArray:
    """Evenly spaced quantiles of the last axis, every second one less the mean. Sorts in place."""
    width = windows.shape[-1]
    count = 1 + (width - 1) // divisor
    places = np.arange(count) * (width - 1) / (count - 1) if count > 1 else np.r_[(width - 1) / 2]
    windows.sort()
    below, above = (windows[..., rounded(places).astype(int)] for rounded in (np.floor, np.ceil))
    quantiles: FloatArray = below + places % 1 * (above - below)
    if count > 1:
        quantiles[..., 1::2] -= windows.mean(axis=-1, keepdims=True)
    return quantiles
