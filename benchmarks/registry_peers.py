"""Each estimator's nearest peer among the hosts and the libraries that they install.

A peer is a host and a function of (driver, shape) that returns its job. It has the settings nearest
to our defaults, and is compared with our time through that host.
"""

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from registry_jobs import PERIOD, Job, generate, in_host_form, job

Peer = tuple[str, Callable[[Any, str], Job]]


def native(path: str, **params: Any) -> Peer:
    """A host's own estimator. A parameter given as a function is made only when needed."""

    def make(driver: Any, shape: str) -> Job:
        made = {name: value() if callable(value) else value for name, value in params.items()}
        return job(driver, pkgutil.resolve_name(path), made, shape)

    return path.partition(".")[0], make


def lazy(path: str, **params: Any) -> Callable[[], Any]:
    return lambda: pkgutil.resolve_name(path)(**params)


def tslearn(name: str, **params: Any) -> Peer:
    def make(driver: Any, shape: str) -> Job:
        both = [[frame.to_numpy() for frame in generate(driver, shape, seed)] for seed in (0, 1)]
        return lambda: pkgutil.resolve_name(f"tslearn.metrics:{name}")(*both, **params)

    return "darts", make


def on_series(function: Callable[[Any], object]) -> Peer:
    """A function of each Darts series."""

    def make(driver: Any, shape: str) -> Job:
        series = [in_host_form(driver, [frame]) for frame in generate(driver, shape)]
        return lambda: [*map(function, series)]

    return "darts", make


def pyod(path: str, **params: Any) -> Peer:
    return native("darts.ad:PyODScorer", model=lazy(f"pyod.models.{path}", **params), window=16)


def darts_ad(function: str, metric: str) -> Peer:
    def make(driver: Any, shape: str) -> Job:
        score = pkgutil.resolve_name(f"darts.ad.utils:eval_metric_from_{function}")
        return job(driver, score, {"metric": metric}, shape)

    return "darts", make


def moving_average(series: Any) -> object:
    return lazy("darts.models:MovingAverageFilter", window=5)().filter(series)


def windowed(**settings: Any) -> Peer:
    return on_series(lambda series: series.window_transform(settings))


def pelt(series: Any) -> object:
    values = series.values()
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    search = lazy("ruptures:KernelCPD", kernel="linear")()
    return search.fit_predict(values, pen=2 * values.shape[1] * np.log(len(values)))


SKTIME_METRICS, DARTS_DATA = "sktime.performance_metrics", "darts.dataprocessing.transformers"
PEERS: dict[str, list[Peer]] = {
    "SeasonalNaiveForecaster": [
        native("darts.models:NaiveSeasonal"),
        native("sktime.forecasting.naive:NaiveForecaster"),
    ],
    "LinearForecaster": [
        native("darts.models:LinearRegressionModel", lags=96, output_chunk_length=24)
    ],
    "ARIMAForecaster": [native("sktime.forecasting.arima:StatsModelsARIMA", order=(1, 1, 1))],
    "AutoARIMAForecaster": [native("sktime.forecasting.arima:AutoARIMA", suppress_warnings=True)],
    "HoltWintersForecaster": [
        native(
            "sktime.forecasting.exp_smoothing:ExponentialSmoothing",
            trend="add",
            damped_trend=True,
            seasonal="add",
            sp=PERIOD,
        )
    ],
    "AutoETSForecaster": [native("sktime.forecasting.ets:AutoETS", auto=True, sp=PERIOD)],
    "ThetaForecaster": [native("sktime.forecasting.theta:ThetaForecaster", deseasonalize=False)],
    "IntermittentForecaster": [native("sktime.forecasting.croston:Croston")],
    "VARForecaster": [native("sktime.forecasting.var:VAR", ic="aic")],
    "ProphetForecaster": [native("sktime.forecasting.fbprophet:Prophet")],
    "KNeighborsClassifier": [
        native("sktime.classification.distance_based:KNeighborsTimeSeriesClassifier")
    ],
    "KNeighborsRegressor": [
        native("sktime.regression.distance_based:KNeighborsTimeSeriesRegressor", n_neighbors=5)
    ],
    "TSForestClassifier": [
        native("sktime.classification.interval_based:TimeSeriesForestClassifier", n_estimators=500)
    ],
    "TSForestRegressor": [
        native("sktime.regression.interval_based:TimeSeriesForestRegressor", n_estimators=500)
    ],
    "DTWDistance": [tslearn("cdist_dtw")],
    "DDTWDistance": [native("sktime.dists_kernels:DtwDist", derivative=True)],
    "WDTWDistance": [native("sktime.dists_kernels:DtwDist", weighted=True)],
    "LCSSDistance": [native("sktime.dists_kernels:EditDist", distance="lcss")],
    "SoftDTWDistance": [tslearn("cdist_soft_dtw_normalized")],
    "GAKDistance": [tslearn("cdist_gak", sigma=10)],
    "Differencer": [
        native(f"{DARTS_DATA}:Diff"),
        native("sktime.transformations.difference:Differencer"),
    ],
    "BoxCoxTransformer": [native(f"{DARTS_DATA}:BoxCox")],
    "YeoJohnsonTransformer": [
        native(f"{DARTS_DATA}:Scaler", scaler=lazy("sklearn.preprocessing:PowerTransformer"))
    ],
    "MeanNormalizer": [
        native(f"{DARTS_DATA}:Scaler", scaler=lazy("sklearn.preprocessing:MaxAbsScaler"))
    ],
    "LogTransformer": [native("sktime.transformations.boxcox:LogTransformer")],
    "STLTransformer": [
        native("sktime.transformations.detrend:STLTransformer", sp=PERIOD, robust=True)
    ],
    "Imputer": [native("sktime.transformations.impute:Imputer", method="ffill")],
    "MovingAverageSmoother": [on_series(moving_average)],
    "MedianSmoother": [windowed(function="median", mode="rolling", window=5)],
    "ExponentialSmoother": [windowed(function="mean", mode="ewm", alpha=0.3)],
    "SavitzkyGolaySmoother": [
        native("sktime.transformations.savitzky_golay:SavitzkyGolayTransformer")
    ],
    "KMeansDetector": [native("darts.ad:KMeansScorer", window=16, k=32)],
    "TSIsolationForestDetector": [pyod("iforest:IForest")],
    "TSOneClassSVMDetector": [pyod("ocsvm:OCSVM")],
    "PyODDetector": [pyod("knn:KNN", n_neighbors=32, method="mean")],
    "MahalanobisDetector": [pyod("pca:PCA")],
    "ClaSPSegmenter": [native("sktime.detection.clasp:ClaSPSegmentation", period_length=PERIOD)],
    "RupturesSegmenter": [on_series(pelt)],
    "AUCROC": [darts_ad("scores", "AUC_ROC")],
    "AUCPR": [darts_ad("scores", "AUC_PR")],
    "PointF1": [darts_ad("binary_prediction", "f1")],
    "CRPS": [native(f"{SKTIME_METRICS}.forecasting.probabilistic:CRPS")],
    "OWA": [native(f"{SKTIME_METRICS}.forecasting:OverallWeightedAverage")],
    **{
        name: [native(f"darts.metrics:{name.lower()}")]
        for name in ("MAE", "MSE", "RMSE", "MAPE", "SMAPE", "MASE")
    },
}
