"""Detection metrics in sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sktime.performance_metrics.detection._base import BaseDetectionMetric

from tsext.core import DetectionMetric, FloatArray
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter, sktime_class


class DetectionMetricAdapter(SktimeAdapter, BaseDetectionMetric):
    """Runs a detection metric on events, as `predict` gives them, or on a value for each step.

    sktime would turn an anomalous range into its two ends, so the conversion is our own.
    """

    _tags: ClassVar[dict[str, Any]] = {"scitype:y": "points"}
    _example = """
        >>> from tsext.sktime import {name}
        >>> score = {call}([0, 0, 1, 1, 0, 0], [0, 0, 0, 1, 0, 0])
    """

    def _check_ys(self, y_true: Any, y_pred: Any, X: Any) -> tuple[FloatArray, FloatArray, Any]:
        name = type(self).__name__
        if y_true is None or y_pred is None:
            raise TypeError(f"{name} needs both y_true and y_pred.")
        truth, predicted = map(self._as_frame, (y_true, y_pred))
        dense = [frame for frame in (truth, predicted) if "ilocs" not in frame]
        lengths = {len(one) for one in (*dense, X) if one is not None}
        if len(lengths) > 1:
            raise ValueError(f"{name} got inputs of {sorted(lengths)} steps. Pass one length.")
        is_indexed = all(isinstance(y, pd.Series | pd.DataFrame) for y in (y_true, y_pred))
        is_alike = is_indexed and len(dense) == 2 and truth.index.dtype == predicted.index.dtype
        if is_alike and not truth.index.equals(predicted.index):
            raise ValueError(f"{name} got y_true and y_pred with different indexes.")
        if not lengths and self.get_tag("requires_X"):
            raise TypeError(
                f"{name} needs X, or a value for each step, to know the series' length."
            )
        length = (
            lengths.pop()
            if lengths
            else max(_bounds(y)[1].max(initial=1) for y in (truth, predicted))
        )
        return self._by_step(truth, length), self._by_step(predicted, length), X

    def _evaluate(self, y_true: FloatArray, y_pred: FloatArray, X: Any) -> float:
        return float(self._new_core().score(y_true, y_pred))

    def _as_frame(self, y: Any) -> pd.DataFrame:
        frame = pd.DataFrame(y)
        if frame.index.nlevels > 1 or ("ilocs" not in frame and frame.shape[1] > 1):
            raise ValueError(
                f"{type(self).__name__} scores one column of one series. Pass each on its own."
            )
        if frame.empty or "ilocs" in frame:
            return frame if "ilocs" in frame else pd.DataFrame({"ilocs": np.empty(0, int)})
        column = frame.iloc[:, 0]
        # A plain list of change points needs no wrapping.
        is_listed = (
            "change_points" in self._core_class.capabilities and not column.isin([0, 1]).all()
        )
        is_listed = is_listed and column.is_monotonic_increasing and column.is_unique
        return pd.DataFrame({"ilocs": column}) if is_listed or column.dtype == "interval" else frame

    def _by_step(self, y: pd.DataFrame, length: int) -> FloatArray:
        if "ilocs" not in y:
            return frames.floats(y)[:, 0]
        starts, stops = _bounds(y)
        if len(y) and (starts.min() < 0 or stops.max() > length):
            raise ValueError(
                f"{type(self).__name__} got positions from {starts.min()} to {stops.max() - 1}, "
                f"but the series has {length} steps. Positions count from 0."
            )
        if "change_points" in self._core_class.capabilities:
            marks = np.r_[starts, stops] if y["ilocs"].dtype == "interval" else starts
            return np.isin(np.arange(length), marks[marks > 0]).astype(float)
        if "labels" in y:
            starts, stops = (rows[y["labels"].to_numpy() != 0] for rows in (starts, stops))
        opened, closed = (np.bincount(rows, minlength=length + 1) for rows in (starts, stops))
        return (np.cumsum(opened - closed)[:length] > 0).astype(float)


def _bounds(events: pd.DataFrame) -> tuple[Any, Any]:
    """The first position of each point or interval, and the one after its last."""
    if events["ilocs"].dtype != "interval":
        points = events["ilocs"].to_numpy(dtype=int)
        return points, points + 1
    ranges = pd.IntervalIndex(events["ilocs"])
    starts, stops = (np.asarray(ends, dtype=int) for ends in (ranges.left, ranges.right))
    return starts + ranges.open_left, stops + ranges.closed_right


def adapt(core: type[DetectionMetric]) -> type[Any]:
    """Make the core's sktime metric."""
    tags = {
        "requires_X": "needs_length" in core.capabilities,
        "lower_is_better": "lower_is_better" in core.capabilities,
    }
    return sktime_class(DetectionMetricAdapter, core, tags)
