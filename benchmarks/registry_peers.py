"""Each estimator's nearest peer: a host's own, unless another library's is nearer or faster.

A peer has the settings nearest to our defaults. Where it must be told the season, so is ours.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from registry_jobs import (
    HORIZON,
    N_TICKS,
    PERIOD,
    Job,
    Shape,
    generate,
    in_host_form,
    job,
    labels_of,
)

#: The window of the detectors' peers.
WINDOW = 16


class Peer(NamedTuple):
    """What an estimator is compared with."""

    label: str
    #: The host through which our time is taken for the comparison.
    host: str
    #: From our driver in that host and a shape to the peer's job. It may refuse with any error.
    make: Callable[[Any, Shape], Job]
    is_told_season: bool = False


def label_of(path: str) -> str:
    return f"{path.partition('.')[0]} {path.replace(':', '.').rpartition('.')[2]}"


def lazy(path: str, *arguments: Any, **params: Any) -> Callable[[], Any]:
    """A maker of instances. A parameter given as a function is made with each."""

    def make() -> Any:
        made = {name: value() if callable(value) else value for name, value in params.items()}
        return pkgutil.resolve_name(path)(*arguments, **made)

    return make


def native(path: str, **params: Any) -> Peer:
    """A host's own estimator."""

    def make(driver: Any, shape: Shape) -> Job:
        made = {name: value() if callable(value) else value for name, value in params.items()}
        return job(driver, pkgutil.resolve_name(path), made, shape)

    return Peer(label_of(path), path.partition(".")[0], make, "sp" in params)


def on_series(label: str, function: Callable[[Any], object]) -> Peer:
    """A function of each Darts series."""

    def make(driver: Any, shape: Shape) -> Job:
        data = in_host_form(driver, shape)
        return lambda: [*map(function, data if isinstance(data, list) else [data])]

    return Peer(label, "darts", make)


def on_cases(path: str, **params: Any) -> Peer:
    """An estimator of whole series from aeon, pyts or tslearn, on the arrays that it takes."""

    def arrays(driver: Any, shape: Shape, seed: int) -> Any:
        cases = [frame.to_numpy(copy=True) for frame in generate(driver, shape, seed)]
        cases = cases if path.startswith("tslearn") else [case.T.copy() for case in cases]
        if shape.is_ragged:
            return cases
        return np.stack(cases).squeeze(1) if path.startswith("pyts") else np.stack(cases)

    def make(driver: Any, shape: Shape) -> Job:
        task, new = driver.estimator.task, lazy(path, **params)
        data, unseen, labels = arrays(driver, shape, 0), arrays(driver, shape, 1), labels_of(shape)
        if task == "distance":
            return lazy(path, data, unseen, **params)
        if task == "embed":
            return lambda: new().fit_transform(data)
        targets = labels.astype(float) if task == "regress" else labels
        return lambda: new().fit(data, targets).predict(unseen)

    return Peer(label_of(path), "sktime", make)


def statsforecast(name: str, **params: Any) -> Peer:
    """One of statsforecast's models, with each channel as a series."""
    new = lazy(f"statsforecast.models:{name}", **params)

    def make(driver: Any, shape: Shape) -> Job:
        columns = [one.to_numpy() for frame in generate(driver, shape) for _, one in frame.items()]
        if shape.is_streamed:
            forward = new().fit(columns[0][:-N_TICKS]).forward
            stops = iter(range(shape.n_steps - N_TICKS + 1, shape.n_steps + 1))
            return lambda: forward(columns[0][: next(stops)], HORIZON)
        table = pd.concat({number: pd.Series(one) for number, one in enumerate(columns)})
        table = table.rename_axis(["unique_id", "ds"]).reset_index(name="y")
        runner = pkgutil.resolve_name("statsforecast:StatsForecast")
        return lambda: runner([new()], freq=1).forecast(HORIZON, table)

    return Peer(f"statsforecast {name}", "sktime", make, "season_length" in params)


def scorer(label: str, new: Callable[[], Any]) -> Peer:
    """A Darts scorer. In a stream, it scores the last window."""

    def make(driver: Any, shape: Shape) -> Job:
        if not shape.is_streamed:
            return job(driver, new, {}, shape)
        series = in_host_form(driver, shape)
        return functools.partial(new().fit(series[:-N_TICKS]).score, series[-WINDOW:])

    return Peer(label, "darts", make)


