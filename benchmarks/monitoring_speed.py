"""CPU time of Online beside river, of a fleet's tick, and of MatrixProfile beside stumpy.

Run it on one thread, with river and stumpy installed. Arguments choose among the three parts:

    OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 python benchmarks/monitoring_speed.py fleet
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries

import tsext.darts
import tsext.sktime

RNG = np.random.default_rng(0)


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The median CPU time of some work, after one run that compiles it."""
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times[1:])


def load(length: int) -> Any:
    """A daily cycle of 5-minute steps with noise, between 0 and 1 as river needs."""
    return 0.5 + 0.2 * np.sin(2 * np.pi * np.arange(length) / 288) + RNG.normal(0, 0.03, length)


def online() -> None:
    """Microseconds for each point, scored and learned."""
    from river.anomaly import HalfSpaceTrees

    train, points, batch = load(5000), load(20_000).tolist(), load(200_000)
    trees, rows = HalfSpaceTrees(seed=0), [{"value": value} for value in points]
    peer = seconds(lambda: [(trees.score_one(row), trees.learn_one(row)) for row in rows])
    print(f"river's HalfSpaceTrees: {(peer := 1e6 * peer / len(rows)):.2f}")
    detector = tsext.sktime.OnlineDetector().fit(train)
    scorer = tsext.darts.OnlineScorer().fit(TimeSeries.from_values(train))
    series = TimeSeries.from_times_and_values(pd.RangeIndex(5000, 205_000), batch)
    jobs = {
        "batch, sktime": (lambda: detector.transform_scores(batch), len(batch)),
        "batch, Darts": (lambda: scorer.score(series), len(batch)),
        "update_point, sktime": (lambda: [*map(detector.update_point, points)], len(points)),
        "update_point, Darts": (lambda: [*map(scorer.update_point, points)], len(points)),
        "update_scores of one row, sktime": (
            lambda: [*map(detector.update_scores, batch[:100, None])],
            100,
        ),
    }
    for name, (work, count) in jobs.items():
        ours = 1e6 * seconds(work) / count
        print(f"Online, {name}: {ours:.2f} ({peer / ours:.2f}x)")


def fleet(n_series: int = 10_000, length: int = 300, n_ticks: int = 40) -> None:
    """Milliseconds for one tick of series of one column."""
    names = [f"server {number}" for number in range(n_series)]
    times = pd.date_range("2024-01-01", periods=length + 2 * n_ticks, freq="5min")

    def panel(steps: pd.Index) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([names, steps])
        return pd.DataFrame({"cpu": RNG.normal(size=len(index))}, index)

    for detector in (tsext.sktime.OnlineDetector(), tsext.sktime.KMeansDetector(causal=True)):
        detector.fit(panel(times[:length]))
        ticks = iter([panel(times[row : row + 1]) for row in range(length, len(times))])
        for method in (detector.update_scores, detector.update_alerts):
            each = seconds(lambda: [method(next(ticks)) for _ in range(n_ticks // 4)])  # noqa: B023
            print(f"{type(detector).__name__}.{method.__name__}: {4e3 * each / n_ticks:.1f}")


def profile(length: int = 20_000, window: int = 100) -> None:
    """Seconds for the z-normalised distances from new data to training data, and to itself."""
    import stumpy

    train, test = RNG.normal(size=(2, length)).cumsum(axis=1)
    settings = {"window": window, "causal": True, "normalization": "standard"}
    detector = tsext.sktime.MatrixProfileDetector(**settings)
    later = pd.Series(test, pd.RangeIndex(2 * length, 3 * length))
    print(
        f"fit, which sets the threshold: {seconds(lambda: detector.fit(pd.Series(train)), 1):.2f}"
    )
    joins = {
        "new data": (later, lambda: stumpy.stump(test, window, train, ignore_trivial=False)),
        "self-join": (pd.Series(train), lambda: stumpy.stump(train, window)),
    }
    for name, (data, peer) in joins.items():
        ours = seconds(lambda: detector.transform_scores(data), 1)  # noqa: B023
        scores = detector.transform_scores(data)["scores"][window - 1 :]
        error, theirs = np.abs(scores - peer()[:, 0].astype(float)).max(), seconds(peer, 1)
        print(f"{name}: {ours:.2f}, stumpy {theirs:.2f} ({theirs / ours:.1f}x), error {error:.0e}")


if __name__ == "__main__":
    for job in sys.argv[1:] or ("online", "fleet", "profile"):
        {"online": online, "fleet": fleet, "profile": profile}[job]()
