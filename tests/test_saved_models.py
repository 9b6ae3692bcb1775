"""Models saved by earlier releases open and give the results they gave then.

`make saved-models` adds a pair of files for each estimator that has none in the
current format. Never rewrite or remove one.
"""

import copy
import functools
import io
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from darts.utils.serialization.base import restricted_pickle_load

import tsext
import tsext.darts
from helpers import run_python, sine
from saved_scenarios import SCENARIOS, write_scenarios
from tsext.persistence import FORMAT_VERSION
from tsext.sktime import LinearForecaster
from tsext.testing._driver import drivers_for

FOLDER = Path(__file__).parent / "saved_models"
CURRENT = FOLDER / f"format_{FORMAT_VERSION}"
PLAIN = {"numpy", "_codecs", "__builtin__"}


@functools.cache
def drivers():
    """A driver for each host and built-in estimator that has a fitted state, by file name."""
    return {
        f"{host}-{estimator.public_names[host]}": driver
        for estimator in tsext.all_estimators()
        if estimator.package == "tsext" and hasattr(estimator.source, "fit")
        # A wrapper's file holds another library's object, which that library may change.
        if "wrapper" not in estimator.capabilities
        for host, driver in drivers_for(estimator).items()
    }


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.pkl")), ids=lambda path: path.stem)
def test_saved_model_gives_its_old_result(path):
    driver = drivers()[path.stem]
    with path.open("rb") as file:
        model = restricted_pickle_load(file) if driver.host == "darts" else pickle.load(file)
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(driver.apply(model, driver.sample()), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "path",
    sorted(FOLDER.glob("*/scenarios/*.pkl")),
    ids=lambda path: f"{path.parts[-3]}-{path.stem}",
)
def test_saved_work_goes_on_where_it_stopped_also_after_another_save(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    load = restricted_pickle_load if path.stem.startswith("darts") else pickle.load
    for n_saves in (0, 1):
        model = load(io.BytesIO(path.read_bytes()))
        model = load(io.BytesIO(pickle.dumps(model))) if n_saves else model
        actual = SCENARIOS[path.stem]()[1](model)
        np.testing.assert_allclose(np.asarray(actual, dtype=float), expected, 1e-5, 1e-5)


@pytest.mark.parametrize("name", drivers())
def test_a_file_names_nothing_but_numpy_and_restore(name):
    driver = drivers()[name]
    model = driver.fit(driver.make(), driver.sample())
    assert not [key for key in model.__getstate__()["attributes"] if key.startswith("_")]
    operations = pickletools.genops(pickle.dumps(model, protocol=2))
    modules = {value.split()[0] for code, value, _ in operations if code.name == "GLOBAL"}
    assert {module.split(".")[0] for module in modules - {"tsext.persistence"}} <= PLAIN


def test_settings_and_a_users_own_attributes_are_kept():
    model = LinearForecaster().set_config(remember_data=True).fit(sine(60)).set_tags(authors="me")
    model.note = "weekly"
    loaded = pickle.loads(pickle.dumps(model))
    assert (loaded.note, loaded.get_tag("authors")) == ("weekly", "me")
    np.testing.assert_allclose(loaded.predict_residuals(), model.predict_residuals())


def test_every_estimator_has_a_saved_model():
    assert {path.stem for path in CURRENT.glob("*.pkl")} == set(drivers())


def test_restricted_load_in_a_fresh_process():
    code = f"""
        import tsext.darts
        from darts.models.forecasting.forecasting_model import ForecastingModel
        model = ForecastingModel.load({str(FOLDER / "format_1" / "darts-AutoformerModel.pkl")!r})
        print(type(model).__name__, len(model.predict(3)))
    """
    assert run_python(code) == "AutoformerModel 3"


def test_all_saved_models_open_in_a_fresh_process_without_a_gpu(tmp_path):
    (tmp_path / "drivers").write_bytes(pickle.dumps(drivers()))
    code = f"""
        import json, pathlib, pickle
        import numpy as np
        paths = sorted(pathlib.Path({str(CURRENT)!r}).glob("*.pkl"))
        models = [pickle.loads(path.read_bytes()) for path in paths]
        drivers = pickle.loads(pathlib.Path("drivers").read_bytes())
        for path, model in zip(paths, models):
            driver, expected = drivers[path.stem], json.loads(path.with_suffix(".json").read_text())
            np.testing.assert_allclose(driver.apply(model, driver.sample()), expected, 1e-5, 1e-5)
        print(len(models))
    """
    assert run_python(code, cwd=tmp_path, CUDA_VISIBLE_DEVICES="") == str(len(drivers()))


def test_newer_format_is_refused():
    state = LinearForecaster().fit(sine(30)).__getstate__() | {"format": FORMAT_VERSION + 1}
    with pytest.raises(ValueError, match="Upgrade tsext"):
        LinearForecaster().__setstate__(state)


def test_model_trained_on_a_gpu_predicts_without_one():
    code = f"""
        import pickle, tsext.darts
        saved = pickle.load(open({str(FOLDER / "format_1" / "darts-TimesNetModel.pkl")!r}, "rb"))
        state = saved.__getstate__()
        state["params"]["device"] = "cuda"
        moved = tsext.darts.TimesNetModel()
        moved.__setstate__(state)
        print(moved.predict(3) == saved.predict(3))
    """
    assert run_python(code, CUDA_VISIBLE_DEVICES="") == "True"


class Subclass(LinearForecaster):
    pass


def test_subclass_keeps_its_type():
    model = Subclass().fit(sine(60), fh=[1])
    twin = copy.copy(model)
    assert type(twin) is Subclass
    assert twin.predict().equals(model.predict())


if __name__ == "__main__":
    CURRENT.mkdir(exist_ok=True)
    for name, driver in drivers().items():
        if not (path := CURRENT / f"{name}.pkl").exists():
            model = driver.fit(driver.make(), driver.sample())
            path.write_bytes(pickle.dumps(model))
            result = np.asarray(driver.apply(model, driver.sample()), dtype=float).round(7)
            path.with_suffix(".json").write_text(json.dumps(result.tolist()) + "\n")
    write_scenarios(CURRENT / "scenarios")
