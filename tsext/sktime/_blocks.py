"""Panels as blocks: series with the same times, side by side as the columns of one array.

A transformer that treats each column alone takes a whole block in one call, which is what makes
a panel of thousands of short series fast.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.adapters.timeline import Track
from tsext.core import FloatArray, IntArray
from tsext.sktime import _frames as frames
from tsext.sktime._frames import Key

#: Some series, the state fitted on them side by side, and their history. Plain, to be saved.
Fit = tuple[list[Key], dict[str, Any], Track | None]
T = TypeVar("T")


class Block(NamedTuple):
    """Some series of a frame: their times, their (time, series * column) values and their rows."""

    keys: list[Key]
    times: pd.Index
    values: FloatArray
    #: (time, series); None if the frame holds just one series.
    rows: IntArray | None

    @property
    def label(self) -> str:
        """How an error message refers to the first series."""
        return frames.label(self.keys[0])

    def take(self, members: Sequence[int] | IntArray) -> Self:
        """The block of some of the series."""
        if self.rows is None or len(members) == len(self.keys):
            return self
        values = take_series(self.values, members, len(self.keys))
        keys = [self.keys[member] for member in members]
        return self._replace(keys=keys, values=values, rows=self.rows[:, members])

    def singles(self) -> Iterator[Self]:
        """A block for each series."""
        return (self.take([member]) for member in range(len(self.keys)))


def split(index: pd.Index, values: FloatArray, *, together: bool) -> list[Block]:
    """The blocks of a frame; without `together`, one for each series."""
    if index.nlevels == 1:
        return [Block([()], index, values, None)]
    order, stops = frames.rows_by_series(index)
    starts, times = np.r_[0, stops[:-1]], index.codes[-1]
    firsts = order[starts]
    names = (
        level[codes[firsts]].tolist()
        for level, codes in zip(index.levels, index.codes[:-1], strict=False)
    )
    keys, blocks = list(zip(*names, strict=True)), list[Block]()
    kinds = pd.factorize((stops - starts) * (len(index.levels[-1]) + 1) + times[firsts])[0]
    for members in np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1]):
        rows = order[starts[members] + np.arange(stops[members[0]] - starts[members[0]])[:, None]]
        codes = times[rows]
        # Series of one start and length may still have their gaps in different places.
        is_alike = (codes == codes[:, :1]).all(axis=0)
        for places in (np.flatnonzero(is_alike), *np.flatnonzero(~is_alike)[:, None]):
            own = rows if len(places) == len(members) else rows[:, places]
            block = Block(
                [keys[member] for member in members[places].tolist()],
                index.levels[-1][codes[:, places[0]]],
                values.take(own, axis=0).reshape(len(own), -1),
                own,
            )
            blocks += [block] if together else block.singles()
    return blocks


def take_series(data: Any, members: Sequence[int] | IntArray, n_series: int) -> Any:
    """Some series' part of an array whose last axis is a block's columns; other data is shared."""
    if not isinstance(data, np.ndarray) or np.array_equal(members, np.arange(n_series)):
        return data
    by_series = data.reshape(*data.shape[:-1], n_series, data.shape[-1] // n_series)
    return by_series[..., members, :].reshape(*data.shape[:-1], len(members) * by_series.shape[-1])


def match(blocks: list[Block], fits: list[Fit], may_be_new: bool) -> list[tuple[Block, Fit | None]]:
    """Split blocks so that each part has one fit, or none if its series are new."""
    if len(blocks) == len(fits) and all(b.keys == f[0] for b, f in zip(blocks, fits, strict=True)):
        pairs = list[tuple[Block, Fit | None]](zip(blocks, fits, strict=True))
    else:
        owners = {
            key: (n, member) for n, fit in enumerate(fits) for member, key in enumerate(fit[0])
        }
        pairs = []
        for block in blocks:
            numbers, members = np.array([owners.get(key, (-1, 0)) for key in block.keys]).T
            for number in np.unique(numbers).tolist():
                places = np.flatnonzero(numbers == number)
                fit = None if number < 0 else part_of(fits[number], members[places])
                pairs.append((block.take(places), fit))
    return [part for pair in pairs for part in _without_other_cases(*pair)] if may_be_new else pairs


def part_of(fit: Fit, members: Sequence[int] | IntArray) -> Fit:
    """The fit of some of its series."""
    keys, state, history = fit
    if np.array_equal(members, np.arange(len(keys))):
        return fit
    state = {name: take_series(value, members, len(keys)) for name, value in state.items()}
    history = history and (history[0], take_series(history[1], members, len(keys)))
    return [keys[member] for member in members], state, history


def naming_the_series(action: Callable[[Block, Any], T], block: Block, fit: Fit | None) -> T:
    """Act on a whole block; if that is refused, find the series that the error is about."""
    try:
        return action(block, fit)
    except ValueError as error:
        failure = error
    if len(block.keys) > 1:
        for member, single in enumerate(block.singles()):
            action(single, fit and part_of(fit, [member]))
    raise failure


def _without_other_cases(block: Block, fit: Fit | None) -> list[tuple[Block, Fit | None]]:
    """Set apart the series that start with the training series of their number, but mostly differ.

    sktime's classification pipelines number their cases anew in every call.
    """
    is_numbered = [type(part) for part in block.keys[0]] == [int]
    if not (fit and fit[2] and is_numbered and fit[2][0][0] == block.times[0]):
        return [(block, fit)]
    old = timeline.place(*fit[2], block.times[: block.times.searchsorted(fit[2][0][-1], "right")])
    new = block.values[: len(old)]
    differs = np.abs(old - new) > 1e-6 * np.abs(old)
    is_other = differs.mean(axis=0).reshape(len(block.keys), -1).mean(axis=1) > 0.5
    if not is_other.any():
        return [(block, fit)]
    same, other = np.flatnonzero(~is_other), np.flatnonzero(is_other)
    parts = [(block.take(same), part_of(fit, same)), (block.take(other), None)]
    return [(part, own) for part, own in parts if part.keys]
