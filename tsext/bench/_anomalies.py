"""The protocol for anomalies: no point adjustment, and no threshold from test data."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from tsext.bench._alerts import alert_measures, right_blames
from tsext.bench._estimators import Scores, bounds, fresh, is_darts, is_plugin, metric, timing
from tsext.bench._made_up import made_up_anomalies
from tsext.core import FloatArray, moments
from tsext.datasets import Anomalies, Folder

#: TS2Vec's paper allows an alarm this many steps late on data by the minute.
DELAY = 7
# A scorer with no threshold of its own flags what lies above this quantile of training.
_USUAL = 0.99


@dataclasses.dataclass
class RandomDetector:
    """The baseline: uniform scores that ignore the data, with 1% of the steps flagged."""

    random_state: int = 0

    def fit(self, X: pd.DataFrame) -> Self:
        """Learn nothing."""
        return self

    def transform_scores(self, X: pd.DataFrame) -> FloatArray:
        """A score for each row."""
        return np.random.default_rng(self.random_state).random(len(X))

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """The flagged positions."""
        return pd.DataFrame({"ilocs": np.flatnonzero(self.transform_scores(X) > _USUAL)})


def anomalies(
    estimator: Any,
    data: Anomalies | Sequence[Anomalies],
    *,
    validation: bool = False,
    data_home: Folder = None,
) -> Scores:
    """Fit a copy of a detector to each series' training part, and score the test parts.

    AUC-PR and VUS-PR are means over the series; the other figures pool their steps. With
    `validation`, made-up anomalies in the training parts are scored; for SKAB, that loads its
    anomaly-free run from `data_home`.
    """
    series, times = [data] if isinstance(data, Anomalies) else data, Scores()
    series = made_up_anomalies(series, data_home) if validation else series
    through = _through_darts if is_darts(estimator) else _through_sktime
    # Plugins scale their input themselves; the hosts' own detectors don't.
    scaled = series if is_plugin(estimator) else map(_standardized, series)
    scores, flags, blames = [], [], []
    for one in scaled:
        own_scores, own_flags = through(detector := fresh(estimator), one, times)
        scores.append(own_scores)
        flags.append(own_flags)
        blames += right_blames(detector, one)
    truth = [one.labels.to_numpy(dtype=float) for one in series]
    areas = {
        label: float(np.nanmean(list(map(metric(name).score, truth, scores))))
        for label, name in (("AUC-PR", "AUCPR"), ("VUS-PR", "VUSPR"))
    }
    # A normal step between the series keeps their events apart.
    labels, alarms = (np.concatenate([np.r_[one, 0.0] for one in part]) for part in (truth, flags))
    counts = {
        "F1": metric("PointF1").score(labels, alarms),
        "false alarms": float(np.concatenate(flags)[np.concatenate(truth) == 0].mean()),
        "delay F1": metric("PointAdjustedF1", delay=DELAY).score(labels, alarms),
    }
    counts |= alert_measures(series, flags)
    if blames:
        counts["blamed first"] = float(np.mean(blames))
    return areas | counts | {"series": len(series)} | times


def _standardized(data: Anomalies) -> Anomalies:
    mean, deviation = moments(data.train.to_numpy())
    train, test = (
        (x - mean) / np.where(deviation > 0, deviation, 1) for x in (data.train, data.test)
    )
    return dataclasses.replace(data, train=train, test=test)


def _through_darts(scorer: Any, data: Anomalies, times: Scores) -> tuple[FloatArray, FloatArray]:
    data = data.to_darts()
    with timing(times, "fit"):
        scorer.fit(data.train)
    with timing(times, "predict"):
        scores = scorer.score(data.test).values().mean(axis=1)
    # Darts' scorers may leave out the steps before their first whole window.
    scores = np.pad(scores, (len(data.test) - len(scores), 0), "edge")
    if hasattr(scorer, "detect"):
        return scores, scorer.detect(data.test).values()[:, 0]
    return scores, scores > np.quantile(scorer.score(data.train).values().mean(axis=1), _USUAL)


def _through_sktime(detector: Any, data: Anomalies, times: Scores) -> tuple[FloatArray, FloatArray]:
    with timing(times, "fit"):
        detector.fit(data.train)
    with timing(times, "predict"):
        events = detector.predict(data.test)["ilocs"]
    flags = np.zeros(len(data.test))
    if events.dtype == "interval":
        for start, stop in zip(*bounds(events), strict=True):
            flags[start:stop] = 1
    else:
        flags[events.to_numpy(dtype=int)] = 1
    try:
        scores = np.asarray(detector.transform_scores(data.test), dtype=float)
    except NotImplementedError:
        return flags, flags
    return scores.reshape(len(flags)), flags
