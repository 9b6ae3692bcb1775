"""What the protocols need to know of an estimator, whoever wrote it."""

import contextlib
import copy
import time
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tsext import registry
from tsext.adapters.classes import Adapter
from tsext.core import FloatArray, IntArray

Scores: TypeAlias = dict[str, float]

# Darts runs a network once for each. Their median adds under 1% to a calibrated model's MSE.
_SAMPLES = 200


def is_darts(estimator: Any) -> bool:
    """Whether it takes `TimeSeries`; anything else is treated as sktime's."""
    modules = (f"{base.__module__}." for base in type(estimator).__mro__)
    return any(module.startswith(("darts.", "tsext.darts.")) for module in modules)


def is_plugin(estimator: Any) -> bool:
    """Whether it is made from a tsext core."""
    return isinstance(estimator, Adapter)


def can(estimator: Any, capability: str) -> bool:
    """Whether it is made from a core that declares this capability."""
    return is_plugin(estimator) and capability in estimator._new_core().capabilities


def n_samples(estimator: Any) -> int:
    """How many samples to ask a forecaster for, so that their median is its point forecast."""
    if not is_darts(estimator):
        return 1
    from tsext.bridges._darts_traits import draws

    return _SAMPLES if draws(estimator) else 1


def median(forecast: Any) -> FloatArray:
    """The (step, channel) median of the samples in a `TimeSeries`."""
    samples = forecast.all_values(copy=False)
    return np.asarray(np.median(samples, axis=2) if forecast.is_stochastic else samples[..., 0])


def require_finite(forecasts: FloatArray, estimator: Any) -> FloatArray:
    """The forecasts, unless one is missing or infinite: the scores would then pass over it."""
    if not np.isfinite(forecasts).all():
        raise FloatingPointError(
            f"{type(estimator).__name__} gave a forecast that is not finite. If the data has "
            "gaps, fill them or choose a model that takes them."
        )
    return forecasts


def bounds(intervals: pd.Series) -> tuple[IntArray, IntArray]:
    """The first step of each of a detector's intervals, and the step after its last."""
    index = pd.IntervalIndex(intervals)
    left, right = np.asarray(index.left, dtype=int), np.asarray(index.right, dtype=int)
    return left + index.open_left, right + index.closed_right


def fresh(estimator: Any) -> Any:
    """A copy to fit, so that the caller's estimator stays as it is."""
    for method in ("untrained_model", "clone"):
        if hasattr(estimator, method):
            return getattr(estimator, method)()
    return copy.deepcopy(estimator)


def metric(name: str, **params: Any) -> Any:
    """The core of a registered metric, which scores plain arrays."""
    return registry.installed().find("sktime", name).source(**params)


@contextlib.contextmanager
def timing(scores: Scores, step: str) -> Iterator[None]:
    """Add the block's seconds to those of a step."""
    start = time.perf_counter()
    yield
    scores[f"{step} (s)"] = scores.get(f"{step} (s)", 0.0) + time.perf_counter() - start
