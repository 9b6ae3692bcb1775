"""The protocol of M4 and the Monash archive: one forecast for each series."""

from typing import Any

import numpy as np

from tsext.adapters.namespace import resolve
from tsext.bench._estimators import (
    Scores,
    fresh,
    is_darts,
    median,
    n_samples,
    require_finite,
    timing,
)
from tsext.bench._scaled_errors import naive_errors, observed_mean
from tsext.core import FloatArray
from tsext.datasets import Competition


def competition(estimator: Any, data: Competition, *, validation: bool = False) -> Scores:
    """The mean sMAPE in percent, the mean MASE, and OWA.

    A series that never changes in training has no MASE, so MASE and OWA leave it out; "series"
    counts the others. An sktime forecaster with intervals also gets the share of values in its
    80% interval. With `validation`, the horizon before the test values is scored.
    """
    data, times = data.for_validation() if validation else data, Scores()
    through = _through_darts if is_darts(estimator) else _through_sktime
    values, extra = through(estimator, data, times)
    histories, truth = data.to_numpy()
    scales = naive_errors(histories, data.season_length)
    naive2 = resolve("sktime", "Naive2Forecaster")(season_length=data.season_length)
    benchmark = naive2.fit(data.train, fh=np.arange(1, data.horizon + 1)).predict().sort_index()
    own = _errors(truth, require_finite(values, estimator), scales)
    is_scaled = ~np.isnan(own[1])
    means, naive_means = (
        observed_mean(errors[:, is_scaled], axis=1)
        for errors in (own, _errors(truth, benchmark.to_numpy(), scales))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        owa = np.where(means == 0, 0, means / naive_means).mean()
    scores = {"sMAPE": float(observed_mean(own[0])), "MASE": float(means[1]), "OWA": float(owa)}
    return scores | extra | {"series": int(is_scaled.sum()), "all series": len(truth)} | times


def _errors(truth: FloatArray, forecast: FloatArray, scales: FloatArray) -> FloatArray:
    """Each series' sMAPE, and each one's MASE."""
    forecast = forecast.reshape(truth.shape)
    errors, sizes = np.abs(truth - forecast), np.abs(truth) + np.abs(forecast)
    shares = 200 * errors / np.where(sizes > 0, sizes, 1)
    return np.stack([observed_mean(shares, axis=1), observed_mean(errors, axis=1) / scales])


def _through_sktime(estimator: Any, data: Competition, times: Scores) -> tuple[FloatArray, Scores]:
    with timing(times, "fit"):
        forecaster = fresh(estimator).fit(data.train, fh=np.arange(1, data.horizon + 1))
    with timing(times, "predict"):
        values = forecaster.predict().sort_index().to_numpy()
    if not forecaster.get_tag("capability:pred_int"):
        return values, {}
    low, high = forecaster.predict_interval(coverage=0.8).sort_index().to_numpy().T
    truth = data.test.to_numpy()[:, 0]
    return values, {"in 80%": float(np.mean(((low <= truth) & (truth <= high))[~np.isnan(truth)]))}


def _through_darts(estimator: Any, data: Competition, times: Scores) -> tuple[FloatArray, Scores]:
    from tsext.bridges._darts_traits import is_global

    series, forecasts = data.to_darts().train, list[Any]()
    is_one_fit, options = is_global(estimator), {"num_samples": n_samples(estimator)}
    for part in [series] if is_one_fit else series:
        with timing(times, "fit"):
            model = fresh(estimator).fit(part)
        with timing(times, "predict"):
            if is_one_fit:
                forecasts += model.predict(data.horizon, part, **options)
            else:
                forecasts.append(model.predict(data.horizon, **options))
    return np.concatenate([median(one) for one in forecasts]), {}
