"""A series gives the same numbers however it arrives, and a stream's work does not grow."""

import copy
import functools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.dataprocessing import Pipeline
from hypothesis import given, settings
from hypothesis import strategies as st
from sktime.split import ExpandingWindowSplitter

import tsext.darts as dt
import tsext.sktime as sk
from selection import each
from tsext.core import Origins, Panel, Record

STEPS = [
    ("Imputer", {}),
    ("Imputer", {"method": "rolling_mean", "window": 3}),
    ("LogTransformer", {}),
    ("MeanNormalizer", {}),
    ("MovingAverageSmoother", {"window": 4}),
    ("ExponentialSmoother", {"method": "holt_winters", "season_length": 4}),
    ("STLTransformer", {"season_length": 6}),
    ("Differencer", {}),
]
FORECASTERS = [
    ("SeasonalNaive", {"season_length": 5}),
    ("ARIMA", {"order": (1, 1, 0), "constant": True}),
    ("HoltWinters", {"season_length": 3}),
]
INDEXES = [
    pd.RangeIndex(7, 507),
    pd.date_range("2001", periods=500, freq="B"),
    pd.date_range("1980", periods=500, freq="MS"),
]
N_TRAIN = 40


@st.composite
def scenarios(draw):
    """A gapped series, transformers that start with an imputer, and where its chunks end."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    values = 80 + rng.normal(size=draw(st.integers(45, 500))).cumsum()
    values[1:][rng.random(len(values) - 1) < draw(st.sampled_from([0, 0.3]))] = np.nan
    y = pd.Series(values, draw(st.sampled_from(INDEXES))[: len(values)], name="y")
    later = sorted(draw(st.sets(st.integers(2, len(STEPS) - 1), max_size=2)))
    steps = [STEPS[number] for number in (draw(st.integers(0, 1)), *later)]
    cuts = draw(st.sets(st.integers(N_TRAIN + 1, len(y) - 1), max_size=4))
    bounds = [N_TRAIN, *sorted(cuts), len(y)]
    return y, steps, list(map(slice, bounds, bounds[1:]))


def chain(steps, last):
    made = [getattr(sk, name)(**params) for name, params in steps]
    return functools.reduce(lambda right, step: step * right, reversed(made), last)


def in_panel(y, rows=slice(None)):
    """The series beside two others, one of which starts later."""
    parts = {"z": 3 * y.interpolate(), "own": y, "a": y.interpolate().iloc[5:] + 9}
    times = y.index[rows]
    return pd.concat({key: one[one.index.isin(times)] for key, one in parts.items()}).to_frame()


def in_darts(steps, y):
    series = TimeSeries.from_series(y)
    pipeline = Pipeline([getattr(dt, name)(**params) for name, params in steps])
    return pipeline, pipeline.fit_transform(series[:N_TRAIN]), pipeline.transform(series)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(scenarios(), st.sampled_from(FORECASTERS))
def test_a_forecast_is_the_same_however_the_series_arrives(scenario, forecaster):
    (y, steps, chunks), (name, params), fh = scenario, forecaster, [1, 2, 3]

    def forecast(part, chunks):
        model = chain(steps, getattr(sk, f"{name}Forecaster")(**params)).fit(part(slice(N_TRAIN)))
        for rows in chunks:
            model = pickle.loads(pickle.dumps(model.update(part(rows), update_params=False)))
        return model.predict(fh)

    pipeline, train, whole = in_darts(steps, y)
    predicted = getattr(dt, f"{name}Model")(**params).fit(train).predict(3, whole)
    expected = pipeline.inverse_transform(predicted, insample=whole).to_series()
    at_once = forecast(y.iloc.__getitem__, [slice(N_TRAIN, None)])
    assert list(at_once.index) == list(expected.index)
    for actual in (
        at_once,
        forecast(y.iloc.__getitem__, chunks),
        forecast(y.to_numpy().__getitem__, chunks)[:, 0],
        forecast(functools.partial(in_panel, y), chunks).loc["own", "y"],
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-6)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(scenarios())
def test_scores_are_the_same_however_the_series_arrives(scenario):
    y, steps, chunks = scenario
    _, train, whole = in_darts(steps, y)
    scorer = dt.MahalanobisScorer(causal=True, window=3).fit(train)
    expected = scorer.score(whole).values()[N_TRAIN:]
    streamed = [scorer.update_scores(whole[rows]).values() for rows in chunks]
    np.testing.assert_allclose(np.concatenate(streamed), expected, rtol=1e-6)
    for data in (y.iloc, y.to_numpy()):
        pipeline = chain(steps, sk.MahalanobisDetector(causal=True, window=3)).fit(data[:N_TRAIN])
        np.testing.assert_allclose(
            pipeline.transform_scores(data[:])[N_TRAIN:], expected, rtol=1e-6
        )
        streamed = [pipeline.update_scores(data[rows]) for rows in chunks]
        np.testing.assert_allclose(pd.concat(streamed), expected, rtol=1e-6)
    panel = in_panel(y)
    for name, params in steps:
        step = getattr(sk, name)(**params).fit(panel[panel.index.isin(y.index[:N_TRAIN], level=1)])
        panel = step.transform(panel)
    np.testing.assert_allclose(panel.loc["own"], whole.values(), rtol=1e-6, atol=1e-9)


@each("forecast", host="sktime")
def test_a_long_series_is_cut_to_a_bounded_stretch_that_gives_the_same_forecast(driver):
    rng = np.random.default_rng(0)
    y = pd.DataFrame(20 + np.sin(np.arange(24_000)) + rng.normal(0, 0.2, 24_000))
    if driver.can("missing_values"):
        y.iloc[-400:-2], y.iloc[-1] = np.nan, np.nan
    model = driver.make().fit(y[:60])
    model.update(y[60:-1], update_params=False).update(y[-1:], update_params=False)
    core, seen = model._core, []
    expected = core.predict([Record(y.to_numpy())], [np.array([len(y)])], 2)[0]

    def predict(records, origins, horizon):
        seen.append(len(Panel.of(records).values))
        return type(core).predict(core, records, Origins.of(origins), horizon)

    core.predict = predict
    np.testing.assert_allclose(model.predict([1, 2]), expected, rtol=1e-6)
    assert seen[0] < 12_000


def test_a_correction_before_the_carried_state_is_read():
    y = pd.Series(np.random.default_rng(0).normal(size=400).cumsum())
    model = sk.HoltWintersForecaster(season_length=50).fit(y[:150])
    corrected = y + 50 * (y.index == 351)
    expected = (
        copy.deepcopy(model).update(corrected[150:], update_params=False).predict(range(1, 51))
    )
    model.update(y[150:], update_params=False).update(corrected[351:352], update_params=False)
    pd.testing.assert_series_equal(model.predict(range(1, 51)), expected)


def test_copies_and_failed_updates_share_no_new_rows():
    y = pd.Series(np.arange(30.0))
    model = sk.SeasonalNaiveForecaster(season_length=3).fit(y[:20])
    model.update(y[20:21], update_params=False).update_predict(-y[21:], update_params=False)
    with pytest.raises(ValueError, match="infinite"):
        model.update(y[21:23] * np.inf)
    assert model.update(y[23:24], update_params=False).predict([1, 2, 3]).tolist() == [18, 19, 23]


@pytest.mark.parametrize(
    "estimator",
    [
        sk.Imputer() * sk.Differencer() * sk.LinearForecaster(input_chunk_length=5),
        sk.ExponentialSmoother() * sk.ARIMAForecaster(order=(0, 1, 0)),
        sk.Differencer() * sk.MahalanobisDetector(causal=True),
    ],
    ids=["linear", "arima", "detector"],
)
def test_a_streamed_step_allocates_nothing_like_the_history(estimator):
    index = pd.date_range("2020", periods=100_003, freq="min")
    y = pd.Series(np.random.default_rng(0).normal(size=len(index)), index)
    model = estimator.clone().fit(y[:200])

    def step(rows):
        if hasattr(model, "update_scores"):
            return model.update_scores(y[rows])
        return model.update(y[rows], update_params=False).predict(1)

    step(slice(200, -3)), step(slice(-3, -2)), step(slice(-2, -1))
    assert peak_of(lambda: step(slice(-1, None))) < y.nbytes / 3


def test_a_streamed_business_day_allocates_nothing_like_the_history():
    days = pd.date_range("1900", periods=70_000)
    y = pd.Series(np.arange(70_000.0), days)[days.dayofweek < 5]
    model = sk.SeasonalNaiveForecaster(season_length=1).fit(y[:200])

    def step(rows):
        return model.update(y[rows], update_params=False).predict(1)

    step(slice(200, -4)), step(slice(-4, -3)), step(slice(-3, -2))
    assert peak_of(lambda: step(slice(-2, -1))) < y.nbytes / 3
    assert model.predict(1).to_dict() == {y.index[-1]: y.iloc[-2]}


def test_a_backtests_memory_is_linear_in_its_cutoffs():
    y = pd.Series(np.arange(5010.0))
    model, results = sk.SeasonalNaiveForecaster(season_length=1).fit(y[:10]), []
    splitter = ExpandingWindowSplitter([1], initial_window=1)
    peak = peak_of(lambda: results.append(model.update_predict(y[10:], splitter, None, False)))
    np.testing.assert_array_equal(results[0], y[10:-1])
    # Every window's rows would take 100 MB.
    assert peak < 30e6


def peak_of(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
