"""A metric of detected anomalies."""

import numpy as np

from tsext.core import DetectionMetric, Flags, param


class YourName(DetectionMetric):
    """The Tversky index: hits, over hits, misses and weighted false alarms; 1 if there are none."""

    alarm_cost: float = param(0.5, "The weight of a false alarm; a miss weighs 1.", above=0)

    test_params = ({}, {"alarm_cost": 2.0})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        total = np.sum(truth) + self.alarm_cost * np.sum(predicted & ~truth)
        return float(np.sum(truth & predicted) / total) if total else 1.0
