"""The Box-Cox transform."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, param
from tsext_builtin.power_transforms.base import (
    LOWEST_EXPONENT,
    fit_exponents,
    log_of_root,
    log_std,
    minimize,
    power,
    subsample,
)
from tsext_builtin.power_transforms.log import LogTransformer


class BoxCoxTransformer(LogTransformer):
    """The Box-Cox power transform, after a shift where the training data is not positive.

    With a positive exponent, the inverse of a value below the transform's range is its lower
    end, minus the shift.

    Attributes
    ----------
    lambda_ : ndarray
        Each column's exponent.

    References
    ----------
    Box and Cox, "An Analysis of Transformations", Journal of the Royal Statistical Society B 26,
    1964.
    """

    lmbda: float | None = param(
        None, "The exponent. None fits it by maximum likelihood in each column, from -2 to 2."
    )

    test_params = ({"lmbda": 0.5}, {})

    def _fit(self, records: Sequence[Record]) -> None:
        super()._fit(records)
        with np.errstate(all="ignore"):
            logs = self.check_result(records[0], super()._transform(records[0]), "transform")
        self.lambda_ = fit_exponents(logs, self.lmbda, _fit_box_cox)

    def _transform(self, record: Record) -> FloatArray:
        return power(super()._transform(record), self.lambda_)

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return np.asarray(np.exp(log_of_root(record.values, self.lambda_)) - self.shift_)


def _fit_box_cox(logs: FloatArray) -> float:
    # Centred logarithms make the likelihood's Jacobian term zero.
    centred = subsample(logs)
    centred = centred - centred.mean()
    low = max(-2, LOWEST_EXPONENT / max(logs.max(), 1e-9))
    high = min(2, LOWEST_EXPONENT / min(logs.min(), -1e-9))
    if not np.ptp(logs):
        return min(1.0, high)
    return minimize(lambda exponent: log_std(power(centred, exponent)), low, high)
