"""A transformer from a series to a series."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, Transformer, param


class YourName(Transformer):
    """Clip each column to quantiles of its training values."""

    share: float = param(
        0.01, "The share of training values clipped at each end.", at_least=0, below=0.5
    )

    capabilities = frozenset({"causal", "columnwise", "pointwise"})
    test_params = ({}, {"share": 0.1})

    def _fit(self, records: Sequence[Record]) -> None:
        # Fitted attributes end in an underscore, and hold plain data: they are the saved model.
        values = np.concatenate([record.values for record in records])
        self.limits_ = np.quantile(values, [self.share, 1 - self.share], axis=0)

    def _transform(self, record: Record) -> FloatArray:
        return record.values.clip(self.limits_[0], self.limits_[1])
