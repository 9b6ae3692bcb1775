"""Checks for regressors."""

import numpy as np

from tsext.testing._cases import SUPERVISED_CHECKS, SupervisedDriver, ragged
from tsext.testing._driver import expect_close, expect_refusal

DRIVER = SupervisedDriver


def check_targets(driver: SupervisedDriver) -> None:
    """Promise 6: predictions scale and shift with the targets, and a missing one is refused.

    Usual fix: fit an intercept, or standardise the targets in `_fit` and undo that in `_predict`.
    """
    series, targets = ragged([20] * 7), np.sqrt(np.arange(7.0))

    def predictions(values: object) -> object:
        return driver.apply(driver.fit(driver.make(), series, values), series)

    expected = predictions(targets)
    for factor, shift in ((1e-6, 0), (1e6, 0), (1, 1e9)):
        result = (np.asarray(predictions(factor * targets + shift)) - shift) / factor
        expect_close(result, expected, f"Targets * {factor} + {shift} change the result.", 1e-3)
    expect_close(predictions(0 * targets + 7), 7, "A constant target is not predicted.")
    gapped = np.where(targets == 2, np.nan, targets)
    expect_refusal(lambda: predictions(gapped), ["series 4"], "A missing target must be refused")


CHECKS = (*SUPERVISED_CHECKS, check_targets)
