"""SWaT, from the user's own copy."""

import os
from pathlib import Path

import pandas as pd

from tsext.datasets import _numbers, _tables, _times
from tsext.datasets._files import DataError, DataUnavailableError, Folder, find, home, reading
from tsext.datasets._kinds import Anomalies

_FILES = ("SWaT_Dataset_Normal_v1", "SWaT_Dataset_Attack_v0")
_TAGS = 51


def load(data_home: Folder) -> Anomalies:
    """The two files in the data folder, as CSV exports or else as workbooks."""
    paths = []
    for name in _FILES:
        found = (find(f"anomaly/SWaT/{name}{suffix}", data_home) for suffix in (".csv", ".xlsx"))
        if (path := next(filter(None, found), None)) is None:
            raise DataUnavailableError(
                f"SWaT is given out only on request, by iTrust at SUTD. Save your {name}.xlsx, or "
                f"a CSV export, in anomaly/SWaT of {home(data_home) or 'the folder TSEXT_DATA'}."
            )
        paths.append(path)
    return read_swat(*paths)


def read_swat(normal: str | os.PathLike[str], attack: str | os.PathLike[str]) -> Anomalies:
    """Read SWaT's normal run, for training, and its attacked one, as xlsx or CSV files."""
    train, test = _read(Path(normal)), _read(Path(attack))
    if differing := sorted(set(train) ^ set(test)):
        raise DataError(f"{normal} and {attack} differ in the tags {differing}.")
    if train["label"].any():
        raise DataError(f"{normal} has attacks in it. The normal run comes first.")
    table = pd.concat([train, test])
    labels, times = table.pop("label"), table.pop("time")
    return Anomalies.of("SWaT", table, labels, len(train), time=times)


def _read(path: Path) -> pd.DataFrame:
    with reading(path):
        read = _read_workbook if path.suffix.lower() == ".xlsx" else _tables.read_table
        table = read(path, "Timestamp")
        times = _times.dates(_tables.take(table, "Timestamp"), day_first=True)
        words = _tables.take(table, "Normal/Attack").fillna("").astype(str)
        # The publisher's file has "A ttack" too.
        labels = words.str.replace(" ", "").str.lower().map({"normal": 0, "attack": 1})
        for line in words.index[labels.isna()][:1]:
            raise ValueError(f"line {line} has the label {words[line]!r}, not Normal or Attack.")
        if table.shape[1] != _TAGS:
            raise ValueError(f"it has {table.shape[1]} tags, but should have {_TAGS}.")
        return _numbers.floats(table).assign(label=labels, time=times)


def _read_workbook(path: Path, header: str) -> pd.DataFrame:
    top = pd.read_excel(path, header=None, nrows=_tables.MOST_TITLE_LINES, engine="openpyxl")
    row = _tables.header_row(top.to_numpy(), [header])
    table = pd.read_excel(path, header=row, engine="openpyxl")
    if table.empty:
        raise ValueError("it has a header and no rows.")
    table = _tables.tidy(table.set_axis(table.index + row + 2).dropna(how="all"))
    # A sheet may hold numbers as text.
    tags = table.columns.drop(_tables.find_column(table, [header]))
    return _numbers.parse_numbers(table, tags, ".", ",")
