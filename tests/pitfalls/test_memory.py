"""No array grows with the square of the cases or of the length, or with the window."""

import functools
import tracemalloc

import numpy as np
import pandas as pd

from selection import CASE_TASKS, each
from tsext.testing._driver import Driver, waves


def peak_of(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@each(*CASE_TASKS, host="sktime")
def test_many_cases_need_no_square_array(driver):
    count = 4000
    cases, targets = np.random.default_rng(0).normal(size=(count, 1, 10)), np.arange(count) % 2
    cases[:, 0] += 3 * targets[:, None]
    driver.run(driver.sample())
    model = driver.make()
    method = "transform" if driver.estimator.task == "embed" else "predict"
    assert peak_of(lambda: getattr(model.fit(cases, targets), method)(cases[:10])) < 4 * count**2


@each("distance")
def test_distance_needs_no_square_array(driver):
    length = 1500
    driver.run(driver.sample())
    series = [Driver.native(driver, waves(length, seed)) for seed in range(2)]
    assert peak_of(lambda: driver.public(*series)) < length**2


@each("segment")
def test_segmenter_needs_no_square_array(driver):
    length = 6000
    driver.run(driver.sample())
    frame = waves(length).add(20 * (np.arange(length) > 2000), axis=0)
    assert peak_of(lambda: driver.run(frame, n_segments=2)) < length**2


@each("detect", "transform", takes="window")
def test_windows_are_not_all_built_at_once(driver):
    window, peaks = 128, []
    driver.run(driver.sample())
    # By this many steps, the batches and the examples kept have reached their full size.
    steps = 16_800 if driver.can("imputer") else 8400
    for length in (steps, 2 * steps):
        frame = pd.concat([driver.sample()[["east"]]] * (length // 60), ignore_index=True)
        peaks.append(peak_of(functools.partial(driver.run, frame, window=window, n_segments=4)))
    # Every further step would add a window of at least four bytes a value.
    assert peaks[1] - peaks[0] < 2 * window * steps
