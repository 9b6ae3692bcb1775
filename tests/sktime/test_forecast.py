import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.split import ExpandingWindowSplitter, SlidingWindowSplitter

from helpers import TINY, sine
from tsext.sktime import (
    MAE,
    AutoformerForecaster,
    LinearForecaster,
    SeasonalNaiveForecaster,
    TimesNetForecaster,
)


def panel(**series):
    return pd.concat(series, names=["shop", "time"]).to_frame()


def test_class_has_a_real_signature_and_docstring():
    parameters = inspect.signature(AutoformerForecaster).parameters
    assert list(parameters)[:2] == ["input_chunk_length", "output_chunk_length"]
    assert parameters["batch_size"].default == 32
    assert "batch_size : int (at least 1), default=32" in AutoformerForecaster.__doc__
    with pytest.raises(TypeError, match=r"'d_modle'.*d_model"):
        AutoformerForecaster(d_modle=3)


@pytest.mark.parametrize(
    "params",
    [
        {"d_model": 0},
        {"d_model": 8.5},
        {"batch_size": True},
        {"loss": "l1"},
        {"learning_rate": float("nan")},
        {"dropout": 1.0},
        {"window": 24},
        {"callbacks": [3]},
        {"validation_size": 2.5},
    ],
)
def test_bad_parameter_is_named(params):
    ((name, value),) = params.items()
    with pytest.raises(ValueError, match=f"'{name}' of Autoformer must be") as error:
        AutoformerForecaster(**params).fit(sine(100), fh=1)
    assert repr(value) in str(error.value)


def test_gapped_absolute_and_long_horizons():
    y = sine(150)
    model = LinearForecaster(input_chunk_length=24).fit(y[:120], fh=[1, 4])
    assert model.output_length_ == 4
    pd.testing.assert_series_equal(model.predict(range(1, 31)), y[120:], atol=1e-5)
    expected = y.iloc[[122, 146]]
    for fh in ([3, 27], ForecastingHorizon(pd.Index(list(expected.index)), is_relative=False)):
        pd.testing.assert_series_equal(model.predict(fh), expected, atol=1e-5, check_freq=False)


@pytest.mark.parametrize(
    "index",
    [
        *(
            pd.date_range("2001", periods=40, freq=f)
            for f in ("MS", "ME", "QS", "B", "W-TUE", "YS")
        ),
        pd.date_range(end="2022-10-30 04:00", periods=40, freq="h", tz="Europe/Berlin"),
        pd.date_range(end="2022-11-01", periods=40, freq="D", tz="Europe/Berlin"),
        pd.period_range("2001", periods=40, freq="Q"),
        pd.RangeIndex(0, 200, 5),
    ],
    ids=lambda index: str(getattr(index, "freq", "range")),
)
@pytest.mark.parametrize("has_freq", [True, False])
def test_absolute_horizon_and_single_updates_on_any_calendar(index, has_freq):
    y = pd.Series(np.arange(40.0), index if has_freq else pd.Index(list(index)))
    fh = ForecastingHorizon(y.index[[37, 39]], is_relative=False)
    model = SeasonalNaiveForecaster(season_length=12).fit(y.iloc[:35], fh=fh)
    model.update(y.iloc[[35]], update_params=False)
    assert model.predict().to_dict() == {index[37]: 25, index[39]: 27}


@pytest.mark.parametrize("freq", ["B", "MS", "h", "W-TUE"])
def test_missing_dates_stay_open(freq):
    y = sine(60, freq=freq)
    forecast = SeasonalNaiveForecaster(season_length=12).fit(y.drop(y.index[[1, 30, 55]]))
    pd.testing.assert_series_equal(forecast.predict(range(1, 13)), sine(72, freq=freq)[60:])


def test_irregular_or_repeated_times_are_named():
    y = sine(30)
    with pytest.raises(ValueError, match="2020-01-05 00:00:00 occurs more than once"):
        SeasonalNaiveForecaster().fit(pd.concat([y[:5], y[4:]]))
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(30_000, size=30), "s")
    with pytest.raises(ValueError, match="no regular spacing"):
        SeasonalNaiveForecaster().fit(y.set_axis(y.index + jitter))
    model = SeasonalNaiveForecaster().fit(y)
    with pytest.raises(ValueError, match="2020-01-31 12:00:00"):
        model.update(pd.Series([1.0], pd.to_datetime(["2020-01-31 12:00"]), name="y"))
    assert model.cutoff[0] == y.index[-1]


def test_infinity_is_named():
    y = sine(30)
    y.iloc[3] = np.inf
    with pytest.raises(
        ValueError, match="infinite value in column 'y' of the series at 2020-01-04"
    ):
        LinearForecaster().fit(y)


def test_update_uses_new_values_and_keeps_parameters():
    y = sine(101) + np.random.default_rng(0).normal(size=101)
    forecasts = []
    for value in (0.0, 100.0):
        model = LinearForecaster(input_chunk_length=3, normalization="none").fit(y[:100], fh=1)
        coef = model.coef_.copy()
        model.update(pd.concat([y[95:100], 0 * y[100:] + value]), update_params=False)
        np.testing.assert_array_equal(model.coef_, coef)
        forecasts.append(model.predict().item())
    assert forecasts[1] - forecasts[0] == pytest.approx(100 * coef[-1, 0])


