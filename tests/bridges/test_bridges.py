import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries, models
from darts.metrics import mae
from sklearn.linear_model import LinearRegression, Ridge
from sktime.datasets import load_airline
from sktime.forecasting.compose import EnsembleForecaster, make_reduction
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.theta import ThetaForecaster
from sktime.split import SingleWindowSplitter
from sktime.transformations.boxcox import LogTransformer
from sktime.transformations.difference import Differencer
from sktime.utils.estimator_checks import check_estimator

import tsext.sktime
from tsext.darts import SktimeModel
from tsext.sktime import DartsForecaster, craft, craft_namespace

AIRLINE = load_airline().to_timestamp().asfreq("MS").rename_axis("month").rename("y")
SERIES = TimeSeries.from_series(AIRLINE)
FH = [1, 2, 3]
close = np.testing.assert_allclose


def reduction():
    return LogTransformer() * make_reduction(LinearRegression(), window_length=12)


def driven():
    """y is twice `price` plus the `visits` of the day before."""
    index = pd.date_range("2024-01-01", periods=43)
    X = pd.DataFrame(np.random.default_rng(0).random((43, 2)), index, ["price", "visits"])
    return (2 * X["price"] + X["visits"].shift(fill_value=0)).rename("y"), X


def test_theta_and_linear_regression_pass_sktimes_suite():
    tested = [type(params["model"]) for params in DartsForecaster.get_test_params()]
    assert tested == [models.Theta, models.LinearRegressionModel]
    results = check_estimator(DartsForecaster, verbose=False)
    assert len(results) > 500
    assert {test: result for test, result in results.items() if result != "PASSED"} == {}


@pytest.mark.parametrize("model", [models.Theta(), models.LinearRegressionModel(12)], ids=str)
@pytest.mark.parametrize(
    "index",
    [
        load_airline().index,
        AIRLINE.index,
        pd.RangeIndex(10, 298, 2),
        pd.date_range("2022-10-25", periods=144, freq="h", tz="Europe/Berlin"),
        pd.date_range("2022-10-25", periods=144, freq="D", tz="Europe/Berlin"),
    ],
    ids=lambda index: str(index[0]),
)
def test_darts_numbers_on_any_index(model, index):
    y = AIRLINE.set_axis(index)
    forecast = DartsForecaster(model).fit(y[:141]).predict([1, 3])
    close(forecast, model.untrained_model().fit(SERIES[:141]).predict(3).values()[[0, 2], 0])
    assert forecast.index.equals(index[[141, 143]])
    assert model.training_series is None


@pytest.mark.parametrize(
    ("model", "n_models"), [(models.LinearRegressionModel(3), 1), (models.Theta(), 4)], ids=str
)
def test_panel_has_one_global_model_or_a_local_one_for_each_column(model, n_models):
    frames = [pd.DataFrame({"a": y, "b": y**0.5}) for y in (AIRLINE[:60], AIRLINE[60:])]
    forecaster = DartsForecaster(model).fit(pd.concat(dict(enumerate(frames))))
    both = [*map(TimeSeries.from_dataframe, frames)]
    if n_models == 1:
        expected = model.untrained_model().fit(both).predict(3, both[1])["b"]
    else:
        expected = model.untrained_model().fit(both[1]["b"]).predict(3)
    assert len(forecaster.models_) == n_models
    close(forecaster.predict(FH).loc[1][["b"]], expected.values())


