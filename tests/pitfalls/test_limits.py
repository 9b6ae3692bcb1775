"""Work grows no faster than the job needs, and what can't fit in memory is refused."""

import re
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from darts import TimeSeries

import tsext
from helpers import sine
from tsext import darts, sktime
from tsext.core import Core, Record, _memory
from tsext.testing._driver import drivers_for, waves
from tsext_builtin.linear import Linear
from tsext_builtin.stl import STLTransformer

FORECASTERS = [one for one in tsext.all_estimators("forecast") if one.package == "tsext"]
SERIES = TimeSeries.from_series(sine(40_000, freq="h"))
CORES = [
    one.source
    for one in tsext.all_estimators()
    if one.package == "tsext" and issubclass(one.source, Core)
]
# Budgets and seeds, and numbers that the data's own size caps: a huge one allocates nothing.
UNLIMITED = {
    *("max_iter", "max_steps", "n_epochs", "n_trials", "patience", "search_steps", "random_state"),
    *("batch_size", "max_samples", "max_windows", "n_landmarks", "quantile_divisor"),
    "validation_size",
}


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(_memory, "total_memory", lambda: 10**9)


@pytest.mark.parametrize("core", CORES, ids=lambda core: core.__name__)
def test_every_size_has_a_limit(core):
    for parameter in core.parameters():
        if parameter.name in UNLIMITED or not re.search(r"\bint\b", parameter.allowed):
            continue
        assert "at most" in parameter.bounds, f"Declare at_most in the param of {parameter.name}."
        limit = parameter.bounds["at most"]
        assert limit <= 10**6
        assert parameter.accepts(limit) or parameter.accepts((limit,))
        assert all(map(parameter.accepts, (parameter.default, *parameter.search)))
        for value in (limit + 1, 10**400, (limit + 1,) * 3):
            with pytest.raises(ValueError, match=f"'{parameter.name}' .*at most {limit:,}"):
                core(**{**core.test_params[0], parameter.name: value})


@pytest.mark.parametrize(
    "job",
    [
        lambda y: sktime.LinearForecaster().fit(y, fh=10**8),
        lambda y: sktime.SeasonalNaiveForecaster().fit(y).predict(range(1, 10**8 + 1)),
        lambda y: sktime.SeasonalNaiveForecaster().fit(y).predict_interval([1, 10**8]),
        lambda y: darts.SeasonalNaiveModel().fit(TimeSeries.from_series(y)).predict(10**8),
    ],
    ids=["fit", "points", "intervals", "darts"],
)
def test_a_horizon_past_the_limit_is_refused_in_little_memory(job):
    y, peaks = sine(100, freq="s"), []
    # The first round imports what it needs.
    for is_traced in (False, True):
        if is_traced:
            tracemalloc.start()
        try:
            with pytest.raises(ValueError, match=r"at most 1,000,000 steps .* 100,000,000"):
                job(y)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert 0 < peaks[-1] < 10**7


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (darts.LinearModel(input_chunk_length=30_000), "to fit.* Lower input_chunk_length"),
        (darts.NBEATSModel(d_model=10_000), "for its weights.* Lower d_model"),
        (darts.DeepARModel(d_model=100_000), "for its weights.* Lower d_model"),
        (darts.TimesNetModel(batch_size=30_000), "training step.* Lower batch_size"),
        (darts.VAEScorer(batch_size=30_000, window=2000), "training step.* Lower batch_size"),
    ],
    ids=["window", "weights", "one layer", "forecaster's batch", "detector's batch"],
)
def test_fit_beyond_the_memory_is_refused(model, message, small_machine):
    with pytest.raises(MemoryError, match=message):
        model.fit(SERIES)


@pytest.mark.parametrize(("horizon", "window"), [(720, 1440), (5000, 2048)])
def test_a_far_horizon_gets_a_bounded_window(horizon, window):
    noise = np.random.default_rng(0).normal(size=(20_000, 1))
    with mock.patch.object(Linear, "_fit_windows"):
        assert Linear(output_chunk_length=horizon).fit([Record(noise)]).input_length_ == window


def test_results_beyond_the_memory_are_refused(small_machine):
    model = darts.ARIMAModel().fit(SERIES[:50])
    with pytest.raises(MemoryError, match=r"1,600.0 GB .* Lower num_samples"):
        model.predict(100, num_samples=10**9)
    with pytest.raises(MemoryError, match="stride"):
        model.historical_forecasts(SERIES, forecast_horizon=10_000, retrain=False)
    with pytest.raises(MemoryError, match="20,000 by 20,000 distances"):
        sktime.DTWDistance()(np.zeros((20_000, 1, 2)))


@pytest.mark.parametrize("estimator", FORECASTERS, ids=lambda one: one.name)
def test_backtest_is_one_call_of_the_core(estimator):
    for driver in drivers_for(estimator).values():
        model, core = driver.fit(driver.make(), waves(45)), estimator.source
        with mock.patch.object(core, "predict", autospec=True, side_effect=core.predict) as calls:
            assert len(driver.backtest(model, waves(149), 45)) == 100
        assert calls.call_count == 1


def test_global_rnn_shares_seasons_between_origins_of_a_long_backtest():
    model = darts.GlobalRNNModel(season_length=12, max_steps=1, n_estimators=1).fit(SERIES[:700])
    with mock.patch.object(
        STLTransformer, "fit", autospec=True, side_effect=STLTransformer.fit
    ) as stl:
        last = model.historical_forecasts(SERIES[:900], start=720, retrain=False).values()[-1:]
    assert stl.call_count == 3
    np.testing.assert_allclose(last, model.predict(1, SERIES[:899]).values(), rtol=1e-6)
