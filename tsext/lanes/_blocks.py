"""Series laid side by side, one in each lane."""

from typing import NamedTuple, Self

import numpy as np

from tsext.core import Cases, FloatArray, IntArray, compiled
from tsext.lanes._vector import LANES


class Blocks(NamedTuple):
    """Series side by side, LANES of similar length in each block."""

    #: (step, channel, lane), with the blocks one after another.
    values: FloatArray
    starts: IntArray
    #: (block, lane): each series' number and length. The last series fills the spare lanes.
    numbers: IntArray
    lengths: IntArray

    @classmethod
    def of(cls, cases: Cases) -> Self:
        """Lay out cases."""
        order = np.argsort(cases.lengths, kind="stable")
        numbers = order.take(np.arange(len(order) + -len(order) % LANES), mode="clip")
        numbers = numbers.reshape(-1, LANES)
        lengths = cases.lengths[numbers].astype(np.int64)
        starts = np.r_[0, np.cumsum(lengths[:, -1])]
        blocks = np.repeat(np.arange(len(numbers)), lengths[:, -1])
        steps = (np.arange(starts[-1]) - starts[blocks])[:, None]
        rows = cases.bounds[numbers][blocks] + np.minimum(steps, lengths[blocks] - 1)
        return cls(
            np.ascontiguousarray(cases.values[rows].swapaxes(1, 2)), starts, numbers, lengths
        )


@compiled
def aligned(n_rows: int) -> FloatArray:
    """Scratch rows of lanes that don't straddle cache lines."""
    memory = np.empty(n_rows * LANES + 8)
    skip = -(np.int64(memory.ctypes.data) // 8) % 8
    return memory[skip : skip + n_rows * LANES].reshape(n_rows, LANES)


def flat(cases: Cases) -> tuple[FloatArray, IntArray]:
    """Values and bounds, always as the same kinds of array, since numba compiles for each kind."""
    values = cases.values.view()
    values.flags.writeable = False
    return values, cases.bounds.astype(np.int64)


@compiled
def comes_after(blocks: Blocks, block: int, lane: int, length: int, number: int) -> bool:
    """Whether a lane's series is, or follows, another one in the order of the blocks.

    A square matrix needs each pair once, with the later of the two in the block.
    """
    return bool((blocks.lengths[block, lane], blocks.numbers[block, lane]) >= (length, number))


@compiled
def scatter(
    result: FloatArray,
    blocks: Blocks,
    block: int,
    length: int,
    row: int,
    is_square: bool,
    matrix: FloatArray,
) -> None:
    """Put a series' results against a block in its row, and in a square matrix its column too."""
    for lane in range(LANES):
        other = blocks.numbers[block, lane]
        if not is_square:
            matrix[row, other] = result[lane]
        elif comes_after(blocks, block, lane, length, row):
            matrix[row, other] = matrix[other, row] = result[lane]
