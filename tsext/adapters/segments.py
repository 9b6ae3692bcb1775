"""A segmenter's view of a series: on its regular grid."""

import numpy as np

from tsext.adapters.rows import Rows
from tsext.adapters.stream import on_own_grids, records_of
from tsext.core import FloatArray, Segmenter


def change_marks(core: Segmenter, rows: Rows) -> FloatArray:
    """1 at the first row of each new segment; a change within a gap marks the row after it."""
    chunk, marks = on_own_grids(rows), np.zeros(len(rows.values))
    places = chunk.pick(np.arange(len(chunk.values.values)))
    for first, record in zip(chunk.values.places, records_of(chunk), strict=True):
        marks[places.searchsorted(first + core.change_points(record))] = 1
    return marks


def segmenter_profile(core: Segmenter, rows: Rows) -> FloatArray:
    """The core's profile at each row."""
    if "profile" not in core.capabilities:
        raise NotImplementedError(f"{core.name()} gives change points, but no scores.")
    chunk = on_own_grids(rows)
    return chunk.pick(np.concatenate([*map(core.profile, records_of(chunk))]))
