"""Checks for metrics of distributions: those of point metrics, on distributions of one value."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.testing import _forecast_metric
from tsext.testing._driver import expect_close, waves


class SampleMetricDriver(_forecast_metric.MetricDriver):
    """Scores a forecast that is given as samples."""

    def forecast(self, *predicted: pd.DataFrame) -> Any:
        from skpro.distributions import Empirical

        return Empirical(pd.concat(dict(enumerate(predicted))), skip_init_sorted=True)


def check_samples(sktime: SampleMetricDriver, darts: SampleMetricDriver) -> None:
    """Promise 2: both hosts give several samples the same score.

    Usual fix: reduce the last axis, which holds the samples, in a way that ignores their order.
    """
    actual, samples = waves(10), [waves(10, seed) for seed in range(1, 5)]
    series = darts.native(actual)
    sampled = series.with_times_and_values(series.time_index, np.stack(samples, axis=2))
    expected = sktime.make()(actual, sktime.forecast(*samples))
    result = darts.public(series, sampled, **darts.params())
    expect_close(result, expected, "The hosts disagree.", 1e-12)


DRIVER = SampleMetricDriver
CHECKS = (*_forecast_metric.CHECKS, check_samples)
