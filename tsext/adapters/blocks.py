"""Series side by side, as the columns of one array.

A transformer that treats each column alone takes a whole block in one call, which is what makes
a panel of thousands of short series fast.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import numpy as np

from tsext.adapters.packed import Packed
from tsext.core import FloatArray, IntArray

State = dict[str, Any]
T = TypeVar("T")

# Blocks of this size stay in the processor's cache.
_CELLS_PER_BLOCK = 2**17


@dataclasses.dataclass(frozen=True, eq=False)
class Fits:
    """The fitted states of some blocks, and the block and place of each series in them."""

    states: list[State]
    sizes: list[int]
    blocks: IntArray
    places: IntArray

    @classmethod
    def shared(cls, state: State, count: int = 1) -> Self:
        """One state for `count` series."""
        return cls([state], [1], *np.zeros((2, count), dtype=np.int64))

    def state(self, series: IntArray) -> State:
        """The state of some series of one block, side by side."""
        block, places = int(self.blocks[series[0]]), self.places[series]
        state, size = self.states[block], self.sizes[block]
        if len(places) == size and (size == 1 or np.array_equal(places, np.arange(size))):
            return state
        return {name: _take_series(value, places, size) for name, value in state.items()}

    def take(self, series: IntArray) -> Self:
        """The fits of some series."""
        return dataclasses.replace(self, blocks=self.blocks[series], places=self.places[series])

    def replaced(self, series: IntArray, other: "Fits") -> Self:
        """With other fits for some series, whose numbers may lie beyond the present ones."""
        added = max(int(series.max()) + 1 - len(self.blocks), 0)
        blocks, places = (np.pad(array, (0, added)) for array in (self.blocks, self.places))
        blocks[series], places[series] = len(self.states) + other.blocks, other.places
        return type(self)(self.states + other.states, self.sizes + other.sizes, blocks, places)


def group(cells: IntArray, *keys: IntArray) -> Iterator[IntArray]:
    """The numbers of series that are alike in all keys, a block's worth of `cells` at a time."""
    if len(cells) == 1:
        yield np.zeros(1, dtype=np.int64)
        return
    order = np.lexsort(keys)
    differs = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    for members in np.split(order, np.flatnonzero(differs) + 1):
        size = max(_CELLS_PER_BLOCK // max(int(cells[members[0]]), 1), 1)
        yield from (members[start : start + size] for start in range(0, len(members), size))


def rows_of(packed: Packed, series: IntArray, starts: IntArray, length: int) -> slice | IntArray:
    """Where `length` steps of some series lie: a slice for one, else a (time, series) array."""
    firsts = packed.rows(series, starts)
    if len(series) == 1:
        return slice(firsts[0], firsts[0] + length)
    return firsts + np.arange(length)[:, None]


def side_by_side(values: FloatArray, rows: slice | IntArray) -> FloatArray:
    """The (time, series * column) block at `rows_of` some series."""
    if isinstance(rows, slice):
        return values[rows]
    return values.take(rows, axis=0).reshape(len(rows), rows.shape[1] * values.shape[1])


def naming_the_series(action: Callable[[IntArray, bool], T], members: IntArray) -> T:
    """Act on a block; if that is refused, act on each series with its dates, for the message."""
    try:
        return action(members, False)
    except ValueError as error:
        refusal = error
    for member in members[:, None]:
        action(member, True)
    raise refusal


def _take_series(data: Any, places: IntArray, size: int) -> Any:
    """Some series' part of an array whose last axis is a block's columns; other data is shared."""
    if not isinstance(data, np.ndarray):
        return data
    by_series = data.reshape(*data.shape[:-1], size, data.shape[-1] // size)
    return by_series[..., places, :].reshape(*data.shape[:-1], len(places) * by_series.shape[-1])
