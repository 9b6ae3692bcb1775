"""Fit and predict for every registered estimator, in both hosts, on shapes of many kinds.

Each estimator runs in a fresh process with one thread. Settings are the defaults, except that
networks train for 10 steps. Searches are left out: their time is what they are given.
"""

import argparse
import contextlib
import functools
import json
import os
import pkgutil
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import tsext
from tsext.testing._driver import drivers_for

#: Series, steps and channels. "ragged" has lengths from half the steps to all of them.
SERIES_SHAPES = {
    "small": (1, 53, 1),
    "usual": (1, 1009, 3),
    "long": (1, 10091, 3),
    "wide": (1, 1009, 30),
    "300 channels": (1, 211, 300),
    "ragged": (31, 211, 1),
}
CASE_SHAPES = {
    "small": (11, 31, 1),
    "usual": (101, 97, 1),
    "long": (101, 971, 1),
    "wide": (101, 97, 10),
    "300 channels": (23, 47, 300),
    "ragged": (1009, 131, 1),
}
CASE_TASKS = ("classify", "regress", "embed", "distance")
CORE_METHODS = ("fit", "predict", "transform", "score", "change_points", "embed", "pairwise")
#: The host's own nearest estimator, with the settings nearest to our defaults.
PEERS = {
    "SeasonalNaiveForecaster": ("darts.models:NaiveSeasonal", {}),
    "LinearForecaster": (
        "darts.models:LinearRegressionModel",
        {"lags": 96, "output_chunk_length": 24},
    ),
    "ARIMAForecaster": ("sktime.forecasting.arima:StatsModelsARIMA", {}),
    "HoltWintersForecaster": (
        "sktime.forecasting.exp_smoothing:ExponentialSmoothing",
        {"trend": "add", "damped_trend": True, "seasonal": "add", "sp": 11},
    ),
    "VARForecaster": ("sktime.forecasting.var:VAR", {"ic": "aic"}),
    "ProphetForecaster": ("sktime.forecasting.fbprophet:Prophet", {}),
    "KNeighborsClassifier": (
        "sktime.classification.distance_based:KNeighborsTimeSeriesClassifier",
        {},
    ),
    "TSForestClassifier": (
        "sktime.classification.interval_based:TimeSeriesForestClassifier",
        {"n_estimators": 500},
    ),
    "TSForestRegressor": (
        "sktime.regression.interval_based:TimeSeriesForestRegressor",
        {"n_estimators": 500},
    ),
    "Differencer": ("darts.dataprocessing.transformers:Diff", {}),
    "BoxCoxTransformer": ("darts.dataprocessing.transformers:BoxCox", {}),
    "Imputer": ("sktime.transformations.impute:Imputer", {"method": "ffill"}),
    "KMeansDetector": ("darts.ad:KMeansScorer", {"window": 11, "k": 32}),
    **{name: (f"darts.metrics:{name.lower()}", {}) for name in ("MAE", "MSE", "RMSE", "MAPE")},
    **{name: (f"darts.metrics:{name.lower()}", {}) for name in ("SMAPE", "MASE")},
}
# Larger shapes are left out for an estimator that takes more seconds than this on the usual one.
PATIENCE = 2.0


