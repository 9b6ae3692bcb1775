"""Checks for transformers."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.testing._common import COMMON_CHECKS
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves


class TransformDriver(Driver):
    """Transforms and inverts single series and panels."""

    def sample(self) -> pd.DataFrame:
        frame = waves()
        if self.can("missing_values"):
            frame.iloc[[0, 20, 21, 22, 46, 59], 1] = np.nan
        return frame

    def apply(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        return self._pandas(model.transform(self.native(frame)))

    def invert(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        """The inverse transform of a frame."""
        return self._pandas(model.inverse_transform(self.native(frame)))

    def run_panel(self, frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
        """Fit and transform several series at once."""
        if self.host == "darts":
            return [*map(self._pandas, self.make().fit_transform([*map(self.native, frames)]))]
        result = self.make().fit_transform(pd.concat(dict(enumerate(frames))))
        return [result.loc[number] for number in range(len(frames))]

    def _pandas(self, result: Any) -> pd.DataFrame:
        return result if self.host == "sktime" else result.to_dataframe()


def check_pipelines(sktime: TransformDriver, darts: TransformDriver) -> None:
    """Promises 1 and 2: a forecasting pipeline inverts its forecast, the same in both hosts.

    Usual fix: if the output is on another scale than the input, declare the capability 'invertible'
    and implement `_inverse`.
    """
    from darts.dataprocessing import Pipeline
    from darts.dataprocessing.transformers import InvertibleMapper
    from darts.models import NaiveMean
    from sktime.forecasting.naive import NaiveForecaster

    frame = waves()
    forecast = (sktime.make() * NaiveForecaster("mean")).fit(frame[:57]).predict([1, 2, 3])
    # If the transformer made Darts skip the inverse, the sign would stay turned.
    pipeline = Pipeline([darts.make(), InvertibleMapper(np.negative, np.negative)])
    (backtest,) = NaiveMean().historical_forecasts(
        darts.native(frame),
        start=frame.index[57],
        forecast_horizon=3,
        last_points_only=False,
        data_transformers={"series": pipeline},
    )
    expect_close(backtest.values(), forecast[frame.columns], "The hosts' pipelines disagree.")
    expect(((forecast > 3) & (forecast < 20)).all(axis=None), "The forecast is on another scale.")


def check_causality(driver: TransformDriver) -> None:
    """Promise 4: what is declared causal gives the same output before a change in its input.

    Usual fix: learn statistics in `_fit`, not in `_transform`, and read no later row; or drop the
    capability 'causal'.
    """
    frame, changed = driver.sample(), driver.sample()
    changed.iloc[47:] += 1e6
    for model in driver.settings():
        if driver.fit(model, frame[:40]).is_causal:
            before, after = (driver.apply(model, one)[:47] for one in (frame, changed))
            expect_close(after, before, "A later value changes an earlier output.", 1e-9)
            shorter = driver.apply(model, frame[:47])
            expect_close(shorter, before, "Later steps change an earlier output.", 1e-9)


def check_round_trip(driver: TransformDriver) -> None:
    """Promise 6: the inverse restores the training series and the steps after it.

    Usual fix: make `_inverse` undo `_transform`, or declare the capability 'lossy'. One that reads
    earlier values declares 'needs_history'.
    """
    if driver.can("invertible") and not driver.can("lossy"):
        sample = driver.sample()
        for frame in (sample, 1e6 * sample, sample - 10):
            for model in driver.settings():
                driver.fit(model, frame[:45])
                for part in (frame[:45], frame, frame[45:], frame[10:30]):
                    restored = driver.invert(model, driver.apply(model, part))
                    expect_close(restored, part, "The inverse does not restore the input.", 1e-9)


def check_chunks(driver: TransformDriver) -> None:
    """Promise 3: for a causal transformer, chunks that continue a series equal the whole.

    Usual fix: make `context_length` cover all earlier steps that an output depends on.
    """
    frame = driver.sample()
    for model in driver.settings():
        if not driver.fit(model, frame[:40]).is_causal:
            continue
        whole, ends = driver.apply(model, frame), (41, 42, 46, 47, 60)
        if driver.host == "darts":
            chunks = [driver.apply(model, frame[40:])]
        else:
            parts = [frame[start:end] for start, end in zip((40, *ends), ends, strict=False)]
            chunks = [driver.apply(model.update(part, update_params=False), part) for part in parts]
        expect_close(pd.concat(chunks), whole[40:], "Chunks differ from the whole.", 1e-9)


def check_panel(driver: TransformDriver) -> None:
    """Promise 3: no series of a panel takes anything from its neighbours.

    Usual fix: drop the capability 'columnwise' unless each column is fitted and mapped alone, and
    is the last axis of every fitted array.
    """
    frames = [100 * waves(50, seed=1), driver.sample(), waves(70, seed=2)]
    expected = driver.run(frames[1])
    if driver.can("global"):
        # What one model learns from all series is shared, but each is transformed alone.
        panel = [*map(driver.native, frames)]
        model = driver.make().fit(
            panel if driver.host == "darts" else pd.concat(dict(enumerate(panel)))
        )
        expected = driver.apply(model, frames[1])
    expect_close(driver.run_panel(frames)[1], expected, "Neighbours change a series' result.")


def check_missing_values(driver: TransformDriver) -> None:
    """Promise 6: gaps are filled, left where they were, or refused by name.

    Usual fix: fit with numpy's nan-functions and leave NaN where it is, or drop the capability
    'missing_values'.
    """
    frame = waves()
    frame.iloc[[0, 20, 21, 22, -1], 1] = np.nan
    if not driver.can("missing_values"):
        words = ["east", "2021-01-01", "Imputer"]
        expect_refusal(lambda: driver.run(frame), words, "NaN must be refused")
    elif driver.can("imputer"):
        result = driver.run(frame)
        expect(result["east"].between(0, 20).all(), "A gap is left, or filled with nonsense.")
        expect_close(result.where(frame.notna()), frame, "Observed values were changed.", 0)
        empty = frame.assign(east=np.nan)
        expect_refusal(lambda: driver.run(empty), ["east"], "An empty column must be refused")
    else:
        expect(driver.run(frame).isna().equals(frame.isna()), "Missing values moved or spread.")


def check_extreme_values(driver: TransformDriver) -> None:
    """Promise 6: constants, zeros and extreme units give finite results that invert.

    Usual fix: divide with `tsext.core.divide`, which allows for a zero deviation, and use no
    absolute tolerance.
    """
    sample = driver.sample()
    constants = 0 * sample, 0 * sample + 7, sample.assign(east=0 * sample["east"] + 7)
    for frame in (*constants, 1e-6 * sample, 1e6 * sample, sample + 1e9):
        model = driver.fit(driver.make(), frame)
        result = driver.invert(model, driver.apply(model, frame))
        expect((np.isfinite(result) | frame.isna()).all(axis=None), "A result is not finite.")
        slack = 2 * (frame.max() - frame.min()) + 1e-9 * frame.max() + driver.can("lossy")
        is_far = (result - frame.mean()).abs() > slack
        expect(not is_far.any(axis=None), f"Data near {frame.mean().mean():g} leaves its range.")


def check_labels(driver: TransformDriver) -> None:
    """Promise 7: index and names come back as they went in, and columns match by name.

    Usual fix: return an array of the input's shape, computed from `record.values` and not from the
    times or the columns' names.
    """
    frame = driver.sample()
    model = driver.fit(driver.make(), frame)
    expected = driver.apply(model, frame)
    swapped = driver.apply(model, frame.iloc[:, ::-1])
    pd.testing.assert_frame_equal(swapped, expected.iloc[:, ::-1])
    for index in driver.indexes(len(frame)):
        for given in (index, pd.Index(list(index), name=index.name)):
            result = driver.run(frame.set_axis(given))
            pd.testing.assert_index_equal(result.index, index, exact=False)
            expect(list(result.columns) == list(frame.columns), "The column names changed.")
            expect_close(result, expected, "The kind of index changes the result.", 1e-9)


def check_missing_dates(sktime: TransformDriver) -> None:
    """Promise 7: a date without a row counts as missing; the gap is never closed up.

    Usual fix: drop the capability 'pointwise' if an output depends on other rows.
    """
    frame = waves()
    gapped = frame.drop(frame.index[30])
    if sktime.can("missing_values"):
        expected = sktime.run(gapped.reindex(frame.index)).loc[gapped.index]
        pd.testing.assert_frame_equal(sktime.run(gapped), expected)
    elif sktime.can("pointwise"):
        expected = sktime.run(gapped.reset_index(drop=True)).set_axis(gapped.index)
        pd.testing.assert_frame_equal(sktime.run(gapped), expected)
    else:
        day = str(frame.index[30].date())
        expect_refusal(lambda: sktime.run(gapped), [day], "A missing date must be named")


DRIVER = TransformDriver
CHECKS = (
    *COMMON_CHECKS,
    check_pipelines,
    check_causality,
    check_round_trip,
    check_chunks,
    check_panel,
    check_missing_values,
    check_extreme_values,
    check_labels,
    check_missing_dates,
)
