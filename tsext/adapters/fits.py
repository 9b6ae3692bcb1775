"""The fitted states of many series, kept by block."""

import dataclasses
from typing import Any, Self

import numpy as np

from tsext.core import IntArray

State = dict[str, Any]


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


def _take_series(data: Any, places: IntArray, size: int) -> Any:
    """Some series' part of an array whose last axis is a block's columns; other data is shared."""
    if not isinstance(data, np.ndarray):
        return data
    by_series = data.reshape(*data.shape[:-1], size, data.shape[-1] // size)
    return by_series[..., places, :].reshape(*data.shape[:-1], len(places) * by_series.shape[-1])
