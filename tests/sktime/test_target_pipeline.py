"""A pipeline's batched backtest gives what a cutoff at a time gives."""

import copy
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sktime.split import ExpandingWindowSplitter

from tsext.sktime import (
    BoxCoxTransformer,
    Differencer,
    Imputer,
    LinearForecaster,
    MovingAverageSmoother,
    SeasonalNaiveForecaster,
)
from tsext.sktime.target_pipeline import TargetPipeline
from tsext.testing._driver import waves

FRAME = waves(66)
PANEL = pd.concat({"b": FRAME, "a": 3 * waves(66, seed=1)})
IS_LATE = PANEL.index.get_level_values(-1) >= FRAME.index[60]


def backtests(steps, train, test, fh):
    """The default call's result, whether it was batched, and the result of a loop of updates."""
    pipeline = TargetPipeline(steps).fit(train)
    cv = ExpandingWindowSplitter(fh, initial_window=1)
    looped = copy.deepcopy(pipeline).update_predict(test, cv, None, False, reset_forecaster=False)
    before, update = pipeline.predict([1]), TargetPipeline._update
    with mock.patch.object(TargetPipeline, "_update", autospec=True, side_effect=update) as spy:
        result = pipeline.update_predict(test, cv, update_params=False)
    assert pipeline.predict([1]).equals(before)
    return result, not spy.called, looped


@pytest.mark.parametrize("fh", [[1], [1, 3]])
@pytest.mark.parametrize(
    ("train", "test"),
    [
        (FRAME["east"][:60], FRAME["east"][60:]),
        (FRAME[:60], FRAME[57:63].mask(FRAME.iloc[60] == FRAME)),
        (PANEL[~IS_LATE], PANEL[IS_LATE][["east", "north"]]),
    ],
    ids=["series", "overlap and gap", "panel"],
)
def test_a_batch_equals_a_loop(train, test, fh):
    steps = [Imputer(), BoxCoxTransformer(), Differencer(), LinearForecaster(input_chunk_length=4)]
    result, is_batched, looped = backtests(steps, train, test, fh)
    assert is_batched
    assert (type(result), result.index.tolist()) == (type(looped), looped.index.tolist())
    assert list(pd.DataFrame(result)) == list(pd.DataFrame(looped))
    np.testing.assert_allclose(result, looped)


@pytest.mark.parametrize(
    ("step", "train", "test"),
    [
        (MovingAverageSmoother(center=True), FRAME[:60], FRAME[60:]),
        (Differencer(), FRAME[:60], FRAME[50:54] + 1),
    ],
    ids=["looks ahead", "correction"],
)
def test_what_would_leak_is_not_batched(step, train, test):
    result, is_batched, looped = backtests(
        [step, SeasonalNaiveForecaster(season_length=1)], train, test, [1]
    )
    assert not is_batched
    np.testing.assert_allclose(result, looped)
