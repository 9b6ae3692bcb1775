"""Fit and predict for every registered estimator, in both hosts, beside its nearest peers.

Each estimator runs in a fresh process with one thread. Settings are the defaults, except that
networks train for 10 steps and searches try two candidates. Each result replaces its row
in the manual.
"""

import argparse
import collections
import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from types import FrameType
from typing import Any

import tsext
from protocol import seconds
from registry_jobs import SERIES_SHAPES, Job, job, shapes_of
from registry_peers import PEERS
from tsext.testing._driver import drivers_for

PAGE = Path(__file__).parents[1] / "docs/benchmarks/estimators.md"
SETTINGS = {"max_steps": 10, "search_steps": 10, "n_trials": 2, "n_jobs": 1, "random_state": 0}
#: Whose time a module's is. The first prefix that matches counts.
OWNERS = {
    **dict.fromkeys(("tsext.adapters", "tsext.sktime", "tsext.darts"), "adapter"),
    "tsext": "core",
    **dict.fromkeys(("sktime", "skbase", "darts"), "host"),
}
# Larger shapes are left out for what takes more seconds than this on the usual one.
PATIENCE, PEER_PATIENCE = 2.0, 0.25


def best_time(run: Job) -> float:
    """The best of as many runs as a tenth of a second allows."""
    times: list[float] = []
    while sum(times) < 0.1:
        times.append(seconds(run))
    return min(times)


def owner(frame: FrameType | None) -> str:
    """The owner of the innermost frame that has one."""
    while frame:
        for prefix, name in OWNERS.items():
            if frame.f_globals.get("__name__", "").startswith(prefix):
                return name
        frame = frame.f_back
    return "other"


def shares(run: Job) -> dict[str, float]:
    """Each owner's share of the time, from a look at the stack every millisecond."""
    spent: dict[str, float] = collections.defaultdict(float)
    last = time.perf_counter()

    def look(_: int, frame: FrameType | None) -> None:
        # A signal waits for the end of a compiled call, so looks are not evenly spaced.
        nonlocal last
        spent[owner(frame)] += time.perf_counter() - last
        last = time.perf_counter()

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
    while sum(spent.copy().values()) < 0.3:
        run()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return {name: value / sum(spent.values()) for name, value in spent.items()}


def measure(estimator: tsext.Estimator) -> dict[str, Any]:
    drivers = drivers_for(estimator)
    params = {name: SETTINGS[name] for name in SETTINGS.keys() & estimator.source.parameter_names()}
    row: dict[str, Any] = {"times": {host: {} for host in drivers}, "shares": {}, "speed-ups": []}
    for shape in shapes_of(estimator.task):
        for host, driver in drivers.items():
            start = time.perf_counter()
            # A shape that the estimator refuses has no figure.
            with contextlib.suppress(ValueError):
                run = job(driver, driver.public, params, shape)
                if shape == "small":
                    run()
                    row.setdefault("first", time.perf_counter() - start)
                row["times"][host][shape] = best_time(run)
                if shape == "usual":
                    row["shares"][host] = shares(run)
        if row["times"]["darts"].get("usual", 0) > PATIENCE:
            break
    row["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    for host, make in PEERS.get(estimator.public_names["sktime"], ()):
        row["speed-ups"].append((host, speed_ups(row["times"][host], drivers[host], make)))
    return row


def speed_ups(ours: dict[str, float], driver: Any, make: Any) -> dict[str, float]:
    ratios: dict[str, float] = {}
    for shape in ours:
        # Peers refuse shapes with errors of every kind.
        with contextlib.suppress(Exception):
            run = make(driver, shape)
            if not ratios:
                run()
            ratios[shape] = (theirs := best_time(run)) / ours[shape]
            if shape == "usual" and theirs > PEER_PATIENCE:
                break
    return ratios


def table_row(name: str, row: dict[str, Any]) -> str:
    def milliseconds(value: float | None) -> str:
        return "-" if value is None else f"{1000 * value:.{1 if value < 0.01 else 0}f}"

    def against(host: str, ratios: dict[str, float]) -> str:
        low, high = min(ratios.values()), max(ratios.values())
        text = " to ".join(dict.fromkeys(f"{r:.{1 if r < 10 else 0}f}x" for r in (low, high)))
        return f"{text} ({host[0].upper()})"

    times = row["times"].values()
    cells = [" / ".join(milliseconds(host.get(shape)) for host in times) for shape in SERIES_SHAPES]
    added = [
        milliseconds(share.get("adapter", 0) * row["times"][host]["usual"])
        + "†" * (share.get("adapter", 0) > share.get("core", 0) / 10)
        for host, share in row["shares"].items()
    ]
    peers = ", ".join(against(*peer) for peer in row["speed-ups"] if peer[1])
    rest = [" / ".join(added), f"{row['first']:.1f}", f"{row['memory']:.0f}", peers]
    return f"| {' | '.join([name, *(c.replace('- / -', '') for c in cells), *rest])} |"


def write_row(name: str, row: str, order: list[str]) -> None:
    """Put one estimator's row into the manual's table, which is the page's longest."""
    page = PAGE.read_text("utf-8")
    table = max(re.findall(r"(?<=---\|\n)(?:\|.*\n)+", page), key=len)
    rows = {line.split()[1]: line for line in table.splitlines()} | {name: row}
    ordered = "".join(f"{rows[one]}\n" for one in order if one in rows)
    PAGE.write_text(page.replace(table, ordered), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="names in sktime; by default all")
    parser.add_argument("--here", action="store_true", help="measure in this process, as JSON")
    options = parser.parse_args()
    known = {
        one.public_names["sktime"]: one
        for one in tsext.all_estimators()
        if one.available and one.task != "native"
    }
    if options.here:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(known[options.names[0]])))
        return
    for name in options.names or known:
        command = [sys.executable, __file__, "--here", name]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
        output = subprocess.check_output(command, env=one_thread, text=True)
        row = table_row(name, json.loads(output.splitlines()[-1]))
        print(row, flush=True)
        write_row(name, row, list(known))


if __name__ == "__main__":
    main()
