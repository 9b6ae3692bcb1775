"""How fits scale from one worker process to two, each with one thread."""

import argparse
import os
import subprocess
import sys
import time

import joblib
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from tsext.sktime import ARIMAForecaster, TimesNetForecaster

TORCHRUN = "-m torch.distributed.run --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"


def walks(count: int, length: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(size=(count, length)).cumsum(axis=1)
    index = pd.MultiIndex.from_product([range(count), range(length)])
    return pd.DataFrame({"y": values.ravel()}, index)


def fit_seconds(model: object, y: pd.DataFrame) -> float:
    start = time.perf_counter()
    model.fit(y)
    return time.perf_counter() - start


def on_dask() -> None:
    panel, model = walks(10_000, 120), ARIMAForecaster(n_jobs=1)
    model.fit(panel.loc[:50])
    print(f"ARIMA on 10,000 series, in this process: {fit_seconds(model, panel):.1f} s")
    expected = np.array(model.aic_)
    for count in (1, 2):
        cluster = LocalCluster(n_workers=count, threads_per_worker=1, dashboard_address=None)
        with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
            model.set_params(n_jobs=-1).fit(panel.loc[:200])
            seconds = fit_seconds(model, panel)
        gap = np.abs(model.aic_ - expected).max()
        print(f"on {count} Dask workers: {seconds:.1f} s, AIC off by {gap:.1g}", flush=True)


def on_this_rank() -> None:
    model = TimesNetForecaster(max_steps=2, batch_size=64, validation_size=0, random_state=0)
    model.fit(y := walks(20, 1000))
    seconds = fit_seconds(model.set_params(max_steps=100), y)
    if os.environ["RANK"] == "0":
        print(f"TimesNet, 100 steps of 64, on {os.environ['WORLD_SIZE']} ranks: {seconds:.1f} s")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    if "RANK" in os.environ:
        on_this_rank()
    else:
        on_dask()
        for ranks in (1, 2):
            command = [sys.executable, *TORCHRUN.split(), f"--nproc-per-node={ranks}", __file__]
            subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)
