"""The folder of results: a file for each finished cell, and a table of them all."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tsext.bench._protocols import PROTOCOLS
from tsext.bench.report import COUNTS

Row = dict[str, Any]

_LABELS = ("protocol", "split", "data", "model", "host", "call")
# Spreadsheets run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Store:
    """The rows of the cells that are stored in a folder, by their keys."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._table, self._cells = Path(folder, "results.csv"), Path(folder, "cells")
        self._cells.mkdir(parents=True, exist_ok=True)
        self._damaged: set[Path] = set()

    def read(self, key: str) -> Row | None:
        """A stored row; None if there is none, or it is damaged and so must be scored again."""
        path = self._cells / f"{key}.json"
        try:
            row = dict(json.loads(path.read_text(encoding="utf-8")))
            first_score = row[PROTOCOLS[row["protocol"]].shown[0]]
            if isinstance(first_score, float) and all(isinstance(row[n], str) for n in _LABELS):
                return row
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError):
            pass
        if path not in self._damaged:
            self._damaged.add(path)
            warnings.warn(f"{path} is damaged, so it is not used. Delete it.", stacklevel=3)
        return None

    def write(self, key: str, row: Row) -> None:
        """Store a row."""
        _write(self._cells / f"{key}.json", json.dumps(row))

    def write_table(self, failed: Sequence[Row]) -> None:
        """Write results.csv: all stored rows, oldest first, and then those that failed."""
        paths = sorted(self._cells.glob("*.json"), key=os.path.getmtime)
        rows = [*filter(None, (self.read(path.stem) for path in paths)), *failed]
        rows = [{name: _as_text(value) for name, value in row.items()} for row in rows]
        _write(self._table, to_frame(rows).to_csv(index=False))


def to_frame(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows as a table, in which counts stay whole numbers."""
    frame = pd.DataFrame(rows)
    return frame.astype({name: "Int64" for name in COUNTS if name in frame})


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def _write(path: Path, text: str) -> None:
    """Write whole or not at all, even beside another run on the same folder."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        partial.write_text(text, encoding="utf-8", newline="")
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(
            f"Can't write {path}: {error.strerror}. Close it if it is open, or choose another "
            "folder for the results."
        ) from error
