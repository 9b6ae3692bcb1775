"""One fit and predict for an estimator of any task, on generated data of many shapes."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsext.core import CaseLearner, Distance
from tsext.tasks import BUILT_IN_TASKS

Job = Callable[[], object]


class Shape(NamedTuple):
    """The size of a job's data."""

    n_series: int
    n_steps: int
    n_channels: int
    #: Whether the lengths vary, from half the steps to all of them.
    is_ragged: bool = False
    #: Whether the job is one new row for a fitted estimator, rather than a fit.
    is_streamed: bool = False


SERIES_SHAPES = {
    "small": Shape(1, 67, 1),
    "usual": Shape(1, 1213, 3),
    "long": Shape(1, 15013, 1),
    "wide": Shape(1, 307, 101),
    "panel": Shape(2003, 149, 1, is_ragged=True),
    "stream": Shape(1, 1213, 1, is_streamed=True),
}
CASE_SHAPES = {
    "small": Shape(17, 37, 1),
    "usual": Shape(59, 113, 1),
    "long": Shape(41, 887, 1),
    "wide": Shape(43, 59, 41),
    "panel": Shape(1201, 29, 1),
    "ragged": Shape(149, 127, 1, is_ragged=True),
}
#: The tasks that take whole series as cases.
CASE_TASKS = tuple(
    task.name for task in BUILT_IN_TASKS if issubclass(task.base, CaseLearner | Distance)
)
PERIOD, HORIZON = 11, 7
#: A streamed job can run this many times.
N_TICKS = 30


def shapes_of(task: str) -> dict[str, Shape]:
    if task in CASE_TASKS:
        return CASE_SHAPES
    names = ["small", "usual", "long", "wide"]
    names += ["panel"] * (task in ("forecast", "detect", "transform"))
    names += ["stream"] * (task in ("forecast", "detect"))
    return {name: SERIES_SHAPES[name] for name in names}


def generate(driver: Any, shape: Shape, seed: int = 0) -> list[pd.DataFrame]:
    """Waves on random walks, with gaps for an imputer. Cases have one of three amplitudes."""
    return _frames(shape, driver.can("imputer"), seed)


def in_host_form(driver: Any, shape: Shape, seed: int = 0) -> Any:
    """What `generate` gives, as the driver's host takes it."""
    are_cases = driver.estimator.task in CASE_TASKS
    return _host_form(driver.host, are_cases, shape, driver.can("imputer"), seed)


def labels_of(shape: Shape) -> Any:
    return np.arange(shape.n_series) % 3


def job(driver: Any, public: Any, params: dict, shape: str | Shape) -> Job:
    """The call to time. Its data is already in the host's form."""
    task, is_sktime = driver.estimator.task, driver.host == "sktime"
    shape = shapes_of(task)[shape] if isinstance(shape, str) else shape
    if "metric" in task:
        return _metric_job(driver, public, params, generate(driver, shape)[0])
    if shape.is_streamed:
        return _streamed_job(driver, public(**params), generate(driver, shape)[0])
    data = in_host_form(driver, shape)
    # A nearest neighbour's own training series would be found at once.
    unseen = in_host_form(driver, shape, seed=1) if task in CASE_TASKS else None
    score = "transform_scores" if is_sktime else "score"

    def run() -> object:
        if task == "distance":
            return (public(**params) if is_sktime else public)(data, unseen)
        model = public(**params)
        if task in ("classify", "regress"):
            return model.fit(data, labels_of(shape)).predict(unseen)
        model.fit(data)
        if task == "cluster":
            return model.predict(unseen)
        if task == "forecast" and is_sktime:
            return model.predict(range(1, HORIZON + 1))
        if task == "forecast":
            takes_series = isinstance(data, list)
            return model.predict(HORIZON, data) if takes_series else model.predict(HORIZON)
        method = {"detect": score, "segment": "predict" if is_sktime else "detect"}
        return getattr(model, method.get(task, "transform"))(data)

    return run


def _streamed_job(driver: Any, model: Any, frame: pd.DataFrame) -> Job:
    """Each call passes one more row, and gets a forecast from there or the row's score."""
    model.fit(driver.native(frame[:-N_TICKS]))
    stops = range(len(frame) - N_TICKS + 1, len(frame) + 1)
    is_forecast = driver.estimator.task == "forecast"
    if is_forecast and driver.host == "darts":
        histories = iter([driver.native(frame[:stop]) for stop in stops])
        return lambda: model.predict(HORIZON, series=next(histories))
    rows = iter([_native(driver.host, frame[stop - 1 : stop]) for stop in stops])
    if is_forecast:
        return lambda: model.update(next(rows), update_params=False).predict(range(1, HORIZON + 1))
    return lambda: model.update_scores(next(rows))


def _metric_job(driver: Any, public: Any, params: dict, frame: pd.DataFrame) -> Job:
    train, actual = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    inputs, options = [actual, actual + 0.1], {"y_train": train}
    if driver.estimator.task == "detection_metric":
        inputs, options = [(frame[["c0"]].diff(k) > 0.55).astype(float) for k in (1, 2)], {}
    elif driver.host == "sktime":
        inputs[1] = driver.forecast(inputs[1])
    if driver.host == "sktime":
        return functools.partial(public(**params), *inputs, **options)
    inputs += [train] * driver.can("needs_training_data")
    return functools.partial(public, *map(driver.native, inputs), **params)


@functools.cache
def _frames(shape: Shape, has_gaps: bool, seed: int) -> list[pd.DataFrame]:
    rng, frames, width = np.random.default_rng(seed), [], shape.n_channels
    times = pd.date_range("2020-01-01", periods=shape.n_steps, freq="h")
    columns = pd.Index([f"c{k}" for k in range(width)])
    for number in range(shape.n_series):
        steps = rng.integers(len(times) // 2, len(times)) if shape.is_ragged else len(times)
        wave = np.sin(2 * np.pi * np.arange(steps)[:, None] / PERIOD + rng.uniform(0, 6, width))
        values = 50 + (1 + number % 3) * wave + rng.normal(0, 0.1, (steps, width)).cumsum(axis=0)
        if has_gaps:
            values[rng.random(values.shape) < 0.1] = np.nan
        frames.append(pd.DataFrame(values, times[:steps], columns))
    return frames


@functools.cache
def _host_form(host: str, are_cases: bool, shape: Shape, has_gaps: bool, seed: int) -> Any:
    frames = _frames(shape, has_gaps, seed)
    if len(frames) == 1:
        return _native(host, frames[0])
    if host == "darts":
        return [_native(host, frame) for frame in frames]
    if are_cases and not shape.is_ragged:
        return np.stack(frames).mT.copy()
    if are_cases:
        frames = [frame.reset_index(drop=True) for frame in frames]
    return pd.concat(dict(enumerate(frames)))


def _native(host: str, frame: pd.DataFrame) -> Any:
    if host == "sktime":
        return frame
    from darts import TimeSeries

    return TimeSeries(frame.index, frame.to_numpy(), components=frame.columns)
