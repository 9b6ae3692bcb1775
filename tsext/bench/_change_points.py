"""The protocol for change points, whose number the estimator is not told."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsext.bench._estimators import Scores, bounds, fresh, is_darts, metric, timing
from tsext.core import FloatArray
from tsext.datasets import ChangePoints


def change_points(estimator: Any, data: ChangePoints | Sequence[ChangePoints]) -> Scores:
    """Covering and F1, each a mean over a series' annotators and then over the series.

    F1's margin is 1% of the length, and at least 5 steps.
    """
    series, times, rows = [data] if isinstance(data, ChangePoints) else data, Scores(), []
    for one in series:
        with timing(times, "predict"):
            found = _marks(_find(fresh(estimator), one), one)
        metrics = metric("Covering"), metric("ChangePointF1", margin=max(5, len(found) // 100))
        truths = [_marks(points, one) for points in one.annotations.values()]
        rows.append([np.mean([each.score(truth, found) for truth in truths]) for each in metrics])
    covering, f1 = np.mean(rows, axis=0).tolist()
    return {"covering": covering, "F1": f1, "series": len(series)} | times


def _find(detector: Any, data: ChangePoints) -> Any:
    if is_darts(detector):
        series = data.to_darts().values
        if hasattr(detector, "fit"):
            detector.fit(series)
        return np.flatnonzero(detector.detect(series).values().any(axis=1))
    events = detector.fit_predict(data.values)["ilocs"]
    return np.concatenate(bounds(events)) if events.dtype == "interval" else events


def _marks(points: Any, data: ChangePoints) -> FloatArray:
    return np.isin(np.arange(len(data.values)), np.asarray(points, dtype=int)).astype(float)
