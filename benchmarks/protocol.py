"""The long-horizon protocol of the Autoformer and TimesNet papers, and timing helpers."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

TRAIN_END, VALIDATION_END, TEST_END = 8640, 11520, 14400


def data_path(*parts: str) -> Path:
    """A file in the folder that TSEXT_DATA names."""
    if "TSEXT_DATA" not in os.environ:
        raise SystemExit("Set TSEXT_DATA to the folder that holds the benchmark data.")
    return Path(os.environ["TSEXT_DATA"], *parts)


def load_ett(name: str) -> pd.DataFrame:
    """The rows that the protocol uses, standardised with the training rows' statistics."""
    path = data_path("forecasting", "ETT-small", f"{name}.csv")
    frame = pd.read_csv(path, index_col="date", parse_dates=True).asfreq("h")[:TEST_END]
    return (frame - frame[:TRAIN_END].mean()) / frame[:TRAIN_END].std(ddof=0)


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time of an action."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
