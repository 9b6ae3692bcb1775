"""The conformance kit: checks of the ten promises, for built-in and outside plugins alike."""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from tsext import registry
from tsext.registry import Estimator
from tsext.testing._driver import drivers_for

__all__ = ["check_estimator", "checks_for", "parametrize_with_checks"]


def checks_for(estimator: Estimator) -> dict[str, Callable[[], None]]:
    """The checks that apply to an estimator in the installed hosts, by name."""
    if estimator.task == "native":
        return {}
    task = importlib.import_module(f"tsext.testing._{estimator.task}")
    drivers = drivers_for(estimator)
    checks: dict[str, Callable[[], None]] = {}
    for check in task.CHECKS:
        # A check names the hosts that it takes, or takes `driver` to run in each.
        name, hosts = check.__name__.removeprefix("check_"), inspect.getfullargspec(check).args
        if "driver" in hosts:
            for host, driver in drivers.items():
                checks[f"{name}[{host}]"] = functools.partial(check, driver)
        elif set(hosts) <= drivers.keys():
            checks[name] = functools.partial(check, *(drivers[host] for host in hosts))
    return checks


def check_estimator(name: str, task: str | None = None) -> dict[str, Exception]:
    """Run every check on the registered estimators of this name, and return the failures.

    Parameters
    ----------
    name : str
        The algorithm's name, such as "Linear".
    task : str, optional
        Needed only to choose among tasks that share the name.
    """
    estimators = [one for one in registry.all_estimators(task) if one.name == name]
    if not estimators:
        raise registry.PluginError(f"No estimator is named {name!r}. Run `tsext list` to see all.")
    failures = {}
    for estimator in estimators:
        for check_name, check in checks_for(estimator).items():
            try:
                check()
            except Exception as error:
                failures[f"{estimator.task}: {check_name}"] = error
    return failures


def parametrize_with_checks(estimators: Iterable[Estimator]) -> Any:
    """A pytest mark that calls a test with each `check` of each estimator.

    Examples
    --------
    >>> import tsext
    >>> @parametrize_with_checks(tsext.all_estimators("forecast"))
    ... def test_promises(check):
    ...     check()
    """
    import pytest

    cases = [
        pytest.param(check, id=f"{estimator.public_names['sktime']}-{name}")
        for estimator in estimators
        for name, check in checks_for(estimator).items()
    ]
    return pytest.mark.parametrize("check", cases)
