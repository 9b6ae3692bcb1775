"""CPU time of every estimator through both hosts and `tsext bench`, beside its nearest peer.

Settings are the defaults, except that networks train for 10 steps and searches try two candidates.
Each result replaces its row in the manual. It needs Linux, the data folder, and aeon, pyts, river,
statsforecast and stumpy:

    OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 python benchmarks/registry_speed.py [NAME ...]
"""

import argparse
import contextlib
import gc
import logging
import os
import re
import resource
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tsext
from registry_jobs import CASE_SHAPES, N_TICKS, PERIOD, SERIES_SHAPES, Job, Shape, job, shapes_of
from registry_peers import PEERS
from tsext.nn import NeuralCore
from tsext.testing._driver import drivers_for

PAGE = Path(__file__).parents[1] / "docs/benchmarks/estimators.md"
SETTINGS = {"max_steps": 10, "search_steps": 10, "n_trials": 2, "n_jobs": 1, "random_state": 0}
#: By task, what `tsext bench` scores.
BENCH_DATA = {
    "forecast": ["ILI", "--horizons", "24"],
    "classify": ["UCR/ECG200"],
    "regress": ["Regression/Covid3Month"],
    "detect": ["NAB/realKnownCause/nyc_taxi"],
    "segment": ["TSSB/CBF"],
    "transform": ["ILI", "--protocol", "imputation"],
}
#: The seconds after which a job of ours is stopped.
PATIENCE = 3.0
#: A job that takes more seconds than this through sktime is not repeated through Darts.
SLOW = 1.0
#: A peer is stopped once it has taken both this multiple of our time and these seconds.
ENOUGH_SPEED_UP, PEER_PATIENCE = 3.0, 0.5


class Timing(NamedTuple):
    """The CPU time of a job."""

    seconds: float
    #: Whether the job was stopped after these seconds.
    is_stopped: bool = False


def cpu_seconds() -> float:
    """Of this process and its finished children, such as the Stan of Prophet's peer."""
    # While an interval timer is set, `time.process_time` moves only with the kernel's ticks.
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def best_time(run: Job, patience: float) -> float:
    """The best of a few runs, or of one if it is slow. A run past its patience ends the process."""
    times: list[float] = []
    while len(times) < N_TICKS and sum(times) < (0.3 if len(times) == 1 else 0.05):
        signal.setitimer(signal.ITIMER_PROF, patience)
        start = cpu_seconds()
        run()
        times.append(cpu_seconds() - start)
    return min(times)


def timed(make: Callable[[Shape], Job], shape: Shape, patience: float) -> Timing | None:
    """A job's time in a forked process, where compiled code can be stopped too; None if refused."""
    try:
        run = make(shape)
    except Exception as error:
        return print(f"{shape}: {error!r:.200}", file=sys.stderr)
    # Otherwise the child's first collection would copy every page.
    gc.freeze()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writing, struct.pack("d", best_time(run, patience)))
        except Exception as error:
            print(f"{shape}: {error!r:.200}", file=sys.stderr)
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        answer = pipe.read(8)
    if status == -signal.SIGPROF:
        return Timing(patience, is_stopped=True)
    return Timing(*struct.unpack("d", answer)) if answer else None


def warm_up(make: Callable[[Shape], Job], shapes: dict[str, Shape]) -> None:
    """Run a miniature of each kind of shape, so that imports and compilation are not timed."""
    small = shapes["small"]
    miniatures = {
        one._replace(
            n_series=min(one.n_series, 17),
            n_steps=min(one.n_steps, small.n_steps * (1 + one.is_ragged + one.is_streamed)),
            n_channels=min(one.n_channels, 2),
        )
        for one in shapes.values()
    }
    for shape in sorted(miniatures | {small}):
        with contextlib.suppress(Exception):
            make(shape)()


def settings_of(estimator: tsext.Estimator) -> dict[str, Any]:
    settings = {key: SETTINGS[key] for key in SETTINGS.keys() & estimator.source.parameter_names()}
    return {} if "zero_shot" in estimator.capabilities else settings


def maker(driver: Any, **overrides: Any) -> Callable[[Shape], Job]:
    params = settings_of(driver.estimator)
    params |= {key: overrides[key] for key in overrides.keys() & params.keys()}
    peer = PEERS.get(driver.estimator.public_names["sktime"])
    params |= {"season_length": PERIOD} if peer and peer.is_told_season else {}

    def make(shape: Shape) -> Job:
        streams_scores = shape.is_streamed and driver.estimator.task == "detect"
        extra = {"causal": True} if streams_scores else {}
        return job(driver, driver.public, params | extra, shape)

    return make


