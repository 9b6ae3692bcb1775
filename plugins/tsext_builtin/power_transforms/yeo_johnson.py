"""The Yeo-Johnson transform."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, param
from tsext_builtin.power_transforms.base import (
    LOWEST_EXPONENT,
    PowerTransformer,
    fit_exponents,
    log_of_root,
    log_std,
    minimize,
    power,
    subsample,
)


class YeoJohnsonTransformer(PowerTransformer):
    """The Yeo-Johnson power transform, which takes values of either sign.

    Attributes
    ----------
    lambda_ : ndarray
        Each column's exponent.

    References
    ----------
    Yeo and Johnson, "A New Family of Power Transformations to Improve Normality or Symmetry",
    Biometrika 87, 2000.
    """

    lmbda: float | None = param(
        None, "The exponent. None fits it by maximum likelihood in each column, from -2 to 4."
    )

    test_params = ({"lmbda": 0.5}, {})

    def _fit(self, records: Sequence[Record]) -> None:
        self.lambda_ = fit_exponents(records[0].values, self.lmbda, _fit_yeo_johnson)

    def _transform(self, record: Record) -> FloatArray:
        values = record.values
        exponents = np.where(values < 0, 2 - self.lambda_, self.lambda_)
        return np.copysign(power(np.log1p(np.abs(values)), exponents), values)

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        values = record.values
        exponents = np.where(values < 0, 2 - self.lambda_, self.lambda_)
        return np.copysign(np.expm1(log_of_root(np.abs(values), exponents)), values)


def _fit_yeo_johnson(values: FloatArray) -> float:
    if not np.ptp(values):
        return 1.0
    sample = subsample(values)
    logs, is_negative = np.log1p(np.abs(sample)), sample < 0
    signs = np.where(is_negative, -1.0, 1.0)
    jacobian = float(np.mean(signs * logs))

    def cost(exponent: float) -> float:
        transformed = signs * power(logs, np.where(is_negative, 2 - exponent, exponent))
        return log_std(transformed) - exponent * jacobian

    low = max(-2, LOWEST_EXPONENT / np.log1p(max(values.max(), 1e-9)))
    high = min(4, 2 - LOWEST_EXPONENT / np.log1p(max(-values.min(), 1e-9)))
    return minimize(cost, low, high)
