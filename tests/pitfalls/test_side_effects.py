"""Two fits at once print nothing, write nothing and leave the global settings alone."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from selection import FITTED_TASKS, each
from tsext.core import quietly
from tsext.testing._common import _global_state


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@each(*FITTED_TASKS)
def test_two_fits_at_once_leave_no_trace(driver, eager_threads, tmp_path, monkeypatch, capfd):
    frames = [driver.sample(), 2 * driver.sample()]
    driver.run(frames[0])
    monkeypatch.chdir(tmp_path)
    capfd.readouterr()
    warnings.resetwarnings()
    before = _global_state()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(driver.run, frames))
    # Blocks of scikit-learn and pandas that overlap in threads can leave their narrow filters.
    changed = {name for name, value in _global_state().items() if value != before[name]}
    assert changed <= {"warning filters"}
    assert ("ignore", None, Warning, None, 0) not in warnings.filters
    assert capfd.readouterr() == ("", "")
    assert list(tmp_path.iterdir()) == []


def test_warnings_still_show_after_a_librarys_block_outlasts_ours(recwarn):
    ours, theirs = quietly(), warnings.catch_warnings()
    for block in (ours, theirs):
        block.__enter__()
    for block in (ours, theirs):
        block.__exit__(None, None, None)
    warnings.warn("later", stacklevel=1)
    assert [str(one.message) for one in recwarn] == ["later"]
