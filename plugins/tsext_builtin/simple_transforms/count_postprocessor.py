"""Rounding and clipping forecasts of counts."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, Transformer


class CountPostprocessor(Transformer):
    """Round forecasts if the training data was whole, and clip them at 0 if it was not negative.

    Both directions do the same, so it works as a pipeline's first step and, in sktime, after
    the forecaster.

    Attributes
    ----------
    is_whole_, lowest_ : ndarray
        Whether each column is rounded, and its lower bound.

    References
    ----------
    Hewamalage, Bergmeir and Bandara, "Recurrent Neural Networks for Time Series Forecasting:
    Current Status and Future Directions", International Journal of Forecasting 37, 2021.
    """

    capabilities = frozenset(
        {"causal", "columnwise", "invertible", "lossy", "missing_values", "pointwise"}
    )

    def _fit(self, records: Sequence[Record]) -> None:
        values = records[0].values
        self.is_whole_ = ~(np.abs(values - np.rint(values)) > 0).any(axis=0)
        self.lowest_ = np.where((values < 0).any(axis=0), -np.inf, 0.0)

    def _transform(self, record: Record) -> FloatArray:
        rounded = np.where(self.is_whole_, np.rint(record.values), record.values)
        # Adding zero turns -0.0 into 0.0.
        return np.asarray(np.maximum(rounded, self.lowest_, out=rounded) + 0.0)

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return self._transform(record)
