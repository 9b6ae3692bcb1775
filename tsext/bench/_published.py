"""Finding the published figures that belong beside a result."""

import io
from typing import Any

import pandas as pd

from tsext.bench import _figures
from tsext.bench._estimators import Scores
from tsext.bench._imputation import SHARES
from tsext.bench._plan import Cell
from tsext.datasets import DataUnavailableError, Folder, fetch

Found = tuple[str, Scores] | None

_LONG_HORIZON = pd.read_csv(io.StringIO(_figures.LONG_HORIZON), sep=r"\s+", index_col=[0, 1])
_PAPERS = {"Linear": "DLinear, in TimesNet's paper", "SeasonalNaive": "DLinear's repeat-last"}
_TSML = {
    ("UCR", "TSForest"): "classification/Univariate/TSF_accuracy",
    ("UCR", "InceptionTime"): "classification/Univariate/InceptionTime_accuracy",
    ("UEA", "TSForest"): "classification/Multivariate/TSF_accuracy",
    ("UEA", "InceptionTime"): "classification/Multivariate/InceptionT_accuracy",
    ("Regression", "TSForest"): "regression/TSF_rmse",
    ("Regression", "InceptionTime"): "regression/InceptionT_rmse",
    ("Regression", "KNeighbors"): "regression/5NN-DTW_rmse",
}


def published(cell: Cell, data_home: Folder) -> dict[str, Any]:
    """A row's columns "published ..." and "source"; none where nothing can be compared."""
    protocol, data = cell.about["protocol"], cell.about["data"]
    core = getattr(cell.model.source, "_core_class", None)
    model = core.name() if core else ""
    if cell.about["split"] != "test" or (protocol == "competition" and cell.about["horizon"]):
        return {}
    if protocol == "long-horizon":
        found = _long_horizon(data, cell.about["horizon"], model, cell)
    elif protocol == "imputation":
        errors = _figures.IMPUTATION.get(data, ()) if model == "TimesNetImputer" else ()
        scores = {f"MSE {100 * share:g}%": one for share, one in zip(SHARES, errors, strict=False)}
        found = ("TimesNet's paper", scores) if scores else None
    elif protocol in ("classification", "regression"):
        found = _archives(data, model, data_home)
    elif data in _figures.SERIES and len(cell.data) != _figures.SERIES[data]:
        found = None
    else:
        best = None if cell.about["baseline"] else _figures.OTHERS.get((data, None))
        found = _figures.OTHERS.get((data, model), best)
    if found is None:
        return {}
    return {f"published {name}": value for name, value in found[1].items()} | {"source": found[0]}


def _long_horizon(data: str, horizon: int, model: str, cell: Cell) -> Found:
    usual = {"season_length": "1", "input_chunk_length": str(cell.data.window)}
    is_alike = all(cell.model.arguments.get(name, text) == text for name, text in usual.items())
    if (data, horizon) not in _LONG_HORIZON.index or model not in _LONG_HORIZON or not is_alike:
        return None
    mse, mae = map(float, _LONG_HORIZON.loc[(data, horizon), model].split("/"))
    return _PAPERS.get(model, "TimesNet's paper"), {"MSE": mse, "MAE": mae}


def _archives(data: str, model: str, data_home: Folder) -> Found:
    archive, _, name = data.partition("/")
    if (archive, model) == ("UEA", "TS2Vec") and name in _figures.TS2VEC:
        return "TS2Vec's paper", {"accuracy": _figures.TS2VEC[name]}
    if (archive, model) not in _TSML:
        return None
    try:
        path = fetch(f"reference/tsml/{_TSML[archive, model]}.csv", data_home)
    except DataUnavailableError:
        return None
    # Resample 0 is the standard split.
    figures = pd.read_csv(path, index_col=0)["0"]
    label = "RMSE" if archive == "Regression" else "accuracy"
    return ("tsml-eval", {label: float(figures[name])}) if name in figures else None
