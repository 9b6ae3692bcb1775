"""Timing, for the speed benchmarks."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from unittest import mock

# A network's first steps set up its memory and kernels.
WARM_UP = 2


def seconds(
    action: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median time of an action, by default on the wall clock."""
    times = []
    for _ in range(repeats):
        start = clock()
        action()
        times.append(clock() - start)
    return statistics.median(times)


def step_seconds(fits: Sequence[Callable[[], object]], rounds: int = 1) -> list[float]:
    """Each fit's CPU time for a training step. They take turns, and the quickest round counts."""
    times = [[_mean_step(fit) for fit in fits] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def call_seconds(calls: Sequence[Callable[[], object]], rounds: int = 3) -> list[float]:
    """Each call's CPU time. They take turns, and the quickest round counts."""
    times = [[seconds(call, clock=time.process_time) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def _mean_step(fit: Callable[[], object]) -> float:
    """The mean CPU time between the optimiser's steps in any library's fit, after `WARM_UP`."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from tsext.nn._adamw import AdamW
    from tsext_builtin.globalrnn.cocob import COCOB

    ends = []

    def note(*_: object) -> None:
        ends.append(time.process_time())

    def noted(kind: type) -> AbstractContextManager:
        step = kind.step
        return mock.patch.object(kind, "step", lambda optimizer: note(step(optimizer)))

    with noted(AdamW), noted(COCOB), register_optimizer_step_post_hook(note):
        fit()
    return (ends[-1] - ends[WARM_UP - 1]) / (len(ends) - WARM_UP)
