"""Training and backtest time beside neuralforecast, at the same size, batch and threads.

neuralforecast's networks take one channel, so both libraries get ETTh1's OT column, and neither
gets calendar inputs. HybridRNN also meets Darts' BlockRNNModel, and the two networks that no
package offers meet plain torch. Times are CPU time, so run it on one thread. Arguments choose the
models.
"""

import functools
import logging
import sys
import warnings
from collections.abc import Callable

import neuralforecast.models
import numpy as np
import torch
from darts import TimeSeries
from darts.models import BlockRNNModel
from neuralforecast import NeuralForecast
from sktime.split import SlidingWindowSplitter

import plain_networks as plain
import tsext.darts
import tsext.sktime
from protocol import WARM_UP, call_seconds, step_seconds
from tsext import datasets

BATCH, ORIGINS = 32, 1000
QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
# Model, d_model, d_ff, window and horizon, timed steps, and whether a backtest is timed too.
CASES = [
    ("TimesNet", 16, 32, 96, 4, True),
    ("Autoformer", 64, 128, 96, 8, True),
    ("Autoformer", 512, 2048, 96, 2, False),
    ("Autoformer", 64, 128, 720, 2, False),
    ("PatchTST", 16, 128, 336, 16, True),
    ("PatchTST", 128, 256, 336, 5, False),
]
PAPER = {
    "TimesNet": {"n_layers": 2, "n_periods": 5},
    "Autoformer": {"encoder_layers": 2},
    "PatchTST": {"n_layers": 3, "n_heads": 4},
}
# Model, window and horizon, and the settings that are not its defaults.
RECURRENT = [
    ("HybridRNN", 96, 24, {"cell": "gru"}),
    ("HybridRNN", 96, 24, {"cell": "lstm"}),
    ("LSTNet", 96, 24, {"season_length": 24}),
    ("GlobalRNN", 30, 24, {"cell": "peephole", "stl": False}),
    ("GlobalRNN", 30, 24, {"cell": "lstm", "stl": False}),
]
ett = datasets.load("ETTh1")
y, TRAIN_END = ett.standardized()["OT"], len(ett.train)
series = TimeSeries.from_series(y).astype("float32")
table = y.rename("y").rename_axis("ds").reset_index().assign(unique_id=0)

#: Fits a model for some steps, and returns its backtest.
Fit = Callable[[int], Callable[[], object]]


def in_neuralforecast(name: str, length: int, horizon: int, **sizes: object) -> Fit:
    def fit(steps: int) -> Callable[[], object]:
        batches = {"windows_batch_size": BATCH, "inference_windows_batch_size": 4 * BATCH}
        model = getattr(neuralforecast.models, name)(
            h=horizon, input_size=length, max_steps=steps, **sizes, **batches, **QUIET
        )
        peer = NeuralForecast([model], freq="h")
        peer.fit(table[:TRAIN_END])
        rows = table[: TRAIN_END + ORIGINS + horizon - 1]
        return lambda: peer.cross_validation(rows, n_windows=ORIGINS, use_fitted=True)

    return fit


def darts_backtest(model: object, horizon: int, **options: object) -> Callable[[], object]:
    options |= {"forecast_horizon": horizon, "retrain": False, "last_points_only": False}
    rows = series[: TRAIN_END + ORIGINS + horizon - 1]
    return lambda: model.historical_forecasts(rows, start=y.index[TRAIN_END], **options)


def in_darts_own(cell: str, length: int, horizon: int) -> Fit:
    def fit(steps: int) -> Callable[[], object]:
        trainer = QUIET | {"max_steps": steps, "enable_checkpointing": False}
        model = BlockRNNModel(
            length, horizon, model=cell, hidden_dim=64, batch_size=BATCH, pl_trainer_kwargs=trainer
        )
        model.fit(series[:TRAIN_END])
        return darts_backtest(model, horizon, predict_kwargs={"batch_size": 4 * BATCH})

    return fit


