import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from tsext.sktime import MatrixProfileDetector

WALKS = pd.DataFrame(np.random.default_rng(0).normal(size=(2600, 2)).cumsum(axis=0))
WINDOW = 10


def windows(detector, frame):
    scaled = ((frame - detector.scaling_[0]) / detector.scaling_[1]).to_numpy()
    views = np.lib.stride_tricks.sliding_window_view(scaled, WINDOW, axis=0)
    if detector.normalization == "standard":
        views = stats.zscore(views, axis=2)
    return views.reshape(len(views), -1)


def profile(detector, frame):
    return detector.transform_scores(frame)["scores"].to_numpy()[WINDOW - 1 :]


@pytest.mark.parametrize("normalization", ["none", "standard"])
@pytest.mark.parametrize("width", [1, 2])
def test_distances_to_the_training_data_equal_brute_force(normalization, width):
    train, test = WALKS.iloc[:1300, :width], WALKS.iloc[1400:, :width]
    detector = MatrixProfileDetector(window=WINDOW, causal=True, normalization=normalization)
    known = windows(detector.fit(train), train)
    np.testing.assert_allclose(
        profile(detector, test), cdist(windows(detector, test), known).min(1)
    )
    own, rows = cdist(known, known), np.arange(len(known))
    own[abs(rows - rows[:, None]) <= 3] = np.inf
    np.testing.assert_allclose(profile(detector, train), own.min(axis=1))


@pytest.mark.parametrize("max_samples", [50, 20_000])
def test_distances_to_the_past_equal_brute_force_also_in_a_stream(max_samples):
    detector = MatrixProfileDetector(
        window=WINDOW, causal=True, reference="past", max_samples=max_samples
    ).fit(WALKS[:300])
    known = windows(detector, WALKS[:1500])
    distances, rows = cdist(known, known), np.arange(len(known))
    lags = rows[:, None] - rows
    expected = np.where((lags > 3) & (lags <= 3 + max_samples), distances, np.inf).min(axis=1)
    np.testing.assert_allclose(profile(detector, WALKS[:1500])[4:], expected[4:])
    chunks = [detector.update_scores(WALKS[start : start + 400]) for start in (300, 700, 1100)]
    np.testing.assert_allclose(pd.concat(chunks)["scores"], expected[300 - WINDOW + 1 :])


def test_no_window_spans_two_training_series():
    up, down = np.linspace(-1, 1, 100), np.linspace(1, -1, 100)
    panel = pd.concat({"up": pd.DataFrame(up), "down": pd.DataFrame(down)})
    detector = MatrixProfileDetector(window=WINDOW, causal=True, normalization="standard")
    peak = pd.DataFrame(np.r_[up[-5:], down[:5]])
    # A symmetric peak is uncorrelated with any straight line.
    assert profile(detector.fit(panel), peak) == pytest.approx(np.sqrt(2 * WINDOW))


def test_a_flat_window_is_as_far_from_any_shape_as_in_stumpy():
    detector = MatrixProfileDetector(window=WINDOW, causal=True, normalization="standard")
    flat = pd.DataFrame(np.full(WINDOW, 3.0))
    assert profile(detector.fit(WALKS[[0]]), flat) == pytest.approx(np.sqrt(WINDOW))
