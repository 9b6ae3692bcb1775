"""Scoring cells one by one, and keeping each result as it finishes."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from tsext.bench._plan import Cell, Plan
from tsext.bench._published import published
from tsext.bench._store import Store, to_frame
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
    read_options: Mapping[str, Any] | None = None,
    windows: int | None = None,
    season_length: int | None = None,
    past_covariates: Sequence[str] = (),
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
        For long series, long tables, Monash's sets and `.tsf` files. By default the usual ones.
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
    read_options : mapping, optional
        Further arguments of `load` for CSV files, such as `{"target": "sales"}`.
    windows, season_length, past_covariates : optional
        For long tables, as in `rolling`.
    verbose : bool, optional
        Show a progress bar. None shows it on a terminal or in a notebook.

    Returns
    -------
    DataFrame
        A row for each cell. One that failed has its "error", and is not stored.
    """
    models, data = ([one] if isinstance(one, str) else one for one in (models, data))
    what = horizons, seeds, params or {}, protocol, host, validation, baseline, data_home
    for_tables = read_options or {}, windows, season_length, past_covariates
    cells, rows = Plan(models, data, *what, *for_tables).cells(), []
    store = None if output is None else Store(output)
    try:
        with tqdm(
            cells, unit="cell", leave=False, disable=None if verbose is None else not verbose
        ) as bar:
            for cell in bar:
                bar.set_description("{model} on {data}".format(**cell.about))
                row = store.read(cell.key) if store and not again else None
                if row is None:
                    row = _score(cell, data_home)
                    if store and "error" not in row:
                        store.write(cell.key, row)
                rows.append(row | cell.about)
    finally:
        if store:
            store.write_table([row for row in rows if "error" in row])
    return to_frame(rows)


def _score(cell: Cell, data_home: Folder) -> dict[str, Any]:
    now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    try:
        scores = cell.score()
    except Exception as error:
        return cell.about | {"error": f"{type(error).__name__}: {error}", "scored at": now}
    return cell.about | scores | published(cell, data_home) | {"cell": cell.key, "scored at": now}
