"""The cutoffs of `update_predict`, and the layout of its result."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sktime.datatypes import convert
from sktime.forecasting.base import ForecastingHorizon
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


def is_ahead(fh: ForecastingHorizon) -> bool:
    """Whether a horizon counts steps after the cutoff, and no others."""
    return bool(fh.is_relative and fh.to_pandas().dtype.kind == "i" and fh[0] > 0)


class Backtest(NamedTuple):
    """Forecasts of some series of a history, from several cutoffs each."""

    history: History
    series: IntArray
    #: The (series, cutoff) ticks that follow the cutoffs.
    origins: IntArray
    steps: IntArray
    #: Of shape (series and cutoff, step, column).
    forecasts: FloatArray
    index_names: list[Any]
    columns: pd.Index

    @property
    def ticks(self) -> IntArray:
        """The (series, cutoff, step) ticks of the forecasts."""
        return np.asarray(self.origins[..., None] + self.steps - 1)

    def as_rows(self) -> Rows:
        """Each forecast as a series of its own."""
        owners, history = self.series.repeat(self.origins.shape[1]), self.history
        times = history.grids.times(owners.repeat(len(self.steps)), self.ticks.ravel())
        unique, codes = np.unique(times, return_inverse=True)
        return Rows(
            self.forecasts.reshape(len(times), -1),
            np.arange(len(owners) + 1) * len(self.steps),
            [history.clock.index(unique)],
            list(self.columns),
            None if history.keys is None else history.keys[owners],
            codes,
        )

    def laid_out_for(self, forecaster: Any) -> Any:
        """As sktime does it: a row for each time, and columns for each cutoff."""
        history, series, ticks = self.history, self.series, self.ticks
        is_series = forecaster._y_metadata["mtype"] == "pd.Series"
        if len(series) == len(self.steps) == 1:
            index = history.index(series.repeat(ticks.size), ticks.ravel(), self.index_names)
            frame = pd.DataFrame(self.forecasts[:, 0], index, self.columns)
            name = forecaster._converter_store_y.get("name", self.columns[0])
            return frame.iloc[:, 0].rename(name) if is_series else frame
        times = history.grids.times(series.repeat(ticks.shape[1]), self.origins.ravel() - 1)
        cutoffs = history.clock.index(times.reshape(self.origins.shape).max(axis=0))
        first = ticks.min(axis=(1, 2))
        span = int((ticks.max(axis=(1, 2)) - first).max()) + 1
        places = ticks + (np.arange(len(series)) * span - first)[:, None, None]
        unique, rows = np.unique(places, return_inverse=True)
        owners = unique // span
        index = history.index(series[owners], unique % span + first[owners], self.index_names)
        table = np.full((len(cutoffs), len(self.columns), len(unique)), np.nan)
        forecasts = self.forecasts.reshape(*ticks.shape, -1)
        table[np.arange(len(cutoffs))[:, None], :, rows.reshape(ticks.shape)] = forecasts
        labels = cutoffs if is_series else pd.MultiIndex.from_product([cutoffs, self.columns])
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
