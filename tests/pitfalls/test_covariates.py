"""A covariate has its true effect, and a gap in one gives no silent NaN."""

import numpy as np
import pandas as pd
import pytest

from selection import drivers, each, name_of, trained
from tsext.testing._driver import waves

# test_training.py and test_global_networks.py flip a flag for these, with their own settings.
ELSEWHERE = {"Autoformer", "TimesNet", "NBEATS", "DeepAR", "GlobalRNN", "LSTNet", "HybridRNN"}
ELSEWHERE |= {"ARIMA", "AutoARIMA", "VAR", "Prophet"}
# Only its pretrained weights can; test_chronos.py compares its use of covariates with the makers'.
ELSEWHERE |= {"Chronos"}
KINDS = [
    pytest.param(driver, kind, id=f"{name_of(driver)}-{kind}")
    for kind in ("past_covariates", "future_covariates")
    for driver in drivers("forecast", can=kind)
]


@each("forecast", can="future_covariates", where=lambda one: one.estimator.name not in ELSEWHERE)
def test_flipped_flag_moves_the_forecast_by_five(driver):
    rng = np.random.default_rng(0)
    known = pd.DataFrame({"flag": rng.integers(2, size=405).astype(float)})
    frame = 20 + 5 * known[:400] + rng.normal(0, 0.05, (400, 1))
    model = driver.fit(trained(driver, 300, input_chunk_length=12), frame, known)
    flipped = pd.concat([known[:400], 1 - known[400:]])
    change = driver.apply(model, frame, flipped) - driver.apply(model, frame, known)
    np.testing.assert_allclose(change.to_numpy() * (1 - 2 * known[400:]), 5, atol=0.75)


def forecast_with(driver, kind, known):
    covariates = {kind: driver.native(known)}
    model = driver.make().fit(driver.native(waves()), **covariates)
    return model.predict(2, **covariates).values()


@pytest.mark.parametrize(("driver", "kind"), KINDS)
def test_gaps_in_a_covariate_are_bridged(driver, kind):
    known = waves(62, seed=2).set_axis(["price", "offer"], axis=1)
    known.iloc[[0, 20, 21, 22, 23, 24, 59], 1] = np.nan
    expected = forecast_with(driver, kind, known.ffill().bfill())
    np.testing.assert_allclose(forecast_with(driver, kind, known), expected, atol=0.5)


@pytest.mark.parametrize(("driver", "kind"), KINDS)
def test_empty_covariate_is_named(driver, kind):
    known = waves(62, seed=2).set_axis(["price", "offer"], axis=1).assign(offer=np.nan)
    with pytest.raises(ValueError, match="'offer'"):
        forecast_with(driver, kind, known)
