"""Series that can't be negative."""

import numpy as np
import pytest

from tsext.core import Forecaster, Record, looks_like_demand
from tsext_builtin.arima import ARIMA

RNG = np.random.default_rng(0)
SALES = RNG.poisson(0.4, 200).astype(float)
COOLING = np.linspace(20, 1, 60) + RNG.uniform(-0.5, 0.5, 60)


class Falling(Forecaster):
    """Goes down from the last value by 1 a step."""

    capabilities = frozenset({"components"})
    component_names = ("fall", "level")

    def _components(self, records, origins, horizon):
        last = [one.values[rows - 1, None] for one, rows in zip(records, origins, strict=True)]
        fall = -np.arange(1.0, horizon + 1)[:, None]
        return np.stack(np.broadcast_arrays(fall, np.concatenate(last)), axis=-1)

    def _predict(self, records, origins, horizon):
        return self._components(records, origins, horizon).sum(axis=-1)


def ask(core, method, values, *arguments):
    records = [Record(np.reshape(values, (len(values), -1)))]
    return getattr(core.fit(records), method)(records, [np.array([len(values)])], *arguments)[0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (SALES, True),
        (np.r_[np.nan, SALES, np.nan], True),
        (RNG.poisson(4, 100), True),
        (np.r_[RNG.poisson(50, 90), 0, 0, 0], True),
        (100 * 0.9 ** np.arange(60), True),
        (np.r_[SALES, -1, SALES], False),
        (COOLING, False),
        (np.arange(10, -1, -1), False),
        (RNG.poisson(100, 100), False),
    ],
)
def test_what_looks_like_demand(values, expected):
    for unit in (1e-9, 1.0, 1e9):
        assert looks_like_demand(unit * values[None, :, None]).item() is expected


def test_demand_is_floored_and_a_temperature_beside_it_is_not():
    values = np.column_stack([SALES[:60], COOLING])
    unbounded = values[-1] - np.arange(1, 6)[:, None]
    found = ask(Falling(), "predict", values, 5)
    np.testing.assert_array_equal(found.T, [unbounded[:, 0].clip(0), unbounded[:, 1]])
    np.testing.assert_array_equal(ask(Falling(non_negative=False), "predict", values, 5), unbounded)
    forced = ask(Falling(non_negative=True), "predict", values, 5)
    np.testing.assert_array_equal(forced, unbounded.clip(0))
    np.testing.assert_allclose(ask(Falling(), "components", values, 5).sum(axis=-1), found)


def test_a_negative_value_long_ago_rules_out_demand():
    assert ask(Falling(), "predict", np.r_[-1, SALES, SALES], 9).min() < 0


def test_a_model_saved_without_the_floor_keeps_its_forecasts():
    old = Falling.from_state({}, {})
    assert old.predict([Record(SALES[:, None])], [np.array([200])], 9).min() < 0


@pytest.mark.parametrize("core", [Falling(), ARIMA(order=(0, 0, 0))], ids=["errors", "own"])
def test_quantiles_paths_and_variance_are_those_of_one_floored_distribution(core):
    low, high = ask(core, "quantiles", SALES, 1, np.array([0.05, 0.95])).ravel()
    paths = ask(core, "sample", SALES, 1, 20_000, 0).ravel()
    assert low == paths.min() == 0
    assert np.mean(paths <= high) == pytest.approx(0.95, abs=0.01)
    assert ask(core, "variance", SALES, 1).item() == pytest.approx(paths.var(), rel=0.15)


def test_floored_paths_of_intermittent_demand_keep_the_mean():
    paths = ask(ARIMA(order=(0, 0, 0)), "sample", SALES, 14, 2000, 0)
    assert paths.mean() == pytest.approx(SALES.mean(), rel=0.03)
