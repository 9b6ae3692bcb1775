"""Which series some rows belong to: cases, revisions, arrays and corrections."""

import itertools

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.dataprocessing import Pipeline
from sktime.forecasting.compose import TransformedTargetForecaster
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.reconcile import ReconcilerForecaster
from sktime.split import ExpandingWindowSplitter

import tsext.darts as dt
import tsext.sktime as sk
from helpers import sine

WAVE = (10 + 5 * np.sin(np.arange(900) * np.pi / 12 + 1)).round(9)
STEPS = {
    "MeanNormalizer": {},
    "Imputer": {"method": "mean"},
    "Differencer": {},
    "STLTransformer": {"season_length": 4},
    "MovingAverageSmoother": {},
}


def cases(count, seed):
    rng = np.random.default_rng(seed)
    return rng.gamma(2, size=(count, 2, 24)) * rng.uniform(1, 50, (count, 1, 1))


def as_list(array, days_apart=0):
    return [
        TimeSeries.from_times_and_values(
            pd.date_range("2020", periods=24, freq="min") + pd.Timedelta(days=n * days_apart), one.T
        )
        for n, one in enumerate(array)
    ]


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("days_apart", [0, 3])
def test_a_case_gets_its_own_fit_at_any_place_in_both_hosts(name, days_apart):
    train, test = cases(6, 0), cases(9, 1)
    fitted = Pipeline([getattr(dt, name)(**STEPS[name])])
    fitted.fit(as_list(train, days_apart))
    listed = as_list(test, 5 * days_apart)
    expected = [getattr(dt, name)(**STEPS[name]).fit_transform(one).values() for one in listed]
    for order in (np.arange(9), np.array([4, 0, 8, 2, 1, 3]), np.array([7])):
        results = fitted.transform([listed[place] for place in order])
        np.testing.assert_allclose([one.values() for one in results], np.take(expected, order, 0))
    pipeline = (getattr(sk, name)(**STEPS[name]) * sk.KNeighborsClassifier()).fit(
        train, np.arange(6) % 2
    )
    frame = pd.concat(
        {n: pd.DataFrame(one.T, columns=["var_0", "var_1"]) for n, one in enumerate(test)}
    )
    np.testing.assert_allclose(pipeline.transformers_.transform(frame), np.concatenate(expected))


def test_cases_that_resemble_each_other_are_still_cases():
    rng = np.random.default_rng(0)
    train, test = 100 + 20 * np.sin(np.arange(24)) + rng.normal(0, 0.3, (2, 20, 1, 24))
    results = dt.MeanNormalizer().fit(as_list(train)).transform(as_list(test))
    np.testing.assert_allclose([one.values().mean() for one in results], 1)


def test_a_list_that_goes_on_or_is_rounded_keeps_its_fits():
    whole = [TimeSeries.from_values(scale * WAVE[:200]) for scale in (1, 7, 300)]
    fitted = dt.MeanNormalizer().fit([one[:96] for one in whole])
    for part in (slice(None), slice(96, None), slice(130, 170)):
        rounded = [one[part].with_values(one[part].values().round(2)) for one in whole]
        for result in fitted.transform(rounded):
            np.testing.assert_allclose(result.values()[:, 0], WAVE[:200][part] / 10, atol=1e-3)
    assert fitted.inverse_transform(whole[0], series_idx=2) == whole[0] * fitted.scale_[2].item()


def test_a_case_that_was_fitted_alone_is_not_inverted_by_another_fit():
    train, test = cases(4, 0), cases(4, 1)
    fitted = dt.MeanNormalizer().fit(as_list(train))
    with pytest.raises(ValueError, match=r"can't invert series 0.*global_fit"):
        fitted.inverse_transform(fitted.transform(as_list(test)))
    train, test = (pd.concat(dict(enumerate(map(pd.DataFrame, one.mT)))) for one in (train, test))
    fitted = sk.MeanNormalizer().fit(train)
    with pytest.raises(ValueError, match="can't invert series 0"):
        fitted.inverse_transform(fitted.transform(test))


