"""How much a busy process beside it slows each estimator: python busy_machine.py [NAME ...].

Run it on two idle cores of a Linux machine (`taskset -c 0,1`), without OMP_NUM_THREADS. "Idle" is
the time with tsext's care for threads over that without it, and "busy" the time beside a
spinning process over the idle one. Estimators that keep to one thread are listed, and not timed.
"""

import contextlib
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from unittest import mock

import numpy as np

import tsext
from protocol import seconds
from registry_jobs import CASE_TASKS, Job, job
from tsext.core import _blas, _sharing
from tsext.testing._driver import drivers_for

TASKS = ("forecast", "classify", "detect", "segment", "transform", "embed", "cluster", "distance")
# Only the length of the work differs from the defaults.
SHORTER = {"max_steps": 10, "n_init": 1, "max_samples": 1000, "random_state": 0, "verbose": False}
SECONDS_OF_A_TIMING, N_ROUNDS = 1.0, 3


def jobs(names: list[str]) -> Iterator[tuple[str, Job]]:
    for estimator in tsext.all_estimators():
        name, has = estimator.public_names["sktime"], estimator.source.parameter_names()
        is_usual = estimator.task in TASKS and not {"search", "zero_shot"} & {
            *estimator.capabilities
        }
        if name in names if names else is_usual and estimator.package == "tsext":
            driver = drivers_for(estimator)["sktime"]
            params = {key: value for key, value in SHORTER.items() if key in has}
            if "max_steps" in has and estimator.task in CASE_TASKS and "n_estimators" in has:
                params["n_estimators"] = 1
            yield name, job(driver, driver.public, params, "usual")


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def mean_seconds(run: Job) -> float:
    """A mean, since the stalls that matter are rare and long."""
    times = [seconds(run)]
    while sum(times) < SECONDS_OF_A_TIMING:
        times.append(seconds(run))
    return sum(times) / len(times)


def uses_threads(run: Job) -> bool:
    # The threads of an earlier job may still be spinning.
    time.sleep(0.2)
    process, thread = time.process_time(), time.thread_time()
    run()
    return time.process_time() - process > 1.05 * (time.thread_time() - thread)


@contextlib.contextmanager
def threads_left_alone() -> Iterator[None]:
    with mock.patch.object(_sharing._WATCH, "look"), mock.patch.object(_blas._THREADS, "count"):
        yield


def row(name: str, run: Job) -> str:
    with threads_left_alone():
        # The first run pays for imports and compilation.
        run()
        if not uses_threads(run):
            return f"| {name} | one thread | | |"
    rounds = []
    for _ in range(N_ROUNDS):
        times = []
        for setting in (threads_left_alone, contextlib.nullcontext, busy_process):
            with setting():
                times.append(mean_seconds(run))
        rounds.append(times)
        # The watch outlasts the work, and must not help the next round.
        if watch := _sharing._WATCH.thread:
            watch.join()
    plain, idle, busy = np.median(rounds, axis=0)
    return f"| {name} | {idle:.3f} | {idle / plain:.2f}x | {busy / idle:.2f}x |"


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    # Finding the libraries is a cost of the first call alone.
    _blas._libraries()
    print("| Estimator | Seconds | Idle | Busy |\n|---|---|---|---|")
    for name, run in jobs(names):
        print(row(name, run), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
