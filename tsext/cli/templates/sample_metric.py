"""A metric of probabilistic forecasts."""

import numpy as np

from tsext.core import FloatArray, SampleMetric, param


class YourName(SampleMetric):
    """The interval score: a central interval's width, plus a penalty for values outside it."""

    coverage: float = param(0.8, "The interval's probability.", above=0, below=1)

    test_params = ({}, {"coverage": 0.5})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        # `predicted` is (time, channel, sample); the base averages the (time, channel) errors.
        tail = (1 - self.coverage) / 2
        low, high = np.quantile(predicted, [tail, 1 - tail], axis=-1, method="inverted_cdf")
        return np.asarray(high - low + np.abs(actual - np.clip(actual, low, high)) / tail)