def test_update_with_parameters_equals_a_new_fit():
    y = sine(100) + np.random.default_rng(0).normal(size=100)
    updated = TimesNetForecaster(**TINY).fit(y[:60]).update(y[60:])
    pd.testing.assert_series_equal(updated.predict([1, 2]), updated.clone().fit(y).predict([1, 2]))


def test_cutoff_can_move_back_and_forth():
    y = pd.Series(np.arange(30.0))
    model = SeasonalNaiveForecaster(season_length=5).fit(y[:29])
    assert model.update(y[8:10], update_params=False).predict(1).to_dict() == {10: 5}
    assert model.update(y[29:], update_params=False).predict(1).to_dict() == {30: 25}


@pytest.mark.parametrize("fh", [[1], [2, 5]])
@pytest.mark.parametrize("kind", ["series", "unnamed", "frame", "periods"])
@pytest.mark.parametrize("splitter", [ExpandingWindowSplitter, SlidingWindowSplitter])
def test_batched_update_predict_equals_sktimes_loop(fh, kind, splitter):
    y = sine(70) + np.random.default_rng(0).normal(size=70)
    y = {
        "series": y,
        "unnamed": y.rename(None).reset_index(drop=True),
        "frame": y.to_frame().assign(a=y**2),
        "periods": y.to_period(),
    }[kind]
    cv = splitter(fh, 4, 2)
    model = LinearForecaster(input_chunk_length=6, output_chunk_length=2).fit(y.iloc[:50])
    result = model.update_predict(y.iloc[50:], cv, update_params=False)
    expected = BaseForecaster._predict_moving_cutoff(
        model, pd.DataFrame(y.iloc[50:]), cv, None, False
    )
    pd.testing.assert_frame_equal(pd.DataFrame(result), pd.DataFrame(expected), check_freq=False)
    assert type(result) is type(expected)
    assert model.cutoff[0] == y.index[49]


def test_update_predict_can_keep_the_new_values():
    y = pd.Series(np.arange(20.0))
    model = SeasonalNaiveForecaster().fit(y[:10])
    model.update_predict(y[10:], update_params=False, reset_forecaster=False)
    assert model.predict(1).to_dict() == {19: 18}


def test_panel_backtest_continues_each_series():
    y = panel(a=sine(40), b=sine(40, level=50))
    times = y.index.get_level_values("time")
    model = SeasonalNaiveForecaster(season_length=12).fit(y[times < "2020-01-31"])
    cv = ExpandingWindowSplitter([1, 2], initial_window=2, step_length=3)
    table = model.update_predict(y[times >= "2020-01-31"], cv, update_params=False)
    assert table.shape == (12, 3)
    pd.testing.assert_series_equal(table.max(axis=1), y["y"].loc[table.index], check_names=False)


def test_one_global_model_for_a_ragged_hierarchy():
    full = {"a": sine(80), "b": 1e6 * sine(68), "c": 1e-6 * sine(80)[30:]}
    y = pd.concat({"north": panel(**{k: s[:-3] for k, s in full.items()})}, names=["region"])
    model = LinearForecaster(input_chunk_length=12).fit(y, fh=[1, 2, 3])
    assert model.coef_.shape == (12, 3)
    expected = pd.concat({"north": panel(**{k: s[-3:] for k, s in full.items()})}, names=["region"])
    pd.testing.assert_frame_equal(model.predict(), expected, rtol=1e-5, atol=0)


def test_panel_of_short_series_is_refused_by_its_longest():
    model = LinearForecaster(input_chunk_length=12, output_chunk_length=4)
    with pytest.raises(
        ValueError, match=r"at least 16 steps.*series 'b' has 15.*input_chunk_length"
    ):
        model.fit(panel(a=sine(10), b=sine(15)))


def test_x_is_needed_only_at_the_steps_asked_for():
    y, X = sine(60), sine(70, period=5).to_frame("price")
    model = TimesNetForecaster(**TINY).fit(y, X[:60])
    assert np.isfinite(model.predict([2, 7], X.iloc[[61, 66]])).all()
    with pytest.raises(ValueError, match="lack 2020-03-07"):
        model.predict([2, 7], X.iloc[[61]])
    with pytest.raises(ValueError, match=r"\['cost'\], but training had \['price'\]"):
        model.predict([2], X.set_axis(["cost"], axis=1))
    with pytest.raises(ValueError, match="fitted without X"):
        TimesNetForecaster(**TINY).fit(y).predict([1], X)


