"""Forecasts start from the cutoff: after a backtest's rewind, for any horizon, and for arrays."""

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.base import ForecastingHorizon
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.compose import OptionalPassthrough

import tsext.sktime as sk

WALKS = 50 + np.random.default_rng(0).normal(size=(3, 2, 60)).cumsum(axis=2)
WALK = pd.Series(WALKS[0, 0], pd.date_range("2024-01-01", periods=60))


def naive():
    return sk.SeasonalNaiveForecaster(season_length=1)


def drift(values, steps):
    """What `Differencer() * naive()` forecasts: the last change, again and again."""
    *_, before, last = values
    return last + (last - before) * np.array(steps)


def test_a_pipeline_reads_nothing_after_an_earlier_cutoff():
    rewound = (sk.Differencer() * naive()).fit(WALK).update(WALK[:40], update_params=False)
    in_sample = [drift(WALK[:stop], 1) for stop in (37, 39)]
    np.testing.assert_allclose(rewound.predict([1, 2, 3]), drift(WALK[:40], [1, 2, 3]))
    np.testing.assert_allclose(
        rewound.predict([-2, 0, 1, 3]), [*in_sample, *drift(WALK[:40], [1, 3])]
    )
    fresh = (sk.Differencer() * naive()).fit(WALK[:40])
    np.testing.assert_allclose(rewound.predict_var([9]), fresh.predict_var([9]), rtol=0.5)


def test_a_backtest_over_the_training_data_forecasts_from_each_cutoff():
    cv = ExpandingWindowSplitter(fh=[1, 2, 3], initial_window=30, step_length=10)
    result = (sk.Differencer() * naive()).fit(WALK).update_predict(WALK, cv, update_params=False)
    for stop in (30, 40, 50):
        forecast = result[WALK.index[stop - 1]].dropna()
        np.testing.assert_allclose(forecast, drift(WALK[:stop], [1, 2, 3]))


def test_an_update_may_start_before_training():
    pipeline = (sk.Differencer() * naive()).fit(WALK[20:40]).update(WALK)
    np.testing.assert_allclose(pipeline.predict([1, 2]), drift(WALK, [1, 2]))


def test_differences_add_up_to_any_kind_of_horizon():
    stepped = (sk.Differencer() * naive()).fit(WALK.set_axis(pd.RangeIndex(0, 180, 3)))
    forecast = stepped.predict(ForecastingHorizon([183, 189], is_relative=False))
    assert forecast.to_dict() == pytest.approx(
        dict(zip([183, 189], drift(WALK, [2, 4]), strict=True))
    )

    forecast = (sk.Differencer() * naive()).fit(WALK).predict(pd.to_timedelta([2, 4], "D"))
    np.testing.assert_allclose(forecast, drift(WALK, [2, 4]))

    ragged = pd.concat({"long": WALK[:50], "short": WALK[:47]}).to_frame("y")
    dates = ForecastingHorizon(WALK.index[[51, 54]], is_relative=False)
    forecast = (sk.Differencer() * naive()).fit(ragged).predict(dates)
    assert list(forecast.loc["short"].index) == list(WALK.index[[51, 54]])
    np.testing.assert_allclose(forecast.y, [*drift(WALK[:50], [2, 5]), *drift(WALK[:47], [5, 8])])


def test_a_differencer_is_found_within_other_steps():
    wrapped = (OptionalPassthrough(sk.Differencer()) * naive()).fit(WALK)
    np.testing.assert_allclose(wrapped.predict([2, 4]), drift(WALK, [2, 4]))
    chained = ((sk.MeanNormalizer() * sk.Differencer()) * naive()).fit(WALK)
    plain = (sk.Differencer() * naive()).fit(WALK)
    np.testing.assert_allclose(chained.predict_var([9]), plain.predict_var([9]), rtol=0.2)


@pytest.mark.parametrize("steps", [0, 2])
def test_a_panel_in_an_array_follows_the_cutoff(steps):
    model = sk.Differencer() * naive() if steps else naive()
    model.fit(WALKS[..., :40]).update(WALKS[..., 40:], update_params=False)
    np.testing.assert_allclose(model.predict([2])[..., 0], drift(WALKS.T, steps).T)


def test_a_panel_that_is_numbered_from_zero_again_is_refused():
    early, late = ([pd.DataFrame(one.T) for one in part] for part in np.split(WALKS, [40], axis=2))
    with pytest.raises(ValueError, match="Number them from 40"):
        naive().fit(early).update(late)


def test_an_array_of_covariates_follows_the_cutoff():
    X = pd.DataFrame({"price": WALKS[0, 1]}, WALK.index)
    model = sk.LinearForecaster().fit(WALK[:50], X[:50])
    model.update(WALK[50:58], X[50:58].to_numpy(), update_params=False)
    expected = model.predict([1, 2], X)
    pd.testing.assert_series_equal(model.predict([1, 2], X[58:].to_numpy()), expected)

    model = sk.LinearForecaster().fit(WALKS[:, :1, :58], WALKS[:, 1:, :58])
    expected = model.predict([1, 2], WALKS[:, 1:])
    np.testing.assert_array_equal(model.predict([1, 2], WALKS[:, 1:, 58:]), expected)
