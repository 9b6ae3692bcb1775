"""A result follows from the seed, and not from the number of workers."""

import numpy as np
import pandas as pd
from pyod.models.iforest import IForest

from selection import FITTED_TASKS, each
from tsext.core import Record, _compute, _local
from tsext.testing._driver import waves


def random_result(driver, seed):
    """Samples, or else the result on new noise, in which no answer is evident."""
    # Rounding makes ties, which some break at random.
    train, test = map(pd.DataFrame, np.random.default_rng(0).normal(size=(2, 200, 2)).round() / 2)
    if driver.can("profile"):
        return driver.core(**driver.params(random_state=seed)).profile(Record(test.to_numpy()))
    # PyOD's default detector draws nothing.
    inner = {"estimator": IForest(3)} if driver.estimator.name == "PyOD" else {}
    # Some forecasters take no negative values.
    train += 5 * (driver.estimator.task == "forecast")
    model = driver.fit(driver.make(random_state=seed, n_segments=3, **inner), train)
    if driver.estimator.task == "forecast":
        return model.predict(3, num_samples=5).all_values()
    return driver.apply(model, test.mask(test > 0.7) if driver.can("imputer") else test).to_numpy()


@each(*FITTED_TASKS, takes="random_state")
def test_another_seed_gives_another_result(driver):
    for make_seed in (int, np.random.RandomState):
        first, other = (random_result(driver, make_seed(seed)) for seed in (0, 1))
        assert not np.array_equal(first, other, equal_nan=True)


@each("forecast")
def test_two_fits_with_one_seed_give_the_same_samples(driver):
    models = [driver.fit(driver.make(likelihood="gaussian"), waves()) for _ in range(2)]
    first, second = (model.predict(5, num_samples=9).all_values() for model in models)
    np.testing.assert_array_equal(first, second)
    assert first.std(axis=2).min() > 0


@each(*FITTED_TASKS, "distance", takes="n_jobs")
def test_two_workers_give_the_result_of_one(driver, monkeypatch):
    # Work this small would otherwise stay in one thread.
    monkeypatch.setattr(_compute, "_WORTH_THREADS", -1)
    monkeypatch.setattr(_local, "_WORTH_PROCESSES", -1)
    frame = pd.concat([waves(), waves(seed=1).add_suffix("2")], axis=1)
    if driver.estimator.task == "distance":
        one, two = (driver.public(*[driver.native(frame)] * 2, n_jobs=n) for n in (1, 2))
    else:
        one, two = (driver.run(frame, n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
