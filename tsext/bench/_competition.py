"""The protocol of M4 and the Monash archive: one forecast for each series."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters.namespace import resolve
from tsext.bench._estimators import Scores, fresh, is_darts, median, n_samples, timing
from tsext.core import FloatArray
from tsext.datasets import Competition


def competition(estimator: Any, data: Competition, *, validation: bool = False) -> Scores:
    """The mean sMAPE in percent, the mean MASE, and OWA.

    An sktime forecaster with intervals also gets the share of values in its 80% interval.
    With `validation`, the horizon before the test values is scored.
    """
    data, times = data.for_validation() if validation else data, Scores()
    through = _through_darts if is_darts(estimator) else _through_sktime
    values, extra = through(estimator, data, times)
    forecast = pd.DataFrame(values, data.test.index, data.test.columns)
    season = {"season_length": data.season_length}
    smape, mase, owa = (
        float(resolve("sktime", name)(**params)(data.test, forecast, y_train=data.train))
        for name, params in (("SMAPE", {}), ("MASE", season), ("OWA", season))
    )
    return {"sMAPE": 100 * smape, "MASE": mase, "OWA": owa} | extra | times


def _through_sktime(estimator: Any, data: Competition, times: Scores) -> tuple[FloatArray, Scores]:
    with timing(times, "fit"):
        forecaster = fresh(estimator).fit(data.train, fh=np.arange(1, data.horizon + 1))
    with timing(times, "predict"):
        values = forecaster.predict().sort_index().to_numpy()
    if not forecaster.get_tag("capability:pred_int"):
        return values, {}
    low, high = forecaster.predict_interval(coverage=0.8).sort_index().to_numpy().T
    truth = data.test.to_numpy()[:, 0]
    return values, {"in 80%": float(np.mean((low <= truth) & (truth <= high)))}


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
