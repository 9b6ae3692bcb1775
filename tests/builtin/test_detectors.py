import numpy as np
import optuna
import pandas as pd
import pytest
from darts import TimeSeries
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from pyod.models.ocsvm import OCSVM
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

import tsext.darts
import tsext.sktime
from helpers import sine
from hosts import both_hosts
from tsext.sktime import VUSPR, KMeansDetector, MahalanobisDetector, PyODDetector
from tsext_builtin.outlier_detectors.isolation_trees import grow, path_lengths

BUDGETS = {"VAE": 60, "TimesNet": 30, "TS2Vec": 20}
NAMES = [one.name for one in tsext.all_estimators("detect")]
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(700, 3)))


def make(host, name, **params):
    (estimator,) = [one for one in tsext.all_estimators("detect") if one.name == name]
    known = {parameter.name for parameter in estimator.source.parameters()}
    params |= {"random_state": 0, "max_steps": BUDGETS.get(name)}
    public = getattr(getattr(tsext, host), estimator.public_names[host])
    return public(**{key: value for key, value in params.items() if key in known})


def fit(model, y):
    return model.fit(y if model._host == "sktime" else TimeSeries.from_dataframe(pd.DataFrame(y)))


def score(model, y):
    if model._host == "sktime":
        return model.transform_scores(y)["scores"]
    return model.score(TimeSeries.from_dataframe(pd.DataFrame(y))).to_series()


@both_hosts
@pytest.mark.parametrize("name", NAMES)
def test_scores_peak_at_a_spike(host, name):
    model = fit(make(host, name, window=16), sine(400))
    for row in (100, 202):
        y = sine(203)
        y.iloc[row] += 8
        scores = score(model, y)
        assert scores.index.equals(y.index)
        assert scores.argmax() == row


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"TS2Vec"}))
def test_a_strange_shape_within_the_usual_range_is_found(name):
    y = sine(900, period=20) + NOISE[0].sample(900, replace=True, random_state=0).to_numpy() / 30
    y.iloc[700:740] = 10 + np.sin(np.arange(40) * 1.9)
    scores = score(fit(make("sktime", name), y[:600]), y[600:])
    assert tsext.sktime.AUCPR()(np.isin(np.arange(300), range(100, 140)), scores.to_numpy()) > 0.8


def test_mahalanobis_and_kmeans_are_their_distances():
    train, test = NOISE[:500] @ np.tri(3), NOISE[500:]
    model = MahalanobisDetector(window=1, ridge=1e-12).fit(train)
    inverse = np.linalg.inv(train.cov(ddof=0))
    expected = cdist(test, [train.mean()], "mahalanobis", VI=inverse)
    np.testing.assert_allclose(model.transform_scores(test), expected)
    model = KMeansDetector(window=1, n_clusters=4, random_state=0).fit(train)
    expected = cdist((test - model.scaling_[0]) / model.scaling_[1], model.centres_).min(axis=1)
    np.testing.assert_allclose(score(model, test), expected)


def test_forest_and_svm_rank_as_pyod():
    forest = make("sktime", "TSIsolationForest", window=1, max_samples=64, n_estimators=4000)
    forest.fit(NOISE)
    scaled = ((NOISE - forest.scaling_[0]) / forest.scaling_[1]).to_numpy()
    oracle = IForest(400, max_samples=64, random_state=0).fit(scaled).detector_
    # The trees differ, so the scores agree only as far as so many trees average out.
    gaps = score(forest, NOISE) + oracle.score_samples(scaled)
    assert abs(gaps.mean()) < 0.002
    assert np.abs(gaps).max() < 0.03
    for n_landmarks, least in ((700, 0.9999), (200, 0.9)):
        svm = make("sktime", "TSOneClassSVM", window=1, gamma=0.5, n_landmarks=n_landmarks)
        oracle = OCSVM(nu=0.2, gamma=svm.fit(NOISE).gamma_).fit(scaled)
        assert spearmanr(score(svm, NOISE), oracle.decision_scores_)[0] > least


def test_an_isolation_tree_splits_only_what_varies():
    rows = np.column_stack([np.ones(4), [0, 0, 0, 1], np.zeros(4)])
    trees = grow(rows, 5, 4, np.random.default_rng(0))
    # One split sets the last row apart. The others share a leaf, which adds the usual depth of 3.
    of_3, of_4 = 2 * (np.log([2, 3]) + np.euler_gamma - [2 / 3, 3 / 4])
    expected = np.array([1 + of_3] * 3 + [1]) / of_4
    np.testing.assert_allclose(path_lengths(rows.astype(np.float32), *trees), expected)


