"""Transformers with forecasters, at the places where the hosts' own go silently wrong."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.dataprocessing import Pipeline
from darts.dataprocessing.transformers import MissingValuesFiller, Scaler
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.split import ExpandingWindowSplitter

import tsext.darts as dt
import tsext.sktime as sk
from helpers import TINY, sine

WAVE = 10 * sine(149, level=10)
GAPPED = WAVE[:125].mask(np.arange(125) == 30)
NOISY = WAVE + np.arange(149) + np.random.default_rng(0).normal(size=149)


def cleaning(host):
    return [host.Imputer(), host.LogTransformer(), host.STLTransformer(season_length=12)]


def chain(steps, forecaster):
    for step in reversed(steps):
        forecaster = step * forecaster
    return forecaster


@pytest.mark.parametrize("fh", [range(1, 25), [3, 7]])
def test_wave_continues_in_sktime(fh):
    forecast = chain(cleaning(sk), sk.SeasonalNaiveForecaster()).fit(GAPPED).predict(fh)
    pd.testing.assert_series_equal(
        forecast, WAVE.iloc[np.add(fh, 124)], rtol=0.01, check_freq=False
    )


@pytest.mark.parametrize("steps", [slice(None), slice(2, 7, 4)])
def test_wave_continues_in_darts(steps):
    pipeline = Pipeline(cleaning(dt))
    model = dt.SeasonalNaiveModel().fit(pipeline.fit_transform(TimeSeries.from_series(GAPPED)))
    forecast = pipeline.inverse_transform(model.predict(24)[steps]).to_series()
    pd.testing.assert_series_equal(forecast, WAVE[125:][steps], rtol=0.01, check_freq=False)


def test_grid_search_tunes_the_steps():
    grid = {"STLTransformer__season_length": [5, 12], "Imputer__method": ["constant", "linear"]}
    search = ForecastingGridSearchCV(
        chain(cleaning(sk), sk.SeasonalNaiveForecaster()),
        ExpandingWindowSplitter([1, 2, 3], initial_window=50, step_length=30),
        grid,
        backend=None,
    )
    assert list(search.fit(GAPPED).best_params_.values()) == ["linear", 12]


PIPELINES = {
    "cleaning": cleaning,
    "difference": lambda host: [host.Imputer(), host.BoxCoxTransformer(), host.Differencer()],
    "two differences": lambda host: [
        host.Differencer(),
        host.Differencer(order=0, season_length=12),
    ],
    "smoothing": lambda host: [host.ExponentialSmoother(), host.MeanNormalizer()],
    "counts": lambda host: [host.CountPostprocessor(), host.MovingAverageSmoother()],
}


@pytest.mark.parametrize("steps", PIPELINES.values(), ids=PIPELINES)
@pytest.mark.parametrize("last_points_only", [True, False])
@pytest.mark.parametrize("batched", [True, False])
def test_darts_backtest_equals_sktime_updates(steps, last_points_only, batched):
    lengths = {"input_chunk_length": 13, "output_chunk_length": 4}
    forecaster, expected = chain(steps(sk), sk.LinearForecaster(**lengths)).fit(NOISY[:130]), []
    for end in range(130, 146):
        expected.append(
            forecaster.update(NOISY[end - 1 : end], update_params=False).predict([1, 2, 3, 4])
        )

    series, pipeline = TimeSeries.from_series(NOISY), Pipeline(steps(dt))
    model = dt.LinearModel(**lengths).fit(pipeline.fit_transform(series[:130]))
    options = {"start": NOISY.index[130], "forecast_horizon": 4, "retrain": False}
    options |= {"last_points_only": last_points_only, "enable_optimization": batched}
    forecasts = model.historical_forecasts(
        series, data_transformers={"series": pipeline}, **options
    )
    if last_points_only:
        np.testing.assert_allclose(forecasts.values()[:, 0], np.array(expected)[:, -1])
    else:
        np.testing.assert_allclose([one.values()[:, 0] for one in forecasts], expected)
    assert (
        model.backtest(series, data_transformers={"series": pipeline}, metric=dt.mae, **options)
        < 12
    )


@pytest.mark.parametrize("options", [{}, {"train_length": 20}, {"train_length": 20, "retrain": 3}])
def test_differencer_in_a_backtest_that_retrains(options):
    line = TimeSeries.from_values(3.0 * np.arange(60))
    error = dt.SeasonalNaiveModel().backtest(
        line,
        start=40,
        forecast_horizon=3,
        metric=dt.mae,
        data_transformers={"series": dt.Differencer()},
        **options,
    )
    assert error == pytest.approx(0, abs=1e-9)


def test_one_point_updates_reach_a_smoother():
    y = pd.Series(10.0 * np.arange(31))
    pipeline = (sk.MovingAverageSmoother() * sk.SeasonalNaiveForecaster()).fit(y[:21])
    for step in range(21, 31):
        pipeline.update(y[step : step + 1], update_params=False)
    assert pipeline.predict(1).item() == 280


def test_update_keeps_the_scale_of_the_forecasters_history():
    y = pd.Series(np.arange(1.0, 41) ** 3)
    pipeline = sk.BoxCoxTransformer() * sk.SeasonalNaiveForecaster(season_length=30)
    assert pipeline.fit(y[:30]).update(y[30:]).predict(1).item() == pytest.approx(y[10])


@pytest.mark.parametrize("kind", ["series", "past_covariates"])
@pytest.mark.parametrize(
    "step", [dt.Imputer(method="linear"), dt.KNNImputer(), dt.MedianSmoother(center=True)], ids=str
)
def test_steps_that_read_the_future_never_see_it_in_a_backtest(kind, step):
    gapped = NOISY.mask(NOISY.index.isin(NOISY.index[138:140]))
    series = TimeSeries.from_series(NOISY)
    model = dt.TimesNetModel(**TINY, linear_start=False).fit(series[:130], past_covariates=series)
    results = []
    for shift in (0, 1e3):
        changed = TimeSeries.from_series(gapped + shift * (np.arange(149) >= 140))
        forecasts = model.historical_forecasts(
            **{"series": series, "past_covariates": series, kind: changed},
            data_transformers={kind: step.fit(series[:130])},
            start=NOISY.index[135],
            retrain=False,
        )
        results.append(forecasts.values()[:, 0])
    np.testing.assert_allclose(results[0][:6], results[1][:6])
    assert abs(results[0][-1] - results[1][-1]) > 0.1


def test_panel_pipeline_keeps_each_series_own_parameters():
    y = pd.concat({"a": WAVE[:125], "b": 1000 * WAVE[3:120]}).to_frame()
    pipeline = chain([sk.MeanNormalizer(), *cleaning(sk)], sk.SeasonalNaiveForecaster())
    expected = pd.concat({"a": WAVE[125:127], "b": 1000 * WAVE[120:122]}).to_frame()
    pd.testing.assert_frame_equal(pipeline.fit(y).predict([1, 2]), expected, rtol=0.01)
    assert sk.MeanNormalizer().fit(y).scale_["b"].item() == pytest.approx(y.loc["b", "y"].mean())
    with pytest.raises(ValueError, match="can't invert series 'b'"):
        sk.LogTransformer().fit(y.loc[["a"]]).inverse_transform(y)


def test_darts_samples_columns_and_dtype():
    frame = pd.DataFrame({"a": [1, 10, 100], "b": [-1, 0, 1]}, dtype="float32")
    series = TimeSeries.from_dataframe(frame)
    pipeline = Pipeline([dt.LogTransformer(columns="a"), Scaler()])
    scaled = pipeline.fit_transform(series)
    np.testing.assert_allclose(scaled.values(), [[0, 0], [0.5, 0.5], [1, 1]], atol=1e-6)
    restored = pipeline.inverse_transform(scaled.concatenate(1 - scaled, axis="sample"))
    np.testing.assert_allclose(restored.all_values(), np.stack([frame, frame[::-1]], 2), atol=1e-4)
    assert restored.dtype == np.float32
    np.testing.assert_array_equal(series.values(), frame)


@pytest.mark.parametrize(
    "step", [sk.Imputer(method="mean"), sk.BoxCoxTransformer(), sk.STLTransformer(season_length=2)]
)
def test_a_case_takes_nothing_from_the_training_case_in_its_place(step):
    rng = np.random.default_rng(0)
    train = rng.gamma(2, size=(4, 1, 12)) * np.array([1, 10, 100, 1000])[:, None, None]
    twins = np.tile(np.r_[np.nan, rng.gamma(2, size=11)], (4, 1, 1))
    pipeline = (step * sk.KNeighborsClassifier()).fit(train, np.arange(4))
    seen = pipeline.transformers_.transform(twins)
    np.testing.assert_array_equal(seen, np.broadcast_to(seen[0], seen.shape))


def test_network_imputer_continues_its_own_series():
    y = pd.concat({"a": pd.Series(np.ones(30)), "b": pd.Series(1e6 + np.arange(30.0))}).to_frame()
    gap = pd.DataFrame(np.nan, pd.MultiIndex.from_tuples([("a", 30)]), [0])
    imputer = sk.TimesNetImputer(window=8, max_steps=2).fit(y)
    assert imputer.update(gap).transform(gap).iat[0, 0] == 1


def test_differencer_makes_up_nothing_that_matters():
    line = pd.Series(10.0 * np.arange(36))
    seasonal = sk.Differencer(order=0, season_length=12)
    assert seasonal.fit_transform(line).tolist() == [120] * 36
    with pytest.raises(ValueError, match="needs the steps between"):
        sk.Differencer().fit(line[:30]).transform(line[32:])


def test_differencer_inverts_another_series_that_starts_earlier():
    line = TimeSeries.from_values(3.0 * np.arange(100))
    steps = Pipeline([dt.Differencer(), dt.Differencer(order=0, season_length=2)])
    model = dt.SeasonalNaiveModel().fit(steps.fit_transform(line[30:60]))
    options = {"start": 20, "forecast_horizon": 3, "retrain": False, "metric": dt.mae}
    assert model.backtest(line + 500, data_transformers={"series": steps}, **options) < 1e-9


def test_a_step_that_would_stop_every_inverse_is_refused():
    steps = {"series": Pipeline([MissingValuesFiller(), dt.LogTransformer()])}
    with pytest.raises(ValueError, match="MissingValuesFiller has no inverse"):
        dt.LinearModel().backtest(TimeSeries.from_series(NOISY), start=0.9, data_transformers=steps)


def test_history_of_another_series_is_no_context():
    smoother = dt.MovingAverageSmoother().fit(TimeSeries.from_values(np.full(20, 1000.0)))
    other = TimeSeries.from_values(np.ones(30))[10:]
    assert smoother.filter(other) == other


@pytest.mark.parametrize(
    "step",
    [
        sk.MovingAverageSmoother(center=True),
        sk.MedianSmoother(window=40),
        sk.SavitzkyGolaySmoother(window=5),
        sk.ExponentialSmoother(method="holt_winters", season_length=3),
        sk.Imputer(),
        sk.Imputer(method="rolling_median"),
        sk.STLTransformer(season_length=3),
        sk.BoxCoxTransformer(),
    ],
    ids=repr,
)
def test_series_side_by_side_equal_each_alone(step):
    rng = np.random.default_rng(0)
    series = {f"s{n}": pd.Series(rng.gamma(2, n + 1, 16), WAVE.index[:16]) for n in range(20)}
    series["s3"].iloc[[0, 5]] = np.nan
    series["s4"] = series["s4"].drop(WAVE.index[4])
    panel = pd.concat(series).to_frame()
    times = panel.index.get_level_values(1)
    fitted = step.clone().fit(panel[times < WAVE.index[12]])
    fitted.update(panel[times == WAVE.index[12]].loc[["s7", "s2"]])
    later = fitted.transform(panel[times > WAVE.index[12]].loc[["s9", "s7", "s4", "s2"]])
    whole = fitted.transform(panel)
    for name, values in series.items():
        alone = step.clone().fit(values[: WAVE.index[11]])
        np.testing.assert_allclose(whole.loc[name, 0], alone.transform(values))
        if name in ("s7", "s2"):
            alone.update(values[12:13])
        if name in later.index:
            np.testing.assert_allclose(later.loc[name, 0], alone.transform(values[-3:]))


def test_error_names_the_series_within_a_block():
    panel = pd.concat({"a": WAVE, "b": WAVE.mask(WAVE > 109), "c": WAVE}).to_frame()
    with pytest.raises(ValueError, match="column 'y' of series 'b' has one at 2020-01-04"):
        sk.Differencer().fit(panel)


def test_a_revised_value_leaves_a_numbered_series_its_fit():
    y = pd.concat(
        {0: pd.Series(np.arange(1.0, 41)), 1: pd.Series(np.arange(2.0, 82, 2))}
    ).to_frame()
    step = sk.MeanNormalizer().fit(y.groupby(level=0).head(25))
    y.iloc[20] += 0.5
    np.testing.assert_allclose(step.transform(y).loc[0], y.loc[0] / 13)
    np.testing.assert_allclose(step.update(y + 1).transform(y + 1).loc[0], (y.loc[0] + 1) / 13)


@pytest.mark.parametrize("times", [pd.RangeIndex(12), pd.date_range("2020", periods=12)])
def test_numbered_cases_are_fitted_alone_whatever_their_times(times):
    def panel(levels):
        series = [pd.Series(float(level), times) for level in levels]
        return pd.concat(series, keys=range(3)).to_frame()

    pipeline = (sk.MeanNormalizer() * sk.KNeighborsClassifier()).fit(panel([1, 2, 3]), np.arange(3))
    np.testing.assert_allclose(pipeline.transformers_.transform(panel([7, 8, 9])), 1)


def test_cases_from_different_years_are_differenced():
    cases = [
        pd.DataFrame({"a": slope * np.arange(9.0)}, pd.date_range(f"202{slope}", periods=9))
        for slope in (1, 2)
    ]
    assert [set(case["a"][1:]) for case in sk.Differencer().fit_transform(cases)] == [{1}, {2}]
