"""Fine-tuning, a shifted output chunk and weights, as Darts' users know them."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.models import LinearRegressionModel

from tsext.darts import HybridRNNModel, LinearModel, SeasonalNaiveModel
from tsext.sktime import LinearForecaster

DAYS = pd.date_range("2024-01-01", periods=200)
SHIFTED = {"output_chunk_length": 3, "output_chunk_shift": 4}
ENCODERS = {"cyclic": {"future": ["dayofweek"]}, "datetime_attribute": {"past": ["day"]}}


def wave(period, length=200):
    values = 5 + np.sin(2 * np.pi * np.arange(length) / period)
    return TimeSeries.from_times_and_values(DAYS[:length], values)


@pytest.mark.parametrize("add_encoders", [None, ENCODERS])
def test_a_shift_gives_the_later_steps_of_a_longer_chunk(add_encoders):
    y, settings = wave(9), {"input_chunk_length": 8, "add_encoders": add_encoders}
    whole = LinearModel(output_chunk_length=7, **settings).fit(y).predict(7)
    untrained = pickle.loads(pickle.dumps(LinearModel(**SHIFTED, **settings)))
    assert (untrained.output_chunk_length, untrained.extreme_lags[1::5]) == (3, (6, 4))
    model = pickle.loads(pickle.dumps(untrained.fit(y)))
    assert model.predict(3) == whole[4:]
    assert model.predict(2) == whole[4:6]
    with pytest.raises(ValueError, match="auto-regression"):
        model.predict(4)
    with pytest.raises(ValueError, match="needs an output_chunk_length"):
        LinearModel(output_chunk_shift=2)


@pytest.mark.parametrize("retrain", [False, True])
@pytest.mark.parametrize("last_points_only", [False, True])
@pytest.mark.parametrize("overlap_end", [False, True])
def test_shifted_backtests_equal_those_of_darts(retrain, last_points_only, overlap_end):
    y, known = wave(9, 60), wave(4)
    options = {"retrain": retrain, "last_points_only": last_points_only, "overlap_end": overlap_end}
    ours, theirs = (
        model.fit(y, future_covariates=known).historical_forecasts(
            y, future_covariates=known, start=DAYS[50], forecast_horizon=2, stride=2, **options
        )
        for model in (
            LinearModel(input_chunk_length=8, **SHIFTED),
            LinearRegressionModel(lags=8, lags_future_covariates=[0], **SHIFTED),
        )
    )
    for one, other in [(ours, theirs)] if last_points_only else zip(ours, theirs, strict=True):
        assert one.time_index.equals(other.time_index)
        np.testing.assert_allclose(one.values(), other.values(), atol=1e-3)


def test_fine_tuning_goes_on_from_the_weights():
    settings = {"input_chunk_length": 8, "output_chunk_length": 2, "d_model": 8, "random_state": 0}
    model = HybridRNNModel(max_steps=20, add_encoders=ENCODERS, **settings).fit(wave(12))
    new = wave(5)
    before = model.predict(2, new[:-2]).values()
    idle = copy.deepcopy(model).fine_tune(new[:-2], max_steps=1, learning_rate=1e-12)
    np.testing.assert_allclose(idle.predict(2).values(), before, atol=1e-5)
    model.fine_tune(new[:-2], max_steps=100, learning_rate=0.02)
    errors = [np.abs(one - new[-2:].values()).max() for one in (model.predict(2).values(), before)]
    assert errors[0] < 0.3 * errors[1]
    assert pickle.loads(pickle.dumps(model)).predict(2) == model.predict(2)
    assert model.model_params["max_steps"] == 20


def test_fine_tuning_equals_sktimes_and_a_failure_changes_nothing():
    old, new, lengths = wave(12), wave(5, 30), {"input_chunk_length": 6, "output_chunk_length": 2}
    model = LinearModel(alpha=1.0, **lengths).fit([old, old]).fine_tune(new)
    panel = pd.concat({"a": old.to_dataframe(), "b": old.to_dataframe()})
    twin = LinearForecaster(alpha=1.0, **lengths).pretrain(panel).fit(new.to_dataframe())
    with pytest.raises(ValueError, match="fitted without past_covariates"):
        model.fine_tune(new, past_covariates=new)
    with pytest.raises(ValueError, match="pretrained with input_chunk_length=6"):
        model.fine_tune(new, input_chunk_length=3)
    np.testing.assert_allclose(model.predict(2).values(), twin.predict([1, 2]))
    assert not hasattr(SeasonalNaiveModel(), "fine_tune")


def test_weights_let_both_hosts_forget_an_old_regime():
    y = wave(12).to_series().where(DAYS[120] > DAYS, wave(5).to_series())
    weights = pd.DataFrame({"weight": (DAYS[130] <= DAYS) * 1.0}, DAYS)
    lengths = {"input_chunk_length": 3, "output_chunk_length": 2}
    ours = LinearForecaster(sample_weight="weight", **lengths).fit(y[:-2], weights[:-2])
    theirs = LinearModel(**lengths).fit(
        TimeSeries.from_series(y[:-2]), sample_weight=TimeSeries.from_dataframe(weights)
    )
    np.testing.assert_allclose(ours.predict([1, 2]), y[-2:], atol=1e-3)
    np.testing.assert_allclose(theirs.predict(2).values()[:, 0], y[-2:], atol=1e-3)


@pytest.mark.parametrize("model", [SeasonalNaiveModel, LinearModel])
def test_a_sample_weight_of_none_is_no_weight(model):
    y = wave(8)
    assert model().fit(y, sample_weight=None).predict(3) == model().fit(y).predict(3)