def test_pyod_gives_positions_and_refuses_a_false_causality():
    y = sine(300)
    y.iloc[200:210] += 9
    found = PyODDetector(window=4).fit(y[:150]).predict(y)["ilocs"]
    assert set(range(200, 210)) <= set(found) <= set(range(196, 214))
    with pytest.raises(ValueError, match="can't be causal"):
        PyODDetector(estimator=ECOD(), causal=True).fit(NOISE)
    with pytest.raises(ValueError, match="must be a pyod detector"):
        PyODDetector(estimator="knn").fit(NOISE)


@pytest.mark.parametrize("name", ["VAE", "TimesNet"])
def test_the_broken_column_is_blamed(name):
    frame = pd.DataFrame(
        {column: sine(500, period) for column, period in zip("abc", (7, 12, 20), strict=True)}
    )
    broken = frame[400:].copy()
    broken.iloc[50:60, 1] += 5
    errors = make("sktime", name).fit(frame[:400]).transform_channel_scores(broken)
    assert set(errors[50:60].idxmax(axis=1)) == {"b"}
    twin = fit(make("darts", name), frame[:400]).score_channels(TimeSeries.from_dataframe(broken))
    np.testing.assert_allclose(twin.values(), errors)


def test_thresholds_follow_their_formulas():
    model = MahalanobisDetector(n_deviations=2).fit(NOISE)
    scores = score(model, NOISE)
    assert model.threshold_ == pytest.approx(scores.mean() + 2 * scores.std(ddof=0), rel=1e-5)
    assert not len(MahalanobisDetector().fit(NOISE[:500]).predict(NOISE[500:]))
    with pytest.raises(ValueError, match="not both"):
        MahalanobisDetector(n_deviations=2, contamination=0.1).fit(NOISE)


def test_default_window_follows_the_period():
    assert MahalanobisDetector().fit(sine(3000, period=200)).window_ == 50


def test_a_move_of_a_constant_column_is_flagged():
    frame = NOISE.assign(flat=1.0)
    frame.loc[600:630, "flat"] = 1.001
    found = MahalanobisDetector().fit(frame[:500]).predict(frame)["ilocs"]
    assert set(range(600, 631)) <= set(found) <= set(range(590, 641))


def test_a_stream_keeps_a_bounded_history(monkeypatch):
    model, lengths = MahalanobisDetector(window=8, causal=True).fit(NOISE[:100]), []
    whole, inner = score(model, NOISE[100:400]), model._core._window_scores
    monkeypatch.setattr(
        model._core, "_window_scores", lambda one: lengths.append(len(one)) or inner(one)
    )
    points = [model.update_scores(NOISE[row : row + 1]).iloc[0, 0] for row in range(100, 400)]
    np.testing.assert_allclose(points, whole)
    assert set(lengths) == {1}
    assert model._fleet.history.values.lengths <= 64


def test_a_stream_of_arrays_through_a_pipeline():
    pipeline = tsext.sktime.MovingAverageSmoother(window=3) * MahalanobisDetector(causal=True)
    whole = pipeline.fit(NOISE[:300]).transform_scores(NOISE[300:360])
    chunks = [pipeline.update_scores(NOISE[row : row + 20]) for row in (300, 320, 340)]
    np.testing.assert_allclose(pd.concat(chunks), whole)
    model = MahalanobisDetector(causal=True).fit(NOISE.to_numpy()[:300])
    parts = [model.update_scores(part) for part in np.split(NOISE.to_numpy()[300:], [1, 50])]
    model.reset_stream()
    np.testing.assert_allclose(pd.concat(parts), model.transform_scores(NOISE.to_numpy()[300:]))


def test_tuning_with_optuna_finds_the_window_that_sees_a_shape():
    y, truth = sine(600, period=20), np.isin(np.arange(200), range(100, 130))
    y.iloc[500:530] = 10.0

    def objective(trial):
        detector = KMeansDetector(
            window=trial.suggest_categorical("window", [1, 16]), random_state=0
        )
        return VUSPR(window=10)(truth, detector.fit(y[:400]).transform_scores(y[400:]))

    sampler = optuna.samplers.GridSampler({"window": [1, 16]})
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(objective, n_trials=2)
    assert study.best_params == {"window": 16}
    assert study.best_value > 0.9