def test_x_is_split_into_past_and_future_covariates():
    y, X = driven()
    model = models.LinearRegressionModel(lags_past_covariates=1, lags_future_covariates=[0])
    forecaster = DartsForecaster(model, past_covariates=["visits"]).fit(y[:40], X[:40])
    close(forecaster.predict(1, X[["price"]][40:]), y[40:41])
    forecaster.update(y[40:42], X[40:42], update_params=False)
    close(forecaster.predict(1, X[42:].iloc[:, ::-1]), y[42:])
    with pytest.raises(ValueError, match=r"future_covariates.* not long enough"):
        forecaster.predict(1)
    with pytest.raises(ValueError, match=r"names \['guests'\], but X has"):
        DartsForecaster(model, past_covariates=["guests"]).fit(y, X)
    with pytest.raises(ValueError, match=r"'price' of the series has no value at 2024-01-06"):
        forecaster.fit(y, X.drop(X.index[5]))
    with pytest.warns(UserWarning, match="can't use X"):
        DartsForecaster(models.NaiveMean()).fit(y, X)


def test_a_local_model_reads_the_right_rows_of_an_integer_index():
    y, X = driven()
    forecaster = DartsForecaster(models.ARIMA(1, 0, 0))
    expected = forecaster.clone().fit(y[2:35], X).predict(FH)
    y, X = (part.set_axis(pd.RangeIndex(3, 46)) for part in (y, X))
    close(forecaster.fit(y.iloc[2:35], X).predict(FH), expected)


def test_update_keeps_the_fit_where_darts_can():
    model = models.LinearRegressionModel(12)
    forecaster = (
        DartsForecaster(model).fit(AIRLINE[:100]).update(AIRLINE[100:], update_params=False)
    )
    close(forecaster.predict(FH), model.fit(SERIES[:100]).predict(3, SERIES).values()[:, 0])
    for local in (models.NaiveMean(), models.NaiveEnsembleModel([models.NaiveMean()])):
        forecaster = DartsForecaster(local).fit(AIRLINE[:100])
        with pytest.warns(UserWarning, match=r"Naive\w+ can't forecast .* fits a copy"):
            close(forecaster.update(AIRLINE[100:], update_params=False).predict(1), AIRLINE.mean())


def test_intervals_of_a_random_walk_grow_with_the_root_of_the_horizon():
    y = pd.Series(np.random.default_rng(0).normal(size=400).cumsum())
    model = models.LinearRegressionModel(1, likelihood="quantile", alpha=0)
    forecaster = DartsForecaster(model).fit(y, fh=[1, 9])
    low, high = forecaster.predict_interval(coverage=0.68).to_numpy().T
    close((high - low) / 2, [1, 3], rtol=0.2)
    close(forecaster.predict(), forecaster.predict_quantiles(alpha=0.5).iloc[:, 0], atol=0.02)
    assert forecaster.predict().equals(forecaster.predict())
    assert not DartsForecaster(models.Theta()).get_tag("capability:pred_int")


def test_sktime_tunes_the_darts_model():
    original = DartsForecaster(models.NaiveSeasonal())
    grid = {"model__K": [1, 12, 5]}
    search = ForecastingGridSearchCV(
        original, SingleWindowSplitter(range(1, 13)), grid, backend=None
    )
    assert search.fit(AIRLINE).best_params_ == {"model__K": 12}
    close(search.predict(FH), AIRLINE[-12:-9])
    assert original.get_params()["model__K"] == 1
    assert original.clone() == original != search.best_forecaster_
    deep = DartsForecaster(models.SKLearnModel(2, model=Ridge())).set_params(model__model__alpha=7)
    assert deep.fit(AIRLINE).models_[0].model.alpha == 7
    with pytest.raises(ValueError, match=r"NaiveSeasonal can't take .*'period'.* It has K"):
        original.set_params(model__period=3)


def test_a_torch_model_keeps_its_network_when_saved():
    options = {"accelerator": "cpu", "enable_model_summary": False}
    model = models.DLinearModel(6, 3, n_epochs=1, random_state=0, pl_trainer_kwargs=options)
    forecaster = DartsForecaster(model).fit(AIRLINE[:30])
    for twin in (pickle.loads(pickle.dumps(forecaster)), copy.deepcopy(forecaster)):
        close(twin.predict(FH), forecaster.predict(FH))


