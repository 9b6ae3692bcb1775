"""Checks for change-point detectors."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.testing import _common
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves

_CHANGE = 150


class SegmenterDriver(Driver):
    """Marks change points."""

    def sample(self) -> pd.DataFrame:
        """A series whose level and periods change."""
        frame = waves(2 * _CHANGE)
        frame.iloc[_CHANGE:] = 15 + waves(3 * _CHANGE, seed=1)[::3].to_numpy()
        return frame

    def apply(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        if self.host == "sktime":
            return model.transform(frame)
        return model.detect(self.native(frame)).to_dataframe()


def check_known_number(driver: SegmenterDriver) -> None:
    """Promises 6 and 7: an evident change is found, whatever the units, the index and the gaps.

    Usual fix: return `n_segments` - 1 change points when that is set, each as the first row of a
    new segment.
    """
    frame = driver.sample()
    found = np.flatnonzero(driver.run(frame, n_segments=2))
    expect(len(found) == 1 and abs(found[0] - _CHANGE) < 15, f"The change is put at {found}.")
    others = [frame.set_axis(index) for index in driver.indexes(len(frame))]
    others.append(frame.set_axis(pd.Index(list(others[1].index), name="day")))
    for other in (*others, 1e-6 * frame, 1e6 * frame, frame + 1e9, frame.assign(flat=7.0)):
        marks = driver.run(other, n_segments=2)
        pd.testing.assert_index_equal(marks.index, other.index, exact=False)
        expect_close(np.flatnonzero(marks), found, "The units or the index move a change point.")
    frame.iloc[[0, 20, 21, -1], 1] = np.nan
    moved = np.flatnonzero(driver.run(frame, n_segments=2)) - found
    expect(abs(moved[0]) < 5, "Gaps move a change point.")
    empty = frame.assign(east=np.nan)
    expect_refusal(lambda: driver.run(empty), ["east"], "An empty column must be refused")


def check_missing_dates(sktime: SegmenterDriver) -> None:
    """Promise 7: dates without a row count as missing, and a change point keeps its date.

    Usual fix: seed random draws from `random_state`; tsext fills the missing dates.
    """
    frame = sktime.sample()
    gapped = frame.drop(frame.index[40:42])
    expected = sktime.run(gapped.reindex(frame.index), n_segments=2).loc[gapped.index]
    pd.testing.assert_frame_equal(sktime.run(gapped, n_segments=2), expected)


def check_no_change(driver: SegmenterDriver) -> None:
    """Promise 6: a constant or tiny series has no change point, and can't be made to.

    Usual fix: return no change point unless it improves the fit by more than a penalty, and allow
    for a series of one step.
    """
    for frame in (0 * waves(), 0 * waves() + 7, waves(1), waves(2), waves(3)):
        expect(not driver.run(frame).any(axis=None), "A change point was made up.")
    expect_refusal(lambda: driver.run(waves(3), n_segments=3), ["n_segments"], "It must be refused")


def check_sktime_events(sktime: SegmenterDriver) -> None:
    """Promise 1: points and labels agree, and the segments tile the series.

    Usual fix: return sorted, distinct rows from `_change_points`, without 0 or the series' length.
    """
    frame = sktime.sample()
    model = sktime.fit(sktime.make(n_segments=2), frame)
    (point,) = model.predict(frame)["ilocs"]
    expect_close(np.flatnonzero(model.transform(frame)), [point], "Points and labels disagree.")
    ends = [(span.left, span.right) for span in model.predict_segments(frame)["ilocs"]]
    expect_close(ends, [(0, point), (point, len(frame))], "The segments don't tile the series.")


DRIVER = SegmenterDriver
CHECKS = (
    _common.check_sktime_contract,
    _common.check_same_numbers,
    _common.check_repeatable,
    _common.check_tidy,
    _common.check_dtypes,
    _common.check_saved_state,
    _common.check_fresh_process,
    check_known_number,
    check_missing_dates,
    check_no_change,
    check_sktime_events,
)
