"""Errors of forecasts.

One policy covers zeros: an exact forecast has no error whatever the denominator, and any other
error divided by zero is infinite. No term is dropped, and none is NaN.
"""

import numpy as np

from tsext import hookimpl
from tsext.core import (
    CompositeMetric,
    FloatArray,
    ForecastMetric,
    IntArray,
    Record,
    SampleMetric,
    divide,
    moments,
    param,
)
from tsext_builtin.naive2 import Naive2


def _ratio(error: FloatArray, scale: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(error == 0, 0.0, error / scale)


class MAE(ForecastMetric):
    """Mean absolute error."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.abs(actual - predicted)


class MSE(ForecastMetric):
    """Mean squared error."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.square(actual - predicted)


class RMSE(MSE):
    """Root of the mean squared error, taken in each channel."""

    def _finish(self, mean: FloatArray) -> FloatArray:
        return np.sqrt(mean)


class MAPE(ForecastMetric):
    """Mean of the absolute error over the absolute actual value; infinite if a zero is missed."""

    capabilities = frozenset({"percentage"})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return _ratio(np.abs(actual - predicted), np.abs(actual))


class SMAPE(ForecastMetric):
    """Mean of 2 |actual - forecast| / (|actual| + |forecast|); an exact zero counts as 0."""

    capabilities = frozenset({"percentage"})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return _ratio(2 * np.abs(actual - predicted), np.abs(actual) + np.abs(predicted))


class MASE(ForecastMetric):
    """Mean absolute error over that of the seasonal naive forecast on the training data.

    If the training data repeats exactly, any error is infinite.
    """

    season_length: int = param(1, "Lag of the naive forecast that sets the scale.", at_least=1)

    capabilities = frozenset({"needs_training_data"})
    test_params = ({}, {"season_length": 2})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        changes = np.abs(train[self.season_length :] - train[: -self.season_length])
        if np.isnan(changes).all(axis=0).any():
            raise ValueError(
                f"MASE needs two training values {self.season_length} steps apart in every "
                f"column, and got none in {len(train)} steps. Pass more training data (y_train in "
                "sktime, insample in Darts), or lower season_length."
            )
        return _ratio(np.abs(actual - predicted), np.nanmean(changes, axis=0))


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
        scaled = np.where(np.isinf(mase), np.inf, _ratio(mase, naive_mase))
        return np.asarray((_ratio(smape, naive_smape) + scaled) / 2)


class _Variance(ForecastMetric):
    """The squared distance of the actual values from their one mean over all columns."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        observed = ~np.isnan(actual)
        return np.asarray(np.square(actual - actual.sum(where=observed) / observed.sum()))


class RSE(CompositeMetric):
    """Root relative squared error, against one mean of the actual values over all columns."""

    def parts(self) -> list[ForecastMetric]:
        return [MSE(), _Variance()]

    def combine(self, *means: FloatArray) -> FloatArray:
        return np.asarray(np.sqrt(_ratio(*means)))


class CORR(ForecastMetric):
    """Pearson's correlation over time in each column; higher is better.

    A column whose actual values are constant is left out, and a constant forecast scores 0.
    """

    capabilities = frozenset({"higher_is_better"})

    def _masked_errors(
        self, actual: FloatArray, predicted: FloatArray, train: FloatArray | None
    ) -> FloatArray:
        observed = ~np.isnan(actual)
        (mean, deviation), (level, spread) = (
            moments(actual),
            moments(np.where(observed, predicted, np.nan)),
        )
        products = divide(actual - mean, deviation) * divide(predicted - level, spread)
        products = np.where(observed & np.isnan(predicted), -np.inf, products)
        return np.asarray(np.where(deviation > 0, products, np.nan))


class CRPS(SampleMetric):
    """The continuous ranked probability score; for a point forecast, the absolute error."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        misses, count = np.sort(predicted, axis=-1) - actual[..., None], predicted.shape[-1]
        # The mean distance between two values, from their order.
        spread = misses @ ((2 * np.arange(count) + 1 - count) / count**2)
        return np.asarray(np.abs(misses).mean(axis=-1) - spread)


@hookimpl
def register_estimators() -> list[type]:
    """Offer the metrics."""
    return [MAE, MSE, RMSE, MAPE, SMAPE, MASE, OWA, RSE, CORR, CRPS]
