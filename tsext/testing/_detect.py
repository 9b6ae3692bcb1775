"""Checks for anomaly detectors."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from tsext.testing._common import COMMON_CHECKS
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves


class DetectorDriver(Driver):
    """Fits and scores."""

    def apply(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        if self.host == "sktime":
            return model.transform_scores(frame)
        return model.score(self.native(frame)).to_dataframe()

    def labels(self, model: Any, frame: pd.DataFrame) -> Any:
        """0 or 1 for each row."""
        method = model.transform if self.host == "sktime" else model.detect
        return self.plain(method(self.native(frame)))[:, 0]


def _spiked(row: int = 40) -> pd.DataFrame:
    frame = waves(seed=1)
    frame.iloc[row] += 20
    return frame


def check_sktime_events(sktime: DetectorDriver) -> None:
    """Promise 1: points, ranges, labels and scores tell one story, also after a transformer.

    Usual fix: give stranger windows higher scores, which differ enough for a threshold to separate
    them.
    """
    from sktime.transformations.exponent import ExponentTransformer

    frame, model = _spiked(), sktime.fit(sktime.make(contamination=0.1), waves())
    pipeline = (ExponentTransformer(1) * sktime.make(contamination=0.1)).fit(waves())
    scores = sktime.apply(model, frame)["scores"].to_numpy()
    for one in (model, pipeline):
        points, labels = one.predict(frame)["ilocs"], one.transform(frame)
        expect(len(points) and labels.index.equals(frame.index), "Labels lose the index.")
        expect_close(points, np.flatnonzero(labels), "Points and labels disagree.")
        expect_close(one.predict_scores(frame), scores[points, None], "The points' scores differ.")
        spans = [range(span.left, span.right) for span in one.predict_segments(frame)["ilocs"]]
        expect_close([row for span in spans for row in span], points, "Ranges and points disagree.")


def check_darts_tools(darts: DetectorDriver) -> None:
    """Promise 1: it works in both anomaly models, and before a detector and an aggregator.

    Usual fix: make `_window_scores` repeatable, with no random draws or state.
    """
    from darts import ad, models

    train, test = darts.native(waves()), darts.native(_spiked())
    smoother, forecaster = models.MovingAverageFilter(3), models.LinearRegressionModel(2).fit(train)
    for model in (
        ad.FilteringAnomalyModel(smoother, darts.make()),
        ad.ForecastingAnomalyModel(forecaster, darts.make()),
    ):
        scores, predicted = model.fit(train).score(test, return_model_prediction=True)
        errors = abs(test.slice_intersect(predicted) - predicted)
        expect(scores.has_same_time_as(errors), "An anomaly model's scores are not aligned.")
        expected = model.scorers[0].score(errors).values()
        expect_close(scores.values(), expected, "An anomaly model scores something else.")
    flags = ad.QuantileDetector(high_quantile=0.9).fit_detect(scores)
    either = ad.OrAggregator().predict(flags.stack(0 * flags))
    expect_close(either.values(), flags.values(), "An aggregator changes the flags.")


def check_batch_independence(sktime: DetectorDriver, darts: DetectorDriver) -> None:
    """Promise 3: a series' scores don't depend on the others of a panel.

    Usual fix: score each window by what `_fit` learnt, with no statistic across the windows of one
    call.
    """
    frames = [100 * waves(50, seed=2), _spiked(), waves(45, seed=3)]
    expected = darts.apply(model := darts.fit(darts.make(), waves()), frames[1])
    together = model.score([*map(darts.native, frames)])[1].values()
    expect_close(together, expected, "Batch-mates change the scores.")
    panel = sktime.apply(sktime.fit(sktime.make(), waves()), pd.concat(dict(enumerate(frames))))
    expect_close(panel.loc[1], expected, "A panel changes the scores.")


def check_streaming(driver: DetectorDriver) -> None:
    """Promise 4: causal scores ignore what follows, and chunks give those of the whole.

    Usual fix: score each window by what `_fit` learnt, with no statistic across the windows of one
    call.
    """
    frame = waves(120)
    frame.iloc[[70, 71, 72, 95], 0] = np.nan
    model = driver.fit(driver.make(causal=True), frame[:60])
    for start in (60, 64):
        whole = driver.apply(model, frame[start:])
        early = driver.apply(model, frame[start:100])
        expect_close(early, whole[: len(early)], "Later values change a causal score.", 1e-3)
        cuts = [start, 65, 66, 71, 72, 73, 100, 120]
        chunks = [
            driver.plain(model.update_scores(driver.native(frame[first:stop])))
            for first, stop in itertools.pairwise(cuts)
        ]
        expect_close(np.concatenate(chunks), whole, "Chunks give other scores.", 1e-3)
        model.reset_stream()


def check_fleet(sktime: DetectorDriver) -> None:
    """Promises 3 and 4: ticks of a fleet give the scores of the whole, in each series' own units.

    Usual fix: make `context_length` as long as the earlier steps that a score reads, and let
    `_window_scores` score each window apart from the others.
    """
    fleet = pd.concat({"low": waves(70), "high": 5 * waves(70) + 1000})
    steps = np.tile(np.arange(70), 2)
    model = sktime.fit(sktime.make(causal=True), fleet[steps < 60])
    whole = sktime.apply(model, fleet[steps >= 60])
    expect_close(whole.loc["high"], whole.loc["low"], "A series' units change its scores.", 1e-2)
    ticks = pd.concat([model.update_scores(fleet[steps == step]) for step in range(60, 70)])
    expect_close(ticks.loc[whole.index], whole, "Ticks give other scores.", 1e-3)


def check_blame(driver: DetectorDriver) -> None:
    """Promise 6: the column that is far out has the highest channel score.

    Usual fix: return a (time, channel) array from `_channel_scores`, or leave that to the base.
    """
    frame = waves(160)
    model = driver.fit(driver.make(), frame[:100])
    frame.iloc[140, 1] += 20
    method = model.transform_channel_scores if driver.host == "sktime" else model.score_channels
    scores = driver.plain(method(driver.native(frame[100:])))
    expect(scores.shape == frame[100:].shape and np.isfinite(scores).all(), "A score is missing.")
    expect(scores[40].argmax() == 1, "Another column is blamed.")


def check_threshold(driver: DetectorDriver) -> None:
    """Promise 4: the threshold follows from the training scores, and scoring leaves it alone.

    Usual fix: avoid many equal scores, which no threshold can split, and set no attribute while
    scoring.
    """
    frame = waves(300)
    model = driver.fit(driver.make(contamination=0.1), frame)
    threshold, share = model.threshold_, driver.labels(model, frame).mean()
    expect(0.05 < share < 0.11, f"contamination=0.1 flags {share:.0%} of the training steps.")
    driver.apply(model, 100 * frame)
    expect(model.threshold_ == threshold, "Scoring moves the threshold.")


def check_awkward_values(driver: DetectorDriver) -> None:
    """Promise 6: gaps and constants get finite scores, and an empty column is named.

    Usual fix: divide with `tsext.core.divide`, which allows for a zero deviation, and keep
    exponentials from overflowing.
    """
    gapped = waves()
    gapped.iloc[[0, 20, 21, 22, -1], 1] = np.nan
    for train in (gapped, 0 * waves(), waves().assign(east=7.0)):
        model = driver.fit(driver.make(), train)
        for test in (train, gapped, 1e30 * waves()):
            expect(np.isfinite(driver.apply(model, test)).all(axis=None), "A score is not finite.")
    empty = waves().assign(east=np.nan)
    expect_refusal(lambda: driver.run(empty), ["east"], "An empty column must be refused")


def check_short_input(driver: DetectorDriver) -> None:
    """Promise 6: a series shorter than the window gets finite scores or a refusal.

    Usual fix: read no more than the `window_` steps of each window.
    """
    model = driver.fit(driver.make(), waves())
    if model._core.causal:
        expect(np.isfinite(driver.apply(model, waves(2))).all(axis=None), "A score is not finite.")
    else:
        words = [str(model.window_), "window"]
        expect_refusal(lambda: driver.apply(model, waves(2)), words, "It must be refused")


def check_units(driver: DetectorDriver) -> None:
    """Promise 6: the units don't change the scores.

    Usual fix: the series come standardised, so look for a result that rounding can flip, such as
    the sign of an eigenvector or a tie.
    """
    expected = driver.run(waves())
    for factor, shift in ((1e-6, 0), (1e6, 0), (1, 1e9)):
        result = driver.run(factor * waves() + shift)
        expect_close(result, expected, f"Data * {factor} + {shift} changes the scores.", 1e-2)


def check_indexes(driver: DetectorDriver) -> None:
    """Promise 7: scores keep any index, and columns match by name.

    Usual fix: seed random draws from `random_state`; tsext keeps the index and orders the columns.
    """
    expected = driver.run(waves())
    for index in driver.indexes(60):
        frame = waves().set_axis(index)
        model = driver.fit(driver.make(), frame)
        for given in (index, pd.Index(list(index), name=index.name)):
            result = driver.apply(model, frame.set_axis(given))
            pd.testing.assert_index_equal(result.index, index, exact=False)
            expect_close(result, expected, "The kind of index changes the scores.")
    swapped = driver.apply(driver.fit(driver.make(), waves()), waves().iloc[:, ::-1])
    expect_close(swapped, expected, "Columns match by position.")


def check_irregular_times(sktime: DetectorDriver) -> None:
    """Promise 7: a date without a row counts as missing, and a repeated one is named.

    Usual fix: make `_window_scores` repeatable; tsext fills the missing dates.
    """
    frame, model = waves(), sktime.fit(sktime.make(), waves())
    gapped = frame.drop(frame.index[40])
    expected = sktime.apply(model, gapped.reindex(frame.index)).loc[gapped.index]
    expect_close(sktime.apply(model, gapped), expected, "A gap in the dates was closed up.")
    repeated, day = pd.concat([frame[:41], frame[40:]]), str(frame.index[40].date())
    expect_refusal(lambda: sktime.apply(model, repeated), [day], "A repeated time must be named")


DRIVER = DetectorDriver
CHECKS = (
    *COMMON_CHECKS,
    check_sktime_events,
    check_darts_tools,
    check_batch_independence,
    check_streaming,
    check_fleet,
    check_blame,
    check_threshold,
    check_awkward_values,
    check_short_input,
    check_units,
    check_indexes,
    check_irregular_times,
)
