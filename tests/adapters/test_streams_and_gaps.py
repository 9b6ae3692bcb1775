"""Detectors and segmenters on resent chunks, arrays, periods and gaps."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from helpers import sine
from tsext import darts, sktime

NOISE = np.random.default_rng(0).normal(0, 0.1, 800)
Y = sine(800, period=20, freq="min") + NOISE


def test_chunks_that_all_start_at_zero_are_refused():
    scorer = darts.MahalanobisScorer(causal=True).fit(TimeSeries.from_values(Y.to_numpy()))
    scorer.update_scores(TimeSeries.from_values(np.array([10.0])))
    with pytest.raises(ValueError, match="with other values"):
        scorer.update_scores(TimeSeries.from_values(np.array([110.0])))


@pytest.mark.parametrize("y", [Y, Y.to_period()], ids=["times", "periods"])
def test_resent_point_leaves_the_stream_as_it_was(y):
    detector = sktime.MahalanobisDetector(causal=True).fit(y[:600])
    expected = detector.transform_scores(y)[700:]
    detector.update(y[600:700]).update(y[690:691])
    np.testing.assert_allclose(detector.update_scores(y[700:]), expected)


def test_array_continues_a_stream_by_its_own_step():
    y = Y.set_axis(pd.RangeIndex(0, 1600, 2))
    detector = sktime.MahalanobisDetector(causal=True).fit(y[:600])
    expected = detector.transform_scores(y)[700:]
    scores = detector.update(y[600:700]).update_scores(y[700:].to_numpy())
    pd.testing.assert_frame_equal(scores, expected)


def test_array_follows_chunks_with_times():
    detector = sktime.MahalanobisDetector(causal=True).fit(Y[:600])
    expected = detector.transform_scores(Y)[700:]
    scores = detector.update(Y[600:700]).update_scores(Y[700:].to_numpy())
    pd.testing.assert_frame_equal(scores, expected)


def test_pipeline_takes_arrays_as_following_the_training_data():
    z = Y.to_numpy() + 0.05 * np.arange(800)
    pipeline = (sktime.Differencer() * sktime.MahalanobisDetector(causal=True)).fit(z[:600])
    expected = pipeline.transform_scores(z)[600:]
    np.testing.assert_allclose(pipeline.transform_scores(z[600:]), expected)
    assert pipeline.predict(z[600:]).empty
    streamed = pd.concat([pipeline.update_scores(chunk) for chunk in np.split(z[600:], 20)])
    np.testing.assert_allclose(streamed, expected)
    assert expected.max(axis=None) < pipeline.threshold_


def test_pipeline_predicts_a_streamed_array_at_its_own_steps():
    z = Y.to_numpy() + 0.05 * np.arange(800)
    z[750] += 5
    pipeline = (sktime.Differencer() * sktime.MahalanobisDetector(causal=True)).fit(z[:600])
    expected = pipeline.predict(z[600:])["ilocs"].tolist()
    assert expected[0] == 150
    assert pipeline.update_predict(z[600:700]).empty
    assert (100 + pipeline.update_predict(z[700:])["ilocs"]).tolist() == expected


def test_pipeline_takes_an_array_after_a_resent_point_as_following_the_stream():
    y = Y.reset_index(drop=True)
    pipeline = (sktime.MeanNormalizer() * sktime.MahalanobisDetector(causal=True)).fit(y[:600])
    expected = pipeline.transform_scores(y)[700:]
    pipeline.update(y[600:700]).update(y[690:691])
    np.testing.assert_allclose(pipeline.update_scores(y[700:].to_numpy()), expected)


@pytest.mark.parametrize("name", ["TSIsolationForest", "KMeans", "Mahalanobis", "TSOneClassSVM"])
def test_move_of_a_constant_column_is_flagged_and_a_gap_is_not(name):
    frame = Y.to_frame().assign(valve=0.0)
    frame.iloc[700:740, 1], frame.iloc[620:660] = 1000, np.nan
    labels = getattr(sktime, f"{name}Detector")().fit(frame[:600]).transform(frame)["labels"]
    assert labels[700:740].all()
    assert not labels[620:660].any()


@pytest.mark.parametrize("columns", [[0], [0, 1]])
def test_gap_is_no_segment(columns):
    for seed in range(5):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(1000, 2)))
        frame.iloc[400:500, columns] = np.nan
        frame.iloc[800:] += 9
        assert sktime.RupturesSegmenter().fit_predict(frame)["ilocs"].tolist() == [800]


def test_metrics_read_labelled_segments():
    ranges = pd.IntervalIndex.from_breaks([0, 40, 60, 100], "left")
    truth = pd.Series(np.repeat([0, 1, 0], [40, 20, 40]))
    assert sktime.PointF1()(truth, pd.DataFrame({"ilocs": ranges, "labels": [0, 1, 0]})) == 1
    with pytest.raises(ValueError, match="look like segment labels"):
        sktime.Covering()(truth, truth)
