"""NBEATS and DeepAR beside Darts' and neuralforecast's, at the same size, batch and threads.

The data is 100 series of M4 Hourly. Times are CPU time, so run it on one thread. Darts has no
DeepAR; its RNNModel with a likelihood stands in. Arguments choose the models.
"""

import functools
import logging
import sys
import time
import warnings

import darts.models
import neuralforecast.models
from darts import TimeSeries
from darts.utils.likelihood_models import GaussianLikelihood
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import DistributionLoss

import tsext.darts
import tsext.sktime
from protocol import WARM_UP, seconds, step_seconds
from tsext import datasets

WINDOW, HORIZON, PATHS, STEPS = 168, 48, 200, 5
QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
hourly, _ = datasets.load("M4/Hourly").to_numpy()
values = [(one / one.mean()).astype("f4") for one in hourly[::4][:100]]
series, panel = [TimeSeries.from_values(one) for one in values], datasets.as_panel(values)
table = panel.rename_axis(["unique_id", "ds"]).reset_index()


def fit_darts_own(name: str, batch: int, width: int, steps: int) -> object:
    trainer = QUIET | {"max_steps": steps, "enable_checkpointing": False}
    common = {"input_chunk_length": WINDOW, "batch_size": batch, "pl_trainer_kwargs": trainer}
    if name == "NBEATS":
        sizes = {"num_stacks": 3, "num_blocks": 1, "num_layers": 4, "layer_widths": width}
        return darts.models.NBEATSModel(output_chunk_length=HORIZON, **sizes, **common).fit(series)
    sizes = {"hidden_dim": width, "n_rnn_layers": 2, "training_length": WINDOW + HORIZON}
    model = darts.models.RNNModel(model="LSTM", likelihood=GaussianLikelihood(), **sizes, **common)
    return model.fit(series)


def fit_neuralforecast(name: str, batch: int, width: int, steps: int) -> NeuralForecast:
    sizes = {"lstm_hidden_size": width, "lstm_n_layers": 2, "lstm_dropout": 0.0}
    sizes |= {
        "trajectory_samples": PATHS,
        "loss": DistributionLoss("Normal", level=[80], num_samples=PATHS),
    }
    if name == "NBEATS":
        sizes = {"stack_types": ["identity"] * 3, "mlp_units": [[width, width]] * 3}
    model = getattr(neuralforecast.models, name)(
        h=HORIZON, input_size=WINDOW, windows_batch_size=batch, max_steps=steps, **sizes, **QUIET
    )
    peer = NeuralForecast([model], freq=1)
    peer.fit(table)
    return peer


def settings(name: str, batch: int, width: int, steps: int) -> dict:
    lengths = {"input_chunk_length": WINDOW, "output_chunk_length": HORIZON, "season_length": 24}
    own = {"n_estimators": 1} if name == "NBEATS" else {"likelihood": "gaussian"}
    return (
        lengths
        | own
        | {"d_model": width, "batch_size": batch, "max_steps": steps, "validation_size": 0}
    )


def fit_sktime(name: str, *sizes: int) -> object:
    return getattr(tsext.sktime, f"{name}Forecaster")(**settings(name, *sizes)).fit(panel)


def fit_darts(name: str, *sizes: int) -> object:
    return getattr(tsext.darts, f"{name}Model")(**settings(name, *sizes)).fit(series)


def report(work: str, times: list[float]) -> None:
    cells = " | ".join(f"{one:.3g}" for one in times)
    print(f"| {work} | {cells} | {min(times[:2]) / max(times[2:]):.1f}x |", flush=True)


def paths() -> None:
    own, peer, forecaster, model = (fit("DeepAR", 64, 40, 2) for fit in FITS)
    forecasts = [
        lambda: own.predict(HORIZON, series, num_samples=PATHS, batch_size=2000),
        peer.predict,
        lambda: forecaster.predict_interval(range(1, HORIZON + 1), coverage=0.8),
        lambda: model.predict(HORIZON, series, num_samples=PATHS),
    ]
    times = [seconds(forecast, clock=time.process_time) for forecast in forecasts]
    report(f"DeepAR: {PATHS} paths of 100 series", times)


FITS = fit_darts_own, fit_neuralforecast, fit_sktime, fit_darts

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    chosen = sys.argv[1:] or ["NBEATS", "DeepAR"]
    print("| Work | Darts' own (s) | neuralforecast (s) | sktime (s) | Darts (s) | Speed-up |")
    for case in (("NBEATS", 256, 256), ("NBEATS", 1024, 512), ("DeepAR", 64, 40)):
        if case[0] in chosen:
            runs = [functools.partial(fit, *case, WARM_UP + STEPS) for fit in FITS]
            times = step_seconds(runs, rounds=2 if case[0] == "NBEATS" else 5)
            report("{}, batch {}, width {}: step".format(*case), times)
    if "DeepAR" in chosen:
        paths()
