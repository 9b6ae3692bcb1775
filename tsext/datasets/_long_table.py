"""Series one below the other, with a row for each id and time."""

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.datasets import _numbers
from tsext.datasets._kinds import LongTable

# A column of numbers and words with more distinct values than this has a typo, not categories.
_MOST_MIXED_CATEGORIES = 20


def of(
    name: str, ids: pd.Series | None, times: pd.Index, values: pd.Series, others: pd.DataFrame
) -> LongTable:
    """Make one from columns that are indexed by line. Without ids, they hold one series."""
    ids = pd.Series(values.name, values.index) if ids is None else ids
    if ids.isna().any():
        raise ValueError(f"line {ids.isna().idxmax()} has no id.")
    y = _numbers.floats(values.to_frame(), may_be_missing=True)
    covariates = [_covariate(column) for _, column in others.dropna(axis=1, how="all").items()]
    rows = pd.concat([y, *covariates], axis=1)
    rows = without_repeats(rows, pd.MultiIndex.from_arrays([ids, times], names=["id", "time"]))
    by_series = rows.iloc[:, 1:].groupby(level="id")
    static = by_series.first().loc[:, (by_series.nunique() <= 1).all()]
    # A flag that is either set or empty changes over time, though it has one value.
    is_filled = by_series.count().eq(by_series.size(), axis=0).all()
    static = static.loc[:, is_filled[static.columns]]
    axis = timeline.regular(times.unique().sort_values(), "the file")
    rows = rows.drop(columns=static.columns).reindex(_every_step(rows.index, axis))
    return LongTable(
        name=name, y=rows.iloc[:, :1], X=rows.iloc[:, 1:], static=static, times=axis.rename("time")
    )


def without_repeats(rows: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Rows that are indexed by line, sorted on another index. A repeated row counts once."""
    is_copy = np.zeros(len(rows), dtype=bool)
    if index.has_duplicates:
        keys = index.to_frame().set_axis(rows.index)
        is_copy = pd.concat([keys, rows], axis=1, ignore_index=True).duplicated().to_numpy()
    lines, index = rows.index[~is_copy], index[~is_copy]
    if index.has_duplicates:
        first, second = lines[index == index[index.duplicated()][0]][:2]
        raise ValueError(
            f"lines {first} and {second} have the same time and different values. Keep one row "
            "for each time. If the clock changed, write times with their offset; if the rows "
            "belong to different series, name their column with id= (--id for tsext bench)."
        )
    return rows[~is_copy].set_axis(index).sort_index()


def _covariate(column: pd.Series) -> pd.Series:
    """Numbers, or else categories."""
    words = _numbers.is_text(column).sum()
    is_mixed = 2 * words <= column.count()
    if not words or (is_mixed and column.nunique() > _MOST_MIXED_CATEGORIES):
        return _numbers.floats(column.to_frame(), may_be_missing=True).iloc[:, 0]
    return column.map(lambda cell: cell if isinstance(cell, str) else f"{cell:g}", "ignore")


def _every_step(index: pd.MultiIndex, axis: pd.Index) -> pd.MultiIndex:
    """For each series, all steps of the axis from its first row to its last."""
    steps = pd.Series(axis.get_indexer(index.get_level_values("time")), index)
    gaps = steps.groupby(level="id").diff().dropna().to_numpy(dtype=int)
    if np.gcd.reduce(gaps) > 1:
        raise ValueError(
            "its series don't share their times, as when weeks start on different days. Move them "
            "to one calendar."
        )
    spans = steps.groupby(level="id").agg(["min", "max"])
    places = np.concatenate([np.arange(first, last + 1) for first, last in spans.to_numpy()])
    ids = spans.index.repeat(spans["max"] - spans["min"] + 1)
    return pd.MultiIndex.from_arrays([ids, axis[places]], names=index.names)
