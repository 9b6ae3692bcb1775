"""A real Dask cluster of two processes, and two real gloo ranks, all on loopback."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingWindowSplitter

from helpers import IS_EXHAUSTIVE, sine
from tsext.core import worker_count
from tsext.sktime import ARIMAForecaster, AutoForecaster, LinearForecaster

NOISY = sine(200) + np.random.default_rng(0).normal(0, 0.3, 200)

TRAINING = """
import json, os, pathlib, sys
import numpy as np
from tsext.core import Cases, Record
from tsext_builtin.inceptiontime import InceptionTimeClassifier
from tsext_builtin.nas import NASClassifier
from tsext_builtin.nbeats import NBEATS

rank, rng = int(os.environ.get("RANK", 0)), np.random.default_rng(0)
values = np.sin(np.arange(300) / 3)[:, None] + rng.normal(0, 0.1, (300, 1))
values[rng.random(300) < 0.2] = np.nan
common = {"max_steps": 30, "batch_size": 15, "d_model": 8, "mixed_precision": False}


def forecast(values, **params):
    model = NBEATS(**common, **params).fit([Record(values)])
    return model.predict([Record(values)], [np.array([300])], 5).ravel().tolist()


cases = Cases.of(rng.normal(size=(9, 12, 1)))
classifier = InceptionTimeClassifier(**common, n_layers=1, n_estimators=2, time_budget=0.2)
search = NASClassifier(n_trials=1, search_steps=1, max_steps=2, time_budget=9)
results = {
    "seeded": forecast(values, random_state=0),
    "unseeded": forecast(values, callbacks=[lambda row: rank == 1]),
    "timed": classifier.fit(cases, np.arange(9) % 2).predict(cases).tolist(),
    "searched": search.fit(cases, np.arange(9) % 2).predict(cases).tolist(),
    "alone": forecast(values**(rank + 1), random_state=0, distributed=False),
}
try:
    forecast(values**(rank + 1))
except ValueError as error:
    results["error"] = str(error)
pathlib.Path(f"{sys.argv[1]}{rank}.json").write_text(json.dumps(results))
"""


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_workers_take_one_thread_each(client):
    assert list(client.run(worker_count, -1).values()) == [1, 1]


def test_backtest_on_sktimes_dask_backend(client):
    splitter, before = ExpandingWindowSplitter([1, 2], 150, 10), tasks_done(client)
    local, remote = (
        evaluate(LinearForecaster(), splitter, NOISY, backend=backend, error_score="raise")
        for backend in (None, "dask")
    )
    np.testing.assert_allclose(remote.iloc[:, 0], local.iloc[:, 0])
    assert tasks_done(client) >= before + len(local)


def test_search_on_dask(client):
    auto = AutoForecaster(models=["Linear", "SeasonalNaive"], n_trials=6, n_jobs=2, random_state=0)
    with joblib.parallel_config(backend="threading"):
        local = auto.clone().fit(NOISY).predict([1, 2])
    before = tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_allclose(auto.fit(NOISY).predict([1, 2]), local)
    assert tasks_done(client) > before


def test_the_manuals_example_runs_on_the_cluster(client):
    page = (Path(__file__).parents[1] / "docs/scaling.md").read_text("utf-8")
    (code,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    code = code.replace("tcp://SCHEDULER:8786", client.scheduler.address)
    code = code.replace("time_budget=600", 'models=["SeasonalNaive"], n_trials=2')
    short, before = NOISY[:20], tasks_done(client)
    names = {"y": NOISY, "fh": 1, "panel": pd.concat({"a": short, "b": short}).to_frame()}
    names |= {"forecaster": LinearForecaster(), "splitter": ExpandingWindowSplitter(1, 150, 99)}
    exec(code, names)
    names["client"].close()
    assert tasks_done(client) > before


def test_a_large_panel_gives_the_local_numbers_though_a_worker_dies(client):
    def die_in_the_next_task(dask_worker):
        class Death(WorkerPlugin):
            def transition(self, key, start, finish, **details):
                if finish == "executing":
                    os._exit(1)

        dask_worker.plugins["death"] = Death()

    index = pd.MultiIndex.from_product([range(10_000 if IS_EXHAUSTIVE else 500), range(24)])
    panel = pd.DataFrame({"y": np.random.default_rng(0).normal(size=len(index))}, index)
    local = ARIMAForecaster(order=(1, 0, 0), n_jobs=1).fit(panel).predict([1, 2])
    victim = min(client.nthreads())
    client.run(die_in_the_next_task, workers=[victim])
    with joblib.parallel_config(backend="dask"):
        remote = ARIMAForecaster(order=(1, 0, 0)).fit(panel)
    assert victim not in client.nthreads()
    np.testing.assert_allclose(remote.predict([1, 2]), local, atol=1e-12)


def test_two_ranks_train_to_the_single_process_result(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    for arguments in (["train.py", "single"], [*torchrun, "train.py", "rank"]):
        command = [sys.executable, *arguments]
        run = subprocess.run(
            command, cwd=tmp_path, env=loopback, timeout=240, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr
        assert "find_unused_parameters" not in run.stderr
        assert "strides" not in run.stderr
    single, first, second = (
        json.loads((tmp_path / f"{name}.json").read_text())
        for name in ("single0", "rank0", "rank1")
    )
    np.testing.assert_allclose(first["seeded"], single["seeded"], atol=1e-4)
    assert all(first[name] == second[name] for name in ("seeded", "unseeded", "timed", "searched"))
    assert single["alone"] == first["alone"] != second["alone"]
    assert "different data or settings on the 2 ranks" in first["error"]
