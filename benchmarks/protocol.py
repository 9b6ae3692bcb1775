"""Timing, for the speed benchmarks."""

import statistics
import time
from collections.abc import Callable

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


def step_seconds(fit: Callable[[], object]) -> float:
    """The mean CPU time between the optimiser's steps in any library's fit, after `WARM_UP`."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    ends = []
    with register_optimizer_step_post_hook(lambda *_: ends.append(time.process_time())):
        fit()
    return (ends[-1] - ends[WARM_UP - 1]) / (len(ends) - WARM_UP)