@pytest.mark.parametrize("forecaster", [ThetaForecaster(sp=12), reduction()], ids=["theta", "ols"])
def test_sktime_numbers_in_a_backtest_and_an_ensemble(forecaster):
    y = load_airline()
    errors = [
        np.abs(forecaster.clone().fit(y[:end]).predict(FH) - y[end : end + 3]).mean()
        for end in (135, 138, 141)
    ]
    options = {"start": AIRLINE.index[135], "forecast_horizon": 3, "stride": 3, "metric": mae}
    close(SktimeModel(forecaster).backtest(SERIES, reduction=None, **options), errors)
    ensemble = models.NaiveEnsembleModel([SktimeModel(forecaster), models.NaiveSeasonal()])
    expected = (forecaster.clone().fit(y).predict(FH) + y.iloc[-1]) / 2
    close(ensemble.fit(SERIES).predict(3).values()[:, 0], expected)
    assert not forecaster.is_fitted


def test_backtest_without_retraining_is_sktimes_update():
    model = SktimeModel(reduction()).fit(SERIES[:130])
    result = model.historical_forecasts(SERIES, start=AIRLINE.index[141], retrain=False)
    native = reduction().fit(AIRLINE[:130]).update(AIRLINE[130:143], update_params=False)
    close(result.values()[-1], native.predict(1))
    with pytest.warns(UserWarning, match="fits a copy"):
        other = model.predict(3, SERIES**2)
    close(other.values()[:, 0], reduction().fit(AIRLINE**2).predict(FH))


@pytest.mark.parametrize("index", [AIRLINE.index, pd.RangeIndex(144)], ids=["months", "steps"])
@pytest.mark.parametrize(
    "forecaster",
    [
        ThetaForecaster(sp=1),
        Differencer() * NaiveForecaster(),
        EnsembleForecaster([("a", NaiveForecaster()), ("b", ThetaForecaster(sp=1))]),
    ],
    ids=["theta", "differences", "half stale"],
)
def test_a_forecaster_that_ignores_updates_is_fitted_again(forecaster, index):
    series = TimeSeries.from_series((AIRLINE + 1000 * (np.arange(144) >= 134)).set_axis(index))
    with pytest.warns(UserWarning, match="fits a copy"):
        forecast = SktimeModel(forecaster).fit(series[:134]).predict(2, series).values()
    close(forecast, SktimeModel(forecaster).fit(series).predict(2).values())
    assert forecast.min() > 1300


def test_a_forecaster_that_reads_updates_keeps_its_fit():
    y, X = driven()
    target, known = TimeSeries.from_series(y[:40]), TimeSeries.from_dataframe(X)
    for forecaster in (make_reduction(Ridge(), window_length=2), NaiveForecaster(sp=7)):
        model = SktimeModel(forecaster)
        given = {"future_covariates": known} if model.supports_future_covariates else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*fits a copy")
            forecast = model.fit(target[:39], **given).predict(1, target, **given)
        forecaster.fit(y[:39], X[:39]).update(y[39:40], X[39:40], update_params=False)
        close(forecast.values()[0], forecaster.predict(1, X[40:41]))


def test_an_update_of_several_columns_leaves_the_fit_as_it_is():
    series = TimeSeries.from_dataframe(pd.DataFrame({"b": AIRLINE, "a": -AIRLINE}))
    model = SktimeModel(NaiveForecaster()).fit(series[:100])
    close(model.predict(2, series).values(), series.values()[[-1, -1]])
    close(model.predict(2).values(), series.values()[[99, 99]])


def test_future_covariates_become_x():
    y, X = driven()
    forecaster = make_reduction(LinearRegression(), window_length=2)
    target, known = TimeSeries.from_series(y[:40]), TimeSeries.from_dataframe(X)
    model = SktimeModel(forecaster).fit(target, future_covariates=known)
    close(model.predict(3).values()[:, 0], forecaster.fit(y[:40], X[:40]).predict(FH, X[40:]))
    with pytest.raises(ValueError, match="lack 2024-02-13"):
        model.predict(4)
    with pytest.raises(ValueError, match="can't use past_covariates"):
        model.fit(target, past_covariates=known)


