"""The M4 competition's overall weighted average."""

import numpy as np

from tsext.core import (
    CompositeMetric,
    FloatArray,
    ForecastMetric,
    IntArray,
    Record,
    param,
)
from tsext_builtin.forecast_metrics.mape import SMAPE
from tsext_builtin.forecast_metrics.mase import MASE
from tsext_builtin.forecast_metrics.ratio import ratio
from tsext_builtin.naive2 import Naive2


class _OfNaive2(ForecastMetric):
    """Scores Naive2's forecast in place of the one given."""

    season_length: int = 1

    def scored(
        self, predicted: FloatArray, train: FloatArray | None, steps: IntArray
    ) -> FloatArray:
        if train is None:
            raise ValueError("OWA needs the training data: y_train in sktime, insample in Darts.")
        naive2 = Naive2(season_length=self.season_length)
        return np.asarray(
            naive2.predict([Record(train)], [np.array([len(train)])], steps.max())[0, steps - 1]
        )


class _Naive2SMAPE(_OfNaive2, SMAPE):
    pass


class _Naive2MASE(_OfNaive2, MASE):
    pass


class OWA(CompositeMetric):
    """M4's overall weighted average: the mean of sMAPE and MASE, each over that of Naive2.

    All four are averaged over columns and series before they are divided.

    References
    ----------
    Makridakis, Spiliotis and Assimakopoulos, "The M4 Competition: 100,000 Time Series and 61
    Forecasting Methods", International Journal of Forecasting 36, 2020.
    """

    season_length: int = param(1, "The season of Naive2, and the lag of MASE.", at_least=1)

    capabilities = frozenset({"needs_training_data"})
    test_params = ({}, {"season_length": 2})

    def parts(self) -> list[ForecastMetric]:
        seasonal = [MASE, _Naive2SMAPE, _Naive2MASE]
        return [SMAPE(), *(part(season_length=self.season_length) for part in seasonal)]

    def combine(self, *means: FloatArray) -> FloatArray:
        smape, mase, naive_smape, naive_mase = means
        # MASE's scale cancels, unless it is zero and makes both infinite.
        scaled = np.where(np.isinf(mase), np.inf, ratio(mase, naive_mase))
        return np.asarray((ratio(smape, naive_smape) + scaled) / 2)