@pytest.mark.parametrize("name", ["MeanNormalizer", "Differencer", "STLTransformer"])
def test_global_fit_is_sktimes_one_map_and_inverts_any_series(name):
    train, test = cases(4, 0), cases(7, 1)
    fitted = getattr(dt, name)(**STEPS[name], global_fit=True).fit(as_list(train))
    results = fitted.transform(as_list(test))
    expected = getattr(sk, name)(**STEPS[name]).fit(train).transform(test)
    np.testing.assert_allclose([one.values().T for one in results], expected)
    restored = fitted.inverse_transform(results)
    np.testing.assert_allclose([one.values().T for one in restored], test)
    assert restored[0].metadata is None


def test_a_darts_list_may_hold_several_widths():
    series = [TimeSeries.from_values(np.full((5, width), 2.0 * width)) for width in (1, 3, 1)]
    fitted = dt.MeanNormalizer().fit(series)
    assert [scale.tolist() for scale in fitted.scale_] == [[2], [6, 6, 6], [2]]
    assert fitted.inverse_transform(fitted.transform(series)) == series


@pytest.mark.parametrize("name", ["MovingAverageSmoother", "ExponentialSmoother", "Differencer"])
@pytest.mark.parametrize("digits", [3, 1])
def test_rounding_changes_a_result_no_more_than_the_values(name, digits):
    y = pd.Series(np.random.default_rng(0).normal(size=200).cumsum())
    fitted = getattr(sk, name)().fit(y[:100])
    difference = fitted.transform(y[80:]) - fitted.transform(y[80:].round(digits))
    assert difference.abs().max() <= 10.0**-digits


@pytest.mark.parametrize("forecaster", [sk.LinearForecaster(), NaiveForecaster()], ids=str)
def test_arrays_follow_the_cutoff_in_a_pipeline(forecaster):
    pipeline = (sk.STLTransformer(season_length=24) * forecaster).fit(WAVE[:500], fh=[1, 2, 3])
    backtest = pipeline.update_predict(WAVE[500:510], update_params=False)
    np.testing.assert_allclose(backtest[0], WAVE[501:510], atol=0.01)
    if isinstance(forecaster, NaiveForecaster):
        return
    pipeline.update(WAVE[500:700], update_params=False)
    assert pipeline.cutoff[0] == 699
    np.testing.assert_allclose(pipeline.predict()[:, 0], WAVE[700:703], atol=0.01)


def test_an_array_backtest_follows_the_cutoff():
    model = sk.SeasonalNaiveForecaster(season_length=24).fit(WAVE[:500], fh=[1])
    backtest = model.update_predict(WAVE[500:510], update_params=False)
    pd.testing.assert_series_equal(backtest[0], pd.Series(WAVE, name=0)[501:510])
    assert model.predict().tolist() == [[WAVE[476]]]


def test_an_array_that_sktimes_own_pipeline_renumbers_is_refused():
    steps = [sk.STLTransformer(season_length=24), sk.LinearForecaster()]
    with pytest.raises(ValueError, match=r"numbered from 0.*from 500"):
        TransformedTargetForecaster(steps).fit(WAVE[:500]).update(WAVE[500:700])


def test_a_seasonal_step_takes_an_array_only_where_its_place_is_known():
    z = WAVE + np.random.default_rng(0).normal(0, 0.2, 900)
    pipeline = (sk.STLTransformer(season_length=24) * sk.MahalanobisDetector(causal=True)).fit(
        z[:500]
    )
    with pytest.raises(ValueError, match="where in the season"):
        pipeline.transform(z[500:700])
    whole = pipeline.transform_scores(z)
    streamed = [pipeline.update_scores(chunk) for chunk in (z[500:700], z[700:701], z[701:])]
    np.testing.assert_allclose(pd.concat(streamed), whole[500:])


def test_arrays_invert_at_the_start_and_after_the_end():
    z = np.arange(40.0) ** 2
    fitted = sk.Differencer().fit(z[:30])
    for part in (z[:30], z, z[30:]):
        np.testing.assert_allclose(fitted.inverse_transform(fitted.transform(part))[:, 0], part)


@pytest.mark.parametrize("differenced", [False, True])
@pytest.mark.parametrize("keys", [["a"], ["a", "b"]])
def test_a_correction_leaves_every_series_at_its_last_step(keys, differenced):
    y = pd.concat({"a": sine(60), "b": 2 * sine(60)}).to_frame()
    model = sk.SeasonalNaiveForecaster(season_length=40)
    model = sk.Differencer() * model if differenced else model
    corrected = y.copy()
    rows = [(key, y.index[20][1]) for key in keys]
    corrected.loc[rows] += 5
    updated = model.clone().fit(y).update(corrected.loc[rows], update_params=False)
    pd.testing.assert_frame_equal(
        updated.predict([1, 2, 3]), model.fit(corrected).predict([1, 2, 3])
    )
    assert updated.cutoff[0] == y.index[-1][1]