def test_samples_follow_sktimes_quantiles():
    frame = pd.DataFrame({"b": AIRLINE, "a": -AIRLINE / 10})
    model = SktimeModel(NaiveForecaster()).fit(TimeSeries.from_dataframe(frame))
    samples = model.predict(3, num_samples=20_000, random_state=0)
    expected = NaiveForecaster().fit(frame).predict_quantiles(FH, alpha=[0.05, 0.7])
    for name in frame:
        close(samples[name].quantile([0.05, 0.7]).values(), expected[name], rtol=0.01)
    assert samples == model.predict(3, num_samples=20_000, random_state=0)
    # The naive forecaster's paths are a random walk, whose three steps add up to 3, 2 and 1 shocks.
    paths = samples["b"].all_values()[:, 0]
    close(paths.sum(axis=0).std(), np.sqrt(14) * paths[0].std(), rtol=0.03)


def test_darts_tunes_and_saves_the_sktime_forecaster(tmp_path):
    grid = {"forecaster": [NaiveForecaster()], "forecaster__sp": [1, 12, 5]}
    best, params, _ = SktimeModel.gridsearch(grid, SERIES[:-12], val_series=SERIES[-12:])
    assert params["forecaster__sp"] == 12
    best.untrained_model().fit(SERIES).save(tmp_path / "model.pkl")
    loaded = SktimeModel.load(tmp_path / "model.pkl", trusted=True)
    close(loaded.predict(3).values()[:, 0], AIRLINE[-12:-9])


def test_a_direct_reduction_gets_its_horizon():
    direct = make_reduction(LinearRegression(), "direct", window_length=4)
    model = SktimeModel(direct, output_chunk_length=3)
    stepped = TimeSeries.from_series(AIRLINE.set_axis(pd.RangeIndex(0, 288, 2)))
    close(model.fit(stepped).predict(2).values()[:, 0], direct.fit(AIRLINE, fh=FH).predict()[:2])
    with pytest.raises(ValueError, match="fitted for 3 steps, but 4"):
        model.predict(4)
    with pytest.raises(ValueError, match="as output_chunk_length"):
        SktimeModel(direct)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: DartsForecaster(models.Theta), "needs an instance of a Darts"),
        (lambda: SktimeModel(models.Theta()), "needs an instance of an sktime"),
        (lambda: SktimeModel(NaiveForecaster(), sp=12), "write forecaster__sp"),
        (lambda: SktimeModel(NaiveForecaster(), forecaster__period=12), "Invalid parameter"),
        (lambda: SktimeModel(NaiveForecaster()).fit([SERIES, SERIES]), "fits one series"),
        (lambda: DartsForecaster(models.Theta()).fit(AIRLINE.drop(AIRLINE.index[5])), "1949-06-01"),
        (
            lambda: DartsForecaster(models.LinearRegressionModel(2, output_chunk_shift=1)).fit(
                AIRLINE
            ),
            "output_chunk_shift",
        ),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises((TypeError, ValueError), match=message):
        action()


def test_craft_shadows_nothing():
    pipeline = craft("Imputer() * TsextImputer() * SeasonalNaiveForecaster(season_length=12)", True)
    theirs, ours, _ = (step for _, step in pipeline.steps_)
    assert type(theirs).__module__.startswith("sktime.")
    assert type(ours) is tsext.sktime.Imputer
    close(pipeline.fit(AIRLINE).predict(FH), AIRLINE[-12:-9])
    # The second is scikit-learn's.
    names = ["Differencer", "KNNImputer", "DartsForecaster", "TsextKNNImputer", "Unknown"]
    assert set(craft_namespace(names)) == {"DartsForecaster", "TsextKNNImputer"}
