"""Choosing estimators from the registry, so that a new one is tested without an edit here."""

import pytest

import tsext
from tsext.core import CaseLearner
from tsext.nn import NeuralCore
from tsext.tasks import BUILT_IN_TASKS
from tsext.testing._driver import drivers_for

FITTED_TASKS = tuple(task.name for task in BUILT_IN_TASKS if hasattr(task.base, "fit"))
CASE_TASKS = tuple(task.name for task in BUILT_IN_TASKS if issubclass(task.base, CaseLearner))
# A segmenter's `fit` learns nothing.
SERIES_TASKS = tuple(name for name in FITTED_TASKS if name not in (*CASE_TASKS, "segment"))


def drivers(*tasks, host="darts", can=None, takes=None, where=lambda driver: True):
    """A driver for each estimator of these tasks that has a capability and a parameter."""
    found = [drivers_for(one)[host] for task in tasks for one in tsext.all_estimators(task)]
    chosen = [
        driver
        for driver in found
        if can is None or driver.can(can)
        if takes is None or takes in driver.parameter_names
        if where(driver)
    ]
    assert chosen, "No estimator is selected."
    return chosen


def each(*tasks, **conditions):
    """Run a test with each of those drivers."""
    return pytest.mark.parametrize("driver", drivers(*tasks, **conditions), ids=name_of)


def name_of(driver):
    return driver.estimator.public_names["sktime"]


def is_network(driver):
    return issubclass(driver.core, NeuralCore)


def trained(driver, max_steps, **overrides):
    """A small estimator that, if it is a network, learns fast."""
    settings = {"d_model": 8, "learning_rate": 0.03, "weight_averaging": 0.0, "validation_size": 0}
    if "model_params" in driver.parameter_names:
        inner = dict(driver.params().get("model_params") or {})
        if "max_steps" in inner:
            overrides["model_params"] = inner | settings | {"max_steps": max_steps}
    if not is_network(driver):
        return driver.make(**overrides)
    return driver.make(**settings | {"max_steps": max_steps} | overrides)
