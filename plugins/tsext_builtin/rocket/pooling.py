"""Applying the kernels to a block of series, one series in each lane, and pooling over time."""

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray, compiled
from tsext.lanes import LANES, aligned, if_less, load, multiply_add, spread, store
from tsext_builtin.rocket.kernels import (
    GROUP_SIZE,
    N_TAPS,
    ROUNDING,
    BiasedKernels,
    CompetingKernels,
)

#: MultiRocket's features of each bias; MiniRocket has only the first.
N_STATISTICS = 4


@compiled
def _padded_rows(length: int, dilations: IntArray) -> FloatArray:
    """Zeroed rows for a series and, at both ends, the widest kernel's reach."""
    padded = aligned(length + (N_TAPS - 1) * dilations.max())
    padded[:] = 0
    return padded


@compiled
def _sum_channels(block: FloatArray, channels: IntArray, padded: FloatArray) -> None:
    """Write the sum of some channels of a (channel, step, lane) block to the middle of `padded`."""
    length = block.shape[1]
    start = (len(padded) - length) // 2
    for step in range(length):
        total = spread(0.0)
        for channel in channels:
            if channel >= 0:
                total = total + load(block, channel * length + step)
        store(padded, start + step, total)


@compiled
def _convolve(padded: FloatArray, weights: FloatArray, dilation: int, out: FloatArray) -> None:
    """Write a kernel's output at the middle `len(out)` steps of `padded`."""
    first = (len(padded) - len(out)) // 2 - N_TAPS // 2 * dilation
    for step in range(len(out)):
        total = spread(0.0)
        for tap in range(N_TAPS):
            value = load(padded, first + step + tap * dilation)
            total = multiply_add(spread(weights[tap]), value, total)
        store(out, step, total)


@compiled
def _share_above(outputs: FloatArray, bias: float, pooled: FloatArray) -> None:
    level, one, count = spread(bias), spread(1.0), spread(0.0)
    for step in range(len(outputs)):
        count = if_less(level, load(outputs, step), count + one, count)
    store(pooled, 0, count * spread(1 / len(outputs)))


@compiled
def _statistics_above(outputs: FloatArray, bias: float, pooled: FloatArray) -> None:
    """Of the outputs above the bias: their share, mean excess, mean step and longest run."""
    level, zero, one = spread(bias), spread(0.0), spread(1.0)
    count = total = steps = run = longest = now = zero
    for step in range(len(outputs)):
        value = load(outputs, step)
        count = if_less(level, value, count + one, count)
        total = if_less(level, value, total + value, total)
        steps = if_less(level, value, steps + now, steps)
        run = if_less(level, value, run + one, zero)
        longest = if_less(longest, run, run, longest)
        now = now + one
    inverse = one / count
    store(pooled, 0, count * spread(1 / len(outputs)))
    store(pooled, 1, if_less(zero, count, total * inverse - level, zero))
    store(pooled, 2, if_less(zero, count, steps * inverse, spread(-1.0)))
    store(pooled, 3, longest)


@compiled
def _write_columns(pooled: FloatArray, out: NDArray[np.float32], first: int) -> None:
    """Copy rows of lanes to the columns of `out` from `first` on."""
    for lane in range(len(out)):
        row = out[lane, first : first + len(pooled)]
        for feature in range(len(pooled)):
            row[feature] = pooled[feature, lane]


@compiled
def pool_biased(
    block: FloatArray,
    kernels: BiasedKernels,
    n_statistics: int,
    out: NDArray[np.float32],
    first: int,
) -> None:
    """Write `n_statistics` features for each bias to the columns of `out` from `first` on."""
    n_channels, length, _ = block.shape
    padded, outputs = _padded_rows(length, kernels.dilations), aligned(length)
    pooled = aligned(n_statistics * len(kernels.biases))
    for kernel in range(len(kernels.dilations)):
        if kernel == 0 or n_channels > 1:
            _sum_channels(block, kernels.channels[kernel], padded)
        kept = outputs[: length - 2 * kernels.margins[kernel]]
        _convolve(padded, kernels.weights[kernel], kernels.dilations[kernel], kept)
        start, stop = kernels.bounds[kernel], kernels.bounds[kernel + 1]
        for number in range(stop - start):
            if n_statistics == 1:
                _share_above(kept, kernels.biases[start + number], pooled[number:])
            else:
                rows = pooled[number * n_statistics :]
                _statistics_above(kept, kernels.biases[start + number], rows)
        _write_columns(pooled[: (stop - start) * n_statistics], out, first + start * n_statistics)


@compiled
def _compete(outputs: FloatArray, pooled: FloatArray) -> None:
    """Sum each kernel's output where it is the group's highest; count where it is the lowest."""
    length, one, rounding = outputs.shape[1], spread(1.0), spread(ROUNDING)
    pooled[:] = 0
    for step in range(length):
        highest = lowest = load(outputs, step)
        for kernel in range(1, GROUP_SIZE):
            value = load(outputs, kernel * length + step)
            highest = if_less(highest, value, value, highest)
            lowest = if_less(value, lowest, value, lowest)
        # On a flat stretch all outputs are 0, and no kernel wins.
        is_flat = highest - lowest, rounding
        highest = if_less(*is_flat, spread(np.inf), highest)
        lowest = if_less(*is_flat, spread(-np.inf), lowest)
        for kernel in range(GROUP_SIZE):
            value = load(outputs, kernel * length + step)
            total, count = load(pooled, kernel), load(pooled, GROUP_SIZE + kernel)
            store(pooled, kernel, if_less(value, highest, total, total + value))
            store(pooled, GROUP_SIZE + kernel, if_less(lowest, value, count, count + one))


@compiled
def pool_competing(
    block: FloatArray, kernels: CompetingKernels, out: NDArray[np.float32], first: int
) -> None:
    """Write two features for each kernel to the columns of `out` from `first` on."""
    n_channels, length, _ = block.shape
    padded, pooled = _padded_rows(length, kernels.dilations), aligned(2 * GROUP_SIZE)
    outputs = aligned(GROUP_SIZE * length).reshape(GROUP_SIZE, length, LANES)
    for group in range(len(kernels.dilations)):
        if group == 0 or n_channels > 1:
            _sum_channels(block, kernels.channels[group], padded)
        dilation = kernels.dilations[group]
        for kernel in range(GROUP_SIZE):
            _convolve(padded, kernels.weights[group, kernel], dilation, outputs[kernel])
        _compete(outputs, pooled)
        _write_columns(pooled, out, first + group * len(pooled))
