"""Running a transformer on plain values in either host."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

import tsext.darts
import tsext.sktime

both_hosts = pytest.mark.parametrize("host", ["sktime", "darts"])


class InHost:
    """A transformer that takes and returns arrays; `start` is the first step's number."""

    def __init__(self, host, name, **params):
        self.host, self.model = host, getattr(getattr(tsext, host), name)(**params)

    def fit(self, values):
        self.model.fit(self._native(values, 0))
        return self

    def transform(self, values, start=0):
        return self._plain(self.model.transform(self._native(values, start)), values)

    def inverse(self, values, start=0):
        return self._plain(self.model.inverse_transform(self._native(values, start)), values)

    def fit_transform(self, values):
        return self.fit(values).transform(values)

    def _native(self, values, start):
        frame = pd.DataFrame(np.asarray(values, float), pd.RangeIndex(start, start + len(values)))
        return frame if self.host == "sktime" else TimeSeries.from_dataframe(frame)

    def _plain(self, result, given):
        return np.reshape(
            result.values if self.host == "sktime" else result.values(), np.shape(given)
        )
