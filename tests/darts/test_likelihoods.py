"""Likelihood parameters and fitted values."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.metrics import mae
from scipy import stats

from tsext.darts import ARIMAModel, LinearModel, NBEATSModel, SeasonalNaiveModel
from tsext.sktime import NBEATSForecaster
from tsext.testing._driver import waves

COUNTS = (5 * waves()).round()
SERIES = TimeSeries.from_dataframe(COUNTS)
TINY = NBEATSForecaster.get_test_params()[0] | {"output_chunk_length": 3, "random_state": 0}
QUANTILE_OF = {
    "gaussian": lambda p: stats.norm.ppf(0.9, p["east_mu"], p["east_sigma"]),
    "student_t": lambda p: stats.t.ppf(0.9, p["east_nu"], p["east_mu"], p["east_sigma"]),
    "negative_binomial": lambda p: stats.nbinom.ppf(0.9, p["east_r"], 1 - p["east_p"]),
    "quantile": lambda p: p["east_q0.900"],
}


@pytest.mark.parametrize("likelihood", QUANTILE_OF)
def test_parameters_describe_the_distribution(likelihood):
    settings = TINY | {"likelihood": likelihood}
    expected = NBEATSForecaster(**settings).fit(COUNTS).predict_quantiles([1, 2, 3], alpha=[0.9])
    forecast = NBEATSModel(**settings).fit(SERIES).predict(3, predict_likelihood_parameters=True)
    assert forecast.time_index.equals(expected.index)
    found = QUANTILE_OF[likelihood](forecast.to_dataframe())
    np.testing.assert_allclose(found, expected["east", 0.9], rtol=1e-5)


@pytest.mark.parametrize("last_points_only", [True, False])
def test_backtest_gives_the_parameters_of_predict(last_points_only):
    model, asked = (
        ARIMAModel(order=(1, 0, 0)).fit(SERIES[:50]),
        {"predict_likelihood_parameters": True},
    )
    forecasts = model.historical_forecasts(
        SERIES,
        start=55,
        start_format="position",
        retrain=False,
        last_points_only=last_points_only,
        **asked,
    )
    last = forecasts[-1] if last_points_only else forecasts[-1][-1]
    expected = model.predict(1, SERIES[:-1], **asked)
    assert list(last.components) == ["north_mu", "north_sigma", "east_mu", "east_sigma"]
    pd.testing.assert_frame_equal(last.to_dataframe(), expected.to_dataframe())


def test_model_without_a_likelihood_gives_samples_but_no_parameters():
    model = LinearModel().fit(SERIES)
    assert model.predict(3, num_samples=7).n_samples == 7
    with pytest.raises(ValueError, match="fitted with a likelihood"):
        model.predict(1, predict_likelihood_parameters=True)


def test_grid_search_on_fitted_values():
    series = SERIES["north"]
    _, best, error = SeasonalNaiveModel.gridsearch(
        {"season_length": [1, 7, 9]}, series, use_fitted_values=True, metric=mae
    )
    assert best == {"season_length": 7}
    assert error == pytest.approx(COUNTS["north"].diff(7).abs().mean())
