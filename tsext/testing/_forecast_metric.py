"""Checks for forecast metrics."""

import pickle
from typing import Any

import numpy as np
import pandas as pd

from tsext.testing._common import check_sktime_contract
from tsext.testing._driver import Driver, expect, expect_close, waves


class MetricDriver(Driver):
    """Scores a forecast, as a fraction in both hosts."""

    def forecast(self, predicted: pd.DataFrame) -> Any:
        """What sktime's metric takes for these points."""
        return predicted

    def score(self, actual: pd.DataFrame, predicted: pd.DataFrame, train: pd.DataFrame) -> Any:
        """The metric's value for some frames."""
        if self.host == "sktime":
            metric = pickle.loads(pickle.dumps(self.make()))
            return metric(actual, self.forecast(predicted), y_train=train)
        frames = [actual, predicted, *[train] * self.can("needs_training_data")]
        value = pickle.loads(pickle.dumps(self.public))(*map(self.native, frames), **self.params())
        return value / 100 if self.can("percentage") else value

    def error(self, *frames: pd.DataFrame) -> Any:
        """The score, signed so that lower is better."""
        return self.score(*frames) * (-1 if self.can("higher_is_better") else 1)


def _case() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    return waves()[50:], waves(seed=1)[50:], waves()[:50]


def check_same_numbers(sktime: MetricDriver, darts: MetricDriver) -> None:
    """Promises 2 and 9: both hosts give the same score, after pickling.

    Usual fix: return a fraction from `_errors`, and declare the capability 'percentage' if Darts
    should show percent.
    """
    expect_close(sktime.score(*_case()), darts.score(*_case()), "The hosts disagree.", 1e-12)


def check_darts_backtest(darts: MetricDriver) -> None:
    """Promises 1 and 4: a backtest scores the forecast with the data before it alone.

    Usual fix: declare the capability 'needs_training_data' if `_errors` reads the training series.
    """
    from darts.models import NaiveSeasonal

    actual, _, train = _case()
    score = NaiveSeasonal().backtest(
        darts.native(waves()),
        start=actual.index[0],
        forecast_horizon=len(actual),
        metric=darts.public,
        metric_kwargs=darts.params(),
    )
    expected = darts.score(actual, 0 * actual + train.iloc[-1], train)
    expect_close(score / (100 if darts.can("percentage") else 1), expected, "The backtest differs.")


def check_zeros(driver: MetricDriver) -> None:
    """Promise 6: on zeros, a perfect forecast scores best and a wrong one is never NaN.

    Usual fix: let a wrong forecast over a zero denominator be infinite, and an exact one 0. Declare
    the capability 'higher_is_better' for a score of agreement.
    """
    actual, _, train = (0 * frame for frame in _case())
    if driver.can("higher_is_better"):
        # A score of agreement needs something to agree with.
        actual.iloc[0] = 1.0
    perfect, wrong = driver.error(actual, actual, train), driver.error(actual, 1 - actual, train)
    expect(wrong > perfect, f"On zeros, a wrong forecast scores {wrong}, a perfect one {perfect}.")


def check_missing_values(driver: MetricDriver) -> None:
    """Promise 6: a missing actual value is left out; a missing forecast gains nothing.

    Usual fix: compute each cell's error from that cell, or use numpy's nan-functions for statistics
    over time.
    """
    actual, predicted, train = _case()
    shorter = driver.score(actual[:-1], predicted[:-1], train)
    expect_close(
        driver.score(actual[:-1].reindex(actual.index), predicted, train),
        shorter,
        "A missing actual value changes the score.",
    )
    evasive = driver.error(actual, predicted[:-1].reindex(actual.index), train)
    expect(evasive >= driver.error(actual, predicted, train), "A missing forecast scores well.")


def check_inputs(driver: MetricDriver) -> None:
    """Promises 5 and 7: dtypes and column order don't matter, and inputs stay as they were.

    Usual fix: don't write to the arguments of `_errors`.
    """
    frames = [(100 * frame).round() for frame in _case()]
    actual, predicted, train = copies = [frame.copy() for frame in frames]
    expected = driver.score(*copies)
    expect(all(map(pd.DataFrame.equals, frames, copies)), "The input was changed.")
    for dtype in (np.int64, np.float32):
        result = driver.score(*(frame.astype(dtype) for frame in frames))
        expect_close(result, expected, f"Columns of {dtype} change the score.")
    result = driver.score(actual, predicted.iloc[:, ::-1], train)
    expect_close(result, expected, "Columns are paired by position.")


DRIVER = MetricDriver
CHECKS = (
    check_sktime_contract,
    check_same_numbers,
    check_darts_backtest,
    check_zeros,
    check_missing_values,
    check_inputs,
)
