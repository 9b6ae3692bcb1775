"""The table that the trees read: a row for each window, channel and step ahead."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsext.core import FloatArray, IntArray

_N_LAGS = 4
# The weight of a cycle in a season's recent mean, beside that of the next cycle.
_CYCLE_DECAY = 0.7


class Layout(NamedTuple):
    """What the windows hold.

    Attributes
    ----------
    seasons : sequence of int
        Those that fit into a window.
    n_known, n_cycles : int
        The first columns of `future` are so many covariates, and then a sine and a cosine for each
        of so many cycles of the calendar.
    n_holidays : int
        The columns that follow those, of which the first stands for any holiday.
    """

    seasons: Sequence[int]
    n_known: int
    n_cycles: int
    n_holidays: int


class Table(NamedTuple):
    """float32 (row, feature) values, of which the first `n_linear` suit a linear model."""

    rows: FloatArray
    n_linear: int


def make_table(
    layout: Layout,
    values: FloatArray,
    summaries: FloatArray,
    past: FloatArray,
    future: FloatArray,
    steps: IntArray,
) -> Table:
    """Rows by window, then channel, then step. They end with the last columns of `future`.

    Parameters
    ----------
    layout : Layout
        What the windows hold.
    values : ndarray of shape (window, time, channel)
        Normalised windows.
    summaries : ndarray of shape (window, channel, feature)
        Further features of each window.
    past, future : ndarray of shape (window, time, column)
        The covariates; `future` reaches beyond the window.
    steps : ndarray of shape (window, step)
        The steps to forecast, from 0.
    """
    n_windows, length, n_channels = values.shape
    history = values.swapaxes(1, 2).astype(np.float32)
    windows = np.arange(n_windows)[:, None]
    ahead = future[windows, length + steps].swapaxes(1, 2)
    known = [*range(layout.n_known)] + [layout.n_known + 2 * layout.n_cycles] * (
        layout.n_holidays > 0
    )
    earlier, now = future[:, :length, known].swapaxes(1, 2), ahead[:, known]

    # Each feature broadcasts to (window, channel, step).
    widths = _widths(length, layout.seasons)
    linear = [history[..., -lag, None] for lag in range(1, min(_N_LAGS, length) + 1)]
    linear += [history[..., -width:].mean(axis=2, keepdims=True) for width in widths]
    for season in layout.seasons:
        linear += _by_phase(history, season, steps)
    # How a covariate differs from the times that the lags come from.
    references = [earlier[..., -1:], earlier.mean(axis=2, keepdims=True)]
    for season in layout.seasons[:2]:
        references += _by_phase(earlier, season, steps)[:2]
    for reference in references:
        linear += _each_column(now - reference)
    linear += _each_column(past[:, -1, :, None]) + _each_column(
        past[:, :length].mean(axis=1)[..., None]
    )

    others = [steps[:, None], *np.moveaxis(summaries[..., None], 2, 0)]
    for width in {widths[len(widths) // 2], length} if widths else ():
        recent = history[..., -width:]
        others += [reduce(recent, axis=2, keepdims=True) for reduce in (np.std, np.min, np.max)]
    others += [np.arange(n_channels)[:, None]] * (n_channels > 1)
    calendar = slice(layout.n_known, layout.n_known + 2 * layout.n_cycles)
    sines, cosines = ahead[:, calendar][:, ::2], ahead[:, calendar][:, 1::2]
    others += _each_column(np.arctan2(-sines, -cosines))
    others += _each_column(ahead[:, : calendar.start]) + _each_column(ahead[:, calendar.stop :])

    table = np.empty((len(linear) + len(others), n_windows, n_channels, steps.shape[1]), np.float32)
    for column, feature in zip(table, linear + others, strict=True):
        column[:] = feature
    return Table(table.reshape(len(table), -1).T, len(linear))


def _widths(length: int, seasons: Sequence[int]) -> list[int]:
    """The widths of the rolling means: whole seasons, and doublings up to the window."""
    shortest = min(seasons, default=1)
    doublings = (shortest * 2**power for power in range(length.bit_length()))
    return sorted({width for width in (3, *seasons, *doublings, length) if 2 < width <= length})


def _by_phase(history: FloatArray, season: int, steps: IntArray) -> list[FloatArray]:
    """What (window, column, time) values were in the phase of each step, and in the last one's."""
    n_cycles = history.shape[2] // season
    cycles = history[..., -n_cycles * season :].reshape(*history.shape[:2], n_cycles, season)
    weights = _CYCLE_DECAY ** np.arange(n_cycles, dtype=np.float32)[::-1]
    recent = weights / weights.sum() @ cycles
    profiles = [cycles[:, :, -1], recent]
    if n_cycles > 2:
        profiles += [cycles[:, :, -2], np.median(cycles, axis=2)]
    phases = steps[:, None] % season
    beside = np.roll(recent, 1, axis=2) + np.roll(recent, -1, axis=2)
    return [
        *(np.take_along_axis(profile, phases, axis=2) for profile in (*profiles, beside / 2)),
        recent[..., -1:],
    ]


def _each_column(array: FloatArray) -> list[FloatArray]:
    """Split (window, column, step) into features that all channels share."""
    return [array[:, column, None] for column in range(array.shape[1])]