def test_a_pipeline_takes_a_new_series():
    y = pd.concat({"a": sine(60), "b": 2 * sine(60), "c": 30 * sine(60)}).to_frame()
    pipeline = sk.LogTransformer() * sk.Differencer() * sk.SeasonalNaiveForecaster(season_length=12)
    forecast = (
        pipeline.fit(y.loc[["a", "b"]]).update(y.loc[["c"]], update_params=False).predict([1, 2])
    )
    np.testing.assert_allclose(forecast.loc["c", "y"], 30 * sine(62)[60:])


def test_reconciliation_of_series_that_start_at_different_dates():
    rng, days = np.random.default_rng(0), pd.period_range("2020", periods=90, freq="D")
    parts = {
        (region, shop): pd.Series(20 + rng.normal(size=90), days)[start:]
        for (region, shop), start in {("n", "a"): 0, ("n", "b"): 20, ("s", "c"): 9}.items()
    }
    y = pd.concat(parts, names=["region", "shop", "day"]).to_frame("y")
    model = ReconcilerForecaster(sk.LinearForecaster(input_chunk_length=5), method="mint_shrink")
    forecast = model.fit(y, fh=[1, 2]).predict()
    shops = forecast.drop("__total", level="shop")
    np.testing.assert_allclose(shops, 20, atol=3)
    np.testing.assert_allclose(shops.groupby("day").sum(), forecast.loc["__total", "__total"])


WALK = pd.Series(np.random.default_rng(0).normal(size=500).cumsum())


def test_intervals_after_differencing_come_from_paths():
    pipeline = (sk.Differencer() * sk.ARIMAForecaster(order=(0, 0, 0))).fit(WALK)
    deviation = WALK.diff().std() * np.sqrt([1, 25])
    widths = np.diff(pipeline.predict_interval([1, 25], coverage=0.9))[:, 0]
    np.testing.assert_allclose(widths, 2 * 1.645 * deviation, rtol=0.06)
    np.testing.assert_allclose(pipeline.predict_var([1, 25])[0], deviation**2, rtol=0.1)
    medians = pipeline.predict_quantiles([1, 25], alpha=0.5).iloc[:, 0]
    assert (np.abs(medians - pipeline.predict([1, 25])) < 0.1 * deviation).all()


@pytest.mark.parametrize("kind", [sk.target_pipeline.TargetPipeline, TransformedTargetForecaster])
def test_in_sample_steps_follow_the_true_values(kind):
    pipeline = kind([sk.Differencer(), sk.ARIMAForecaster(order=(0, 0, 0))]).fit(WALK)
    forecast, drift = pipeline.predict(range(-100, 3)), WALK.diff().mean()
    np.testing.assert_allclose(forecast[:101], WALK[398:499] + drift, atol=1e-4)
    pd.testing.assert_series_equal(forecast[101:], pipeline.predict([1, 2]))


def test_quantiles_that_would_be_added_up_are_refused():
    own = TransformedTargetForecaster([sk.Differencer(), sk.ARIMAForecaster()]).fit(WALK)
    with pytest.raises(ValueError, match="can't invert quantiles"):
        own.predict_interval([1, 2])
    foreign = TransformedTargetForecaster([sk.Differencer(), NaiveForecaster("mean")]).fit(WALK)
    with pytest.raises(ValueError, match="can't invert quantiles"):
        foreign.predict_interval([1, 2])
    width = np.ptp(foreign.predict_interval([1], coverage=0.9).to_numpy())
    assert width == pytest.approx(2 * 1.645 * WALK.diff().std(), rel=0.02)
    with pytest.raises(ValueError, match="NaiveForecaster does not give"):
        (sk.Differencer() * NaiveForecaster()).fit(WALK).predict_interval([1, 2])


