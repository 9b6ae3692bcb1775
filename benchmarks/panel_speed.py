"""CPU time on large panels and on streams, beside statsforecast and sktime's own estimators.

Run it with OMP_NUM_THREADS=1. statsforecast's time is taken in another interpreter, named by
--peer, as it may not install beside the hosts.
"""

import argparse
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

LENGTH, HORIZON = 120, 12
MONTHS = pd.date_range("2010-01-01", periods=LENGTH + 1, freq="MS")


def long_table(count, ragged):
    """Monthly series with a season, and one more month of each; ragged ones have text keys."""
    rng = np.random.default_rng(0)
    starts = rng.integers(0, LENGTH // 2, count) if ragged else np.zeros(count, int)
    series, steps = np.nonzero(np.arange(LENGTH + 1) >= starts[:, None])
    keys = np.array([f"item {n}" for n in range(count)], dtype=object) if ragged else range(count)
    values = 50 + 10 * np.sin(steps * np.pi / 6 + series) + rng.normal(size=len(steps))
    table = pd.DataFrame({"unique_id": pd.Index(keys)[series], "ds": MONTHS[steps], "y": values})
    return table[steps < LENGTH], table[steps == LENGTH]


def seconds(job, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def statsforecast_seconds(count, ragged):
    from statsforecast import StatsForecast
    from statsforecast.models import SeasonalNaive

    table, model = long_table(count, ragged)[0], StatsForecast([SeasonalNaive(12)], freq="MS")
    return seconds(lambda: model.forecast(df=table, h=HORIZON))


def forecasts(count, ragged, names):
    import tsext.sktime

    y, new = (one.set_index(["unique_id", "ds"]) for one in long_table(count, ragged))
    for name in names:
        params = {"season_length": 12} if name == "SeasonalNaive" else {}
        make = getattr(tsext.sktime, f"{name}Forecaster")

        def fit(make=make, params=params):
            model = make(**params).fit(y.copy(), fh=range(1, HORIZON + 1))
            model.predict()
            return model

        first, fitted = seconds(fit, 2), [fit(), fit()]
        update = seconds(lambda: fitted.pop().update(new, update_params=False).predict(), 2)  # noqa: B023
        size = y.memory_usage(deep=True).sum()
        tracemalloc.start()
        make(**params).fit(y, fh=range(1, HORIZON + 1)).predict()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"  {name}: fit and predict {first:.2f} s, update and predict {update:.2f} s,")
        print(f"    peak memory {peak / size:.1f} times the input's")


def darts_predict(count):
    from darts import TimeSeries

    from tsext.darts import LinearModel, SeasonalNaiveModel

    values = np.random.default_rng(0).normal(size=(count, LENGTH))

    def build():
        return [TimeSeries.from_times_and_values(MONTHS[:-1], one) for one in values]

    series = build()
    print(f"Darts, building {count:,} series: {seconds(build):.2f} s")
    for model in (SeasonalNaiveModel(season_length=12), LinearModel()):
        model.fit(series)
        took = seconds(lambda: model.predict(HORIZON, series))  # noqa: B023
        print(f"  {type(model).__name__}: predict {took:.2f} s")


def imputer(count):
    from sktime.transformations.impute import Imputer as Peer

    from tsext.sktime import Imputer

    y = long_table(count, ragged=True)[0].set_index(["unique_id", "ds"])
    y = y.mask(np.random.default_rng(1).random(y.shape) < 0.1)
    for ours, theirs in (("locf", "ffill"), ("mean", "mean"), ("median", "median")):
        times = [
            seconds(lambda: one.fit_transform(y.copy()), 2)  # noqa: B023
            for one in (Imputer(method=ours), Peer(method=theirs))
        ]
        print("Imputer, {}: {:.2f} s, sktime's {:.2f} s".format(ours, *times))


def streams():
    from tsext import sktime as sk

    lengths = {"input_chunk_length": 48, "output_chunk_length": 6}
    jobs = {
        "Linear, business days": (lambda: sk.LinearForecaster(**lengths), "B", (1_000, 10_000)),
        "ARIMA": (sk.ARIMAForecaster, "min", (20_000, 200_000)),
        "Differencer * Linear": (
            lambda: sk.Differencer() * sk.LinearForecaster(**lengths),
            "min",
            (20_000, 200_000),
        ),
        "Mahalanobis": (lambda: sk.MahalanobisDetector(causal=True), "min", (20_000, 200_000)),
    }
    for name, (make, freq, sizes) in jobs.items():
        for size in sizes:
            values = np.random.default_rng(0).normal(size=size + 200).cumsum()
            y = pd.Series(values, pd.date_range("1980", periods=len(values), freq=freq))
            model, start = make().fit(y[:size]), time.process_time()
            for row in range(size, len(y)):
                if hasattr(model, "update_scores"):
                    model.update_scores(y[row : row + 1])
                else:
                    model.update(y[row : row + 1], update_params=False).predict(1)
            print(f"{name} after {size:,} rows: {(time.process_time() - start) * 5:.1f} ms a step")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["panels", "darts", "imputer", "streams"])
    parser.add_argument("--series", type=int, default=20_000)
    parser.add_argument("--models", nargs="+", default=["SeasonalNaive", "Linear"])
    parser.add_argument("--peer", default=sys.executable, help="a Python with statsforecast")
    options = parser.parse_args()
    if options.jobs[0] == "statsforecast":
        print(f"{statsforecast_seconds(options.series, options.jobs[1] == 'True'):.2f}")
        return
    for ragged in (False, True) if "panels" in options.jobs else ():
        command = [__file__, "statsforecast", str(ragged), f"--series={options.series}"]
        peer = subprocess.check_output([options.peer, *command], text=True).strip()
        print(
            f"{options.series:,} {'ragged' if ragged else 'equal'} series; statsforecast {peer} s"
        )
        forecasts(options.series, ragged, options.models)
    if "darts" in options.jobs:
        darts_predict(5_000)
    if "imputer" in options.jobs:
        imputer(options.series)
    if "streams" in options.jobs:
        streams()


if __name__ == "__main__":
    main()
