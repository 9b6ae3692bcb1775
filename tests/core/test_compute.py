"""The cache of compiled loops, as fresh processes see it."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import run_python

PLUGIN = """
from tsext.core import compiled

@compiled
def square(x):
    return x * x
"""
RESULT_AND_MISSES = "from loops import square; print(square(3), len(square.stats.cache_misses))"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "loops.py").write_text(PLUGIN)
    return lambda **env: run_python(RESULT_AND_MISSES, cwd=tmp_path, **env).split()


def test_two_processes_share_a_cold_compile_cache(run):
    with ThreadPoolExecutor(2) as pool:
        assert [result for result, _ in pool.map(lambda _: run(), range(2))] == ["9", "9"]
    assert run() == ["9", "0"]


def test_second_process_compiles_nothing_even_from_a_read_only_install(run, tmp_path):
    # A file in the cache folder's place stops root as well, whom permissions don't.
    (tmp_path / "__pycache__").touch()
    home = str(tmp_path / "cache")
    assert [run(XDG_CACHE_HOME=home) for _ in range(2)] == [["9", "1"], ["9", "0"]]
    assert run(XDG_CACHE_HOME=os.devnull)[0] == "9"