def generate(shape: str, task: str) -> list[pd.DataFrame]:
    count, length, width = (CASE_SHAPES if task in CASE_TASKS else SERIES_SHAPES)[shape]
    rng, frames = np.random.default_rng(0), []
    for _ in range(count):
        steps = rng.integers(length // 2, length) if shape == "ragged" else length
        wave = np.sin(2 * np.pi * np.arange(steps)[:, None] / 11 + rng.uniform(0, 6, width))
        values = 50 + wave + rng.normal(0, 0.1, (steps, width)).cumsum(axis=0)
        index = pd.date_range("2020-01-01", periods=steps, freq="h")
        frames.append(pd.DataFrame(values, index, [f"c{k}" for k in range(width)]))
    return frames


def job(driver: Any, public: Any, params: dict, shape: str) -> Callable[[], object]:
    """One fit and predict, on data that is already in the host's form."""
    task, is_sktime = driver.estimator.task, driver.host == "sktime"
    frames = generate(shape, task)
    if "imputer" in driver.estimator.capabilities:
        frames = [f.mask(np.random.default_rng(0).random(f.shape) < 0.1) for f in frames]
    if "metric" in task:
        return metric_job(driver, public, frames[0])
    if task in CASE_TASKS:
        data = driver.native(frames)
        data = np.stack(data).mT.copy() if is_sktime and shape != "ragged" else data
    elif len(frames) == 1:
        data = driver.native(frames[0])
    else:
        data = pd.concat(dict(enumerate(frames))) if is_sktime else [*map(driver.native, frames)]
    labels, score = np.arange(len(frames)) % 3, "transform_scores" if is_sktime else "score"

    def run() -> object:
        if task == "distance":
            return (public(**params) if is_sktime else public)(data, data)
        model = public(**params)
        if task in ("classify", "regress"):
            return model.fit(data, labels).predict(data)
        model.fit(data)
        if task == "forecast" and is_sktime:
            return model.predict(range(1, 8))
        if task == "forecast":
            return model.predict(7, data) if isinstance(data, list) else model.predict(7)
        method = {"detect": score, "segment": "transform" if is_sktime else "detect"}
        return getattr(model, method.get(task, "transform"))(data)

    return run


def metric_job(driver: Any, public: Any, frame: pd.DataFrame) -> Callable[[], object]:
    train, actual = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    inputs, options = [actual, actual + 0.1], {"y_train": train}
    if driver.estimator.task == "detection_metric":
        inputs, options = [(frame[["c0"]].diff(k) > 0.55).astype(float) for k in (1, 2)], {}
    elif driver.host == "sktime":
        inputs[1] = driver.forecast(inputs[1])
    if driver.host == "sktime":
        return functools.partial(public(), *inputs, **options)
    inputs += [train] * driver.can("needs_training_data")
    return functools.partial(public, *map(driver.native, inputs))


@contextlib.contextmanager
def core_clock(core: type) -> Iterator[list[float]]:
    """Collect the seconds of the outermost calls of a core's methods."""
    spans, depth = [], [0]

    def timed(method: Callable) -> Callable:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            start, depth[0] = time.perf_counter(), depth[0] + 1
            try:
                return method(*args, **kwargs)
            finally:
                depth[0] -= 1
                spans.append(0 if depth[0] else time.perf_counter() - start)

        return wrapper

    with contextlib.ExitStack() as stack:
        for name in filter(functools.partial(hasattr, core), CORE_METHODS):
            stack.enter_context(mock.patch.object(core, name, timed(getattr(core, name))))
        yield spans


def best_time(run: Callable[[], object], core: type = object) -> tuple[float, float]:
    """Seconds in all and in the core: the best of as many runs as a tenth of a second allows."""
    results: list[tuple[float, float]] = []
    while sum(total for total, _ in results) < 0.1:
        with core_clock(core) as spans:
            start = time.perf_counter()
            run()
            results.append((time.perf_counter() - start, sum(spans)))
    return min(results)


def measure(estimator: tsext.Estimator) -> dict[str, Any]:
    drivers, row = drivers_for(estimator), {}
    wanted = {"max_steps": 10, "n_jobs": 1, "random_state": 0}
    params = {name: wanted[name] for name in wanted.keys() & drivers["sktime"].parameter_names}
    for shape in SERIES_SHAPES:
        if shape == "ragged" and estimator.task not in ("forecast", "transform", *CASE_TASKS):
            continue
        for host, driver in drivers.items():
            start = time.perf_counter()
            # A shape that the estimator refuses has no figure.
            with contextlib.suppress(ValueError):
                run = job(driver, driver.public, params, shape)
                if shape == "small":
                    run()
                    row.setdefault("first", time.perf_counter() - start)
                row[f"{shape} {host}"], row[f"{shape} {host} core"] = best_time(run, driver.core)
        if row.get("usual darts", 0) > PATIENCE:
            break
    row["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if peer := PEERS.get(estimator.public_names["sktime"]):
        host = peer[0].partition(".")[0]
        run = job(drivers[host], pkgutil.resolve_name(peer[0]), peer[1], "usual")
        run()
        row["speed-up"] = best_time(run)[0] / row[f"usual {host}"]
    return row


def table_row(name: str, row: dict[str, Any]) -> str:
    def milliseconds(key: str) -> str:
        return "-" if key not in row else f"{1000 * row[key]:.{1 if row[key] < 0.01 else 0}f}"

    cells = [f"{milliseconds(f'{s} sktime')} / {milliseconds(f'{s} darts')}" for s in SERIES_SHAPES]
    ratio = f"{row['speed-up']:.1f}x" if "speed-up" in row else ""
    ratio = f"**{ratio}**" if row.get("speed-up", 2) < 2 else ratio
    rest = [milliseconds("usual darts core"), f"{row.get('first', 0):.1f}", f"{row['memory']:.0f}"]
    return f"| {' | '.join([name, *cells, *rest, ratio])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="names in sktime; by default all")
    parser.add_argument("--here", action="store_true", help="measure in this process, as JSON")
    options = parser.parse_args()
    known = {
        one.public_names["sktime"]: one
        for one in tsext.all_estimators()
        if one.available and one.task != "native" and "search" not in one.capabilities
    }
    if options.here:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(known[options.names[0]])))
        return
    columns = ["Estimator", *SERIES_SHAPES, "core, usual", "first call (s)", "peak (MB)", "peer"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in options.names or known:
        command = [sys.executable, __file__, "--here", name]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        process = subprocess.run(command, env=one_thread, capture_output=True, text=True)
        if process.returncode:
            print(f"| {name} | failed: {process.stderr.splitlines()[-1]} |", flush=True)
        else:
            print(table_row(name, json.loads(process.stdout.splitlines()[-1])), flush=True)


if __name__ == "__main__":
    main()
