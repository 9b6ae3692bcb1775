"""The share of one core's arithmetic limit that each network's training step, and DTW, reach.

The limit is the rate of a large matrix product in the same precision. A network's operations are
those of its matrix products and convolutions, as torch counts them; a cell of DTW has two
minima, and three operations for each channel. Times are CPU time. Arguments choose the tasks.
"""

import contextlib
import functools
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import protocol
import tsext
import tsext.sktime
from registry_jobs import CASE_TASKS, job
from tsext.nn import NeuralCore
from tsext.nn._training import _Trainer
from tsext.nn.devices import has_bfloat16
from tsext.testing._driver import drivers_for

WARM_UP, STEPS, SIDE = 2, 8, 1536
seconds = functools.partial(protocol.seconds, clock=time.process_time)


def limit(dtype: torch.dtype) -> float:
    matrix = torch.randn(SIDE, SIDE).to(dtype)
    return 2 * SIDE**3 / min(seconds(lambda: matrix @ matrix) for _ in range(5))


def counted(step: Callable[[], object]) -> float:
    # The counter can't see into oneDNN's LSTM, and leaves out products that are added in place.
    products = torch.ops.aten.addmm_, torch.ops.aten.baddbmm_
    in_place = dict.fromkeys(products, lambda _, a, b, **__: 2 * np.prod(a) * b[-1])
    counter = FlopCounterMode(display=False, custom_mapping=in_place)
    with torch.backends.mkldnn.flags(enabled=False), counter:
        step()
    return counter.get_total_flops()


def mean_over_steps(run: Callable[[], object], measure: Callable[..., float]) -> tuple[float, bool]:
    """A measure's mean over some training steps of a job, and whether they are in bfloat16."""
    original, values = _Trainer._train_step, []

    def step(trainer: Any, rows: Any) -> torch.Tensor:
        values.append((measure(lambda: original(trainer, rows)), trainer.is_mixed))
        if len(values) == WARM_UP + STEPS:
            raise InterruptedError
        return torch.zeros(())

    with mock.patch.object(_Trainer, "_train_step", step), contextlib.suppress(InterruptedError):
        run()
    return float(np.mean(values[WARM_UP:], axis=0)[0]), values[0][1]


def report(name: str, operations: float, duration: float, dtype: torch.dtype) -> None:
    rate, kind = operations / duration, str(dtype).removeprefix("torch.")
    print(
        f"| {name} | {kind} | {1000 * duration:.1f} | {rate / LIMITS[dtype]:.0%} |",
        flush=True,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    halves = [torch.bfloat16] if has_bfloat16(torch.device("cpu")) else []
    LIMITS = {dtype: limit(dtype) for dtype in (*halves, torch.float32, torch.float64)}
    print(*(f"{dtype}: {rate / 1e9:.0f} GFLOP/s" for dtype, rate in LIMITS.items()), sep="\n")
    print("| Estimator | Precision | Step (ms) | Share |")
    for estimator in tsext.all_estimators():
        # A regressor is its classifier's network, a search trains many, and Chronos need not train.
        has_own_step = {"search", "zero_shot"}.isdisjoint(estimator.capabilities)
        is_chosen = estimator.task in (sys.argv[1:] or {estimator.task} - {"regress"})
        if issubclass(estimator.source, NeuralCore) and is_chosen and has_own_step:
            driver = drivers_for(estimator)["darts"]
            shape = "usual" if estimator.task in CASE_TASKS else "long"
            run = job(driver, driver.public, {"random_state": 0}, shape)
            (operations, _), (duration, is_mixed) = (
                mean_over_steps(run, m) for m in (counted, seconds)
            )
            report(
                estimator.public_names["sktime"],
                operations,
                duration,
                torch.bfloat16 if is_mixed else torch.float32,
            )
    for n_channels in (1, 10):
        X = np.random.default_rng(0).normal(size=(64, n_channels, 301))
        distance = tsext.sktime.DTWDistance(n_jobs=1)
        duration = min(seconds(lambda X=X, distance=distance: distance(X, X + 1)) for _ in range(3))
        report(
            f"DTW, {n_channels} channels",
            (2 + 3 * n_channels) * (64 * 301) ** 2,
            duration,
            torch.float64,
        )
