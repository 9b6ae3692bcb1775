"""On a busy machine OpenMP's threads stop spinning, and nothing else changes."""

import os
import sys
import threading
from unittest.mock import Mock

import pytest

from helpers import run_python
from tsext.core import _sharing, share_cores
from tsext.core._sharing import Usage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It acts on Linux only.")

IDLE_THEN_BUSY = """
    import os, time
    import numpy as np, psutil, torch
    from tsext.core import Record, _sharing
    from tsext_builtin.nbeats import NBEATS

    def forecast(free_cores):
        _sharing.Usage.free_cores_since = lambda self, earlier: free_cores
        model = NBEATS(max_steps=3, n_estimators=1, n_blocks=1, batch_size=128, random_state=0)
        return model.fit(records).predict(records, [np.array([300])], 5).tolist()

    def settings():
        return dict(os.environ), torch.get_num_threads()

    def wait_until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    torch.set_num_threads(2)
    records = [Record(np.random.default_rng(0).normal(size=(300, 12)))]
    # With no interval the load is known at once, so an idle machine never gets a team.
    _sharing._INTERVAL, _sharing._LINGER = 0, 0.1
    _sharing.Usage.has_worked_since = lambda self, earlier: False
    idle = forecast(free_cores=2)
    _sharing._WATCH.thread.join()
    threads = lambda: {thread.id for thread in psutil.Process().threads()}
    before, usual = settings(), threads()
    assert forecast(free_cores=1) == idle
    assert settings() == before
    # One new thread watches and one leads the team. With the two that work, OpenMP then owns more
    # threads than there are cores.
    is_crowded = lambda: len(threads() - usual) - 2 + 2 > len(os.sched_getaffinity(0))
    wait_until(lambda: _sharing.share_cores(2) or is_crowded())
    wait_until(lambda: threads() <= usual)
"""


def watched(monkeypatch, n_threads, free, quota, own):
    """The sizes of the spare teams, given a reading of this process's CPU time for each second."""
    # An earlier test's watch would take readings too.
    if _sharing._WATCH.thread:
        _sharing._WATCH.thread.join()
    readings = (Usage(n - 0.5, free * n - used, used) for n, used in enumerate(own))
    monkeypatch.setattr(_sharing, "_usage", readings.__next__)
    monkeypatch.setattr(_sharing, "time", Mock(monotonic=lambda: 0))
    monkeypatch.setattr(_sharing, "_WATCH", _sharing._Watch())
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    # No thread starts: the watch runs in this one, and the teams are only asked for.
    threads = Mock()
    monkeypatch.setattr(_sharing, "threading", Mock(Thread=threads, Event=threading.Event))
    share_cores(n_threads)
    if threads.called:
        watch = threads.call_args.kwargs
        watch["target"](*watch["args"])
    teams = [call.kwargs["args"] for call in threads.call_args_list[1:]]
    assert all(release.is_set() for _, release in teams)
    return [size for size, _ in teams]


def test_free_cores_are_the_idle_ones_and_our_own():
    assert Usage(12, idle=51, own=9).free_cores_since(Usage(10, idle=50, own=5)) == 2.5


def test_usage_counts_only_the_allowed_cores(monkeypatch):
    monkeypatch.setattr(_sharing, "_allowed_cores", list)
    assert _sharing._usage().idle == 0


@pytest.mark.parametrize(
    ("n_threads", "free", "quota", "is_busy"),
    [
        (4, 3.9, 4, False),
        (4, 3.0, 4, True),
        (2, 3.0, 4, False),
        (4, 4.0, 2, True),
        (1, 0, 4, False),
    ],
    ids=["idle", "one core taken", "cores to spare", "container's quota", "one thread"],
)
def test_threads_make_way_only_if_cores_are_short(n_threads, free, quota, is_busy, monkeypatch):
    teams = watched(monkeypatch, n_threads, free, quota, own=[0, 0, 0])
    assert len(teams) == is_busy
    assert all(size + n_threads - 1 > len(os.sched_getaffinity(0)) for size in teams)


@pytest.mark.parametrize(("free", "n_readings"), [(1, 6), (2, 3)])
def test_a_long_call_is_watched_while_cores_are_short(free, n_readings, monkeypatch):
    own = iter([0, 1, 2, 3, 4, 4, 4])
    watched(monkeypatch, 2, free, 2, own)
    assert len([*own]) == 7 - n_readings


def test_the_spare_team_changes_no_result_and_leaves_nothing_behind():
    run_python(IDLE_THEN_BUSY)
