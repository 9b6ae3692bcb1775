"""CPU time and peak memory of Linear's core on a large panel, and its time at a long horizon."""

import time
import tracemalloc

import numpy as np

from tsext.core import Origins, Panel, Record
from tsext_builtin.linear import Linear

N_SERIES, LENGTH, HORIZON = 20_000, 120, 12


def monthly_panel() -> Panel:
    """Seasonal random walks of many sizes."""
    rng, months = np.random.default_rng(0), np.arange("2010-01", "2020-01", dtype="M8[M]")
    values = 100 + rng.normal(size=(N_SERIES, LENGTH)).cumsum(axis=1)
    values += 5 * np.sin(2 * np.pi * np.arange(LENGTH) / 12)
    values *= rng.lognormal(size=(N_SERIES, 1))
    times = months.astype("M8[s]")
    return Panel(
        values.reshape(-1, 1),
        LENGTH * np.arange(N_SERIES + 1),
        lambda number: Record(values[number, :, None], times=times),
        lambda: np.tile(times, N_SERIES),
        numbers=np.arange(N_SERIES),
        offsets=np.zeros(N_SERIES, dtype=int),
    )


def run(panel: Panel) -> tuple[float, float]:
    """The seconds of `fit` and of `predict`."""
    start = time.process_time()
    model = Linear(output_chunk_length=HORIZON).fit(panel)
    fitted = time.process_time()
    model.predict(panel, Origins(panel.lengths, np.arange(N_SERIES + 1)), HORIZON)
    return fitted - start, time.process_time() - fitted


def long_horizon() -> float:
    """The seconds to fit one series of 40,000 steps for 5,000 steps ahead."""
    steps = np.arange(40_000)
    values = np.sin(steps / 3.8) + np.random.default_rng(0).normal(0, 0.05, len(steps)).cumsum()
    start = time.process_time()
    Linear(output_chunk_length=5000).fit([Record(values[:, None])])
    return time.process_time() - start


if __name__ == "__main__":
    for call in ("first", "second"):
        print(call, "call: fit {:.2f} s, predict {:.2f} s".format(*run(monthly_panel())))
    print(f"5,000 steps ahead: fit {long_horizon():.1f} s")
    panel = monthly_panel()
    tracemalloc.start()
    run(panel)
    print(f"peak above the input: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
