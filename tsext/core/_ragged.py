"""Arithmetic on runs of rows that lie end to end in one array."""

import numpy as np

from tsext.core._record import FloatArray, IntArray

_CELLS_PER_PASS = 2**20


def bounds_of(lengths: IntArray) -> IntArray:
    """The row at which each run starts, and the end of the last."""
    bounds = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """`arange(start, start + length)` for each pair, joined."""
    bounds = bounds_of(lengths)
    numbers = np.repeat(starts - bounds[:-1], lengths)
    numbers += np.arange(bounds[-1])
    return numbers


def batches_of(lengths: IntArray, size: int) -> list[slice]:
    """Consecutive groups of runs, each of about `size` rows, to bound temporary arrays."""
    batch = bounds_of(lengths)[:-1] // size
    cuts = [0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(lengths)]
    return list(map(slice, cuts[:-1], cuts[1:]))


def last_observed(
    values: FloatArray, rows: IntArray, firsts: IntArray, period: int = 1
) -> IntArray:
    """For each of `rows` and each column, the latest row up to it that holds a value.

    The search goes back in steps of `period`, as far as `firsts`; the result is -1 if it fails.
    """
    rows, firsts = np.broadcast_arrays(rows, firsts)
    shape, rows, firsts = rows.shape, rows.ravel(), firsts.ravel()
    is_missing = np.isnan(values.take(rows, axis=0, mode="clip")) | (rows < firsts)[:, None]
    found = np.where(is_missing, -1, rows[:, None])
    (cells, columns), back, width = np.nonzero(is_missing), period, 1
    while len(cells):
        earlier = rows[cells, None] - back - period * np.arange(width)
        is_observed = ~np.isnan(values[earlier.clip(0), columns[:, None]])
        is_observed &= earlier >= firsts[cells, None]
        is_found = is_observed.any(axis=1)
        latest = earlier[:, 0] - period * is_observed.argmax(axis=1)
        found[cells[is_found], columns[is_found]] = latest[is_found]
        is_open = ~is_found & (earlier[:, -1] > firsts[cells])
        cells, columns, back = cells[is_open], columns[is_open], back + period * width
        # The search widens, so that a long gap takes few passes.
        width = min(4 * width, max(1, _CELLS_PER_PASS // max(len(cells), 1)))
    return found.reshape(*shape, values.shape[1])
