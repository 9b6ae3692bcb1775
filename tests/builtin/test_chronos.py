import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from chronos import Chronos2Pipeline, ChronosBoltPipeline
from darts import TimeSeries

from chronos_models import COMMIT, SIZES, cache_model, save_model
from helpers import sine
from tsext.core import QuantileGrid, Record
from tsext.darts import ChronosModel
from tsext.sktime import ChronosForecaster
from tsext_builtin.chronos import Chronos
from tsext_builtin.chronos.predictor import pretrained_predictor
from tsext_builtin.chronos.products import Int8Product, SparseProduct, has_int8

LEVELS = np.array([0.1, 0.5, 0.9])
needs_int8 = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs x86")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("chronos"))


@pytest.fixture(scope="module")
def bolt(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("bolt"), "bolt")


def walk(length, width=1, seed=0):
    return 100 + np.random.default_rng(seed).normal(size=(length, width)).cumsum(axis=0)


def quantiles(path, records, horizon, levels=LEVELS, **params):
    params = {"precision": "float32", "output_chunk_length": horizon} | params
    core = Chronos(model_path=path, **params).fit(records)
    return core.quantiles(records, [np.array([len(one)]) for one in records], horizon, levels)


def makers_quantiles(pipeline, inputs, horizon):
    """(series, step, channel, level), sorted since random weights give quantiles in no order."""
    forecasts = np.sort(np.stack(list(pipeline.predict(inputs, horizon))), axis=-2)
    chosen = forecasts[..., [pipeline.quantiles.index(level) for level in LEVELS], :]
    return chosen.reshape(len(inputs), -1, len(LEVELS), horizon).transpose(0, 3, 1, 2)


def test_series_of_unequal_lengths_equal_the_makers(folder):
    records = [Record(walk(length, seed=length)) for length in (100, 7, 33, 100, 48)]
    records[0].values[20:60] = np.nan
    inputs = [record.values[:, 0] for record in records]
    expected = makers_quantiles(Chronos2Pipeline.from_pretrained(folder), inputs, 20)
    np.testing.assert_allclose(quantiles(folder, records, 20), expected, atol=1e-3)


def test_channels_and_every_kind_of_covariate_equal_the_makers(folder):
    values, past, price = walk(70, 2), walk(70, seed=1), walk(80, seed=2)[:, 0]
    values[:40, 1] = np.nan
    record = Record(values, past=past, future=price[:, None])
    known = {"sold": past[:, 0], "price": price[:70]}
    task = {
        "target": values.T,
        "past_covariates": known,
        "future_covariates": {"price": price[70:]},
    }
    pipeline = Chronos2Pipeline.from_pretrained(folder)
    expected = makers_quantiles(pipeline, [task], 10)
    np.testing.assert_allclose(quantiles(folder, [record], 10), expected, atol=1e-3)

    codes = np.random.default_rng(0).integers(3, size=80)
    names = {"covariate_columns": {"future": ["sky"]}, "categories": {"sky": [*"abc"]}}
    record = Record(values[:, :1], future=codes[:, None].astype(float), **names)
    sky = np.array([*"abc"])[codes]
    task = {"target": values[:, 0], "past_covariates": {"sky": sky[:70]}}
    expected = makers_quantiles(pipeline, [task | {"future_covariates": {"sky": sky[70:]}}], 10)
    np.testing.assert_allclose(quantiles(folder, [record], 10), expected, atol=1e-3)


def test_bolt_equals_the_makers_and_refuses_covariates(bolt):
    records = [Record(walk(length, seed=length)) for length in (50, 20, 2100)]
    records[2].values[1900:1950] = np.nan
    pipeline = ChronosBoltPipeline.from_pretrained(bolt)
    expected = [makers_quantiles(pipeline, [torch.tensor(r.values[:, 0])], 8)[0] for r in records]
    np.testing.assert_allclose(quantiles(bolt, records, 8), expected, atol=1e-3)
    with pytest.raises(ValueError, match="Chronos-Bolt reads none"):
        ChronosForecaster(model_path=bolt).fit(sine(30), X=sine(30).to_frame())


@pytest.mark.parametrize("family", ["folder", "bolt"])
@pytest.mark.parametrize(
    ("precision", "share"), [("bfloat16", 0.02), pytest.param("int8", 0.04, marks=needs_int8)]
)
def test_low_precision_is_close_and_ignores_batch_mates(precision, share, family, request):
    path, records = request.getfixturevalue(family), [Record(walk(60, seed=s)) for s in range(40)]
    together = quantiles(path, records, 8, precision=precision)
    exact = quantiles(path, records, 8)
    assert 0 < np.abs(together - exact).mean() < share * np.diff(exact).mean()
    alone = quantiles(path, records[17:18], 8, precision=precision)
    np.testing.assert_allclose(alone[0], together[17], rtol=1e-6, atol=1e-4)


