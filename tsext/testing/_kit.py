"""Choosing and running the checks of an estimator."""

import inspect
from collections.abc import Iterable
from typing import Any

from tsext import registry
from tsext.registry import Estimator
from tsext.testing._check import Check
from tsext.testing._driver import checks_module, drivers_for


def checks_for(estimator: Estimator) -> dict[str, Check]:
    """The checks that apply to an estimator in the installed hosts, by name."""
    if (module := checks_module(estimator)) is None:
        return {}
    drivers = drivers_for(estimator)
    checks = {}
    for check in module.CHECKS:
        # A check names the hosts that it takes, or takes `driver` to run in each.
        name, hosts = check.__name__.removeprefix("check_"), inspect.getfullargspec(check).args
        if "driver" in hosts:
            for host, driver in drivers.items():
                checks[f"{name}[{host}]"] = Check(check, driver)
        elif set(hosts) <= drivers.keys():
            checks[name] = Check(check, *(drivers[host] for host in hosts))
    return checks


def check_estimator(name: str, task: str | None = None) -> dict[str, Exception]:
    """Run every check on the registered estimators of this name, and return the failures.

    Parameters
    ----------
    name : str
        That of an algorithm, such as "Linear", or of a plugin or its package.
    task : str, optional
        Needed only to choose among tasks that share the name.
    """
    failures = {}
    for estimator in registry.named(name, task):
        for check_name, check in checks_for(estimator).items():
            try:
                check()
            except Exception as error:
                failures[_label(estimator, check_name)] = error
    return failures


def parametrize_with_checks(estimators: str | Iterable[Estimator]) -> Any:
    """A pytest mark that calls a test with each `check` of each estimator.

    Parameters
    ----------
    estimators : str or iterable of Estimator
        A name is that of an algorithm, a plugin or its package. If that is not installed or fails
        to load, the error says why, where an empty list would only skip the test.

    Examples
    --------
    >>> import tsext
    >>> @parametrize_with_checks(tsext.all_estimators("forecast"))
    ... def test_promises(check):
    ...     check()
    """
    import pytest

    cases = [
        pytest.param(check, id=_label(estimator, name))
        for estimator in (registry.named(estimators) if isinstance(estimators, str) else estimators)
        for name, check in checks_for(estimator).items()
    ]
    return pytest.mark.parametrize("check", cases)


def _label(estimator: Estimator, check_name: str) -> str:
    return f"{estimator.public_names['sktime']}-{check_name}"
