"""Where new rows stand to a detector's training series, and the states that they start from."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from tsext.adapters import fleet
from tsext.adapters.grids import Mask
from tsext.adapters.history import Chunk, History
from tsext.adapters.packed import NEVER, Packed
from tsext.adapters.sketch import distance
from tsext.core import BaseDetector, States

# Rows at training's times repeat it up to this `distance`, which allows for a few edited values.
_EDITED = 0.05
_COMPARED_STEPS = 32


class Relation(NamedTuple):
    """For each series of a chunk, how it stands to the training series of its number."""

    #: It starts at or after the end of training.
    goes_on: Mask
    #: It starts within training, with the same values. Any other known series is other data.
    repeats: Mask

    @classmethod
    def of(cls, training: History | None, chunk: Chunk) -> Self:
        """Compare a chunk that was placed on the training grids, where they could hold it."""
        none = np.zeros(len(chunk.series), dtype=bool)
        if training is None or not training.clock.can_read(chunk.rows.clock):
            return cls(none, none)
        is_placed, series = (chunk.series >= 0) & ~chunk.is_shifted, chunk.series.clip(0)
        stops = training.values.stops[series]
        goes_on = is_placed & (chunk.values.starts >= stops)
        if not (overlaps := is_placed & ~goes_on).any():
            return cls(goes_on, none)
        span, shape = (stops - _COMPARED_STEPS, stops), (len(series), _COMPARED_STEPS, -1)
        given = chunk.values.take(np.arange(len(series)), *span).reshape(shape)
        # `distance` is a mean, in which idle columns would hide the difference of a lively one.
        tolerance = _EDITED / np.sqrt(given.shape[2])
        agrees = distance(given, training.values.take(series, *span).reshape(shape)) <= tolerance
        if sketch := training.sketch:
            starts_alike = chunk.rows.spans(training.clock)[0] == sketch.firsts[series]
            has_same_start = starts_alike & (sketch.distances(chunk.rows, series) <= tolerance)
            is_compared = ~np.isnan(given).all(axis=(1, 2))
            agrees = has_same_start | np.where(is_compared, agrees, ~starts_alike)
        return cls(goes_on, overlaps & agrees)


def first_states(core: BaseDetector, training: History | None, chunk: Chunk) -> States:
    """The state of each series of a chunk, just before its first row."""
    series, starts = chunk.series, chunk.values.starts
    states = fleet.take(core.states_, series.clip(0))
    fleet.put(states, unknown := np.flatnonzero(series < 0), core.blank_states(len(unknown)))
    if not core.causal:
        return states
    goes_on, repeats = Relation.of(training, chunk)
    other = (series >= 0) & ~goes_on & ~repeats
    for chosen, reset in ((repeats, core.rewound), (other, core.interrupted)):
        if len(some := np.flatnonzero(chosen)):
            fleet.put(states, some, reset(fleet.take(states, some)))
    if training is not None and len(some := np.flatnonzero(goes_on | repeats)):
        # What lies between is the gap since training, or the kept steps that lead up to the rows.
        known, own, starts = training.values, series[some], starts[some]
        gaps = core.shortened_gaps((starts - known.stops[own]).clip(0))
        firsts = np.where(goes_on[some], starts - gaps, np.minimum(known.starts[own], starts))
        fleet.feed(core.advance, states, some, known.select(own, firsts, starts), by_channel=False)
    return states


def judge(
    core: BaseDetector, training: History | None, chunk: Chunk, *, by_channel: bool
) -> Packed:
    """The verdicts on a chunk's steps, with training as their only past."""
    values, everyone = chunk.values, np.arange(len(chunk.series))
    states = first_states(core, training, chunk)
    table = fleet.feed(core.advance, states, everyone, values, by_channel=by_channel)
    if training is None or not core.causal:
        return table
    # Steps beyond a repeated end of training know all of training, and not just that end.
    stops = training.values.stops[chunk.series]
    is_beyond = Relation.of(training, chunk).repeats & (values.stops > stops)
    if is_beyond.any():
        series = np.where(is_beyond, chunk.series, -1)
        is_beyond &= training.first_changes(dataclasses.replace(chunk, series=series)) == NEVER
    if len(some := np.flatnonzero(is_beyond)):
        states, new = fleet.take(core.states_, chunk.series[some]), values.select(some, stops[some])
        own = np.arange(len(some))
        fleet.overwrite(
            table, some, fleet.feed(core.advance, states, own, new, by_channel=by_channel)
        )
    return table
