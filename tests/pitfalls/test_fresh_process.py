"""What only a new process shows: loading, first imports, the compile cache, absent packages."""

import importlib.metadata
import os
import pickle
import subprocess
import sys

import joblib
import numpy as np

import tsext
from helpers import run_python
from selection import FITTED_TASKS, drivers, name_of
from tsext.registry import HOSTS

DRIVERS = [one for host in HOSTS for one in drivers(*FITTED_TASKS, host=host)]
DISTANCES = drivers("distance")

LOAD_AND_FIT = """
import gc, pathlib, pickle, sys
import joblib

folder = pathlib.Path(sys.argv[1])
models = []
for number, (host, route, holds_pyod) in enumerate(pickle.loads((folder / "routes").read_bytes())):
    path = str(folder / str(number))
    if route == "joblib":
        models.append(joblib.load(path))
    elif host == "sktime":
        from sktime.base import load

        models.append(load(path))
    else:
        import tsext.darts
        from darts.models.forecasting.forecasting_model import ForecastingModel

        models.append(ForecastingModel.load(path, trusted=holds_pyod))
users, distances = pickle.loads((folder / "drivers").read_bytes())
results = [driver.apply(model, driver.sample()) for driver, model in zip(users, models)]
for driver in {driver.core: driver for driver in users + distances}.values():
    driver.run(driver.sample())

from numba.core.dispatcher import Dispatcher

loops = [one for one in gc.get_objects() if type(one).__mro__.count(Dispatcher)]
ours = [one for one in loops if one.py_func.__module__.startswith("tsext")]
compiled = [one.py_func.__qualname__ for one in ours if one.stats.cache_misses]
cached = [one.py_func.__qualname__ for one in ours if one.stats.cache_hits]
(folder / "report").write_bytes(pickle.dumps((results, compiled, cached)))
"""


def save_all(folder):
    """Save each estimator by joblib and by its host; yield the driver, the route and the result."""
    number = 0
    for driver in DRIVERS:
        model = driver.fit(driver.make(), driver.sample())
        expected = driver.apply(model, driver.sample())
        for route in ("joblib", "save")[: 1 + hasattr(model, "save")]:
            path = str(folder / str(number))
            if route == "joblib":
                joblib.dump(model, path)
            elif archive := model.save(path):
                archive.close()
            number += 1
            yield driver, route, expected


def test_second_process_loads_all_compiles_nothing_and_leaves_no_trace(tmp_path):
    saved, empty = list(save_all(tmp_path)), tmp_path / "empty"
    for driver in DISTANCES:
        driver.run(driver.sample())
    routes = [(one.host, route, one.estimator.name == "PyOD") for one, route, _ in saved]
    (tmp_path / "routes").write_bytes(pickle.dumps(routes))
    (tmp_path / "drivers").write_bytes(pickle.dumps(([one for one, *_ in saved], DISTANCES)))
    empty.mkdir()
    process = subprocess.run(
        [sys.executable, "-c", LOAD_AND_FIT, tmp_path],
        cwd=empty,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout + process.stderr == ""
    assert list(empty.iterdir()) == []
    results, compiled, cached = pickle.loads((tmp_path / "report").read_bytes())
    for (driver, route, expected), result in zip(saved, results, strict=True):
        label = f"{name_of(driver)} in {driver.host}, by {route}"
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, err_msg=label)
    assert cached
    assert compiled == []


def test_without_torch_and_prophet_the_rest_fit_and_these_name_their_package():
    code = """
        import importlib.machinery, sys

        class Without(importlib.machinery.PathFinder):
            @classmethod
            def find_spec(cls, name, path=None, target=None):
                if name not in ("torch", "prophet"):
                    return super().find_spec(name, path, target)

        sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = Without
        import tsext
        from tsext.testing._driver import drivers_for

        for one in tsext.all_estimators():
            driver = drivers_for(one)["darts"]
            if not one.available:
                try:
                    driver.public
                except ImportError as error:
                    print(error)
            elif hasattr(one.source, "fit"):
                params = one.source.test_params[0]
                driver.apply(driver.fit(driver.public(**params), driver.sample()), driver.sample())
    """
    expected = [
        f"{one.public_names['darts']} needs {package}. Run: python -m pip install {package}"
        for one in tsext.all_estimators()
        for package in ("torch", "prophet")
        if package in one.source.requires
    ]
    assert "DeepARModel needs torch. Run: python -m pip install torch" in expected
    assert run_python(code).splitlines() == expected


def test_install_commands_name_the_package_that_holds_the_module():
    owners = importlib.metadata.packages_distributions()
    for estimator in tsext.all_estimators():
        for module, package in estimator.source.requires.items():
            assert package in owners[module], estimator.name
