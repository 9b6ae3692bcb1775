import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.ad import ForecastingAnomalyModel, NormScorer
from darts.dataprocessing.transformers import Diff, Scaler
from darts.models import ConformalNaiveModel, NaiveEnsembleModel, RegressionEnsembleModel

from helpers import TINY, sine
from tsext.darts import AutoformerModel, LinearModel, SeasonalNaiveModel, TimesNetModel, mae, mase


def series(length, seed=None, **options):
    noise = 0 if seed is None else np.random.default_rng(seed).normal(0, 0.2, length)
    return TimeSeries.from_series(sine(length, **options) + noise)


def assert_same(actual, expected):
    actual, expected = ([x] if isinstance(x, TimeSeries) else x for x in (actual, expected))
    for one, other in zip(actual, expected, strict=True):
        assert one.time_index.equals(other.time_index)
        np.testing.assert_allclose(one.values(), other.values(), rtol=1e-5, atol=1e-5)


def test_forecast_keeps_dtype_names_and_attributes():
    y = series(60).astype("float32").with_static_covariates(pd.Series({"shop": "a"}))
    forecast = LinearModel(24, 6).fit(y.with_metadata({"unit": "kg"})).predict(10)
    assert_same(forecast, series(70)[60:])
    assert (forecast.dtype, list(forecast.components)) == (np.float32, ["y"])
    assert (forecast.static_covariates["shop"].item(), forecast.metadata) == ("a", {"unit": "kg"})


def test_many_series_in_and_out():
    model = LinearModel(24, 6).fit([series(60), 1000 * series(50)])
    assert_same(model.predict(3, [series(30), series(41)]), [series(33)[30:], series(44)[41:]])
    with pytest.raises(ValueError, match="pass series to predict"):
        model.predict(3)


def test_refit_forgets_the_earlier_series_and_covariates():
    model = TimesNetModel(**TINY).fit(series(50), past_covariates=series(50, 1))
    assert_same(model.fit(series(60)).predict(2), TimesNetModel(**TINY).fit(series(60)).predict(2))


def test_components_match_by_name():
    frame = pd.DataFrame({"a": sine(60), "b": 100 * sine(60, period=5)})
    model = AutoformerModel(**TINY).fit(TimeSeries.from_dataframe(frame))
    swapped = model.predict(3, TimeSeries.from_dataframe(frame[["b", "a"]]))
    assert_same(swapped, model.predict(3)[["b", "a"]])


@pytest.mark.parametrize("last_points_only", [True, False])
@pytest.mark.parametrize("overlap_end", [True, False])
@pytest.mark.parametrize(("horizon", "stride", "start"), [(2, 1, None), (9, 3, 0.6)])
@pytest.mark.parametrize("freq", ["h", "MS", None])
def test_batched_backtest_equals_darts_loop(
    last_points_only, overlap_end, horizon, stride, start, freq
):
    y, past, future = (series(n, n, freq=freq or "D") for n in (40, 42, 47))
    if freq is None:
        y, past, future = (
            TimeSeries.from_times_and_values(pd.RangeIndex(4, 4 + 2 * len(s), 2), s.values())
            for s in (y, past, future)
        )
    model = AutoformerModel(**TINY).fit(y, past, future)
    options = {"forecast_horizon": horizon, "stride": stride, "start": start, "retrain": False}
    options |= {"last_points_only": last_points_only, "overlap_end": overlap_end}
    fast, slow = (
        model.historical_forecasts(y, past, future, enable_optimization=batched, **options)
        for batched in (True, False)
    )
    assert_same(fast, slow)


@pytest.mark.parametrize("model_class", [AutoformerModel, TimesNetModel])
def test_backtest_makes_one_pass_per_batch(model_class):
    y = series(1511, 0)
    model, sizes = model_class(**TINY).fit(y[:500]), []
    model._core.trained_network.register_forward_hook(lambda _, inputs, out: sizes.append(len(out)))
    model.historical_forecasts(y, start=500, forecast_horizon=4, retrain=False)
    assert sum(sizes) == 1008
    assert len(sizes) <= 1008 / 32


def test_backtest_of_several_series_with_a_scaler():
    ys = [series(60, 0), 100 * series(50, 1)]
    scaler = Scaler().fit(ys)
    options = {"start": 0.7, "forecast_horizon": 3, "retrain": False, "metric": mase}
    model = SeasonalNaiveModel(season_length=12).fit(ys)
    scaled = model.backtest(ys, data_transformers={"series": scaler}, **options)
    np.testing.assert_allclose(scaled, model.backtest(ys, **options))


def test_last_points_are_inverted_as_whole_forecasts():
    y = series(80, 0) + TimeSeries.from_series(sine(80) * 0 + np.arange(80.0))
    diff = Diff().fit(y)
    model = LinearModel(12, 4).fit(diff.transform(y[:50]))
    options = {"start": y.time_index[55], "forecast_horizon": 4, "stride": 2, "retrain": False}
    fast, slow = (
        model.historical_forecasts(
            y, data_transformers={"series": diff}, enable_optimization=batched, **options
        )
        for batched in (True, False)
    )
    assert_same(fast, slow)
    assert mae(y, fast) < 0.5


def test_backtest_with_retraining_and_default_lengths():
    assert (
        LinearModel().backtest(series(90), start=0.8, stride=6, forecast_horizon=3, metric=mae)
        < 1e-4
    )


