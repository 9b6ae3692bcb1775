"""The cutoffs of `update_predict`, and the layout of its result."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sktime.datatypes import convert
from sktime.split.base import BaseWindowSplitter

from tsext.adapters import timeline
from tsext.adapters.history import History
from tsext.adapters.rows import Rows
from tsext.core import FloatArray, IntArray
from tsext.sktime import _frames as frames


def rows_before_cutoffs(cv: Any, rows: Rows) -> IntArray:
    """For each series and split, how many of its rows the splitter has reached.

    As in sktime, a panel has as many splits as its shortest series.
    """
    lengths, firsts, kinds = np.unique(rows.lengths, return_index=True, return_inverse=True)
    counts = []
    for number in firsts[:, None]:
        index = rows.clock.index(rows.take(number).times(rows.clock))
        if isinstance(cv, BaseWindowSplitter):
            # The first split checks the windows. Listing all would take quadratic time.
            next(cv.split(index), None)
            counts.append(cv.get_cutoffs(index) + 1)
        else:
            counts.append([train[-1] + 1 if len(train) else 0 for train, _ in cv.split(index)])
    n_splits = min(map(len, counts))
    table = np.array([one[:n_splits] for one in counts], dtype=np.int64)
    return np.asarray(table.reshape(len(lengths), n_splits)[kinds])


def by_cutoff(
    history: History,
    series: IntArray,
    ticks: IntArray,
    forecasts: FloatArray,
    cutoffs: pd.Index,
    names: list[Any],
    columns: pd.Index | None,
) -> pd.DataFrame:
    """Lay out a backtest as sktime does: a row for each time, and columns for each cutoff.

    `ticks` and `forecasts` go by series, cutoff and step. Without `columns` there is one variable.
    """
    first = ticks.min(axis=(1, 2))
    span = int((ticks.max(axis=(1, 2)) - first).max()) + 1
    places = ticks + (np.arange(len(series)) * span - first)[:, None, None]
    unique, rows = np.unique(places, return_inverse=True)
    owners = unique // span
    index = history.index(series[owners], unique % span + first[owners], names)
    table = np.full((len(cutoffs), forecasts.shape[-1], len(unique)), np.nan)
    table[np.arange(len(cutoffs))[:, None], :, rows.reshape(ticks.shape)] = forecasts
    labels = cutoffs if columns is None else pd.MultiIndex.from_product([cutoffs, columns])
    frame = pd.DataFrame(table.reshape(-1, len(unique)).T, index, labels, copy=False)
    return frame if index.is_monotonic_increasing else frame.sort_index()


@contextlib.contextmanager
def arrays_as_frames(forecaster: Any, y: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """Give an array, and its `X`, the times after a forecaster's cutoff. Others stay as they are.

    Afterwards the forecaster answers in the form that it did before.
    """
    is_panel = frames.is_panel_array(y) and forecaster._y_metadata["mtype"] == "numpy3D"
    if not (is_panel or frames.is_array(y)):
        yield y, X
        return
    columns, cutoff = (
        None if is_panel else forecaster._y_metadata["feature_names"],
        forecaster.cutoff,
    )
    names = "_y_metadata", "_y_mtype_last_seen", "_converter_store_y"
    form = {name: copy.copy(vars(forecaster)[name]) for name in names}
    try:
        y = y if is_panel else pd.DataFrame(y, columns=columns)
        yield after_cutoff(y, cutoff), after_cutoff(X, cutoff)
    finally:
        vars(forecaster).update(form)


def after_cutoff(data: Any, cutoff: pd.Index) -> pd.DataFrame | None:
    """The rows of an array, or of the frame that sktime made of one, timed after a cutoff."""
    if data is None:
        return None
    if frames.is_panel_array(data):
        frame = convert(data, "numpy3D", "pd-multiindex")
        times = timeline.extend(cutoff[:1], data.shape[2] + 1)[1:]
        return frame.set_axis(frame.index.set_levels(times, level=-1))
    return pd.DataFrame(data).set_axis(timeline.extend(cutoff[:1], len(data) + 1)[1:])
