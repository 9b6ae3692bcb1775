"""Series side by side, as the columns of one array.

A transformer that treats each column alone takes a whole block in one call, which is what makes
a panel of thousands of short series fast.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from tsext.adapters.fits import Fits, State
from tsext.adapters.history import Chunk
from tsext.adapters.packed import Packed
from tsext.core import FloatArray, IntArray, Record, Transformer

T = TypeVar("T")
#: What is done to the series of one block, given their numbers and whether to date their record.
Action = Callable[[IntArray, bool], T]

# Blocks of this size stay in the processor's cache.
_CELLS_PER_BLOCK = 2**17


@dataclasses.dataclass(frozen=True, eq=False)
class Blocks:
    """The series of a chunk, in the groups that a core can take side by side."""

    core: Transformer
    chunk: Chunk

    def fit(self, some: IntArray) -> Fits:
        """Fit some of the series, each on its own."""

        def fit(members: IntArray, is_dated: bool) -> State:
            record = self.record(members, is_dated=is_dated)
            return dict(self.core.from_state(vars(self.core), {}).fit([record]).fitted_state())

        fits = Fits([], [], *np.zeros((2, len(self.chunk.series)), dtype=np.int64))
        for members in self._groups(some):
            fits.blocks[members], fits.places[members] = len(fits.states), np.arange(len(members))
            fits.states.append(_naming_the_series(fit, members))
            fits.sizes.append(len(members))
        return fits.take(some)

    def map(self, run: Action[FloatArray], *keys: IntArray) -> FloatArray:
        """Run each block of series that are alike in all keys, and give each row's result."""
        packed, everyone = self.chunk.values, np.arange(len(self.chunk.series))
        if len(everyone) == 1:
            return self.chunk.pick(_naming_the_series(run, everyone))
        results = np.empty(packed.values.shape)
        for members in self._groups(everyone, *keys):
            result = _naming_the_series(run, members)
            rows = _rows_of(packed, members, packed.starts[members], len(result))
            shape = len(result), *(() if isinstance(rows, slice) else (len(members),)), -1
            results[rows] = result.reshape(shape)
        return self.chunk.pick(results)

    def record(
        self,
        members: IntArray,
        offset: int = 0,
        before: FloatArray | None = None,
        *,
        is_dated: bool,
    ) -> Record:
        """A block's record, after some earlier rows."""
        chunk, packed, first = self.chunk, self.chunk.values, int(members[0])
        start, stop = int(packed.starts[first]), int(packed.stops[first])
        values, times = side_by_side(packed, members, packed.starts[members], stop - start), None
        if before is not None:
            values = np.concatenate([before, values])
        n_before = len(values) - (stop - start)
        if is_dated or self.core.capabilities.isdisjoint({"dateless", "pointwise"}):
            times = chunk.wall_clock(first, start - n_before, stop)
        label, columns = chunk.rows.label(first), list(chunk.rows.columns) * len(members)
        return Record(values, int(offset) - n_before, times, label=label, columns=columns)

    def _groups(self, some: IntArray, *keys: IntArray) -> Iterator[IntArray]:
        if len(some) == 1 or not self.core.is_columnwise:
            yield from some[:, None]
            return
        packed, grids = self.chunk.values, self.chunk.grids
        keys = packed.lengths, *keys
        if grids and "dateless" not in self.core.capabilities:
            keys += packed.starts, grids.choices, grids.shifts
        some = some[np.lexsort([key[some] for key in keys])]
        differs = np.any([np.diff(key[some]) != 0 for key in keys], axis=0)
        for members in np.split(some, np.flatnonzero(differs) + 1):
            cells = int(keys[0][members[0]]) * packed.values.shape[1]
            size = max(_CELLS_PER_BLOCK // max(cells, 1), 1)
            yield from (members[start : start + size] for start in range(0, len(members), size))


def side_by_side(packed: Packed, series: IntArray, starts: IntArray, length: int) -> FloatArray:
    """`length` steps of some series, from a tick of each, as (time, series * column)."""
    values, rows = packed.values, _rows_of(packed, series, starts, length)
    if isinstance(rows, slice):
        return values[rows]
    return values.take(rows, axis=0).reshape(len(rows), rows.shape[1] * values.shape[1])


def _rows_of(packed: Packed, series: IntArray, starts: IntArray, length: int) -> slice | IntArray:
    """Where `length` steps of some series lie: a slice for one, else a (time, series) array."""
    firsts = packed.rows(series, starts)
    if len(series) == 1:
        return slice(firsts[0], firsts[0] + length)
    return firsts + np.arange(length)[:, None]


def _naming_the_series(action: Action[T], members: IntArray) -> T:
    """Act on a block; if that is refused, act on each series with its dates, for the message."""
    try:
        return action(members, False)
    except ValueError as error:
        refusal = error
    for member in members[:, None]:
        action(member, True)
    raise refusal
