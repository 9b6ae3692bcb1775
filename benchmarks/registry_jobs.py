"""One fit and predict for an estimator of any task, on generated data of many shapes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Job = Callable[[], object]

#: Series, steps and channels. "ragged" has lengths from half the steps to all of them.
SERIES_SHAPES = {
    "small": (1, 53, 1),
    "usual": (1, 1009, 3),
    "long": (1, 10091, 3),
    "wide": (1, 1009, 30),
    "300 channels": (1, 211, 300),
    "ragged": (31, 211, 1),
}
CASE_SHAPES = {
    "small": (11, 31, 1),
    "usual": (53, 97, 1),
    "long": (53, 971, 1),
    "wide": (53, 97, 10),
    "300 channels": (23, 47, 300),
    "ragged": (531, 131, 1),
}
CASE_TASKS = ("classify", "regress", "embed", "distance")
PERIOD = 11


def shapes_of(task: str) -> list[str]:
    takes_panels = task in ("forecast", "transform", *CASE_TASKS)
    return [shape for shape in SERIES_SHAPES if takes_panels or shape != "ragged"]


def generate(driver: Any, shape: str, seed: int = 0) -> list[pd.DataFrame]:
    """Waves on random walks, with gaps for an imputer. Cases have one of three amplitudes."""
    are_cases = driver.estimator.task in CASE_TASKS
    count, length, width = (CASE_SHAPES if are_cases else SERIES_SHAPES)[shape]
    rng, frames = np.random.default_rng(seed), []
    for number in range(count):
        steps = rng.integers(length // 2, length) if shape == "ragged" else length
        wave = np.sin(2 * np.pi * np.arange(steps)[:, None] / PERIOD + rng.uniform(0, 6, width))
        values = 50 + (1 + number % 3) * wave + rng.normal(0, 0.1, (steps, width)).cumsum(axis=0)
        if driver.can("imputer"):
            values[rng.random(values.shape) < 0.1] = np.nan
        index = pd.date_range("2020-01-01", periods=steps, freq="h")
        frames.append(pd.DataFrame(values, index, [f"c{k}" for k in range(width)]))
    return frames


def in_host_form(driver: Any, frames: list[pd.DataFrame]) -> Any:
    is_sktime = driver.host == "sktime"
    if driver.estimator.task in CASE_TASKS:
        is_even = len({len(frame) for frame in frames}) == 1
        return np.stack(frames).mT.copy() if is_sktime and is_even else driver.native(frames)
    if len(frames) == 1:
        return driver.native(frames[0])
    return pd.concat(dict(enumerate(frames))) if is_sktime else [*map(driver.native, frames)]


def job(driver: Any, public: Any, params: dict, shape: str) -> Job:
    """The call to time. Its data is already in the host's form."""
    task, is_sktime, frames = (
        driver.estimator.task,
        driver.host == "sktime",
        generate(driver, shape),
    )
    if "metric" in task:
        return metric_job(driver, public, params, frames[0])
    data, labels = in_host_form(driver, frames), np.arange(len(frames)) % 3
    # A nearest neighbour's own training series would be found at once.
    unseen = in_host_form(driver, generate(driver, shape, seed=1))
    score = "transform_scores" if is_sktime else "score"

    def run() -> object:
        if task == "distance":
            return (public(**params) if is_sktime else public)(data, unseen)
        model = public(**params)
        if task in ("classify", "regress"):
            return model.fit(data, labels).predict(unseen)
        model.fit(data)
        if task == "forecast" and is_sktime:
            return model.predict(range(1, 8))
        if task == "forecast":
            return model.predict(7, data) if isinstance(data, list) else model.predict(7)
        method = {"detect": score, "segment": "predict" if is_sktime else "detect"}
        return getattr(model, method.get(task, "transform"))(data)

    return run


def metric_job(driver: Any, public: Any, params: dict, frame: pd.DataFrame) -> Job:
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