def test_past_covariates_are_read_only_before_the_origin():
    y, past = series(50, 0), series(60, 1)
    model = TimesNetModel(**TINY).fit(y, past_covariates=past)
    expected = model.predict(4, past_covariates=past[:50])
    assert_same(model.predict(4, past_covariates=past[:50].append(9 * past[50:])), expected)
    assert mae(expected, model.predict(4, past_covariates=9 * past)) > 1e-4
    with pytest.raises(
        ValueError, match=r"past_covariates.* to 2020-02-20.*cover .* to 2020-02-19"
    ):
        model.predict(5, past_covariates=past[:50], show_warnings=False)


def test_encoders_equal_explicit_covariates():
    y = series(60, 0)
    days = sine(80).index
    weekday = TimeSeries.from_series(pd.Series(days.dayofweek.astype(float), days))
    encoded = AutoformerModel(
        **TINY, add_encoders={"datetime_attribute": {"future": ["dayofweek"]}}
    )
    explicit = AutoformerModel(**TINY)
    encoded.fit(y[:40], val_series=y[30:])
    explicit.fit(y[:40], None, weekday, val_series=y[30:], val_future_covariates=weekday)
    assert_same(encoded.predict(7), explicit.predict(7))
    options = {"start": 0.8, "forecast_horizon": 6, "retrain": False}
    assert_same(
        encoded.historical_forecasts(y, **options), explicit.historical_forecasts(y, **options)
    )


def test_val_series_equals_a_validation_tail():
    y = series(100, 0)
    given = TimesNetModel(**TINY).fit(y[:80], val_series=y[68:])
    tail = TimesNetModel(**TINY, validation_size=20).fit(y)
    assert given.history_ == tail.history_
    with pytest.raises(ValueError, match="at least 16 steps to fit, but the val_series has 9"):
        TimesNetModel(**TINY).fit(y, val_series=y[-9:])
    with pytest.warns(UserWarning, match="no use for val_series"):
        LinearModel().fit(y, val_series=y)


def test_unusable_input_is_refused():
    y = series(50)
    with pytest.raises(ValueError, match="can't use past_covariates"):
        SeasonalNaiveModel().fit(y, past_covariates=y)
    with pytest.raises(ValueError, match="1 future_covariates for 2 series"):
        TimesNetModel(**TINY).fit([y, y], future_covariates=[y])
    with pytest.raises(ValueError, match="fitted without future_covariates"):
        TimesNetModel(**TINY).fit(y).predict(1, future_covariates=series(60))
    with pytest.raises(ValueError, match="2 samples"):
        LinearModel().fit(y.concatenate(y, axis="sample"))
    with pytest.raises(ValueError, match="must be fit"):
        LinearModel().predict(1, y)


def test_gridsearch():
    _, best, error = SeasonalNaiveModel.gridsearch(
        {"season_length": [1, 7, 12]}, series(40), forecast_horizon=3, start=0.7, metric=mae
    )
    assert (best, error) == ({"season_length": 12}, pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize("historical", [True, False])
def test_regression_ensemble_finds_the_right_member(historical):
    members = [SeasonalNaiveModel(season_length=12), TimesNetModel(**TINY), LinearModel(3, 4)]
    ensemble = RegressionEnsembleModel(members, 30, train_using_historical_forecasts=historical)
    np.testing.assert_allclose(
        ensemble.fit(series(120)).predict(4).values(), series(124)[120:].values(), atol=1e-2
    )


@pytest.mark.parametrize("model", [LinearModel(24, 4), SeasonalNaiveModel(season_length=12)])
def test_conformal_intervals_cover(model):
    y = series(600, 0)
    conformal = ConformalNaiveModel(model.fit(y[:200]), quantiles=[0.1, 0.5, 0.9])
    bands = conformal.historical_forecasts(
        y, start=400, predict_likelihood_parameters=True
    ).values()
    assert (
        0.7 < np.mean((bands[:, :1] < y[400:].values()) & (y[400:].values() < bands[:, 2:])) < 0.9
    )


def test_anomaly_model_finds_a_spike():
    spiked = sine(150)
    spiked.iloc[130] += 5
    detector = ForecastingAnomalyModel(LinearModel(24, 1), NormScorer())
    detector.fit(series(100, 0), allow_model_training=True)
    assert detector.score(TimeSeries.from_series(spiked)).to_series().idxmax() == spiked.index[130]


def test_restricted_load_of_composites(tmp_path):
    y = series(80, 0)
    encoders = {"cyclic": {"future": ["dayofweek"]}, "transformer": Scaler()}
    network = TimesNetModel(**TINY, add_encoders=encoders).fit(y)
    ensemble = NaiveEnsembleModel([LinearModel(12, 4), AutoformerModel(**TINY)]).fit(y)
    conformal = ConformalNaiveModel(LinearModel(12, 4).fit(y), quantiles=[0.1, 0.5, 0.9])
    for model in (network, ensemble, conformal):
        model.save(str(tmp_path / "model.pkl"))
        loaded = type(model).load(str(tmp_path / "model.pkl"))
        assert_same(loaded.predict(3, y, random_state=0), model.predict(3, y, random_state=0))


@pytest.mark.parametrize(
    "encoders", [{"cyclic": {"past": ["dayofweek"]}}, {"position": {"future": ["relative"]}}]
)
def test_backtest_with_any_encoder_equals_predict(encoders):
    y = series(60, 0)
    model = TimesNetModel(**TINY, add_encoders=encoders).fit(y[:40], val_series=y[30:])
    forecasts = model.historical_forecasts(
        y, start=0.9, forecast_horizon=4, retrain=False, last_points_only=False
    )
    assert_same(forecasts[0], model.predict(4, y.drop_after(forecasts[0].start_time())))


def test_automatic_lengths_leave_room_for_val_series():
    model = TimesNetModel(max_steps=1).fit(series(320), val_series=series(350)[320:])
    assert (model.input_length_, model.output_length_) == (15, 15)
