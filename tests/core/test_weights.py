import numpy as np
import pytest

from tsext.core import Cases, Classifier, draw_by_weight
from tsext.sktime import KNeighborsClassifier, KNeighborsRegressor
from tsext_builtin.quant import QUANTClassifier
from tsext_builtin.rocket import RocketClassifier
from tsext_builtin.tsforest import TSForestClassifier


def bumps(n_common, n_rare, seed):
    """The rare class has a bump; the best possible accuracy is about 90%."""
    y = np.repeat([0, 1], [n_common, n_rare])
    noise = np.random.default_rng(seed).normal(size=(len(y), 16, 1))
    return Cases.of(noise + 1.06 * y[:, None, None] * (abs(np.arange(16) - 7.5) < 3)[:, None]), y


@pytest.mark.parametrize(
    ("core", "params"),
    [
        (RocketClassifier, {"n_features": 2000}),
        (QUANTClassifier, {"n_estimators": 50}),
        (TSForestClassifier, {"n_estimators": 50}),
    ],
)
def test_balanced_weights_find_a_class_of_one_in_twenty(core, params):
    def recalls(class_weight):
        model = core(class_weight=class_weight, random_state=0, **params).fit(*bumps(380, 20, 0))
        cases, y = bumps(200, 200, 1)
        return (model.predict(cases).argmax(1) == y).reshape(2, -1).mean(1)

    assert recalls(None)[1] < 0.7 < recalls("balanced").min()


def test_a_draw_holds_each_case_as_often_as_its_weight():
    rng, weights = np.random.default_rng(0), np.array([0.25, 0.75, 2.5, 0.5])
    counts = [np.bincount(draw_by_weight(weights, np.zeros(4), rng), None, 4) for _ in range(1000)]
    assert (np.abs(counts - weights) < 1).all()
    np.testing.assert_allclose(np.mean(counts, axis=0), weights, atol=0.05)


def test_a_core_that_reads_no_weights_gets_a_sample_with_every_class():
    class Counter(Classifier):
        def _fit(self, cases, targets):
            self.counts_ = np.bincount(targets).tolist()

    data = bumps(475, 25, 0)
    assert Counter(class_weight="balanced").fit(*data).counts_ == [25, 25]
    assert Counter(class_weight={1: 1e-9}).fit(*data).counts_ == [475, 1]


def test_neighbours_vote_until_their_weights_add_up():
    X, y = np.arange(7.0)[:, None], np.array(list("aaabaab"))
    model = KNeighborsClassifier(class_weight={"a": 0.2}).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[0.6, 0.4]])
    regressor = KNeighborsRegressor(n_neighbors=2).fit(X[:4], [9, 1, 2, 3], [0, 0.5, 1, 1.5])
    assert regressor.predict(X[:1]) == pytest.approx((0.5 * 1 + 2 + 0.5 * 3) / 2)
    assert regressor.kneighbors(X[:1])[1].tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("class_weight", "weights", "words"),
    [
        ({"c": 2}, None, r"label 'c', but the classes are \['a', 'b'\]"),
        ({"a": 0}, None, "above 0, but is 0 for 'a'"),
        (None, [1, 0], "every series of the class 'b'"),
    ],
)
def test_bad_weights_are_refused(class_weight, weights, words):
    with pytest.raises(ValueError, match=words):
        KNeighborsClassifier(class_weight=class_weight).fit(np.eye(2), ["a", "b"], weights)
