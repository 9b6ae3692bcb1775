"""Training and backtest time beside neuralforecast, at the same size, batch and threads.

neuralforecast's networks take one channel, so both libraries get ETTh1's OT column, and neither
gets calendar inputs. Times are CPU time, so run it on one thread. Arguments choose the models.
"""

import functools
import logging
import sys
import time
import warnings

import neuralforecast.models
import numpy as np
from darts import TimeSeries
from neuralforecast import NeuralForecast
from sktime.split import SlidingWindowSplitter

import tsext.darts
import tsext.sktime
from protocol import WARM_UP, seconds, step_seconds
from tsext import datasets

BATCH, ORIGINS = 32, 1000
# Model, d_model, d_ff, window and horizon, timed steps, and the target speed-up for a step.
CASES = [
    ("TimesNet", 16, 32, 96, 4, 5),
    ("Autoformer", 64, 128, 96, 8, 2),
    ("Autoformer", 512, 2048, 96, 2, 2),
    ("Autoformer", 64, 128, 720, 2, 2),
    ("PatchTST", 16, 128, 336, 16, 2),
    ("PatchTST", 128, 256, 336, 5, 2),
]
PAPER = {
    "TimesNet": {"n_layers": 2, "n_periods": 5},
    "Autoformer": {"encoder_layers": 2},
    "PatchTST": {"n_layers": 3, "n_heads": 4},
}
ett = datasets.load("ETTh1")
y, TRAIN_END = ett.standardized()["OT"], len(ett.train)
series = TimeSeries.from_series(y)
table = y.rename("y").rename_axis("ds").reset_index().assign(unique_id=0)


def fit_peer(name: str, d_model: int, d_ff: int, length: int, steps: int) -> NeuralForecast:
    sizes = {"conv_hidden_size": d_ff}
    if name == "PatchTST":
        sizes = {"linear_hidden_size": d_ff, "n_heads": 4, "dropout": 0.3}
    model = getattr(neuralforecast.models, name)(
        h=length,
        input_size=length,
        hidden_size=d_model,
        **sizes,
        windows_batch_size=BATCH,
        inference_windows_batch_size=4 * BATCH,
        max_steps=steps,
        enable_progress_bar=False,
        enable_model_summary=False,
        logger=False,
    )
    peer = NeuralForecast([model], freq="h")
    peer.fit(table[:TRAIN_END])
    return peer


def settings(name: str, d_model: int, d_ff: int, length: int, steps: int) -> dict:
    lengths = {"input_chunk_length": length, "output_chunk_length": length}
    training = {"max_steps": steps, "batch_size": BATCH, "validation_size": 0, "random_state": 0}
    training["linear_start"] = False
    return PAPER[name] | lengths | training | {"d_model": d_model, "d_ff": d_ff, "calendar": False}


def fit_sktime(name: str, *sizes: int) -> object:
    return getattr(tsext.sktime, f"{name}Forecaster")(**settings(name, *sizes)).fit(y[:TRAIN_END])


def fit_darts(name: str, *sizes: int) -> object:
    return getattr(tsext.darts, f"{name}Model")(**settings(name, *sizes)).fit(series[:TRAIN_END])


def backtest_times(case: list) -> list[float]:
    horizon = case[-1]
    end = TRAIN_END + ORIGINS + horizon - 1
    peer, forecaster, model = (fit(*case, WARM_UP) for fit in (fit_peer, fit_sktime, fit_darts))
    splitter = SlidingWindowSplitter(np.arange(1, horizon + 1), window_length=1)
    options = {"forecast_horizon": horizon, "retrain": False, "last_points_only": False}
    backtests = [
        lambda: peer.cross_validation(table[:end], n_windows=ORIGINS, use_fitted=True),
        lambda: forecaster.update_predict(y[TRAIN_END - 1 : end], splitter, update_params=False),
        lambda: model.historical_forecasts(series[:end], start=y.index[TRAIN_END], **options),
    ]
    return [seconds(backtest, clock=time.process_time) for backtest in backtests]


def report(work: str, case: list, times: list[float], target: object) -> None:
    name, d_model, d_ff, length = case
    cells = " | ".join(f"{one:.3g}" for one in times)
    ratio = times[0] / max(times[1:])
    print(
        f"| {name} {d_model}/{d_ff}, {length} | {work} | {cells} | {ratio:.1f}x | {target} |",
        flush=True,
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print("| Model | Work | neuralforecast (s) | sktime (s) | Darts (s) | Speed-up | Target |")
    chosen = [case for case in CASES if case[0] in (sys.argv[1:] or PAPER)]
    for *case, steps, target in chosen:
        fits = fit_peer, fit_sktime, fit_darts
        runs = [functools.partial(fit, *case, WARM_UP + steps) for fit in fits]
        times = step_seconds(runs, rounds=3 if case[0] == "PatchTST" else 1)
        report("training step", case, times, f"{target}x")
    for (*case, _, _), target in zip(CASES, ["3x", "none"], strict=False):
        if case[0] in (sys.argv[1:] or PAPER):
            report(f"{ORIGINS} origins", case, backtest_times(case), target)
