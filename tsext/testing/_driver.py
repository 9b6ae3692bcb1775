"""Drivers let one check run in either host, on pandas data."""

import importlib.util
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import namespace
from tsext.registry import HOSTS, NATIVE, Estimator, installed


class Driver:
    """Uses one estimator through one host's public interface."""

    def __init__(self, estimator: Estimator, host: str) -> None:
        self.estimator, self.core, self.host = estimator, estimator.source, host
        self.parameter_names = self.core.parameter_names()

    @property
    def public(self) -> Any:
        """The host's class or function."""
        return namespace.resolve(self.host, self.estimator.public_names[self.host])

    def can(self, capability: str) -> bool:
        """Whether the core declares a capability."""
        return capability in self.estimator.capabilities

    def params(self, **overrides: Any) -> dict[str, Any]:
        """The last tiny settings, with a seed, and those overrides that the core takes."""
        wanted = {"random_state": 0, **self.core.test_params[-1], **overrides}
        return {name: value for name, value in wanted.items() if name in self.parameter_names}

    def make(self, **overrides: Any) -> Any:
        """A new estimator with tiny settings."""
        return self.public(**self.params(**overrides))

    def settings(self) -> list[Any]:
        """An estimator for each of the core's tiny settings."""
        seed = {"random_state": 0} if "random_state" in self.parameter_names else {}
        return [self.public(**seed | dict(params)) for params in self.core.test_params]

    def sample(self) -> pd.DataFrame:
        """Data that exercises the estimator."""
        return waves()

    def fit(self, model: Any, frame: pd.DataFrame) -> Any:
        """Fit and return `model`."""
        return model.fit(self.native(frame))

    def apply(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        """The task's main output for the series that `model` was fitted on."""
        raise NotImplementedError

    def run(self, frame: pd.DataFrame, **overrides: Any) -> pd.DataFrame:
        """Make, fit and apply."""
        return self.apply(self.fit(self.make(**overrides), frame), frame)

    def indexes(self, length: int) -> list[pd.Index]:
        """Indexes of every kind that the host takes; the zoned one crosses a clock change."""
        indexes = [pd.RangeIndex(5, 5 + 2 * length, 2, name="day")]
        for freq in ("MS", "ME", "QS", "B", "W-TUE"):
            indexes.append(pd.date_range("2001-01-01", periods=length, freq=freq, name="day"))
        if self.host == "sktime":
            indexes.append(pd.period_range("2001-01", periods=length, freq="M", name="day"))
            end = pd.Timestamp("2022-10-30 05:00", tz="Europe/Berlin")
            indexes.append(pd.date_range(end=end, periods=length, freq="h", name="day"))
        return indexes

    def native(self, frame: pd.DataFrame | None) -> Any:
        """The host's form of a frame."""
        if self.host == "sktime" or frame is None:
            return frame
        from darts import TimeSeries

        return TimeSeries.from_dataframe(frame)

    def plain(self, data: Any) -> Any:
        """The values of what `native` made."""
        return np.asarray(data) if self.host == "sktime" else data.values()


def checks_module(estimator: Estimator) -> ModuleType | None:
    """The module with the `DRIVER` and `CHECKS` of the estimator's task, if it has one."""
    name = None if estimator.task == NATIVE else installed().task(estimator.task).checks
    return importlib.import_module(name) if name else None


def drivers_for(estimator: Estimator) -> dict[str, Driver]:
    """A driver for each installed host; none if the estimator's task has no checks."""
    if (module := checks_module(estimator)) is None:
        return {}
    return {
        host: module.DRIVER(estimator, host) for host in filter(importlib.util.find_spec, HOSTS)
    }


def waves(length: int = 60, seed: int = 0) -> pd.DataFrame:
    """Two positive, noisy, daily series with different periods and a trend."""
    steps = np.arange(length)[:, None]
    noise = np.random.default_rng(seed).normal(0, 0.2, (length, 2))
    values = 10 + 0.02 * steps + 2 * np.sin(2 * np.pi * steps / np.array([7, 5])) + noise
    index = pd.date_range("2021-01-01", periods=length, name="day")
    return pd.DataFrame(values, index, ["north", "east"])


def expect(condition: object, message: str) -> None:
    """Fail a check. Unlike `assert`, this also works under `python -O`."""
    if not condition:
        raise AssertionError(message)


def expect_close(actual: Any, desired: Any, message: str, tolerance: float = 1e-5) -> None:
    """Fail unless two arrays or frames hold the same numbers."""
    actual, desired = np.asarray(actual, dtype=float), np.asarray(desired, dtype=float)
    np.testing.assert_allclose(actual, desired, tolerance, tolerance, err_msg=message)


def expect_refusal(action: Any, words: list[str], message: str) -> None:
    """Fail unless `action()` raises a ValueError that mentions all of `words`."""
    try:
        action()
    except ValueError as error:
        absent = [word for word in words if word not in str(error)]
        expect(not absent, f"{message}; the error does not mention {absent}: {error}")
    else:
        raise AssertionError(f"{message}, but there was no error.")
