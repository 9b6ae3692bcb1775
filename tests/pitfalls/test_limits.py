"""Work grows no faster than the job needs, and what can't fit in memory is refused."""

from unittest import mock

import numpy as np
import pytest
from darts import TimeSeries

import tsext
from helpers import sine
from tsext import darts, sktime
from tsext.core import _memory
from tsext.testing._driver import drivers_for, waves
from tsext_builtin.stl import STLTransformer

FORECASTERS = [one for one in tsext.all_estimators("forecast") if one.package == "tsext"]
SERIES = TimeSeries.from_series(sine(40_000, freq="h"))


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(_memory, "total_memory", lambda: 10**9)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (darts.LinearModel(input_chunk_length=30_000), "to fit.* Lower input_chunk_length"),
        (darts.NBEATSModel(d_model=10_000), "for its weights.* Lower d_model"),
        (darts.TimesNetModel(batch_size=30_000), "training step.* Lower batch_size"),
        (darts.VAEScorer(batch_size=30_000, window=2000), "training step.* Lower batch_size"),
    ],
    ids=["window", "weights", "forecaster's batch", "detector's batch"],
)
def test_fit_beyond_the_memory_is_refused(model, message, small_machine):
    with pytest.raises(MemoryError, match=message):
        model.fit(SERIES)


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
