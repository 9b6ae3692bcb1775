"""Accuracy on M4, Tourism and Exchange, with only the window, the horizon and the season set."""

import argparse
import time

import numpy as np
import pandas as pd
from darts import TimeSeries

import competitions
import tsext.darts
import tsext.sktime
from protocol import data_path

# Data, model, window and season. The windows were chosen one horizon before the test values.
CASES = {
    "naive2": ("Hourly", "Naive2", None, 24),
    "nbeats-hourly": ("Hourly", "NBEATS", 336, 24),
    "deepar-hourly": ("Hourly", "DeepAR", 240, 24),
    "globalrnn-hourly": ("Hourly", "GlobalRNN", 168, 24),
    "nbeats-weekly": ("Weekly", "NBEATS", 208, 1),
    "globalrnn-tourism": ("tourism_monthly", "GlobalRNN", 30, 12),
}


def compete(data: str, name: str, window: int | None, season: int, seed: int) -> None:
    train, test, lag = competitions.load(data)
    history = competitions.as_panel(train)
    truth = competitions.as_panel(list(test), [len(values) for values in train])
    params = {"input_chunk_length": window, "random_state": seed} if window else {}
    forecaster = getattr(tsext.sktime, f"{name}Forecaster")(season_length=season, **params)
    start = time.perf_counter()
    forecaster.fit(history, fh=range(1, test.shape[1] + 1))
    elapsed, forecast = time.perf_counter() - start, forecaster.predict()
    smape, mase, owa = (
        metric(truth, forecast, y_train=history)
        for metric in (
            tsext.sktime.SMAPE(),
            tsext.sktime.MASE(season_length=lag),
            tsext.sktime.OWA(season_length=lag),
        )
    )
    coverage = ""
    if forecaster.get_tag("capability:pred_int"):
        low, high = forecaster.predict_interval(coverage=0.8).to_numpy().T
        coverage = f"{np.mean((low <= test.ravel()) & (test.ravel() <= high)):.1%}"
    scores = f"{100 * smape:.3f} | {mase:.3f} | {owa:.3f}"
    print(f"| {data} | {name} | {scores} | {coverage} | {elapsed:.0f} |", flush=True)


def exchange(seed: int) -> None:
    """The protocol of LSTNet's paper: 60/20/20, and only the step h ahead is scored."""
    path = data_path("forecasting", "exchange_rate", "exchange_rate.txt.gz")
    series = TimeSeries.from_values(pd.read_csv(path, header=None).to_numpy())
    train_end, validation_end = int(0.6 * len(series)), int(0.8 * len(series))
    print("| h | RSE | Repeat-last's RSE | CORR | Fit (s) |")
    for horizon in (3, 6, 12, 24):
        lengths = {"input_chunk_length": 168, "output_chunk_length": horizon}
        model, start = tsext.darts.LSTNetModel(**lengths, random_state=seed), time.perf_counter()
        model.fit(series[:train_end], val_series=series[train_end - 168 : validation_end])
        elapsed = time.perf_counter() - start
        ours, naive = (
            one.historical_forecasts(
                series, start=validation_end - horizon + 1, forecast_horizon=horizon, retrain=False
            )
            for one in (model, tsext.darts.SeasonalNaiveModel().fit(series[:train_end]))
        )
        scores = (
            tsext.darts.rse(series, ours),
            tsext.darts.rse(series, naive),
            tsext.darts.corr(series, ours),
        )
        print(
            f"| {horizon} | {' | '.join(f'{s:.4f}' for s in scores)} | {elapsed:.0f} |", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases", nargs="+", default=[*CASES, "exchange"], choices=[*CASES, "exchange"]
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Data | Model | sMAPE | MASE | OWA | 80% interval covers | Fit (s) |")
    for case in options.cases:
        exchange(options.seed) if case == "exchange" else compete(*CASES[case], options.seed)
