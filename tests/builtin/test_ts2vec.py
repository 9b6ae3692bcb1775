"""The fast encoder and loss against plain twins, and the models built on them."""

import numpy as np
import pandas as pd
import pytest
import torch
from darts import TimeSeries
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sktime.datasets import load_unit_test
from torch.nn import functional as F

import tsext.darts
from helpers import sine
from tsext.sktime import TS2VecClassifier, TS2VecForecaster, TS2VecTransformer
from tsext_builtin.ts2vec.loss import hierarchical_loss
from tsext_builtin.ts2vec.network import Encoder

SMALL = {"d_model": 16, "d_hidden": 8, "n_layers": 4, "max_steps": 5, "random_state": 0}


def encoder_twin(encoder, values):
    x = (
        encoder.projection(values.nan_to_num())
        .masked_fill(values.isnan().any(2, keepdim=True), 0)
        .mT
    )
    for depth, block in enumerate(encoder.blocks):
        hidden = x
        for layer in (block.first, block.second):
            weight = layer.taps.permute(2, 1, 0)
            hidden = F.conv1d(F.gelu(hidden), weight, layer.bias, padding="same", dilation=2**depth)
        x = hidden + block.skip(x.mT).mT
    return x.mT


def pick_twin(vectors):
    losses = []
    for i, anchor in enumerate(vectors):
        others = torch.stack([anchor @ other for j, other in enumerate(vectors) if j != i])
        losses.append(
            others.logsumexp(0) - anchor @ vectors[(i + len(vectors) // 2) % len(vectors)]
        )
    return torch.stack(losses).mean()


def loss_twin(first, second, temporal_unit):
    levels = []
    while first.shape[1]:
        instance = torch.stack([*map(pick_twin, torch.cat([first, second]).unbind(1))]).mean()
        temporal = torch.stack([*map(pick_twin, torch.cat([first, second], 1))]).mean()
        has_temporal = first.shape[1] > 1 and len(levels) >= temporal_unit
        levels.append((instance + temporal * has_temporal) / 2)
        even = first.shape[1] // 2 * 2
        first, second = (torch.maximum(z[:, :even:2], z[:, 1:even:2]) for z in (first, second))
    return torch.stack(levels).mean()


@pytest.mark.parametrize(("length", "temporal_unit"), [(2, 0), (13, 1), (16, 0), (40, 0)])
def test_encoder_and_loss_equal_the_twins(length, temporal_unit, monkeypatch):
    monkeypatch.setattr("tsext_builtin.ts2vec.loss._STRIP", 8)
    torch.manual_seed(0)
    encoder, values = Encoder(2, 6, 10, 4).eval(), torch.randn(3, length + 3, 2)
    values[1, 1, 0] = torch.nan
    views = [(values[:, :-1], slice(-length, None)), (values[:, 2:], slice(length))]
    fast = hierarchical_loss(encoder.overlaps(views), temporal_unit)
    plain = loss_twin(*(encoder_twin(encoder, x)[:, steps] for x, steps in views), temporal_unit)
    results = [[loss, *torch.autograd.grad(loss, encoder.parameters())] for loss in (fast, plain)]
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(encoder.last(values), encoder_twin(encoder, values)[:, -1])


@pytest.mark.parametrize("length", [2, 3, 6, 23, 40])
def test_surprise_is_how_far_masking_the_last_step_moves_its_code(length):
    torch.manual_seed(0)
    encoder, shown = Encoder(2, 6, 10, 4).eval(), torch.randn(3, length, 2)
    masked = shown.index_fill(1, torch.tensor(length - 1), torch.nan)
    moves = (encoder_twin(encoder, shown) - encoder_twin(encoder, masked))[:, -1]
    torch.testing.assert_close(encoder.surprise(shown), moves.abs().sum(1))


def test_weights_are_the_mean_over_all_steps():
    X = np.random.default_rng(0).normal(size=(4, 1, 20))

    def bias(steps, **params):
        model = TS2VecTransformer(**SMALL | {"max_steps": steps} | params).fit(X)
        return model.weights_["projection.bias"]

    trail = [bias(1, learning_rate=1e-30), *(bias(n, weight_averaging=0) for n in (1, 2, 3))]
    np.testing.assert_allclose(bias(3), np.mean(trail, axis=0), atol=1e-6)


def test_embeddings_agree_with_each_other_and_between_hosts():
    y = sine(50)
    encoder = TS2VecTransformer(**SMALL).fit(y).encoder_
    whole, steps, causal = (
        TS2VecTransformer(**SMALL, encoder=encoder, embedding=kind, window=20).fit_transform(y)
        for kind in ("series", "step", "causal")
    )
    np.testing.assert_allclose(whole.iloc[0], steps.max(), atol=1e-6)
    window = TS2VecTransformer(**SMALL, encoder=encoder, embedding="step").fit_transform(y[10:30])
    np.testing.assert_allclose(causal.iloc[29], window.iloc[-1], atol=1e-5)
    in_darts = tsext.darts.TS2VecTransformer(**SMALL).fit_transform(TimeSeries.from_series(y))
    pd.testing.assert_frame_equal(
        in_darts.to_dataframe(), whole.set_axis(y.index[-1:]), check_freq=False, check_names=False
    )


def test_encoder_from_unlabelled_data_is_reused_in_a_pipeline():
    (X, y), unlabelled = load_unit_test(split="train"), load_unit_test(split="test")[0]
    trained = TS2VecTransformer(**SMALL).fit(unlabelled)
    pipeline = (TS2VecTransformer(**SMALL, encoder=trained.encoder_) * LogisticRegression()).clone()
    expected = LogisticRegression().fit(trained.transform(X), y).predict_proba(trained.transform(X))
    np.testing.assert_allclose(pipeline.fit(X, y).predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classifier_is_an_svm_on_the_features(n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(120) % n_classes
    X = rng.normal(size=(120, 1, 20)) + y[:, None, None]
    model = TS2VecClassifier(**SMALL).fit(X[:80], y[:80])
    features = TS2VecTransformer(**SMALL, encoder=model.encoder_).fit_transform(X).to_numpy()
    machine = SVC(C=model.penalty_).fit(features[:80], y[:80])
    np.testing.assert_array_equal(model.predict(X[80:]), machine.predict(features[80:]))


def test_forecaster_continues_a_wave():
    model = TS2VecForecaster(**SMALL | {"d_model": 64}, input_chunk_length=24, calendar=False)
    np.testing.assert_allclose(
        model.fit(sine(400), fh=range(1, 7)).predict(), sine(406)[400:], atol=0.05
    )


def test_channels_sampled_in_turn_are_bridged_and_not_masked_whole():
    y = np.arange(12) % 2
    X = np.random.default_rng(0).normal(size=(12, 2, 20)) + 20.0 * y[:, None, None]
    X[:, 0, ::2] = X[:, 1, 1::2] = np.nan
    np.testing.assert_array_equal(TS2VecClassifier(**SMALL).fit(X, y).predict(X), y)
    with pytest.raises(ValueError, match="Impute first"):
        TS2VecTransformer(**SMALL, embedding="step").fit_transform(X)


def test_encoder_that_does_not_suit_is_refused_in_fit():
    frame = pd.DataFrame({"a": sine(30), "b": -sine(30)})
    encoder = TS2VecTransformer(**SMALL).fit(frame).encoder_
    with pytest.raises(ValueError, match="Select them in that order"):
        TS2VecTransformer(**SMALL, encoder=encoder).fit(frame[["b", "a"]])
    with pytest.raises(ValueError, match="d_model"):
        TS2VecTransformer(encoder=encoder).fit(frame)


def test_causal_chunk_of_a_panel_with_missing_dates_equals_the_whole():
    y = sine(60).drop(sine(60).index[[48, 53]])
    panel = pd.concat({"a": y, "b": y**2}).to_frame()
    steps = panel.groupby(level=0).cumcount()
    model = TS2VecTransformer(**SMALL, embedding="causal", window=10).fit(panel[steps < 40])
    chunk = model.update(panel[steps < 50]).transform(panel[steps >= 50])
    np.testing.assert_allclose(chunk, model.transform(panel)[steps >= 50], atol=1e-5)


def test_transformer_is_a_step_of_a_scikit_learn_pipeline():
    y = np.arange(12) % 2
    X = np.random.default_rng(0).normal(size=(12, 1, 20)) + 20.0 * y[:, None, None]
    pipeline = make_pipeline(TS2VecTransformer(**SMALL), StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, X, y, cv=2).tolist() == [1, 1]
