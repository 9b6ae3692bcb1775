"""The forecast-metric task."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core._base import Core
from tsext.core._hooks import hook
from tsext.core._record import FloatArray, IntArray


class ForecastMetric(Core):
    """Base of point-forecast errors: implement `_errors`, and `_finish` for a root or the like.

    Steps whose actual value is missing are left out. A missing forecast of an observed value
    counts as an infinite error, so that it can't improve the score.
    """

    task: ClassVar[str] = "forecast_metric"
    capability_words: ClassVar[Mapping[str, str]] = {
        "percentage": "A fraction, which Darts reports in percent.",
        "needs_training_data": "`_errors` reads the series before the forecast.",
        "higher_is_better": "A score rather than an error.",
    }

    @classmethod
    def public_name(cls, host: str) -> str:
        return cls._snake_name() if host == "darts" else cls.name()

    def scored(
        self, predicted: FloatArray, train: FloatArray | None, steps: IntArray
    ) -> FloatArray:
        """The forecast to score. A yardstick's error gives its own, `steps` after `train`."""
        return predicted

    def by_step(
        self, actual: FloatArray, predicted: FloatArray, train: FloatArray | None = None
    ) -> FloatArray:
        """The error at each step; all arrays are (time, channel)."""
        return self._finish(self._masked_errors(actual, predicted, train))

    def score(
        self,
        actual: FloatArray,
        predicted: FloatArray,
        train: FloatArray | None = None,
        weights: FloatArray | None = None,
    ) -> FloatArray:
        """The error of each channel, as a weighted mean over the steps; NaN if none counts."""
        errors = self._masked_errors(actual, predicted, train)
        weights = np.ones(len(errors)) if weights is None else weights
        if weights.shape != errors.shape[:1] or not (weights >= 0).all():
            raise ValueError(
                f"{self.name()} needs a weight of 0 or more for each of {len(errors)} steps."
            )
        counts = ~np.isnan(errors) & (weights > 0)[:, None]
        with np.errstate(invalid="ignore"):
            return self._finish(weights @ np.where(counts, errors, 0) / (weights @ counts))

    @hook
    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        """The (time, channel) error of each forecast; `train` is the series before them."""
        raise NotImplementedError(f"{type(self).__name__} must implement _errors.")

    @hook
    def _finish(self, mean: FloatArray) -> FloatArray:
        """The metric from the mean of the errors, such as its root."""
        return mean

    @hook
    def _masked_errors(
        self, actual: FloatArray, predicted: FloatArray, train: FloatArray | None
    ) -> FloatArray:
        """`_errors`, with NaN only in steps to leave out. Override it to leave out others."""
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = self._errors(actual, predicted, actual[:0] if train is None else train)
        missing = np.isnan(errors)
        return np.where(missing & ~np.isnan(actual), np.inf, errors) if missing.any() else errors


class SampleMetric(ForecastMetric):
    """Base of a distribution's errors: `predicted` has a last axis of equally likely values."""

    task: ClassVar[str] = "sample_metric"


class CompositeMetric(ForecastMetric):
    """Base of metrics that combine others after those were averaged, such as a ratio of means.

    Implement `parts` and `combine`. Each host averages the parts over columns and series.
    """

    def parts(self) -> list[ForecastMetric]:
        """The metrics to average first."""
        raise NotImplementedError(f"{type(self).__name__} must implement parts.")

    def combine(self, *means: FloatArray) -> FloatArray:
        """The score, from each part's mean."""
        raise NotImplementedError(f"{type(self).__name__} must implement combine.")
