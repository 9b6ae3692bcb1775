"""Checks for detection metrics."""

import pickle
from typing import Any

import numpy as np
import pandas as pd

from tsext.testing._common import check_sktime_contract
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves


class DetectionMetricDriver(Driver):
    """Scores flags, given as the rows that hold them."""

    def score(self, truth: Any, predicted: Any) -> Any:
        """The metric's value for two frames."""
        if self.host == "sktime":
            return pickle.loads(pickle.dumps(self.make()))(truth, predicted)
        function = pickle.loads(pickle.dumps(self.public))
        return function(self.native(truth), self.native(predicted), **self.params())


def _flags(*rows: int) -> pd.DataFrame:
    return pd.DataFrame({"label": np.isin(np.arange(60), rows).astype(float)}, waves().index)


_TRUTH, _FOUND = (20, 21, 22, 45), (12, 21, 22, 23)


def check_same_numbers(sktime: DetectionMetricDriver, darts: DetectionMetricDriver) -> None:
    """Promises 2, 7 and 9: both hosts, any dtype and sktime's sparse events give one score.

    Usual fix: compute `_score` from its arguments alone, with no random draws or state.
    """
    truth, found = _flags(*_TRUTH), _flags(*_FOUND)
    expected = darts.score(truth, found)
    for dtype in (float, int, bool):
        result = sktime.score(truth.astype(dtype), found.astype(dtype))
        expect_close(result, expected, "The hosts disagree.", 1e-12)
    events = (pd.DataFrame({"ilocs": rows}) for rows in (_TRUTH, _FOUND))
    expect_close(sktime.make()(*events, waves()), expected, "Events score otherwise.", 1e-12)


def check_order(driver: DetectionMetricDriver) -> None:
    """Promise 6: the truth scores better than a wrong prediction, and no worse than none.

    Usual fix: declare the capability 'lower_is_better' for an error, and return a number, not NaN,
    when nothing is flagged.
    """
    truth, sign = _flags(*_TRUTH), -1 if driver.can("lower_is_better") else 1
    best, wrong, none = (
        sign * driver.score(truth, one) for one in (truth, _flags(32, 55), _flags())
    )
    expect(best > wrong and best >= none, f"The truth scores {best}, others {wrong} and {none}.")


def check_bad_labels(driver: DetectionMetricDriver) -> None:
    """Promise 6: labels that are not 0 or 1, and missing predictions, are refused.

    Usual fix: override `_score` and not the public method, which checks the labels.
    """
    truth = _flags(*_TRUTH)
    expect_refusal(lambda: driver.score(truth / 2, truth), ["0 or 1"], "0.5 must be refused")
    expect_refusal(lambda: driver.score(truth, truth.shift()), ["row 0"], "NaN must be refused")


DRIVER = DetectionMetricDriver
CHECKS = (check_sktime_contract, check_same_numbers, check_order, check_bad_labels)
