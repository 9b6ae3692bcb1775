"""Text tables as people save them. Faults are ValueErrors that `reading` puts the file on."""

import csv
import gzip
import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

_SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 10


def read_text(path: Path) -> str:
    """The text of a plain or gzipped file, whatever its line ends."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        return str(file.read())


def read_table(path: Path, header: str | None = None) -> pd.DataFrame:
    """A table indexed by line number, whose header, if any, is the line with this column."""
    lines = {
        number: line
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip(_SEPARATORS + ' "')
    }
    if not lines:
        raise ValueError("it is empty.")
    numbers = list(lines)
    if header is not None:
        top = [_cells(lines[number]) for number in numbers[:MOST_TITLE_LINES]]
        numbers = numbers[header_row(top, header) :]
    first, last = lines[numbers[0]], lines[numbers[-1]]
    separator = _separator(first)
    if (width := len(_cells(first))) > (found := len(_cells(last, separator))):
        raise ValueError(f"line {numbers[-1]} has {found} of {width} cells. Is the file cut off?")
    table = pd.read_csv(
        io.BytesIO("\n".join(lines[number] for number in numbers).encode()),
        sep=separator,
        header=None if header is None else 0,
        skipinitialspace=separator != "\t",
        float_precision="round_trip",
        low_memory=False,
    )
    rows = numbers[header is not None :]
    if not rows:
        raise ValueError("it has a header and no rows.")
    if not isinstance(table.index, pd.RangeIndex) or len(table) != len(rows):
        raise ValueError(
            f"its rows don't fit its {width} columns. Look for decimal commas, and for line "
            "breaks within cells."
        )
    return tidy(table.set_axis(rows))


def header_row(rows: Sequence[Sequence[object]], column: str) -> int:
    """The first of some rows that names a column; a title may come before it."""
    for number, row in enumerate(rows):
        if column.lower() in (str(cell).strip().lower() for cell in row):
            return number
    raise ValueError(f"none of its first lines is a header with the column {column!r}.")


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """Strip the columns' names, and drop a spreadsheet's empty columns and pandas' row numbers."""
    table = table.rename(columns=lambda name: name.strip() if isinstance(name, str) else name)
    table = table.loc[:, ~(is_unnamed(table) & table.isna().all().to_numpy())]
    # Each save with the index, or after `reset_index`, puts one more counter in front.
    is_index = is_unnamed(table) | table.columns.isin(["index", "level_0"])
    while is_index[:1].any() and _is_counter(table.iloc[:, 0]):
        table, is_index = table.iloc[:, 1:], is_index[1:]
    return table


def is_unnamed(table: pd.DataFrame) -> NDArray[np.bool_]:
    """For each column, whether its header cell was empty."""
    return np.asarray(table.columns.astype(str).str.match(r"Unnamed: \d+(\.\d+)*$"))


def _is_counter(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or (column % 1 != 0).any():
        return False
    # Unnamed numbers may have been sorted or joined; a named column may be a real index.
    return str(column.name).startswith("Unnamed") or bool((column.diff()[1:] == 1).all())


def take(table: pd.DataFrame, name: str) -> pd.Series:
    """Remove a column, whatever the case of its name, and return it."""
    for column in table:
        if str(column).lower() == name.lower():
            return table.pop(column)
    raise ValueError(f"it has no column {name!r}.")


def floats(table: pd.DataFrame, *, may_be_missing: bool = False) -> pd.DataFrame:
    """The cells as finite numbers."""
    is_text = [dtype.kind not in "iuf" for dtype in table.dtypes]
    values = table.apply(pd.to_numeric, errors="coerce") if any(is_text) else table
    values = values.to_numpy(dtype=float)
    is_bad = ~np.isfinite(values)
    if may_be_missing:
        is_bad &= table.notna().to_numpy()
    for row, column in np.argwhere(is_bad)[:1]:
        cell, name = table.iat[row, column], table.columns[column]
        found = "no value" if pd.isna(cell) else repr(str(cell)[:40])
        raise ValueError(
            f"line {table.index[row]} has {found} in column "
            f"{repr(name) if isinstance(name, str) else name + 1}, where a number such as 1234.5 "
            "belongs."
        )
    return pd.DataFrame(values, table.index, table.columns)


def read_numbers(path: Path, width: int) -> pd.DataFrame:
    """A file of numbers alone, indexed by step."""
    table = read_table(path).dropna(axis=1, how="all")
    if table.shape[1] != width:
        raise ValueError(f"it has {table.shape[1]} columns, but should have {width}.")
    return pd.DataFrame(floats(table).to_numpy())


def flags(column: pd.Series) -> pd.Series:
    """A column of labels as 0 and 1."""
    values = floats(column.to_frame()).iloc[:, 0]
    for other in values[~values.isin([0, 1])][:1]:
        raise ValueError(f"it has the label {other:g}, where 0 or 1 belongs.")
    return values.astype(int)


def dates(column: pd.Series, *, is_day_first: bool = False) -> pd.DatetimeIndex:
    """A column of times in one spelling. Day and month are never guessed."""
    texts = column.fillna("").astype(str).str.strip()
    # pandas can't tell the format of a time whose hour on a 12-hour clock isn't its true one.
    sample = re.sub(r"(?i)\d+((?::\d\d)+ ?)[ap]m$", r"10\1AM", texts.iloc[0])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        month_first, day_first = (guess_datetime_format(sample, one) for one in (False, True))
    guesses = [day_first] if is_day_first else [month_first, day_first]
    if month_first is None or month_first.startswith("%Y"):
        # Nobody writes the day between the year and the month.
        guesses = ["ISO8601", month_first]
    formats = dict.fromkeys(filter(None, guesses)) or ["ISO8601"]
    readings = [pd.to_datetime(texts, format=one, errors="coerce") for one in formats]
    whole = [one for one in readings if one.notna().all()]
    if not whole:
        line = max(one.index[one.isna()][0] for one in readings)
        raise ValueError(
            f"line {line} has the time {texts[line]!r}. Write all times like 2016-07-31 13:00:00."
        )
    if (differs := whole[0] != whole[-1]).any():
        raise ValueError(
            f"the time {texts[differs].iloc[0]!r} on line {texts.index[differs][0]} may start "
            "with the day or the month. Write all times like 2016-07-31 13:00:00."
        )
    return pd.DatetimeIndex(whole[0]).tz_localize(None).as_unit("us")


def _separator(line: str) -> str:
    return max(_SEPARATORS, key=line.count)


def _cells(line: str, separator: str | None = None) -> list[str]:
    return next(csv.reader([line], delimiter=separator or _separator(line)))
