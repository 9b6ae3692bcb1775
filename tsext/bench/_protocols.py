"""What the runner needs to know of each protocol."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tsext import datasets
from tsext.bench._alerts import ALERT_MEASURES
from tsext.bench._anomalies import DELAY, anomalies
from tsext.bench._cases import cases
from tsext.bench._change_points import change_points
from tsext.bench._competition import competition
from tsext.bench._estimators import Scores
from tsext.bench._imputation import imputation
from tsext.bench._long_horizon import long_horizon, single_step
from tsext.bench._rolling import rolling, usual_horizon


class Protocol(NamedTuple):
    """A scoring function with the kind of data and of model that it takes."""

    score: Callable[..., Scores]
    kind: type[datasets.DataSet]
    task: str
    baseline: str
    #: The figures in the table. The first is plotted and compared with the published one.
    shown: Sequence[str]
    #: Which of the runner's options `score` takes.
    options: Sequence[str] = ("validation",)
    #: The parameters that the protocol sets, in models that have them, from the data and horizon.
    settings: Callable[[Any, Any], Mapping[str, Any]] = lambda data, horizon: {}
    #: The horizons to score on a data set, if `score` takes one and none is asked for.
    horizons: Callable[[Any], Sequence[int]] = lambda data: data.horizons
    #: The host through which plugins run, unless one is asked for.
    host: str = "sktime"
    #: Whether a collection gets one score, rather than one for each member.
    pools: bool = False


def _lengths(data: datasets.LongHorizon, horizon: int) -> dict[str, int]:
    return {"input_chunk_length": data.window, "lags": data.window, "output_chunk_length": horizon}


def _season(data: datasets.Competition, _: None) -> dict[str, int]:
    season = dict.fromkeys(("season_length", "sp"), data.season_length)
    return season | {"output_chunk_length": data.horizon, "lags": 2 * data.horizon}


def _window(data: datasets.LongTable, horizon: int) -> dict[str, int]:
    return {"output_chunk_length": horizon, "lags": 2 * horizon}


_SLIDING: dict[str, Any] = {
    "kind": datasets.LongHorizon,
    "task": "forecast",
    "baseline": "SeasonalNaive",
    "options": ("horizon", "validation"),
    "settings": _lengths,
    "host": "darts",
}
PROTOCOLS = {
    "long-horizon": Protocol(long_horizon, shown=("MSE", "MAE", "windows"), **_SLIDING),
    "single-step": Protocol(single_step, shown=("RSE", "CORR", "windows"), **_SLIDING),
    "imputation": Protocol(
        imputation,
        datasets.LongHorizon,
        "transform",
        "Imputer(method='linear')",
        ("MSE 25%", "MSE 12.5%", "MSE 37.5%", "MSE 50%", "MSE gaps"),
        ("random_state", "validation"),
    ),
    "competition": Protocol(
        competition,
        datasets.Competition,
        "forecast",
        "Naive2",
        ("sMAPE", "MASE", "OWA", "in 80%", "series"),
        settings=_season,
    ),
    "rolling": Protocol(
        rolling,
        datasets.LongTable,
        "forecast",
        "SeasonalNaive",
        ("MASE", "SQL", "in 80%", "season", "windows", "series", "covariates"),
        ("horizon", "validation", "windows", "season_length", "past_covariates"),
        _window,
        lambda data: [usual_horizon(data)],
    ),
    "classification": Protocol(
        cases,
        datasets.CaseSet,
        "classify",
        "sktime.classification.dummy.DummyClassifier",
        ["accuracy"],
    ),
    "regression": Protocol(
        cases,
        datasets.CaseSet,
        "regress",
        "sktime.regression.dummy.DummyRegressor",
        ("RMSE", "MAE"),
    ),
    "anomalies": Protocol(
        anomalies,
        datasets.Anomalies,
        "detect",
        "tsext.bench.RandomDetector",
        ("AUC-PR", "VUS-PR", "F1", "false alarms", "delay F1", *ALERT_MEASURES, "series"),
        ("validation", "data_home"),
        lambda data, horizon: {"delay": DELAY},
        pools=True,
    ),
    "change-points": Protocol(
        change_points,
        datasets.ChangePoints,
        "segment",
        "sktime.detection.dummy.ZeroChangePoints",
        ("covering", "F1", "series"),
        (),
        pools=True,
    ),
}


def choose(data: datasets.DataSet, wanted: str | None) -> str:
    """The name of the protocol for a data set: the one wanted, or else its usual one."""
    suited = [name for name, one in PROTOCOLS.items() if isinstance(data, one.kind)]
    if isinstance(data, datasets.CaseSet):
        suited = ["regression" if data.is_regression else "classification"]
    if wanted is None:
        return "single-step" if data.name == "ExchangeLSTNet" else suited[0]
    if wanted not in suited:
        raise ValueError(f"{data.name} takes the protocol {' or '.join(suited)}, not {wanted!r}.")
    return wanted
