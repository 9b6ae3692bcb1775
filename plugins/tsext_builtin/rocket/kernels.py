"""Drawing the kernels of MiniRocket, MultiRocket and Hydra."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import FloatArray, IntArray

N_TAPS = 9
#: Hydra's kernels compete in groups of this many.
GROUP_SIZE = 8
#: Outputs that differ by less, in standard deviations, differ by rounding alone.
ROUNDING = 1e-9

_MAX_DILATIONS = 32
_GOLDEN_RATIO = (1 + 5**0.5) / 2
# MiniRocket's 84 kernels: every way to have three weights of 2 and six of -1.
_FIXED_WEIGHTS = np.array(
    [
        [2.0 if tap in chosen else -1.0 for tap in range(N_TAPS)]
        for chosen in itertools.combinations(range(N_TAPS), 3)
    ]
)


class BiasedKernels(NamedTuple):
    """Kernels whose output is compared with biases, as in MiniRocket and MultiRocket."""

    #: (kernel, tap)
    weights: FloatArray
    dilations: IntArray
    #: (kernel, slot): the channels that a kernel sums, and -1 in spare slots.
    channels: IntArray
    #: The steps that pooling leaves out at each end: none, or all that read the padding.
    margins: IntArray
    biases: FloatArray
    #: Where each kernel's biases start, and where the last one's end.
    bounds: IntArray


class CompetingKernels(NamedTuple):
    """Hydra's groups of kernels."""

    #: (group, kernel, tap)
    weights: FloatArray
    dilations: IntArray
    #: (group, slot): the channels that a group sums.
    channels: IntArray


def draw_biased(series: FloatArray, n_biases: int, rng: np.random.Generator) -> BiasedKernels:
    """Spread about `n_biases` over the kernels, for (case, time, channel) training series."""
    _, length, n_channels = series.shape
    n_fixed = len(_FIXED_WEIGHTS)
    dilations, counts = _spread_over_dilations(length, max(n_biases // n_fixed, 1))
    channels = _draw_channel_subsets(n_channels, len(dilations) * n_fixed, rng)
    bounds = np.r_[0, np.cumsum(counts.repeat(n_fixed))]
    # Multiples of the golden ratio fill the unit interval evenly, however few are taken.
    levels = np.split(np.arange(1, bounds[-1] + 1) * _GOLDEN_RATIO % 1, bounds[n_fixed:-1:n_fixed])
    biases = [
        _output_quantiles(series, dilation, own_channels, own_levels.reshape(n_fixed, -1), rng)
        for dilation, own_channels, own_levels in zip(
            dilations, np.split(channels, len(dilations)), levels, strict=True
        )
    ]
    reach = N_TAPS // 2 * dilations[:, None]
    is_trimmed = (np.arange(len(dilations))[:, None] + np.arange(n_fixed)) % 2
    return BiasedKernels(
        weights=np.tile(_FIXED_WEIGHTS, (len(dilations), 1)),
        dilations=dilations.repeat(n_fixed),
        channels=channels,
        margins=(reach * is_trimmed * (2 * reach < length)).ravel(),
        biases=np.concatenate(biases, axis=None) + ROUNDING,
        bounds=bounds,
    )


def draw_competing(series: FloatArray, n_groups: int, rng: np.random.Generator) -> CompetingKernels:
    """Draw `n_groups` for each dilation that is a power of two and fits the series."""
    _, length, n_channels = series.shape
    dilations = (2 ** np.arange(int(np.log2(_max_dilation(length))) + 1)).repeat(n_groups)
    weights = rng.normal(size=(len(dilations), GROUP_SIZE, N_TAPS))
    weights -= weights.mean(axis=2, keepdims=True)
    weights /= np.abs(weights).sum(axis=2, keepdims=True)
    n_summed = min(n_channels, np.clip(n_channels // 2, 2, 8))
    return CompetingKernels(
        weights, dilations, rng.integers(n_channels, size=(len(dilations), n_summed))
    )


def _max_dilation(length: int) -> float:
    return max((length - 1) / (N_TAPS - 1), 1)


def _spread_over_dilations(length: int, total: int) -> tuple[IntArray, IntArray]:
    """Dilations in geometric steps, and how many of a kernel's `total` biases each gets."""
    n_steps = min(total, _MAX_DILATIONS)
    steps = np.geomspace(1, _max_dilation(length), n_steps).astype(np.int64)
    dilations, repeats = np.unique(steps, return_counts=True)
    counts = repeats * total // n_steps
    counts[: total - counts.sum()] += 1
    return dilations, counts


def _draw_channel_subsets(n_channels: int, count: int, rng: np.random.Generator) -> IntArray:
    """Rows of up to nine distinct channels, with small subsets the most likely."""
    n_slots = min(n_channels, N_TAPS)
    sizes = ((n_slots + 1) ** rng.random((count, 1))).astype(int)
    shuffled = rng.permuted(np.tile(np.arange(n_channels), (count, 1)), axis=1)
    return np.where(np.arange(n_slots) < sizes, shuffled[:, :n_slots], -1)


def _output_quantiles(
    series: FloatArray,
    dilation: int,
    channels: IntArray,
    levels: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Quantiles of each fixed kernel's output on a training series drawn for it."""
    examples = rng.integers(len(series), size=(len(channels), 1))
    summed = series[examples, :, channels].sum(axis=1, where=channels[..., None] >= 0)
    reach = N_TAPS // 2 * dilation
    windows = sliding_window_view(np.pad(summed, ((0, 0), (reach, reach))), 2 * reach + 1, axis=1)
    outputs = np.sort(np.einsum("ktw,kw->kt", windows[..., ::dilation], _FIXED_WEIGHTS), axis=1)
    places = levels * (outputs.shape[1] - 1)
    below, above = (
        np.take_along_axis(outputs, rounded(places).astype(int), axis=1)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray(below + places % 1 * (above - below))
