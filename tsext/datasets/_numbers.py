"""Numbers as spreadsheets spell them, with a decimal point or comma and grouped thousands."""

from typing import Any

import numpy as np
import pandas as pd

# A minus sign becomes a hyphen, any space or apostrophe a space, and currency signs go.
_PLAIN = str.maketrans("\u2212\u00a0\u202f\u2009'\u2019", "-     ", "$€£¥")
_TRUTH_VALUES = {"true": "1", "false": "0"}


def parse_numbers(
    table: pd.DataFrame, columns: pd.Index, decimal: str | None, separator: str
) -> pd.DataFrame:
    """Turn those cells of some text columns that spell numbers into floats.

    A table has one decimal mark. Unless it is given, it is the one that reads the most cells.
    """
    texts = table[columns].select_dtypes(exclude=["number", "bool"])
    if texts.empty:
        return table
    codes, spellings = pd.factorize(texts.to_numpy(dtype=object).ravel())
    cells = pd.Series(spellings, dtype=str).str.strip()
    readings = {mark: _read(cells, mark) for mark in decimal or ".,"}
    if decimal is None:
        # A number among remarks says nothing about the columns of numbers.
        is_number = np.r_[readings["."].notna() | readings[","].notna(), False]
        grid = codes.reshape(texts.shape)
        is_numeric = 2 * is_number[grid].sum(axis=0) >= (grid >= 0).sum(axis=0)
        voters = np.setdiff1d(grid[:, is_numeric], [-1])
        decimal = _decimal_mark(cells[voters], readings, separator)
    values = readings[decimal].astype(object).fillna(cells.where(cells != ""))
    grid = np.r_[values.to_numpy(), np.nan][codes].reshape(texts.shape)
    parsed = pd.DataFrame(grid, texts.index, texts.columns, dtype=object).infer_objects()
    return pd.concat([table.drop(columns=texts.columns), parsed], axis=1)[table.columns]


def is_text(column: pd.Series) -> pd.Series:
    """For each cell, whether it holds text rather than a number or nothing."""
    if column.dtype.kind in "iufb":
        return pd.Series(False, column.index)
    return column.map(lambda cell: isinstance(cell, str)).astype(bool)


def floats(table: pd.DataFrame, *, may_be_missing: bool = False) -> pd.DataFrame:
    """The cells as finite numbers."""
    has_text = any(dtype.kind not in "iufb" for dtype in table.dtypes)
    values = (table.mask(table.apply(is_text)) if has_text else table).to_numpy(dtype=float)
    is_bad = ~np.isfinite(values)
    if may_be_missing:
        is_bad &= table.notna().to_numpy()
    if is_bad.any():
        row, column = np.argwhere(is_bad)[0]
        cell, name = table.iat[row, column], table.columns[column]
        found = "no value" if pd.isna(cell) else repr(str(cell)[:40])
        raise ValueError(
            f"line {table.index[row]} has {found} in column "
            f"{repr(name) if isinstance(name, str) else name + 1}, where a number belongs."
        )
    return pd.DataFrame(values, table.index, table.columns)


def flags(column: pd.Series) -> pd.Series:
    """A column of labels as 0 and 1."""
    values = floats(column.to_frame()).iloc[:, 0]
    if len(others := values[~values.isin([0, 1])]):
        raise ValueError(f"it has the label {others.iloc[0]:g}, where 0 or 1 belongs.")
    return values.astype(int)


def _read(cells: pd.Series, decimal: str) -> pd.Series:
    """The cells as numbers with this decimal mark; NaN where they are none."""
    group = "[ ,]" if decimal == "." else "[ .]"
    whole = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+"
    number = rf"[+-]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    plain = cells.str.translate(_PLAIN).str.strip().str.lower().replace(_TRUTH_VALUES)
    # Accounts write a negative number as (5) or 5-.
    plain = plain.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    plain = plain.str.replace(r"^(.*)-$", r"-\1", regex=True)
    plain = plain.where(plain.str.fullmatch(rf"{number} ?%?"))
    digits = plain.str.replace(f"{group}|%", "", regex=True).str.replace(",", ".")
    return digits.astype(object).astype(float) / np.where(plain.str.endswith("%", na=False), 100, 1)


def _decimal_mark(cells: pd.Series, readings: dict[str, Any], separator: str) -> str:
    point, comma = (readings[mark][cells.index] for mark in ".,")
    only_point, only_comma = (point.notna() & comma.isna()), (comma.notna() & point.isna())
    if only_point.any() or only_comma.any():
        return "." if only_point.sum() >= only_comma.sum() else ","
    unclear = cells[point.notna() & (point != comma)]
    # Spreadsheets that separate cells with commas write decimal points.
    if unclear.empty or (separator == "," and not unclear.str.contains(",").any()):
        return "."
    first = unclear.index[0]
    raise ValueError(
        f"{unclear[first]!r} is {point[first]:g} with a decimal point and {comma[first]:g} with a "
        "decimal comma, and no other number tells which is meant. Pass decimal='.' or "
        "decimal=',' (--decimal for tsext bench)."
    )
