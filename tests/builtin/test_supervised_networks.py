import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sktime.classification.compose import ClassifierPipeline
from torch.nn import functional as F

import tsext.sktime as sk
from tsext.nn.recurrent import GRU
from tsext_builtin.inceptiontime.network import InceptionNetwork, max_of_three
from tsext_builtin.lstnet.network import Encoder


def waves(count, seed=0):
    """Noisy sines of unequal lengths, and whether each has two cycles or four."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    series = [
        pd.DataFrame(np.sin(np.linspace(0, 4 * np.pi * (1 + label), n)) + rng.normal(0, 0.2, n))
        for label, n in zip(labels, rng.integers(20, 30, count), strict=True)
    ]
    return series, labels


def inception_twin(net, values):
    def convolve(x, layer):
        width = layer.weight.shape[3]
        return F.conv1d(F.pad(x, ((width - 1) // 2, width // 2)), layer.weight[:, :, 0])

    def normalize(x, layer):
        return F.batch_norm(x, None, None, layer.weight, layer.bias, training=True, eps=1e-3)

    x = skipped = values.mT
    for number, module in enumerate(net.layers):
        narrow = convolve(x, module.bottleneck) if x.shape[1] > 1 else x
        parts = [convolve(narrow, branch) for branch in module.branches]
        parts.append(convolve(F.max_pool1d(x, 3, 1, 1), module.pooled))
        x = normalize(torch.cat(parts, 1), module.norm).relu()
        if number % 3 == 2:
            convolution, norm = net.shortcuts[number // 3]
            x = skipped = (x + normalize(convolve(skipped, convolution), norm)).relu()
    return net.head(x.mean(2))


@pytest.mark.parametrize(
    ("length", "width", "kernel"), [(7, 1, 40), (50, 3, 13), (150, 1, 30), (9, 1, 13), (401, 2, 40)]
)
def test_inception_equals_its_twin(length, width, kernel):
    torch.manual_seed(0)
    net = InceptionNetwork(width, 3, 8, 6, kernel).double()
    values, results = torch.randn(4, length, width).double(), []
    for output in (net(values), inception_twin(net, values)):
        results.append([output, *torch.autograd.grad(output.square().sum(), net.parameters())])
    torch.testing.assert_close(*results, atol=1e-8, rtol=1e-6)


@pytest.mark.parametrize("length", [1, 2, 30])
def test_bfloat16_pooling_equals_torchs_with_ties(length):
    torch.manual_seed(0)
    values, weights = torch.randint(4, (2, 2, 3, 1, length)).unbind()
    results = []
    for dtype in (torch.bfloat16, torch.float32):
        pooled = max_of_three(x := values.to(dtype).requires_grad_())
        results.append(
            [pooled.float(), torch.autograd.grad(pooled, x, weights.to(dtype))[0].float()]
        )
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_skip_path_runs_one_gru_over_each_phase():
    torch.manual_seed(0)
    encoder, values = Encoder(2, 4, 3, period=5, d_skip=2, dropout=0), torch.randn(3, 19, 2)
    x = encoder.convolution(values.mT).relu().mT
    states = [encoder.gru(x), *(encoder.skip_gru(x[:, 2 + phase :: 5]) for phase in range(5))]
    torch.testing.assert_close(encoder(values), torch.cat([state[0] for _, state in states], 1))


SMALL = {"d_model": 8, "max_steps": 60, "learning_rate": 0.02, "random_state": 0}


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("InceptionTime", {"n_estimators": 2, "n_layers": 3, "kernel_size": 12}),
        ("LSTNet", {}),
        *(("HybridRNN", {"cell": cell}) for cell in ("rnn", "gru", "lstm")),
        ("TimesNet", {"n_kernels": 2, "n_layers": 1}),
    ],
)
def test_networks_learn(name, params):
    (X, y), (X_test, y_test) = waves(32), waves(20, seed=1)
    assert (
        getattr(sk, f"{name}Classifier")(**SMALL, **params).fit(X, y).score(X_test, y_test) >= 0.95
    )
    if name != "TimesNet":
        regressor = getattr(sk, f"{name}Regressor")(**SMALL, **params).fit(X, 100.0 + 10 * y)
        assert regressor.score(X_test, 100.0 + 10 * y_test) > 0.7


def test_activation_maps_locate_the_evidence():
    rng, y = np.random.default_rng(0), np.arange(32) % 2
    X = rng.normal(0, 0.1, (32, 1, 80))
    X[y == 1, 0, 50:55] += 2
    model = sk.InceptionTimeClassifier(**SMALL, n_estimators=1, n_layers=1, kernel_size=8).fit(X, y)
    (evidence,) = model.class_activation_maps(X[1:2])
    assert 46 <= (evidence[:, 1] - evidence[:, 0]).argmax() < 59
    odds = np.exp(np.diff(evidence.mean(0)).item())
    assert odds / (1 + odds) == pytest.approx(model.predict_proba(X[1:2])[0, 1], rel=1e-4)
    assert model.class_activation_maps(X[:1, :, :33])[0].shape == (33, 2)


def test_validation_is_stratified_and_bounded():
    X, y = waves(20)
    core = sk.HybridRNNClassifier(validation_size=0.2)._new_core()
    assert sorted(y[core._held_out(y, np.random.default_rng(0))]) == [0, 0, 1, 1]
    assert (
        "validation_loss"
        in sk.HybridRNNClassifier(max_steps=1, validation_size=4).fit(X, y).history_[0]
    )
    with pytest.raises(ValueError, match="at most half of its 20 series"):
        sk.HybridRNNClassifier(validation_size=11).fit(X, y)


def test_scikit_learns_metrics_and_search():
    X, y = waves(24)
    scoring = ["accuracy", "precision", "recall", "f1", "roc_auc"]
    scores = cross_validate(
        sk.KNeighborsClassifier(), X, y, cv=3, scoring=scoring, error_score="raise"
    )
    assert [scores[f"test_{name}"].mean() for name in scoring] == [1] * 5
    grid = {"n_neighbors": [16, 1]}
    search = GridSearchCV(sk.KNeighborsClassifier(), grid, cv=3, scoring="roc_auc").fit(X, y)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]


def test_classifier_pipeline():
    (X, y), (X_test, y_test) = waves(24), waves(12, seed=1)
    X[0].iloc[3] = X_test[0].iloc[0] = np.nan
    steps = [sk.Imputer(), sk.MovingAverageSmoother(window=2)]
    pipeline = ClassifierPipeline(
        sk.TSForestClassifier(n_estimators=20, random_state=0), steps
    ).fit(X, y)
    assert f1_score(y_test, pipeline.predict(X_test)) == 1
    assert roc_auc_score(y_test, pipeline.predict_proba(X_test)[:, 1]) == 1


@pytest.mark.parametrize(("length", "n_layers"), [(1, 1), (9, 1), (9, 3)])
def test_gru_has_the_outputs_and_gradients_of_torchs(length, n_layers):
    ours, theirs = (kind(3, 5, n_layers, batch_first=True).double() for kind in (GRU, torch.nn.GRU))
    theirs.load_state_dict(ours.state_dict())
    x = torch.tensor(np.random.default_rng(0).normal(size=(4, length, 3)), requires_grad=True)

    def results(network):
        states, lasts = network(x)
        loss = states.sin().sum() + lasts.square().sum()
        return states, lasts, *torch.autograd.grad(loss, [x, *network.parameters()])

    torch.testing.assert_close(results(ours), results(theirs))
