"""The UCR, UEA and regression sets, with their published results on the standard split."""

import re

import numpy as np
import pandas as pd

from protocol import data_path

Split = tuple[np.ndarray | list[pd.DataFrame], np.ndarray]


def names(archive: str) -> list[str]:
    return sorted(path.name for path in data_path(archive).iterdir() if path.is_dir())


def load(name: str) -> tuple[Split, Split]:
    """The training and test cases: (case, channel, time) if of one length, else frames."""
    (folder,) = data_path().glob(f"*/{name}")
    if (folder / f"{name}_TRAIN.tsv").exists():
        tables = [np.loadtxt(folder / f"{name}_{part}.tsv") for part in ("TRAIN", "TEST")]
        return tuple((table[:, None, 1:], table[:, 0].astype(int)) for table in tables)
    return tuple(_read(next(folder.glob(f"{name}_{part}.*"))) for part in ("TRAIN", "TEST"))


def _read(path) -> Split:
    from sktime.datasets import load_from_arff_to_dataframe, load_from_tsfile_to_dataframe

    reader = (
        load_from_arff_to_dataframe if path.suffix == ".arff" else load_from_tsfile_to_dataframe
    )
    nested, y = reader(str(path))
    cases = [np.stack(row) for row in nested.to_numpy()]
    is_equal = len({case.shape for case in cases}) == 1
    X = np.stack(cases) if is_equal else [pd.DataFrame(case.T) for case in cases]
    return X, y.astype(float) if path.parents[1].name == "regression" else y


def published(model: str) -> dict[str, float]:
    """Accuracy, or RMSE, by set from the tsml results; 'TS2Vec' has its paper's UEA figures."""
    if model == "TS2Vec":
        return dict(zip(names("uea"), [0.200, 0.975, 0.874, 0.515, 0.984, 0.906], strict=True))
    paths = [
        path
        for path in data_path("reference", "tsml").rglob("*.csv")
        if re.match(f"({model})_", path.name)
    ]
    return {
        name: value for path in paths for name, value in pd.read_csv(path, index_col=0)["0"].items()
    }


def published_dtw() -> pd.DataFrame:
    """By set: the sizes, 1-NN DTW's error with no band, and its error at the learnt band."""
    table = pd.read_csv(data_path("reference", "ucr", "DataSummary.csv"), index_col="Name")
    table.columns = table.columns.str.strip()
    learnt = table["DTW (learned_w)"].str.extract(r"(?P<banded>[0-9.]+) *\((?P<band>[0-9]+)\)")
    return learnt.astype(float).assign(full=table["DTW (w=100)"], n_test=table["Test"])
