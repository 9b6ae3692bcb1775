"""Scaling by the mean absolute value."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, Transformer


class MeanNormalizer(Transformer):
    """Divide each column by the mean of its absolute training values, or by 1 if that is 0.

    Attributes
    ----------
    scale_ : ndarray
        Each column's divisor.

    References
    ----------
    Hewamalage, Bergmeir and Bandara, "Recurrent Neural Networks for Time Series Forecasting:
    Current Status and Future Directions", International Journal of Forecasting 37, 2021.
    """

    capabilities = frozenset({"causal", "columnwise", "invertible", "missing_values", "pointwise"})

    def _fit(self, records: Sequence[Record]) -> None:
        sizes = np.abs(records[0].values)
        means = sizes.mean(axis=0)
        if np.isnan(means).any():
            means = np.nansum(sizes, axis=0) / np.maximum((~np.isnan(sizes)).sum(axis=0), 1)
        self.scale_: FloatArray = np.where(means > 0, means, 1.0)

    def _transform(self, record: Record) -> FloatArray:
        return record.values / self.scale_

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return record.values * self.scale_