def test_pretraining_carries_to_a_short_series_and_survives_tuning():
    rng = np.random.default_rng(0)
    many = panel(**{name: sine(200) + rng.normal(0, 0.1, 200) for name in "abc"})
    model = LinearForecaster(input_chunk_length=12, output_chunk_length=6).pretrain(many)
    pretrained = model.pretrained_state_["coef_"].copy()
    search = ForecastingGridSearchCV(
        pickle.loads(pickle.dumps(model)),
        ExpandingWindowSplitter([1], initial_window=18),
        {"alpha": [1e6, 1e7]},
        backend=None,
    )
    search.fit(sine(20))
    np.testing.assert_allclose(search.best_forecaster_.coef_, pretrained, atol=1e-5)
    np.testing.assert_allclose(search.predict(range(1, 7)), sine(26)[20:], atol=0.05)
    with pytest.raises(ValueError, match="pretrained with input_chunk_length=12"):
        model.set_params(input_chunk_length=6).fit(sine(20))


def test_fine_tuning_starts_from_the_pretrained_weights():
    model = AutoformerForecaster(**TINY).pretrain(panel(a=sine(60), b=sine(50)))
    pretrained = model.pretrained_state_["weights_"]
    model.set_params(learning_rate=1e-12, random_state=5).fit(sine(30))
    for name, weight in model.weights_.items():
        np.testing.assert_allclose(weight, pretrained[name], atol=1e-8)
    with pytest.raises(ValueError, match="pretrained weights don't fit"):
        model.set_params(d_model=4).fit(sine(30))


def test_grid_search_in_worker_processes():
    search = ForecastingGridSearchCV(
        SeasonalNaiveForecaster(),
        ExpandingWindowSplitter([1, 2], initial_window=30, step_length=5),
        {"season_length": [1, 7, 12]},
        scoring=MAE(),
        backend="loky",
        backend_params={"n_jobs": 2},
    )
    assert search.fit(sine(50)).best_params_ == {"season_length": 12}


@pytest.mark.parametrize("strategy", ["refit", "update", "no-update_params"])
def test_evaluate(strategy):
    cv = ExpandingWindowSplitter([1, 2], initial_window=10, step_length=4)
    y = pd.Series(np.arange(20.0) ** 2)
    scores = evaluate(SeasonalNaiveForecaster(), cv, y, strategy=strategy, scoring=MAE())
    assert scores["test_MAE"].tolist() == [3 * last + 2.5 for last in (9, 13, 17)]


def test_mid_month_dates_stay_monthly():
    y = pd.Series(np.arange(40.0), sine(40, freq="MS").index + pd.Timedelta(days=14))
    model = SeasonalNaiveForecaster(season_length=12).fit(y[:36]).update(y[36:37])
    assert model.predict([1, 3]).to_dict() == {y.index[37]: 25, y.index[39]: 27}


@pytest.mark.parametrize(("freq", "shift"), [("W-MON", "1D"), ("h", "30min")])
def test_one_stray_time_does_not_make_a_finer_grid(freq, shift):
    y = sine(100, freq=freq)
    moved = y.rename({y.index[50]: y.index[50] + pd.Timedelta(shift)})
    with pytest.raises(
        ValueError, match=f"no regular spacing, such as the step to {moved.index[50]}"
    ):
        SeasonalNaiveForecaster().fit(moved)


def test_in_sample_steps_are_one_step_forecasts():
    y = pd.Series(np.arange(10.0) ** 2)
    model = SeasonalNaiveForecaster(season_length=2).fit(y)
    np.testing.assert_array_equal(model.predict([-8, -7, 0, 3]), [np.nan, 0, 49, 64])
    pd.testing.assert_series_equal(model.predict_residuals(y), y.diff(2))


def test_arrays_continue_after_the_cutoff():
    y, X = sine(70) + np.arange(70), sine(72, period=5).to_frame()
    expected = TimesNetForecaster(**TINY, calendar=False).fit(y[:60], X[:60])
    expected.update(y[60:], X[60:70], update_params=False)
    model = TimesNetForecaster(**TINY).fit(y.values[:60], X.values[:60])
    model.update(y.values[60:], X.values[60:70], update_params=False)
    np.testing.assert_allclose(
        model.predict([1, 2], X.values[70:])[:, 0], expected.predict([1, 2], X[70:])
    )


def test_short_series_do_not_shrink_the_automatic_window_unnoticed():
    long = {"a": sine(400), "b": sine(400)}
    assert LinearForecaster().fit(panel(**long, c=sine(70)), fh=[7]).input_length_ == 63
    assert len(LinearForecaster().fit(panel(**long, c=sine(8)), fh=[7]).fallback_series_) == 1


def test_horizon_longer_than_the_series_is_fed_back():
    forecast = LinearForecaster().fit(sine(60), fh=range(1, 101)).predict()
    np.testing.assert_allclose(forecast, sine(160)[60:], atol=1e-3)


def test_pretrained_covariates_match_by_name():
    y, X = sine(60), pd.DataFrame({"a": sine(62, period=5), "b": 100 * sine(62, period=3)})
    model = TimesNetForecaster(**TINY).pretrain(panel(s=y, t=y), pd.concat({"s": X, "t": X}))
    first, second = (model.clone().fit(y, one).predict([1, 2]) for one in (X, X[["b", "a"]]))
    pd.testing.assert_series_equal(first, second)
