"""A user's own table: wide, with a column for each channel, or long, with a column of ids."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tsext.datasets import _long_horizon, _long_table, _numbers, _tables, _times
from tsext.datasets._files import reading
from tsext.datasets._kinds import LongHorizon, LongTable

_TIME_NAMES = ("date", "datetime", "timestamp", "ds", "time")
_ID_NAMES = ("id", "unique_id", "item_id", "series_id", "series")
_TARGET_NAMES = ("y", "value", "target")


@dataclasses.dataclass(frozen=True)
class Columns:
    """How to read a table; the arguments of `load` of these names."""

    time: str | None = None
    id: str | None = None
    target: str | None = None
    decimal: str | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ','. Got {self.decimal!r}.")


def read(path: Path, columns: Columns) -> LongHorizon | LongTable:
    """A long table if a column of ids or values is named or found, and otherwise a wide one."""
    time_names = [columns.time] if columns.time else _TIME_NAMES
    id_names = [columns.id] if columns.id else _ID_NAMES
    with reading(path):
        table = _tables.read_table(
            path, *time_names, text_columns=id_names, decimal=columns.decimal
        )
        if (unnamed := table.columns[_tables.is_unnamed(table)]).size:
            raise ValueError(f"a column has no name ({unnamed[0]}). Name it, or remove it.")
        texts = _take_times(table, time_names)
        id_column = _tables.find_column(table, id_names)
        has_ids = id_column is not None and table[id_column].duplicated().any()
        has_target = _tables.find_column(table, _TARGET_NAMES) is not None
        is_long = (
            columns.id or columns.target or (has_ids and (has_target or texts.duplicated().any()))
        )
        ids = _tables.take(table, *id_names) if is_long and (columns.id or id_column) else None
        # Columns were kept as text if their names could be those of the times or the ids.
        kept = [name for name in table if name.lower() in (*_TIME_NAMES, *_ID_NAMES)]
        table = _numbers.parse_numbers(table, pd.Index(kept), columns.decimal, ",")
        if is_long:
            values = _take_target(table, columns.target)
            times = _steps_or_dates(texts, columns.day_first)
            return _long_table.of(path.name, ids, times, values, table)
        times = _times.dates(texts, day_first=columns.day_first)
        notes = [name for name in table if _is_note(table[name])]
        if len(notes) == table.shape[1]:
            raise ValueError(f"it has no column of numbers, only {notes}.")
        rows = _numbers.floats(table.drop(columns=notes), may_be_missing=True)
        data = _long_horizon.of(path.name, rows, times)
    return dataclasses.replace(data, notes=table[notes].set_axis(times).sort_index(kind="stable"))


def _take_times(table: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """The column of times, or the date and the time of day if they have a column each."""
    texts = _tables.take(table, *names)
    clock = _tables.find_column(table, ["time"])
    if clock is not None and table[clock].astype(str).str.match(r"\d\d?:\d\d").all():
        return texts + " " + table.pop(clock)
    return texts


def _take_target(table: pd.DataFrame, name: str | None) -> pd.Series:
    if name:
        return _tables.take(table, name)
    column = table.columns[0] if table.shape[1] == 1 else _tables.find_column(table, _TARGET_NAMES)
    if column is None:
        raise ValueError(
            f"it has several series, but which of {list(table)} holds their values? Pass target= "
            "(--target for tsext bench)."
        )
    return table.pop(column)


def _steps_or_dates(texts: pd.Series, day_first: bool | None) -> pd.Index:
    """Whole numbers count steps, unless they all spell months or days such as 20240131."""
    distinct = pd.Series(texts.unique(), dtype=str)
    is_date = distinct.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")
    if distinct.str.fullmatch(r"-?\d+").all() and not is_date.all():
        return pd.Index(texts.astype(int))
    return _times.dates(texts, day_first=day_first)


def _is_note(column: pd.Series) -> bool:
    """Whether a column is empty or mostly words, not counting numbers with a unit."""
    texts = column[_numbers.is_text(column)].astype(str)
    words = ~texts.str.fullmatch(r"[-+]?[\d.,]+ ?\D{0,5}")
    return bool(2 * words.sum() > column.count() or not column.count())