def pyod(path: str, **params: Any) -> Peer:
    model = lazy(f"pyod.models.{path}", **params)
    return scorer(label_of(f"pyod.{path}"), lazy("darts.ad:PyODScorer", model=model, window=WINDOW))


def half_space_trees(driver: Any, shape: Shape) -> Job:
    new = lazy("river.anomaly:HalfSpaceTrees", seed=0)
    # river needs values between 0 and 1.
    frames = [frame / 100 for frame in generate(driver, shape)]

    def learned(frame: pd.DataFrame) -> Any:
        trees = new()
        for row in frame.to_dict("records"):
            trees.learn_one(row)
        return trees

    def judge(trees: Any, frame: pd.DataFrame) -> object:
        return [(trees.score_one(row), trees.learn_one(row)) for row in frame.to_dict("records")]

    if shape.is_streamed:
        return functools.partial(judge, learned(frames[0][:-1]), frames[0][-1:])
    return lambda: [judge(new(), frame) for frame in frames]


def matrix_profile(driver: Any, shape: Shape) -> Job:
    profile = pkgutil.resolve_name("stumpy:aamp")
    columns = [one.to_numpy(copy=True) for f in generate(driver, shape) for _, one in f.items()]
    if shape.is_streamed:
        stream = pkgutil.resolve_name("stumpy:aampi")(columns[0][:-1], WINDOW)
        return functools.partial(stream.update, columns[0][-1])
    return lambda: [profile(column, WINDOW) for column in columns]


def multirocket_and_hydra(driver: Any, shape: Shape) -> Job:
    module = "aeon.transformations.collection.convolution_based"
    names = ("MultiRocket", "HydraTransformer")
    parts = [on_cases(f"{module}.{name}").make(driver, shape) for name in names]
    return lambda: [part() for part in parts]


def darts_ad(function: str, metric: str) -> Peer:
    def make(driver: Any, shape: Shape) -> Job:
        score = pkgutil.resolve_name(f"darts.ad.utils:eval_metric_from_{function}")
        return job(driver, score, {"metric": metric}, shape)

    return Peer(f"darts {metric}", "darts", make)


def moving_average(series: Any) -> object:
    return lazy("darts.models:MovingAverageFilter", window=5)().filter(series)


def windowed(**settings: Any) -> Peer:
    return on_series("darts WindowTransformer", lambda series: series.window_transform(settings))


def pelt(series: Any) -> object:
    values = series.values()
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    search = lazy("ruptures:KernelCPD", kernel="linear")()
    return search.fit_predict(values, pen=2 * values.shape[1] * np.log(len(values)))


def scaler(name: str) -> Peer:
    inner = lazy(f"sklearn.preprocessing:{name}")
    return native(f"{DARTS_DATA}:Scaler", scaler=inner)._replace(label=f"darts Scaler({name})")


def elastic(method: str) -> Peer:
    return on_cases(f"aeon.distances.{method}_pairwise_distance")