@pytest.mark.parametrize("fh", [[1], [1, 3]])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_ragged_panels_backtest_equals_updates(fh, in_pipeline):
    noise = np.random.default_rng(0).normal(size=(2, 50))
    whole = {"b": sine(50) + noise[0], "a": 5 * sine(47) + noise[1, :47]}
    model = sk.LinearForecaster(input_chunk_length=6, output_chunk_length=3)
    model = sk.Differencer() * model if in_pipeline else model
    model.fit(pd.concat({key: one[:-10] for key, one in whole.items()}).to_frame())
    new = pd.concat({key: one[-10:] for key, one in whole.items()}).to_frame()
    table = model.update_predict(new, ExpandingWindowSplitter(fh, 2, 3), update_params=False)
    assert table.shape[1] == 1 + (8 - max(fh)) // 3
    for column, count in enumerate(range(2, 11 - max(fh), 3)):
        expected = model.update(new.groupby(level=0).head(count), update_params=False).predict(fh)
        assert table.columns[column] == (model.cutoff[0], "y")
        actual = table.iloc[:, column].dropna()
        pd.testing.assert_series_equal(actual, expected["y"].sort_index(), check_names=False)


def walks(count, seed):
    values = 50 + np.random.default_rng(seed).normal(size=(count, 60)).cumsum(axis=1)
    return [TimeSeries.from_values(one) for one in values]


def test_cases_that_start_a_little_later_are_still_cases():
    training, cases = walks(8, 0), [one[5:] for one in walks(8, 1)]
    normalizer = dt.MeanNormalizer().fit(training)
    for case, result in zip(cases, normalizer.transform(cases), strict=True):
        np.testing.assert_allclose(result.values(), case.values() / case.values().mean())
    tails = normalizer.transform([one[5:] for one in training])
    assert tails == [one[5:] for one in normalizer.transform(training)]


def test_series_idx_counts_from_either_end_of_the_training_list():
    training = walks(3, 0)
    normalizer = dt.MeanNormalizer().fit(training)
    result = normalizer.transform(training[2][50:], series_idx=-1)
    assert result == normalizer.transform(training)[2][50:]
    with pytest.raises(ValueError, match="fitted on 3 series"):
        normalizer.transform(training[2], series_idx=3)


def test_a_list_may_mix_dates_and_integers():
    counted, other = walks(2, 0)
    dated = TimeSeries.from_times_and_values(pd.date_range("2024", periods=60), other.values())
    differencer = dt.Differencer().fit([counted[:50], dated[:50]])
    results = differencer.transform([counted[50:], dated[50:]])
    for one, result in zip((counted, dated), results, strict=True):
        np.testing.assert_allclose(result.values(), np.diff(one.values(), axis=0)[49:])
    np.testing.assert_allclose(
        differencer.inverse_transform(results)[1].values(), other[50:].values()
    )


def test_numbered_shops_keep_their_fits_after_a_long_break():
    def shops(start, levels):
        days = pd.date_range(start, periods=30)
        return pd.concat({n: pd.Series(level, days) for n, level in enumerate(levels)}).to_frame()

    def as_series(frame):
        return [TimeSeries.from_dataframe(frame.loc[n].asfreq("D")) for n in range(3)]

    train, later = shops("2020", [1.0, 10, 100]), shops("2023", [2.0, 20, 200])
    np.testing.assert_allclose(sk.MeanNormalizer().fit(train).transform(later), 2)
    scaled = dt.MeanNormalizer().fit(as_series(train)).transform(as_series(later))
    np.testing.assert_allclose([one.values() for one in scaled], 2)


def test_a_causal_embedding_continues_each_series_of_a_darts_list():
    whole = [TimeSeries.from_values(scale * WAVE[shift:][:90]) for shift, scale in [(0, 1), (5, 3)]]
    embedding = dt.TS2VecTransformer(embedding="causal", window=9, max_steps=1)
    embedding.fit([one[:60] for one in whole])
    chunks = embedding.transform([one[60:] for one in whole])
    for chunk, expected in zip(chunks, embedding.transform(whole), strict=True):
        np.testing.assert_allclose(chunk.values(), expected.values()[60:], atol=1e-4)


@pytest.mark.parametrize("is_ragged", [False, True])
@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize("is_interleaved", [False, True])
def test_windows_of_one_recording_are_cases_in_any_order(count, is_interleaved, is_ragged):
    cuts = 30 * np.arange(2 * count + 1) + is_ragged * (np.arange(2 * count + 1) % 3)
    values = 50 + np.random.default_rng(0).normal(size=cuts[-1]).cumsum()
    whole = TimeSeries.from_times_and_values(pd.date_range("2024", periods=cuts[-1]), values)
    windows = [whole[start:stop] for start, stop in itertools.pairwise(cuts.tolist())]
    train, test = (
        (windows[::2], windows[1::2]) if is_interleaved else (windows[:count], windows[count:])
    )
    fitted = dt.MeanNormalizer().fit(train)
    for listed in (test, test[::-1]):
        np.testing.assert_allclose([one.values().mean() for one in fitted.transform(listed)], 1)


