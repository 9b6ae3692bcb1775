"""Fits side by side give the results of fits one after another."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tsext
from helpers import run_python
from tsext.testing._driver import drivers_for

FITTED = [
    one for one in tsext.all_estimators() if one.package == "tsext" and "metric" not in one.task
]

NUMBA_AND_TORCH = """
import multiprocessing, sys
import numpy as np
from tsext.core import Cases
from tsext_builtin.inceptiontime import InceptionTimeClassifier
from tsext_builtin.kneighbors import KNeighborsClassifier


def work(seed):
    cases = Cases.of(np.random.default_rng(seed).normal(size=(60, 150, 1)))
    labels = np.arange(60) % 2
    network = InceptionTimeClassifier(max_steps=2, n_estimators=1, n_layers=1, random_state=0)
    models = network, KNeighborsClassifier(n_neighbors=3, n_jobs=2)
    return [model.fit(cases, labels).predict(cases) for model in models]


if __name__ == "__main__":
    expected = list(map(work, range(2)))
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(np.abs(np.subtract(pool.map_async(work, range(2)).get(60), expected)).max())
"""


@pytest.mark.parametrize("estimator", FITTED, ids=lambda one: one.public_names["sktime"])
def test_threads(estimator):
    driver = drivers_for(estimator)["darts"]
    frames = [factor * driver.sample() for factor in (1, 2, 3)]
    expected = list(map(driver.run, frames))
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(driver.run, frames)), expected)


@pytest.mark.parametrize("method", ["spawn"] if sys.platform == "win32" else ["fork", "spawn"])
def test_workers_after_numba_and_torch_have_used_threads(method, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    (tmp_path / "work.py").write_text(NUMBA_AND_TORCH)
    gap = subprocess.check_output([sys.executable, tmp_path / "work.py", method], timeout=200)
    assert float(gap) < 1e-2


def test_tslearn_leaves_the_thread_counts_as_they_were():
    code = """
        import numba, numpy as np, tslearn.barycenters
        from tsext.core import Cases
        from tsext_builtin.clustering import KMeansClusterer

        # Starting numba's pool is all that matters of the real one, which compiles for long.
        def barycenter(series, gamma, max_iter, init):
            counts.add(numba.get_num_threads())
            return init

        tslearn.barycenters.softdtw_barycenter, counts = barycenter, set()
        cases = Cases.of(np.eye(6)[..., None])
        KMeansClusterer(n_clusters=2, n_init=1, metric="softdtw").fit(cases)
        print(*counts)
        import torch
        print(numba.get_num_threads(), torch.get_num_threads())
    """
    assert run_python(code, OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="2").split() == ["1", "2", "1"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only GNU OpenMP forbids the fork")
def test_a_forked_worker_is_told_that_it_cannot_use_its_parents_numba_pool():
    code = """
        import multiprocessing
        from tsext.core import numba_pool

        def work():
            with numba_pool():
                return "works"

        for _ in range(2):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                try:
                    print(pool.apply(work))
                except RuntimeError as error:
                    print(error)
            work()
    """
    before, after = run_python(code, NUMBA_THREADING_LAYER="omp").splitlines()
    assert before == "works"
    assert "Start the workers with 'spawn'" in after