SKTIME_METRICS, DARTS_DATA = "sktime.performance_metrics", "darts.dataprocessing.transformers"
# The lengths that our forecasters choose for the usual shape.
LAGS = {"lags": 96, "output_chunk_length": 24}
PEERS: dict[str, Peer] = {
    "ARIMAForecaster": statsforecast(
        "ARIMA", order=(1, 0, 1), seasonal_order=(0, 1, 1), season_length=PERIOD, include_drift=True
    ),
    "AutoARIMAForecaster": statsforecast("AutoARIMA", season_length=PERIOD),
    "AutoETSForecaster": statsforecast("AutoETS", season_length=PERIOD),
    "BoostingForecaster": native("darts.models:LightGBMModel", **LAGS, n_jobs=1, verbose=-1),
    "HoltWintersForecaster": statsforecast(
        "AutoETS", season_length=PERIOD, model="AAA", damped=True
    ),
    "IntermittentForecaster": statsforecast("IMAPA"),
    "LinearForecaster": native("darts.models:LinearRegressionModel", **LAGS),
    "ProphetForecaster": native("sktime.forecasting.fbprophet:Prophet"),
    "SeasonalNaiveForecaster": statsforecast("SeasonalNaive", season_length=PERIOD),
    "ThetaForecaster": statsforecast("AutoTheta", season_length=PERIOD),
    "VARForecaster": native("sktime.forecasting.var:VAR", ic="aic"),
    "KNeighborsClassifier": native(
        "sktime.classification.distance_based:KNeighborsTimeSeriesClassifier"
    ),
    "QUANTClassifier": on_cases("aeon.classification.interval_based.QUANTClassifier"),
    "RocketClassifier": on_cases(
        "aeon.classification.convolution_based.MultiRocketHydraClassifier"
    ),
    "TSForestClassifier": on_cases("pyts.classification.TimeSeriesForest", n_estimators=500),
    "KNeighborsRegressor": native(
        "sktime.regression.distance_based:KNeighborsTimeSeriesRegressor", n_neighbors=5
    ),
    "QUANTRegressor": on_cases("aeon.regression.interval_based.QUANTRegressor"),
    "RocketRegressor": on_cases("aeon.regression.convolution_based.MultiRocketHydraRegressor"),
    "TSForestRegressor": native(
        "sktime.regression.interval_based:TimeSeriesForestRegressor", n_estimators=500
    ),
    "KMeansClusterer": on_cases("tslearn.clustering.TimeSeriesKMeans", n_clusters=8, metric="dtw"),
    "KMedoidsClusterer": on_cases("aeon.clustering.TimeSeriesKMedoids", distance="dtw"),
    "KShapeClusterer": on_cases("tslearn.clustering.KShape", n_clusters=8, n_init=3),
    "KMeansDetector": scorer(
        "darts KMeansScorer", lazy("darts.ad:KMeansScorer", window=WINDOW, k=32)
    ),
    "MahalanobisDetector": pyod("pca:PCA"),
    "MatrixProfileDetector": Peer("stumpy aamp", "sktime", matrix_profile),
    "OnlineDetector": Peer("river HalfSpaceTrees", "sktime", half_space_trees),
    "PyODDetector": pyod("knn:KNN", n_neighbors=32, method="mean"),
    "TSIsolationForestDetector": pyod("iforest:IForest"),
    "TSOneClassSVMDetector": pyod("ocsvm:OCSVM"),
    "ClaSPSegmenter": native("sktime.detection.clasp:ClaSPSegmentation", period_length=PERIOD),
    "RupturesSegmenter": on_series("ruptures KernelCPD", pelt),
    "BoxCoxTransformer": native(f"{DARTS_DATA}:BoxCox"),
    "Differencer": native(f"{DARTS_DATA}:Diff"),
    "ExponentialSmoother": windowed(function="mean", mode="ewm", alpha=0.3),
    "Imputer": native("sktime.transformations.impute:Imputer", method="ffill"),
    "LogTransformer": native("sktime.transformations.boxcox:LogTransformer"),
    "MeanNormalizer": scaler("MaxAbsScaler"),
    "MedianSmoother": windowed(function="median", mode="rolling", window=5),
    "MovingAverageSmoother": on_series("darts MovingAverageFilter", moving_average),
    "STLTransformer": native("sktime.transformations.detrend:STLTransformer", sp=PERIOD),
    "SavitzkyGolaySmoother": native(
        "sktime.transformations.savitzky_golay:SavitzkyGolayTransformer"
    ),
    "YeoJohnsonTransformer": scaler("PowerTransformer"),
    "RocketTransformer": Peer("aeon MultiRocket and Hydra", "sktime", multirocket_and_hydra),
    **{f"{name}Distance": elastic(name.lower()) for name in ("DTW", "DDTW", "WDTW", "LCSS")},
    "GAKDistance": on_cases("tslearn.metrics.cdist_gak", sigma=10),
    "SoftDTWDistance": on_cases("tslearn.metrics.cdist_soft_dtw_normalized"),
    **{
        name: native(f"darts.metrics:{name.lower()}")
        for name in ("MAE", "MSE", "RMSE", "MAPE", "SMAPE", "MASE")
    },
    "OWA": native(f"{SKTIME_METRICS}.forecasting:OverallWeightedAverage"),
    "CRPS": native(f"{SKTIME_METRICS}.forecasting.probabilistic:CRPS"),
    "AUCPR": darts_ad("scores", "AUC_PR"),
    "AUCROC": darts_ad("scores", "AUC_ROC"),
    "PointF1": darts_ad("binary_prediction", "f1"),
}
