"""Intermittent, against statsforecast's numbers and hand-worked cases."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from tsext.darts import IntermittentModel
from tsext.sktime import IntermittentForecaster

SALES = pd.Series([3.0, 1, 5, 2, 4, 6, 1], [1, 5, 8, 13, 15, 21, 24]).reindex(
    range(29), fill_value=0
)
# From statsforecast 2.1.1, with both of TSB's weights at 0.1.
RATES = {
    "croston": 1.0799375910072915,
    "sba": 1.0259407114569268,
    "tsb": 0.5758422276781434,
    "adida": 0.7540042499999567,
    "imapa": 0.6822384674718567,
}


@pytest.mark.parametrize("method", RATES)
def test_equals_statsforecast(method):
    forecast = IntermittentForecaster(method=method).fit(SALES).predict([1, 9])
    np.testing.assert_allclose(forecast, RATES[method], rtol=1e-6)


@pytest.mark.parametrize(("method", "rate"), [("croston", 1.2), ("sba", 0.9), ("tsb", 0.72576)])
def test_hand_worked_case(method, rate):
    # Sizes 4, 2 smooth to 3, intervals 2, 3 to 2.5, and the chance to (0.128 + 0.1744) * 0.8.
    y = pd.Series([0, 4, 0, np.nan, 0, 2, 0.0])
    forecaster = IntermittentForecaster(method=method, alpha=0.5, probability_alpha=0.2).fit(y)
    assert forecaster.predict([1]).item() == pytest.approx(rate)


@pytest.mark.parametrize("unit", [1, 0.37])
def test_paths_have_the_stated_mean_variance_and_quantiles(unit):
    y = unit * SALES
    forecaster = IntermittentForecaster().fit(y)
    model = IntermittentModel(random_state=0).fit(TimeSeries.from_series(y))
    paths = model.predict(20, num_samples=5000).all_values()[:, 0]
    assert (paths == paths.round()).all() == (unit == 1)
    assert paths.mean() == pytest.approx(forecaster.predict([1]).item(), rel=0.03)
    assert paths.var() == pytest.approx(forecaster.predict_var([1]).iloc[0, 0], rel=0.05)
    levels = [0.5, 0.87, 0.97]
    quantiles = forecaster.predict_quantiles([1], alpha=levels).to_numpy()[0]
    np.testing.assert_allclose(quantiles, np.quantile(paths, levels), rtol=0.05)
    assert quantiles[0] == 0 < quantiles[1]
    # The rate is uncertain, so sums vary more than those of independent steps.
    assert paths.sum(axis=0).var() > 1.4 * 20 * paths.var()


def test_a_panel_with_new_and_unsold_products():
    parts = {"old": SALES, "new": pd.Series([5.0]), "unsold": 0 * SALES}
    forecaster = IntermittentForecaster().fit(pd.concat(parts).to_frame("y"))
    forecast, bounds = forecaster.predict([1])["y"], forecaster.predict_interval([1], coverage=0.9)
    np.testing.assert_allclose(
        [forecast[key].item() for key in parts], [RATES["imapa"], 5, 0], 1e-6
    )
    low, high = bounds.loc["new"].iloc[0]
    assert low < 4 < 6 < high


def test_refuses_negative_demand():
    with pytest.raises(ValueError, match=r"can't be negative.* has -2 at row 3"):
        IntermittentForecaster().fit(SALES.mask(SALES.index == 3, -2))