def cells_by_shape(estimator: tsext.Estimator, columns: list[str]) -> dict[str, str]:
    drivers, shapes = drivers_for(estimator), shapes_of(estimator.task)
    if not (chosen := {name: shape for name, shape in shapes.items() if name in columns}):
        return {}
    # A network compiles nothing, so one shape loads all that it needs.
    kinds = {"small": shapes["small"]} if issubclass(estimator.source, NeuralCore) else shapes
    warm_up(maker(drivers["sktime"], max_steps=1, search_steps=1), kinds)
    if peer := PEERS.get(estimator.public_names["sktime"]):

        def make_peer(shape: Shape) -> Job:
            return peer.make(drivers[peer.host], shape)

        warm_up(make_peer, shapes)
    cells = {"peer": peer.label if peer else ""}
    for name, shape in chosen.items():
        if cells.get("usual", "").startswith(">"):
            break
        ours: dict[str, Timing | None] = {}
        for host, driver in drivers.items():
            is_slow = any(one and one.seconds > SLOW for one in ours.values())
            is_stopped = any(one and one.is_stopped for one in ours.values())
            if not is_slow or (peer and host == peer.host and not is_stopped):
                ours[host] = timed(maker(driver), shape, PATIENCE)
        cell = " / ".join(map(milliseconds, ours.values()))
        if peer and (own := ours.get(peer.host)) and not own.is_stopped:
            patience = max(PEER_PATIENCE, ENOUGH_SPEED_UP * own.seconds)
            if theirs := timed(make_peer, shape, patience):
                cell += f" ({speed_up(own, theirs)})"
        cells[name] = cell.replace("- / -", "-")
    return cells


def command_cell(estimator: tsext.Estimator) -> str:
    """The seconds and peak memory of `tsext bench` in a new process."""
    if estimator.task == "transform" and "imputer" not in estimator.capabilities:
        return ""
    arguments = ", ".join(f"{key}={value}" for key, value in settings_of(estimator).items())
    model = f"{estimator.name}({arguments})"
    with tempfile.TemporaryDirectory() as folder:
        options = ["--data", *BENCH_DATA[estimator.task], "--no-baseline", "--output", folder]
        command = [sys.executable, Path(__file__).with_name("registry_command.py"), "bench"]
        result = subprocess.run([*command, model, *options], capture_output=True, text=True)
    if result.returncode == -signal.SIGPROF:
        return "stopped"
    if result.returncode:
        print(result.stderr[-300:], file=sys.stderr)
        return "-"
    return result.stdout.splitlines()[-1]


def milliseconds(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    return ">" * timing.is_stopped + f"{1000 * timing.seconds:,.{timing.seconds < 0.00995:d}f}"


def speed_up(ours: Timing, theirs: Timing) -> str:
    ratio = theirs.seconds / ours.seconds
    digits = 2 if ratio < 0.095 else 1 if ratio < 9.95 else 0
    text = ">" * theirs.is_stopped + f"{ratio:,.{digits}f}x"
    return f"**{text}**" if ratio < 2 and ours.seconds > 0.05 else text


def write_row(estimator: tsext.Estimator, columns: list[str], order: list[str]) -> None:
    """Measure some columns of a row, and put them into the table after its task's mark."""
    measured = cells_by_shape(estimator, columns)
    if "command" in columns and estimator.task in BENCH_DATA:
        measured["command"] = command_cell(estimator)
    name, page = estimator.public_names["sktime"], PAGE.read_text("utf-8")
    found = re.search(rf"<!-- {estimator.task} -->\n\n(\|.*\n)\|.*\n((?:\|.*\n)*)", page)
    assert found, f"The page has no table for {estimator.task}."
    rows = {line.split()[1]: line for line in found[2].splitlines()}
    header, before = (re.split(r" ?\| ?", one)[2:-1] for one in (found[1], rows.get(name, "")))
    known = dict(zip(map(str.lower, header), before, strict=False)) | measured
    cells = [known.get(column.lower(), "") for column in header]
    rows[name] = f"| {' | '.join([name, *cells])} |"
    print(rows[name], flush=True)
    table = "".join(f"{rows[one]}\n" for one in order if one in rows)
    PAGE.write_text(page[: found.start(2)] + table + page[found.end(2) :], "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="names in sktime; by default all")
    columns = [*(SERIES_SHAPES | CASE_SHAPES), "command"]
    parser.add_argument("--columns", nargs="+", choices=columns, default=columns)
    options = parser.parse_args()
    known = {
        one.public_names["sktime"]: one
        for one in tsext.all_estimators()
        if one.available and one.package == "tsext" and one.task != "native"
    }
    # A filter would not last: statsmodels sets its own.
    logging.captureWarnings(True)
    logging.disable(logging.WARNING)
    for name in options.names or known:
        write_row(known[name], options.columns, list(known))


if __name__ == "__main__":
    # numba's default threads, GNU OpenMP's, do not survive a fork.
    os.environ["NUMBA_THREADING_LAYER"] = "workqueue"
    main()
