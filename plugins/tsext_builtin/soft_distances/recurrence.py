"""The sum over all alignments of the product of their steps' similarities.

Such sums leave the range of a float within a few hundred steps. Each is therefore held as a
mantissa and an exponent, which costs far less than the logarithm and the exponentials that a cell
needs in the usual form.
"""

import math

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext.lanes import (
    LANES,
    Blocks,
    aligned,
    comes_after,
    exponent,
    if_less,
    load,
    mantissa,
    multiply_add,
    power_of_two,
    rounded,
    scatter,
    spread,
    store,
)

# Taylor's series of 2^x, highest term first: exact to rounding for x from -1/2 to 1/2.
_SERIES = np.array([math.log(2) ** power / math.factorial(power) for power in range(12, -1, -1)])


@compiled
def _log_sums(
    first: FloatArray,
    first_lengths: IntArray,
    second: FloatArray,
    second_lengths: IntArray,
    bandwidth: float,
    is_gak: bool,
    row: FloatArray,
    result: FloatArray,
) -> None:
    """Put in `result` the logarithm of each lane's sum, for two (step, channel, lane) blocks.

    A step's similarity is s = exp(-squared difference / bandwidth), and for GAK s / (2 - s).
    `row` is scratch for the table's current row, with mantissas and exponents in turn.
    """
    n_channels, rate = first.shape[1], spread(-1 / (bandwidth * math.log(2)))
    one, two, nothing = spread(1.0), spread(2.0), spread(-np.inf)
    row[: 2 * len(second) : 2], row[1 : 2 * len(second) : 2] = 1, -np.inf
    for i in range(len(first)):
        left, left_power = one, nothing
        diagonal, diagonal_power = one, nothing if i else spread(0.0)
        for j in range(len(second)):
            cost = spread(0.0)
            for channel in range(n_channels):
                gap = load(first, i * n_channels + channel) - load(second, j * n_channels + channel)
                cost = multiply_add(gap, gap, cost)
            step_power = rounded(cost * rate)
            rest, step = cost * rate - step_power, spread(_SERIES[0])
            for term in range(1, len(_SERIES)):
                step = multiply_add(step, rest, spread(_SERIES[term]))
            if is_gak:
                step = step / (two - step * power_of_two(step_power))
            up, up_power = load(row, 2 * j), load(row, 2 * j + 1)
            power = if_less(up_power, diagonal_power, diagonal_power, up_power)
            power = if_less(power, left_power, left_power, power)
            total = diagonal * power_of_two(diagonal_power - power) + (
                up * power_of_two(up_power - power) + left * power_of_two(left_power - power)
            )
            left, left_power = mantissa(total * step), power + step_power + exponent(total * step)
            store(row, 2 * j, left)
            store(row, 2 * j + 1, left_power)
            diagonal, diagonal_power = up, up_power
        for lane in range(LANES):
            if first_lengths[lane] == i + 1:
                last = 2 * second_lengths[lane] - 2
                result[lane] = math.log(row[last, lane]) + math.log(2) * row[last + 1, lane]


@compiled
def fill_own(
    blocks: Blocks, part: IntArray, bandwidth: float, is_gak: bool, sums: FloatArray
) -> None:
    """Fill in the log sums of the series in some blocks, each with itself."""
    values, starts, numbers, lengths = blocks
    row, result = aligned(2 * lengths.max()), np.empty(LANES)
    for b in part:
        block = values[starts[b] : starts[b + 1]]
        _log_sums(block, lengths[b], block, lengths[b], bandwidth, is_gak, row, result)
        for lane in range(LANES):
            sums[numbers[b, lane]] = result[lane]


@compiled
def fill_rows(
    queries: FloatArray,
    bounds: IntArray,
    rows: IntArray,
    blocks: Blocks,
    bandwidth: float,
    is_gak: bool,
    is_square: bool,
    sums: FloatArray,
) -> None:
    """Fill some rows of the matrix of log sums; in a square one, half of each and its mirror."""
    values, starts, _, lengths = blocks
    row, result = aligned(2 * lengths.max()), np.empty(LANES)
    for q in rows:
        query = queries[bounds[q] : bounds[q + 1]]
        copies = np.repeat(query, LANES).reshape(len(query), -1, LANES)
        sizes = np.full(LANES, len(query))
        for b in range(len(lengths)):
            if not is_square or comes_after(blocks, b, LANES - 1, len(query), q):
                block = values[starts[b] : starts[b + 1]]
                _log_sums(copies, sizes, block, lengths[b], bandwidth, is_gak, row, result)
                scatter(result, blocks, b, len(query), q, is_square, sums)