def in_plain_torch(network: torch.nn.Module, length: int) -> Fit:
    windows = torch.tensor(series.values()).unfold(0, length, 1).mT

    def fit(steps: int) -> Callable[[], object]:
        plain.train(network, windows[: TRAIN_END - length], BATCH, steps)
        return lambda: plain.predict(network, windows[TRAIN_END - length :][:ORIGINS])

    return fit


def in_hosts(name: str, length: int, horizon: int, **sizes: object) -> list[Fit]:
    settings = sizes | {"input_chunk_length": length, "output_chunk_length": horizon}
    settings |= {"batch_size": BATCH, "validation_size": 0, "random_state": 0}
    settings |= {"linear_start": False, "calendar": False}

    def through_sktime(steps: int) -> Callable[[], object]:
        model = getattr(tsext.sktime, f"{name}Forecaster")(**settings, max_steps=steps)
        model.fit(y[:TRAIN_END])
        splitter = SlidingWindowSplitter(np.arange(1, horizon + 1), window_length=1)
        rows = y[TRAIN_END - 1 : TRAIN_END + ORIGINS + horizon - 1]
        return lambda: model.update_predict(rows, splitter, update_params=False)

    def through_darts(steps: int) -> Callable[[], object]:
        model = getattr(tsext.darts, f"{name}Model")(**settings, max_steps=steps)
        return darts_backtest(model.fit(series[:TRAIN_END]), horizon)

    return [through_sktime, through_darts]


def recurrent_peers(name: str, length: int, horizon: int, cell: str = "") -> dict[str, Fit]:
    if name == "LSTNet":
        return {"plain torch": in_plain_torch(plain.LSTNet(horizon, length), length)}
    if name == "GlobalRNN":
        kind = torch.nn.LSTM if cell == "lstm" else plain.PeepholeLSTM
        return {"plain torch": in_plain_torch(plain.GlobalRNN(kind, length, horizon), length + 15)}
    sizes = {"encoder_n_layers": 1, "encoder_hidden_size": 64, "decoder_layers": 1}
    return {
        "Darts' own": in_darts_own(cell.upper(), length, horizon),
        "neuralforecast": in_neuralforecast(cell.upper(), length, horizon, **sizes),
    }


def report(label: str, peers: dict[str, Fit], ours: list[Fit], steps: int, rounds: int) -> None:
    """Time a training step, or with no steps the backtest."""
    fits = [*peers.values(), *ours]
    if steps:
        times = step_seconds([functools.partial(fit, WARM_UP + steps) for fit in fits], rounds)
    else:
        times = call_seconds([fit(WARM_UP) for fit in fits], rounds)
    work = "training step" if steps else f"{ORIGINS} origins"
    theirs = ", ".join(f"{peer} {one:.3g}" for peer, one in zip(peers, times, strict=False))
    ratio = min(times[:-2]) / max(times[-2:])
    cells = label, work, theirs, f"{times[-2]:.3g}", f"{times[-1]:.3g}", f"{ratio:.1f}x"
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print("| Model | Work | Peers (s) | sktime (s) | Darts (s) | Speed-up |")
    chosen = sys.argv[1:] or [case[0] for case in (*CASES, *RECURRENT)]
    for name, d_model, d_ff, length, steps, is_backtested in CASES:
        if name in chosen:
            sizes = {"conv_hidden_size": d_ff}
            if name == "PatchTST":
                sizes = {"linear_hidden_size": d_ff, "n_heads": 4, "dropout": 0.3}
            peer = in_neuralforecast(name, length, length, hidden_size=d_model, **sizes)
            ours = in_hosts(name, length, length, d_model=d_model, d_ff=d_ff, **PAPER[name])
            label, rounds = f"{name} {d_model}/{d_ff}, {length}", 3 if name == "PatchTST" else 1
            for count in (steps, 0) if is_backtested else (steps,):
                report(label, {"neuralforecast": peer}, ours, count, rounds)
    for name, length, horizon, sizes in RECURRENT:
        if name in chosen:
            peers = recurrent_peers(name, length, horizon, sizes.get("cell", ""))
            ours, label = (
                in_hosts(name, length, horizon, **sizes),
                f"{name} {sizes.get('cell', '')}".strip(),
            )
            for count in (16, 0):
                report(label, peers, ours, count, rounds=3)
