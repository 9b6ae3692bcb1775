"""Timing, for the speed benchmarks."""

import statistics
import time
from collections.abc import Callable


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time of an action."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
