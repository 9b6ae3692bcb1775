"""What a detector's alarms would mean to the person who is paged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsext.adapters.alerts import COOLDOWN
from tsext.bench._estimators import Scores, is_darts, metric
from tsext.core import FloatArray, IntArray, runs
from tsext.datasets import Anomalies

ALERT_MEASURES = ("NAB", "caught", "false alerts a day", "blamed first")

_MINUTES_IN_A_DAY = 1440
# What NAB's standard profile charges for a false alert, where a window spans 100.
_FALSE_ALERT_COST = 5.5


def alert_measures(series: Sequence[Anomalies], flags: Sequence[FloatArray]) -> Scores:
    """NAB's score, the incidents caught and the false alerts, over all series."""
    points = n_incidents = n_caught = n_false = n_days = 0.0
    for data, flagged in zip(series, flags, strict=True):
        truth, (starts, stops) = data.labels.to_numpy(dtype=float), _alerts(flagged)
        incidents = runs(truth == 1)
        onsets = np.isin(np.arange(len(truth)), starts).astype(float)
        count = len(incidents[0])
        if count:
            points += count * metric("NABScore").score(truth, onsets)
        else:
            points -= _FALSE_ALERT_COST * len(starts)
        n_incidents += count
        n_caught += _touch(flagged, *incidents).sum()
        n_false += (~_touch(truth, starts, stops)).sum()
        n_days += (truth == 0).sum() / _steps_in_a_day(data)
    totals = {"NAB": (points, n_incidents), "caught": (n_caught, n_incidents)}
    totals["false alerts a day"] = n_false, n_days
    return {name: float(total / count) for name, (total, count) in totals.items() if count}


def right_blames(detector: Any, data: Anomalies) -> list[bool]:
    """For each incident with labelled culprits, whether a fitted detector blames one first."""
    name = "score_channels" if is_darts(detector) else "transform_channel_scores"
    if "channels" not in data.details or not hasattr(detector, name):
        return []
    scores = getattr(detector, name)((data.to_darts() if is_darts(detector) else data).test)
    values = scores.values() if is_darts(detector) else scores.to_numpy()
    culprits = data.details["channels"][data.labels.index].tolist()
    return [
        values[start:stop].mean(axis=0).argmax() in labelled
        for start, stop in zip(*runs(data.labels.to_numpy() == 1), strict=True)
        if (labelled := set().union(*culprits[start:stop]))
    ]


def _alerts(flags: FloatArray) -> tuple[IntArray, IntArray]:
    """The runs of flags, joined across the default cool-down."""
    starts, stops = runs(flags == 1)
    joined = np.flatnonzero(starts[1:] - stops[:-1] <= COOLDOWN)
    return np.delete(starts, joined + 1), np.delete(stops, joined)


def _touch(flags: FloatArray, starts: IntArray, stops: IntArray) -> Any:
    counts = np.r_[0, np.cumsum(flags)]
    return counts[stops] > counts[starts]


def _steps_in_a_day(data: Anomalies) -> float:
    if "time" not in data.details:
        return _MINUTES_IN_A_DAY
    return float(np.timedelta64(1, "D") / data.details["time"].diff().median())
