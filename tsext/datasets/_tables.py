"""Text tables as people save them. Faults are ValueErrors that `reading` puts the file on."""

import csv
import gzip
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.datasets._numbers import floats, parse_numbers

_SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 30


def read_text(path: Path, errors: str = "strict") -> str:
    """The text of a plain or gzipped file, whatever its line ends."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
        return str(file.read())


def read_table(
    path: Path, *header: str, text_columns: Sequence[str] = (), decimal: str | None = None
) -> pd.DataFrame:
    """A table indexed by line number, with numbers wherever its cells spell them.

    The header is the line that has one of the columns `header`; without any, there is none.
    Those columns and `text_columns` stay text. By default, the cells decide the decimal mark.
    """
    text = read_text(path)
    # pandas saves an index of times under an empty name, unless it was given one.
    if header and re.match(r'("")?[,;\t].*\n"?\d{4}-\d\d', text):
        text = header[0] + text.removeprefix('""')
    start, separator = _find_start(text, header)
    body = text.split("\n", start)[-1]
    first_line, _, rest = body.partition("\n")
    kept = {name.lower() for name in (*header, *text_columns)}
    names = _cells(first_line, separator)
    as_text = [place for place, name in enumerate(names) if name.strip().lower() in kept]
    # Where no cell can hold a comma, pandas' own reading of numbers is right, and much faster.
    is_plain = decimal == "." or (decimal is None and separator == "," and '"' not in rest)
    table = _parse(
        body,
        sep=separator,
        header=0 if header else None,
        dtype=None if is_plain else {n: str for n in range(len(names)) if n not in as_text},
        converters=dict.fromkeys(as_text, lambda cell: cell.strip() or None),
    )
    table.index = start + bool(header) + _line_numbers(table, has_quotes='"' in rest)
    others = table.columns.delete(as_text)
    table = parse_numbers(table, others, "." if is_plain else decimal, separator).dropna(how="all")
    if table.empty:
        raise ValueError("it has a header and no rows.")
    found = len(_cells(body.rpartition("\n")[2], separator))
    if 0 < found < len(names) and pd.isna(table.iat[-1, -1]):
        raise ValueError(
            f"line {table.index[-1]} has {found} of {len(names)} cells. Is the file cut off?"
        )
    return tidy(table)


def read_numbers(path: Path, width: int) -> pd.DataFrame:
    """A file of numbers alone, indexed by step."""
    table = read_table(path, decimal=".").dropna(axis=1, how="all")
    if table.shape[1] != width:
        raise ValueError(f"it has {table.shape[1]} columns, but should have {width}.")
    return pd.DataFrame(floats(table).to_numpy())


def header_row(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> int:
    """The widest of some rows that names one of the columns; a title may name one too."""
    wanted = {column.lower() for column in columns}
    widths = {
        number: sum(bool(str(cell).strip()) for cell in row if not pd.isna(cell))
        for number, row in enumerate(rows)
        if wanted & {str(cell).strip().lower() for cell in row}
    }
    if not widths:
        listed = " or ".join(map(repr, columns))
        raise ValueError(f"none of its first lines is a header with the column {listed}.")
    return max(reversed(widths), key=widths.__getitem__)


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


def find_column(table: pd.DataFrame, names: Iterable[str]) -> Any:
    """The column with the first of these names that the table has, in any case; or None."""
    columns = {str(column).lower(): column for column in reversed(table.columns)}
    return next((columns[name.lower()] for name in names if name.lower() in columns), None)


def take(table: pd.DataFrame, *names: str) -> pd.Series:
    """Remove the column that `find_column` finds, and return it."""
    if (column := find_column(table, names)) is None:
        raise ValueError(f"it has no column {' or '.join(map(repr, names))}.")
    return table.pop(column)


def _find_start(text: str, header: Sequence[str]) -> tuple[int, str]:
    """How many lines come before the table, and its separator."""
    if not text.strip(_SEPARATORS + ' "\n'):
        raise ValueError("it is empty.")
    top = text.split("\n", MOST_TITLE_LINES)[:MOST_TITLE_LINES]
    if not header:
        start = next((n for n, line in enumerate(top) if line.strip(_SEPARATORS + ' "')), 0)
        return start, max(_SEPARATORS, key=top[start].count)
    # Names may hold other separators, as "Load, kW" does. Only the right one frees the column.
    splits = [(start, separator) for separator in _SEPARATORS for start in range(len(top))]
    return splits[header_row([_cells(top[start], one) for start, one in splits], header)]


def _parse(body: str, **options: Any) -> pd.DataFrame:
    try:
        # pandas only warns when it drops the cells that have no column.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO(body.encode()),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=options["sep"] != "\t",
                float_precision="round_trip",
                low_memory=False,
                **options,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(
            f"its rows don't fit its columns ({str(error).strip()}). Put quotes around cells "
            f"that hold a {options['sep']!r}."
        ) from error


def _line_numbers(table: pd.DataFrame, *, has_quotes: bool) -> NDArray[np.int64]:
    """The line that each row starts on. A quoted cell may hold line breaks."""
    heights = np.ones(len(table), dtype=np.int64)
    if has_quotes:
        for _, column in table.select_dtypes(exclude=["number", "bool"]).items():
            if "\n" in "".join(map(str, column.unique())):
                heights += column.fillna("").astype(str).str.count("\n").to_numpy()
    return np.asarray(heights.cumsum() - heights + 1)


def _is_counter(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or (column % 1 != 0).any():
        return False
    # Unnamed numbers may have been sorted or joined; a named column may be a real index.
    return str(column.name).startswith("Unnamed") or bool((column.diff()[1:] == 1).all())


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != "\t"), [])