def test_sparse_product_is_relu_and_the_dense_one():
    rng = torch.Generator().manual_seed(0)
    x, weight = torch.randn(2, 3, 9, generator=rng), torch.randn(5, 9, generator=rng)
    x[0, 1], x[1, 2] = -1, 0
    torch.testing.assert_close(SparseProduct(weight)(x), x.relu() @ weight.T)


@needs_int8
def test_int8_product_does_not_overflow_at_its_largest_numbers():
    weight, x = torch.tensor([[1.0], [-1.0]]).repeat(1, 256), torch.tensor([[3.0], [-1e9], [0.0]])
    x = x.repeat(1, 256)
    torch.testing.assert_close(Int8Product(weight)(x), x @ weight.T)


@needs_int8
def test_wide_int8_product_bears_an_outlier_and_ignores_other_rows():
    rng = torch.Generator().manual_seed(0)
    x, weight = torch.randn(70, 768, generator=rng), torch.randn(40, 768, generator=rng)
    x[:, 5], x[1] = 50, 0
    multiply, rest = Int8Product(weight), x[:, 6:] @ weight[:, 6:].T
    assert (multiply(x) - x @ weight.T).std() < 0.05 * rest.std()
    assert torch.equal(multiply(x[33:34]), multiply(x)[33:34])


def test_int8_is_refused_without_its_kernels(folder, monkeypatch):
    monkeypatch.setattr("tsext_builtin.chronos.predictor.has_int8", lambda device: False)
    pretrained_predictor.cache_clear()
    with pytest.raises(ValueError, match="needs an x86 processor"):
        quantiles(folder, [Record(walk(30))], 2, precision="int8")


def test_later_steps_come_from_longer_passes_and_then_from_feeding_back(folder):
    records = [Record(walk(90), future=walk(400, seed=1))]
    whole = quantiles(folder, records, 250, output_chunk_length=16)
    for start, stop in ((0, 16), (16, 64), (64, 96)):
        alone = quantiles(folder, records, stop)
        np.testing.assert_allclose(whole[:, start:stop], alone[:, start:])
    shorter = quantiles(folder, records, 192, output_chunk_length=16)
    np.testing.assert_allclose(whole[:, :192], shorter)
    assert whole.shape == (1, 250, 1, 3)
    assert (np.diff(whole) > 0).all()


def test_feeding_back_continues_from_the_forecast(bolt):
    """The mixture of the forecasts that follow nine quantile paths, made one at a time."""
    values, ninths = walk(32), (np.arange(9) + 0.5) / 9
    paths = quantiles(bolt, [Record(values)], 8, ninths)[0]
    longer = [Record(np.vstack([values, paths[..., path]])) for path in range(9)]
    mixture = quantiles(bolt, longer, 8, (np.arange(50) + 0.5) / 50)
    expected = np.quantile(mixture, LEVELS, axis=(0, 2, 3)).T
    np.testing.assert_allclose(quantiles(bolt, [Record(values)], 16)[0, 8:, 0], expected, atol=1e-3)


def test_point_forecast_is_the_median_unless_demand_is_intermittent(folder):
    sales = np.random.default_rng(0).poisson(0.4, 60).astype(float)
    series = TimeSeries.from_values(np.column_stack([walk(60)[:, 0], sales]))
    model = ChronosModel(model_path=folder, random_state=0).fit(series)
    samples = model.predict(3, num_samples=20_000).all_values()
    points = model.predict(3).values()
    np.testing.assert_allclose(points[:, 0], np.median(samples[:, 0], axis=1), atol=0.05)
    ceiling = np.maximum(sales[sales > 0].mean(), 2 * np.median(samples[:, 1], 1, keepdims=True))
    np.testing.assert_allclose(points[:, 1], samples[:, 1].clip(0, ceiling).mean(axis=1), rtol=0.05)


