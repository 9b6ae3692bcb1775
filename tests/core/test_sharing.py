"""On a busy machine OpenMP's threads stop spinning, and nothing else changes."""

import itertools
import os
import sys
import time

import numpy as np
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
    _sharing._INTERVAL = 0
    idle = forecast(free_cores=2)
    wait_until(lambda: time.monotonic() > _sharing._WATCH.busy_until + 0.1)
    before, count = settings(), psutil.Process().num_threads
    usual = count()
    assert forecast(free_cores=1) == idle
    assert settings() == before
    # With the two that work, OpenMP then owns more threads than there are cores.
    wait_until(lambda: count() - usual - 1 + 2 > len(os.sched_getaffinity(0)))
    wait_until(lambda: count() == usual)
"""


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
    start, teams = time.monotonic() - 10, []
    readings = (Usage(start + second, free * second, 0) for second in itertools.count())
    monkeypatch.setattr(_sharing, "_usage", readings.__next__)
    monkeypatch.setattr(_sharing, "_WATCH", watch := _sharing._Watch())
    monkeypatch.setattr(watch, "_keep_team", teams.append)
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    share_cores(n_threads)
    share_cores(n_threads)
    if watch.keeper:
        watch.keeper.join()
    assert len(teams) == is_busy
    assert np.all(np.add(teams, n_threads - 1) > len(os.sched_getaffinity(0)))


def test_the_spare_team_changes_no_result_and_leaves_nothing_behind():
    run_python(IDLE_THEN_BUSY)
