"""Scoring cells one by one, and keeping each result as it finishes."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from tsext.bench._plan import Cell, Plan
from tsext.bench._published import published
from tsext.datasets import Folder


def run(
    models: Sequence[str],
    data: Sequence[str],
    *,
    horizons: Sequence[int] = (),
    seeds: int = 1,
    params: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    host: str | None = None,
    validation: bool = False,
    baseline: bool = True,
    output: Folder = None,
    again: bool = False,
    data_home: Folder = None,
    verbose: bool | None = None,
) -> pd.DataFrame:
    """Score every model on every data set, at every horizon and seed.

    Parameters
    ----------
    models : sequence of str
        Plugins by name, or classes by import path, with any arguments: "Linear(alpha=1.0)".
    data : sequence of str
        What `tsext.datasets.load` takes, or collections such as "UCR" and "SMAP+MSL".
    horizons : sequence of int
        For long series, Monash's sets and `.tsf` files. By default the published ones.
    seeds : int
        Models with a `random_state` run with the seeds from 0 up to this.
    params : mapping, optional
        Plain values for every model that has such a parameter; they beat the protocol's own.
    protocol, host : str, optional
        In place of the data's usual protocol, and of the host that it runs plugins through.
    validation : bool
        Score the validation split, and leave the test split unseen.
    baseline : bool
        Add the protocol's naive model.
    output : path, optional
        The folder that keeps each result, so that a later run skips it, and `results.csv`.
    again : bool
        Score stored cells anew.
    data_home : path, optional
        As in `tsext.datasets.load`.
    verbose : bool, optional
        Show a progress bar. None shows it on a terminal or in a notebook.

    Returns
    -------
    DataFrame
        A row for each cell. One that failed has its "error", and is not stored.
    """
    models, data = ([one] if isinstance(one, str) else one for one in (models, data))
    what = horizons, seeds, params or {}, protocol, host, validation, baseline, data_home
    cells, rows = Plan(models, data, *what).cells(), []
    store = None if output is None else Path(output, "cells")
    if store:
        store.mkdir(parents=True, exist_ok=True)
    try:
        with tqdm(
            cells, unit="cell", leave=False, disable=None if verbose is None else not verbose
        ) as bar:
            for cell in bar:
                bar.set_description("{model} on {data}".format(**cell.about))
                path = store and store / f"{cell.key}.json"
                row = None if again or path is None else _stored(path)
                if row is None:
                    row = _score(cell, data_home)
                    if path and "error" not in row:
                        _write(path, json.dumps(row))
                rows.append(row | cell.about)
    finally:
        if store:
            kept = filter(None, map(_stored, sorted(store.glob("*.json"), key=os.path.getmtime)))
            failed = [row for row in rows if "error" in row]
            _write(store.with_name("results.csv"), _frame([*kept, *failed]).to_csv(index=False))
    return _frame(rows)


def _score(cell: Cell, data_home: Folder) -> dict[str, Any]:
    try:
        scores = cell.score()
    except Exception as error:
        return cell.about | {"error": f"{type(error).__name__}: {error}"}
    return cell.about | scores | published(cell, data_home)


def _frame(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame.astype(
        {name: "Int64" for name in ("horizon", "windows", "series") if name in frame}
    )


def _stored(path: Path) -> dict[str, Any] | None:
    """A stored row; None if there is none, or it is damaged and so must be scored again."""
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (FileNotFoundError, ValueError):
        return None


def _write(path: Path, text: str) -> None:
    """Write whole or not at all, even beside another run on the same folder."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.part")
    partial.write_text(text, encoding="utf-8", newline="")
    partial.replace(path)