def test_series_of_different_eras_go_on():
    years = [pd.date_range(start, periods=50, freq="MS") for start in ("1949", "1962")]
    whole = [TimeSeries.from_times_and_values(times, np.arange(1.0, 51)) for times in years]
    fitted = dt.MeanNormalizer().fit([one[:39] for one in whole])
    for result in fitted.transform([one[39:] for one in whole]):
        np.testing.assert_allclose(result.values()[:, 0], np.arange(40, 51) / 20)


@pytest.mark.parametrize("is_ragged", [False, True])
def test_training_series_keep_their_fits_at_any_place_in_both_hosts(is_ragged):
    whole, order = walks(40, 0), np.random.default_rng(0).permutation(40)[:30]
    train = [one[: 30 + is_ragged * (n % 9)] for n, one in enumerate(whole)]
    edited = [whole[n].values().round(2) + 3 * (np.arange(60) == n % 20)[:, None] for n in order]
    expected = [one / train[n].values().mean() for one, n in zip(edited, order, strict=True)]
    fitted = dt.MeanNormalizer().fit(train)
    results = fitted.transform([*map(TimeSeries.from_values, edited)])
    np.testing.assert_allclose([one.values() for one in results], expected)
    with pytest.raises(ValueError, match="can't invert"):
        fitted.inverse_transform(results)

    def frame(arrays):
        return pd.concat(dict(enumerate(map(pd.DataFrame, arrays))))

    fitted = sk.MeanNormalizer().fit(frame(one.values() for one in train))
    np.testing.assert_allclose(fitted.transform(frame(edited)), np.concatenate(expected))


@pytest.mark.parametrize("rate", [0.05, 0.2])
def test_sparse_cases_are_not_taken_for_training_series(rate):
    train, test = np.random.default_rng(0).poisson(rate, (2, 300, 200)).astype(float)
    fitted = dt.MeanNormalizer().fit([*map(TimeSeries.from_values, train)])
    results = fitted.transform([*map(TimeSeries.from_values, test)])
    np.testing.assert_allclose([one.values().mean() for one in results], 1)


@pytest.mark.parametrize("step", [sk.MeanNormalizer(), sk.Differencer()], ids=str)
def test_a_new_product_with_anothers_value_changes_no_other_series(step):
    def panel(values, start):
        parts = {n: pd.Series(v, pd.date_range(start, periods=len(v))) for n, v in values.items()}
        return pd.concat(parts).to_frame().astype(float)

    y = panel({1: [4, 6] * 30, 2: [10, 30] * 30, 3: [100, 300] * 30}, "2024-01-01")
    new = panel({1: [5], 2: [50], 3: [500], 9: [5]}, "2024-03-01")
    pipeline = (step * sk.SeasonalNaiveForecaster(season_length=1)).fit(y, fh=[1])
    forecast = pipeline.update(new, update_params=False).predict()[0].to_numpy()
    is_differenced = isinstance(step, sk.Differencer)
    np.testing.assert_allclose(forecast[:3], [4, 70, 700] if is_differenced else [5, 50, 500])
    assert 0 < forecast[3] <= 10
    if not is_differenced:
        np.testing.assert_allclose(
            step.clone().fit(y).update(new).transform(new)[0], [1, 2.5, 2.5, 1]
        )


def test_cut_series_keep_their_fits():
    rng = np.random.default_rng(0)
    late = np.hstack([np.zeros((6, 20)), rng.gamma(2, 30, (6, 100))])
    slow = rng.poisson(rng.uniform(0.1, 0.6, (200, 1)), (200, 39)) + np.eye(39)[38]
    for values, cut, order in ((late, 100, np.arange(6)[::-1]), (slow, 27, np.arange(200))):
        series = [*map(TimeSeries.from_values, values)]
        results = dt.MeanNormalizer().fit(series).transform([series[n][:cut] for n in order])
        expected = values[order, :cut] / values[order].mean(axis=1, keepdims=True)
        np.testing.assert_allclose([one.values()[:, 0] for one in results], expected)
