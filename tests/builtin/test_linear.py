"""Linear's covariates, weights and components."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import Record
from tsext.core._windows import TrainingWindows
from tsext_builtin.linear import Linear


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def last_chunk(model, records, horizon, method="predict"):
    model.fit([record.head(len(record) - horizon) for record in records])
    origins = [np.array([len(record) - horizon]) for record in records]
    return getattr(model, method)(records, origins, horizon)


def test_each_channel_gets_its_own_effect_of_a_future_covariate():
    x = noise(400, 2)
    level = 0.02 * noise(400, 2, seed=1).cumsum(axis=0)
    record = Record(level + x[:, :1] * [3, -1], future=x)
    forecast = last_chunk(Linear(input_chunk_length=8, output_chunk_length=3), [record], 6)
    np.testing.assert_allclose(forecast[0], record.values[-6:], atol=0.25)


def test_a_past_covariate_that_leads_is_followed():
    x = noise(505, 1)
    record = Record(2 * x[:-5] + 0.01 * noise(500, 1, seed=1), past=x[5:])
    forecast = last_chunk(Linear(input_chunk_length=12, output_chunk_length=4), [record], 4)
    np.testing.assert_allclose(forecast[0], record.values[-4:], atol=0.1)


def test_useless_covariates_do_little_harm():
    y, x = noise(300, 1).cumsum(axis=0), noise(300, 12, seed=1)
    forecasts = [
        last_chunk(Linear(input_chunk_length=24, output_chunk_length=8), [record], 8)
        for record in (Record(y), Record(y, past=x[:, :6], future=x[:, 6:]))
    ]
    assert np.abs(forecasts[1] - forecasts[0]).max() < 0.5


def test_static_features_tell_rising_series_from_falling_ones():
    records = [
        Record((slope + noise(60, 1, seed=seed)).cumsum(axis=0), static={"kind": kind})
        for seed in range(20)
        for kind, slope in (("up", 0.5), ("down", -0.5))
    ]
    model = Linear(input_chunk_length=2, output_chunk_length=4, normalization="mean").fit(records)
    flat = [Record(np.zeros((2, 1)), static={"kind": kind}) for kind in ("up", "down", "new")]
    model.non_negative = False
    forecasts = model.predict(flat, [np.array([2])] * 3, 4)[:, -1, 0]
    np.testing.assert_allclose(forecasts, [2, -2, 0], rtol=0.3)


@pytest.mark.parametrize("days_before", [0, 6])
def test_holidays_move_weekly_totals_under_either_label(days_before):
    ends = pd.date_range("2017-01-01", "2023-12-10", freq="W-SUN")
    thursdays = ends - pd.Timedelta(days=3)
    rise = 50 * ((thursdays.month == 11) & (thursdays.day >= 22) & (thursdays.day <= 28))
    times = (ends - pd.Timedelta(days=days_before)).to_numpy()
    record = Record(100 + rise[:, None] + noise(len(ends), 1), times=times)
    model = Linear(input_chunk_length=8, output_chunk_length=6, country_holidays="US")
    np.testing.assert_allclose(last_chunk(model, [record], 6)[0, :, 0], 100 + rise[-6:], atol=3)
    with pytest.raises(ValueError, match="reads holidays, but the series has no timestamps"):
        model.fit([Record(record.values)])


def test_weights_give_weighted_least_squares():
    y, weights = noise(200).cumsum(), np.random.default_rng(1).uniform(0.5, 2, 200)
    model = Linear(input_chunk_length=3, output_chunk_length=2, alpha=1e-9, normalization="none")
    model.fit([Record(y[:, None], weights=weights[:, None])])
    windows, roots = sliding_window_view(y - y.mean(), 5), sliding_window_view(weights**0.5, 5)
    for step in (3, 4):
        weighted = windows * roots[:, step, None]
        expected = np.linalg.lstsq(weighted[:, :3], weighted[:, step])[0]
        np.testing.assert_allclose(model.coef_[:, step - 3], expected, atol=1e-3)


def test_components_add_up_and_name_the_cause():
    x = noise(300, 3)
    x[:, 1] = np.arange(300) % 37 == 0
    names = {"past": ["visits"], "future": ["offer", "wind"]}
    record = Record(
        50 + 10 * x[:, 1:2] + 0.1 * noise(300, 1, seed=1), past=x[:, :1], future=x[:, 1:]
    )
    records = [dataclasses.replace(record, covariate_columns=names)]
    model = Linear(input_chunk_length=8, output_chunk_length=4)
    parts = last_chunk(model, records, 7, "components")
    np.testing.assert_allclose(parts.sum(axis=-1), last_chunk(model, records, 7))
    assert model.component_names == (
        "level",
        "pattern",
        "effect_visits",
        "effect_offer",
        "effect_wind",
    )
    np.testing.assert_allclose(parts[0, :4, 0, 3], [0, 0, 0, 10], atol=0.3)
    np.testing.assert_allclose(parts[0, :4, 0, 0], 50, atol=0.3)


def test_a_new_product_leaves_the_others_unchanged():
    records = [Record(100 + noise(120, 1, seed=seed).cumsum(axis=0)) for seed in range(3)]
    alone = Linear().fit(records)
    joined = Linear().fit([*records, Record(noise(3, 1)), Record(noise(20, 1))])
    assert (joined.input_length_, joined.output_length_) == (
        alone.input_length_,
        alone.output_length_,
    )
    np.testing.assert_allclose(joined.coef_, alone.coef_)


def test_a_rare_event_beyond_the_first_chunk_is_not_clipped():
    flag = (np.arange(1000) % 199 == 0)[:, None] * 1.0
    record = Record(20 + 300 * flag + noise(1000, 1), future=flag)
    forecast = last_chunk(Linear(input_chunk_length=14, output_chunk_length=2), [record], 10)
    np.testing.assert_allclose(forecast[0], 20 + 300 * flag[-10:], atol=2)


def test_a_flag_that_is_set_only_before_the_first_target_gets_no_effect():
    flag = np.isin(np.arange(130), [3, 122])[:, None].astype(float)
    values = np.random.default_rng(0).normal(size=(120, 1))
    records = [Record(values, future=flag)]
    core = Linear(input_chunk_length=28, output_chunk_length=7).fit(records)
    assert not core.covariate_coef_["effects"].any()


@pytest.mark.parametrize("normalization", ["mean", "standard"])
@pytest.mark.parametrize(("n_steps", "length", "horizon"), [(200, 9, 4), (27, 9, 12), (40, 1, 1)])
def test_one_series_gets_the_same_map_without_forming_its_windows(
    monkeypatch, normalization, n_steps, length, horizon
):
    record = Record(1e6 + (1 + noise(n_steps, 2)).cumsum(axis=0) * [1, 50])
    params = {"input_chunk_length": length, "output_chunk_length": horizon}
    with monkeypatch.context() as patch:
        patch.setattr(TrainingWindows, "unbroken_series", lambda self: None)
        plain = Linear(normalization=normalization, **params).fit([record])
    if normalization == "mean":
        monkeypatch.delattr(TrainingWindows, "__getitem__")
    quick = Linear(normalization=normalization, **params).fit([record])
    assert quick.alpha_ == plain.alpha_
    np.testing.assert_allclose(quick.coef_, plain.coef_, atol=1e-6)


def test_rounding_does_not_choose_an_exact_fit_to_fewer_windows_than_lags():
    sales = np.bincount([8, 8, 9, 13, 19], minlength=27)[:, None].astype(float)
    for unit in (1, 3, 0.7, 11):
        model = Linear(input_chunk_length=9, output_chunk_length=12).fit([Record(unit * sales)])
        assert model.alpha_ == pytest.approx(10**-0.25)
