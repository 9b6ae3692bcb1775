"""Networks take many windows in one pass, and none of them affects another."""

import numpy as np
import pandas as pd
import torch

from selection import CASE_TASKS, each, is_network, trained
from tsext.testing._driver import waves


def wave(period, length=96, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.1, length)
    return pd.DataFrame({"y": np.sin(2 * np.pi * np.arange(length) / period) + noise})


def outputs(driver, model, frames):
    """The result for each of several series, from one call."""
    if driver.estimator.task in CASE_TASKS:
        return driver.each(model, frames)
    series = [*map(driver.native, frames)]
    if driver.estimator.task == "forecast":
        return [one.values() for one in model.predict(8, series)]
    method = model.score if driver.estimator.task == "detect" else model.transform
    return [one.values() for one in method(series)]


@each("forecast", "detect", "transform", *CASE_TASKS, where=is_network)
def test_loud_neighbours_of_another_period_change_nothing(driver):
    task, own = driver.estimator.task, wave(8)
    settings = {"input_chunk_length": 96, "output_chunk_length": 8, "n_periods": 1}
    mates = [100 * wave(24, seed=seed) for seed in range(31)]
    if task in ("detect", "transform"):
        settings |= {"window": 48, "causal": True}
        for frame in (own, *mates):
            frame.iloc[40:44] = np.nan
    train = [wave(period) for period in (8, 24) * 3] if task in CASE_TASKS else wave(8, 130)
    # Some layers start at zero, and would hide what feeds them.
    model = driver.fit(trained(driver, 3, **settings, batch_size=8, learning_rate=0.003), train)
    (alone,) = outputs(driver, model, [own])
    for place in (0, 17):
        together = outputs(driver, model, [*mates[:place], own, *mates[place:]])
        np.testing.assert_allclose(together[place], alone, rtol=1e-5, atol=1e-5)
        assert not np.allclose(together[-1], alone)
    if "window" in settings:
        # The windows of one series share a batch too.
        (joined,) = outputs(driver, model, [pd.concat([own, *mates], ignore_index=True)])
        np.testing.assert_allclose(joined[:96], alone, rtol=1e-5, atol=1e-5)


@each("forecast", where=is_network)
def test_backtest_takes_a_pass_for_each_batch_and_not_each_origin(driver):
    model, passes = driver.fit(driver.make(n_paths=2), waves(45)), []
    driver.apply(model, waves(45))
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: passes.append(1)):
        driver.backtest(model, waves(50), 45)
        for_one = len(passes)
        passes.clear()
        assert len(driver.backtest(model, waves(1049), 45)) == 1000
    assert 0 < len(passes) <= for_one * 1000 / 32
