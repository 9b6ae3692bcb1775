"""Which training series of a local model the series of a list are."""

import collections

import numpy as np

from tsext.adapters.roster import ROUNDING, Roster, Sketch
from tsext.adapters.rows import Rows
from tsext.core import IntArray


def training_numbers(roster: Roster, rows: Rows) -> IntArray:
    """Each series' place in the training list; -1 if it is new.

    A list may be reordered or cut, so a series is first looked for by its start. The roster's rule,
    which goes by the place in the list, holds for the rest if the list is as it was in training.
    """
    sketch, places = roster.sketch, np.arange(len(rows))
    assert sketch is not None
    numbers = np.full(len(rows), -1)
    if sketch.clock.can_read(rows.clock):
        numbers = _numbers_by_start(sketch, rows)
    if len(rows) == len(roster) and ((numbers < 0) | (numbers == places)).all():
        return np.where(numbers < 0, roster.identify(rows), numbers)
    return numbers


def _numbers_by_start(sketch: Sketch, rows: Rows) -> IntArray:
    """The sketched series that each series repeats from the start; of equals, that of its place."""
    own, numbers = Sketch.of(rows, sketch.clock), np.arange(len(rows)) % len(sketch.firsts)
    is_in_place = (own.firsts == sketch.firsts[numbers]) & (sketch.distances(rows, numbers) == 0)
    if is_in_place.all():
        return numbers
    namesakes = collections.defaultdict(list)
    for number, start in enumerate(_starts(sketch)):
        namesakes[start].append(number)
    starts = _starts(own)
    for place in np.flatnonzero(~is_in_place):
        candidates, numbers[place] = np.array(namesakes[starts[place]], dtype=int), -1
        if len(candidates):
            distances = sketch.distances(rows.take(np.full(len(candidates), place)), candidates)
            numbers[place] = candidates[distances.argmin()] if distances.min() <= ROUNDING else -1
    return numbers


def _starts(sketch: Sketch) -> list[tuple[int, bytes]]:
    """Each series' first time and first row, in the single precision that Darts users often use."""
    firsts = sketch.values[:, 0].astype(np.float32)
    return [(time, row.tobytes()) for time, row in zip(sketch.firsts.tolist(), firsts, strict=True)]