def test_a_wild_upper_tail_leaves_the_point_forecast_below_the_only_sale(folder, monkeypatch):
    def tails(self, records, origins, horizon):
        values = np.tile([0, 0, 1e6], (1, horizon, 1, 1))
        yield np.arange(1), QuantileGrid(np.array([0.1, 0.8, 0.9]), values)

    monkeypatch.setattr(Chronos, "_distributions", tails)
    series = TimeSeries.from_values(np.r_[np.zeros(26), 30])
    # A fifth of the outcomes are sales, and each counts as 30.
    assert ChronosModel(model_path=folder).fit(series).predict(2).values() == pytest.approx(6, 0.1)


def test_calendar_is_a_covariate_of_the_kind_of_day(folder):
    y = pd.Series(walk(22)[:, 0], pd.date_range("2023-12-02", periods=22))
    # From a Saturday on, with Christmas on the Monday and the Tuesday.
    kinds = [1, 2, 0, 0, 0, 0, 0] * 3 + [1, 2, 2, 2, 0]
    X, fh = pd.DataFrame(kinds, pd.date_range("2023-12-02", periods=26)), [1, 2, 3, 4]
    expected = ChronosForecaster(model_path=folder).fit(y, X[:22], fh).predict(X=X[22:])
    model = ChronosForecaster(model_path=folder, country_holidays="DE")
    pd.testing.assert_series_equal(model.fit(y, fh=fh).predict(), expected)
    with pytest.raises(ValueError, match="needs dates"):
        model.fit(y.reset_index(drop=True))


def test_saved_model_holds_the_name_and_commit_but_no_weights(hub):
    home = cache_model(hub)
    model = ChronosForecaster().fit(sine(50), fh=[1, 2])
    saved, expected = pickle.dumps(model), model.predict()
    assert (model.source_, model.revision_, model.weights_) == ("amazon/chronos-2", COMMIT, {})
    save_model(home / "snapshots" / ("b" * 40), seed=1)
    (home / "refs" / "main").write_text("b" * 40)
    pretrained_predictor.cache_clear()
    pd.testing.assert_series_equal(pickle.loads(saved).predict(), expected)
    assert not np.allclose(ChronosForecaster().fit(sine(50), fh=[1, 2]).predict(), expected)


def test_changed_folder_is_noticed(tmp_path):
    saved = pickle.dumps(ChronosForecaster(model_path=save_model(tmp_path)).fit(sine(50), fh=[1]))
    save_model(tmp_path, seed=1)
    pretrained_predictor.cache_clear()
    with pytest.raises(OSError, match="Put the earlier weights back"):
        pickle.loads(saved).predict()


@pytest.mark.parametrize("family", ["2", "bolt"])
def test_fine_tuning_learns_and_needs_no_files_afterwards(tmp_path, family):
    y, fh = sine(208), range(1, 9)
    settings = {"model_path": save_model(tmp_path, family), "input_chunk_length": 32}
    training = {"max_steps": 150, "learning_rate": 0.01, "batch_size": 16, "random_state": 0}
    before = ChronosForecaster(**settings).fit(y[:200], fh=fh).predict()
    tuned = ChronosForecaster(**settings, **training, fine_tune=True).fit(y[:200], fh=fh)
    (tmp_path / "model.safetensors").unlink()
    after = pickle.loads(pickle.dumps(tuned)).predict()
    assert (after - y[200:]).abs().mean() < 0.5 * (before - y[200:]).abs().mean()
    assert "validation_loss" in tuned.history_[0]


def test_without_weights_or_a_network_it_says_what_to_do():
    with pytest.raises(OSError, match="hf download amazon/chronos-2 --local-dir"):
        ChronosForecaster().fit(sine(30))


def test_unusable_files_and_settings_are_refused(tmp_path, folder):
    def predict(**params):
        return ChronosForecaster(**{"model_path": tmp_path} | params).fit(sine(30)).predict([1])

    (tmp_path / "config.json").write_bytes((folder / "config.json").read_bytes())
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(OSError, match=r"no model\.safetensors"):
        predict()
    (tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(OSError, match="Delete the file"):
        predict()
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["BertModel"]}))
    with pytest.raises(ValueError, match=r"holds \['BertModel'\]"):
        predict()
    gated = {"architectures": ["Chronos2Model"], "feed_forward_proj": "gated-gelu"}
    (tmp_path / "config.json").write_text(json.dumps(gated))
    with pytest.raises(ValueError, match="has 'gated-gelu'"):
        predict()
    with pytest.raises(ValueError, match="reads at most 8192"):
        predict(model_path=folder, input_chunk_length=10_000)
    with pytest.raises(ValueError, match="n_layers=2 in architecture"):
        predict(architecture=SIZES | {"n_layers": 2})
