"""Test error and fit time on ETT, 96 steps in and 96 out, through each host's public API."""

import argparse
import ast
import time

import numpy as np
import pandas as pd
from darts import TimeSeries
from sktime.split import SlidingWindowSplitter

import tsext.darts
import tsext.sktime
from protocol import TRAIN_END, VALIDATION_END, load_ett

LENGTH = 96
NETWORKS = ("Autoformer", "TimesNet", "LSTNet", "HybridRNN")


def through_sktime(name: str, params: dict, y: pd.DataFrame) -> tuple[np.ndarray, float, float]:
    model = getattr(tsext.sktime, f"{name}Forecaster")(**params)
    if name in NETWORKS:
        model.set_params(validation_size=VALIDATION_END - TRAIN_END)
    start = time.perf_counter()
    model.fit(y[: VALIDATION_END if name in NETWORKS else TRAIN_END])
    fitted = time.perf_counter()
    model.update(y[TRAIN_END:VALIDATION_END], update_params=False)
    splitter = SlidingWindowSplitter(np.arange(1, LENGTH + 1), window_length=1)
    table = model.update_predict(y[VALIDATION_END - 1 :], splitter, update_params=False)
    done = time.perf_counter()
    cells = table.to_numpy().reshape(len(table), -1, y.shape[1])
    forecasts = np.stack([cells[i : i + LENGTH, i] for i in range(cells.shape[1])])
    return forecasts, fitted - start, done - fitted


def through_darts(name: str, params: dict, y: pd.DataFrame) -> tuple[np.ndarray, float, float]:
    series, model = TimeSeries.from_dataframe(y), getattr(tsext.darts, f"{name}Model")(**params)
    validation = series[TRAIN_END - LENGTH : VALIDATION_END] if name in NETWORKS else None
    start = time.perf_counter()
    model.fit(series[:TRAIN_END], val_series=validation)
    fitted = time.perf_counter()
    forecasts = model.historical_forecasts(
        series,
        start=y.index[VALIDATION_END],
        forecast_horizon=LENGTH,
        retrain=False,
        last_points_only=False,
    )
    done = time.perf_counter()
    return np.stack([one.values() for one in forecasts]), fitted - start, done - fitted


HOSTS = {"sktime": through_sktime, "darts": through_darts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["ETTh1", "ETTh2"])
    parser.add_argument("--models", nargs="+", default=["SeasonalNaive", "Linear", *NETWORKS])
    parser.add_argument("--hosts", nargs="+", default=list(HOSTS), choices=HOSTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--params", type=ast.literal_eval, default={}, help="a dict of settings")
    options = parser.parse_args()
    print("| Data | Model | Host | Windows | MSE | MAE | Fit (s) | Backtest (s) | MSE by seed |")
    for data in options.data:
        y = load_ett(data)
        truth = np.lib.stride_tricks.sliding_window_view(y[VALIDATION_END:], LENGTH, axis=0).mT
        for name in options.models:
            lengths = {"input_chunk_length": LENGTH, "output_chunk_length": LENGTH}
            params = {} if name == "SeasonalNaive" else lengths | options.params
            seeds = [{"random_state": seed} for seed in range(options.seeds)]
            for host in options.hosts:
                runs = []
                for seed in seeds if name in NETWORKS else [{}]:
                    forecasts, *times = HOSTS[host](name, params | seed, y)
                    runs.append(
                        [np.square(forecasts - truth).mean(), abs(forecasts - truth).mean(), *times]
                    )
                mse, mae, fit, backtest = np.mean(runs, axis=0)
                each = " ".join(f"{run[0]:.4f}" for run in runs)
                print(
                    f"| {data} | {name} | {host} | {len(forecasts)} | {mse:.4f} | {mae:.4f} | "
                    f"{fit:.2f} | {backtest:.2f} | {each} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
