"""Drivers and checks for the tasks that take whole series as cases."""

from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from tsext.core import FloatArray
from tsext.testing import _common
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves

Series = list[pd.DataFrame]


class CaseDriver(Driver):
    """Cuts a frame into cases, or takes a list of them."""

    def native(self, frame: Any) -> Any:
        return [Driver.native(self, one.reset_index(drop=True)) for one in _as_list(frame)]

    def plain(self, data: Any) -> Any:
        return np.concatenate([Driver.plain(self, one) for one in data])

    def each(self, model: Any, series: Series) -> list[FloatArray]:
        """The output for each of several series."""
        return list(np.asarray(self.apply(model, series)))


class SupervisedDriver(CaseDriver):
    """Fits on alternating targets."""

    def fit(self, model: Any, frame: Any, targets: Any = None, **options: Any) -> Any:
        if targets is None:
            targets = np.arange(len(_as_list(frame))) % 2
        return model.fit(self.native(frame), targets, **options)

    def apply(self, model: Any, frame: Any) -> pd.DataFrame:
        predict = model.predict_proba if self.estimator.task == "classify" else model.predict
        return pd.DataFrame(predict(self.native(frame)))


def _as_list(frame: pd.DataFrame | Series) -> Series:
    if isinstance(frame, list):
        return frame
    length = max(10, len(frame) // 100)
    return [frame[start : start + length] for start in range(0, len(frame), length)]


def ragged(lengths: Any) -> Series:
    """Different series of these lengths."""
    return [(1 + number % 2) * waves(length, seed=number) for number, length in enumerate(lengths)]


def check_unequal_lengths(driver: CaseDriver) -> None:
    """Promise 3: any lengths work, and a result ignores its batch-mates and its place.

    Usual fix: handle each case by its own length, or use `cases.resampled` with a length chosen in
    `_fit`. Take no statistic across the cases of one call.
    """
    model, series = driver.fit(driver.make(), ragged(range(20, 60, 5))), ragged([15, 90, 3, 40, 40])
    alone = [driver.each(model, [one])[0] for one in series]
    expect(all(np.isfinite(one).all() for one in alone), "A result is not finite.")
    together = driver.each(model, [100 * waves(40), *series[::-1]])[:0:-1]
    for one, other in zip(together, alone, strict=True):
        expect_close(one, other, "Batch-mates change a result.")


def check_gaps(driver: CaseDriver) -> None:
    """Promises 3 and 6: gaps give finite results, padding changes nothing, emptiness fails.

    Usual fix: drop the capability 'missing_values', so that tsext fills the gaps; with it, your
    code must skip NaN.
    """
    series = ragged([20] * 6)
    series[1].iloc[[0, 5, 6], 1] = series[2].iloc[7:10] = np.nan
    model = driver.fit(driver.make(), series)
    results = driver.each(model, series)
    expect(all(np.isfinite(one).all() for one in results), "Gaps give results that are not finite.")
    padded = driver.each(model, [series[0].reindex(waves(25).index)])[0]
    if np.shape(padded) == np.shape(results[0]):
        expect_close(padded, results[0], "Padding changes a result.")
    expect_refusal(
        lambda: driver.each(model, [series[0] * np.nan]), ["series 0"], "No values must be refused"
    )
    if hasattr(driver.core, "fit"):
        empty = [one.assign(east=np.nan) for one in series]
        expect_refusal(lambda: driver.run(empty), ["east"], "An empty column must be refused")


def check_columns(driver: CaseDriver) -> None:
    """Promise 7: columns match by name, and a missing one is refused.

    Usual fix: override the task's underscore methods and not its public ones, which check the
    columns.
    """
    series = ragged([20] * 6)
    model = driver.fit(driver.make(), series)
    swapped = driver.each(model, [one.iloc[:, ::-1] for one in series])
    expect_close(swapped, driver.each(model, series), "Columns match by position.")
    narrow = [series[0][["north"]]]
    expect_refusal(lambda: driver.each(model, narrow), ["east"], "A missing column must be refused")


def check_units(driver: CaseDriver) -> None:
    """Promise 6: constants give finite results, and the data's units don't matter.

    Usual fix: work on `self.standardized(cases)`, and divide with `tsext.core.divide`, which allows
    for a zero deviation.
    """
    for frame in (0 * waves(), waves().assign(east=7.0)):
        expect(np.isfinite(driver.run(frame)).all(axis=None), "A constant gives no finite result.")
    expected = driver.run(waves())
    for factor, shift in ((1e-6, 0), (1e6, 0), (1, 1e9)):
        result = driver.run(factor * waves() + shift)
        expect_close(result, expected, f"Data * {factor} + {shift} differs.", 1e-3)


def check_panel_formats(sktime: CaseDriver) -> None:
    """Promise 7: each of sktime's panel formats gives the same result.

    Usual fix: use the order of the channels and not `cases.columns`, which each format names
    differently.
    """
    from sktime.datatypes import convert

    series = sktime.native(ragged([20] * 6))
    expected = sktime.run(series)
    for name in ("numpy3D", "pd-multiindex", "nested_univ"):
        with mock.patch.object(sktime, "native", return_value=convert(series, "df-list", name)):
            expect_close(
                sktime.run(series), expected, f"The format {name} changes the result.", 1e-9
            )


def check_scikit_learn_tools(driver: SupervisedDriver) -> None:
    """Promise 1: it works in scikit-learn's search, which refits it to the same result.

    Usual fix: seed random draws from `random_state`, and make `_fit` work on a few cases.
    """
    from sklearn.model_selection import GridSearchCV, KFold

    frame = waves(120)
    search = GridSearchCV(driver.make(), {}, cv=KFold(2), error_score="raise")
    result = driver.apply(driver.fit(search, frame), frame)
    expect_close(result, driver.run(frame), "A search changes the result.", 1e-9)


def check_sample_weight(driver: SupervisedDriver) -> None:
    """Promise 6: weights count in proportion, 0 leaves a series out, and a bad one is refused.

    Usual fix: use `cases.weights` in `_fit`, or drop the capability `sample_weight`.
    """
    series, targets = ragged([20] * 13), np.arange(13) % 3 // 2

    def result(weights: Any, count: int = 13) -> pd.DataFrame:
        model = driver.fit(driver.make(), series[:count], targets[:count], sample_weight=weights)
        return driver.apply(model, [1.1 * one + 0.5 * waves(20, 99) - 6 for one in series])

    plain, uneven = result(None), np.where(targets, 1.0, np.geomspace(1e-3, 1, 13))
    expect_close(result([7] * 13), plain, "Equal weights change the result.")
    expect_close(result([1] * 10 + [0] * 3), result(None, 10), "A series of no weight counts.")
    expect_close(result(1024 * uneven), result(uneven), "The weights' unit changes the result.")
    expect(not np.array_equal(result(uneven), plain), "The weights are ignored.")
    for bad in ([1] * 12, [-1] + [1] * 12, [np.nan] + [1] * 12, [0] * 13):
        expect_refusal(partial(result, bad), ["sample_weight"], "Bad weights must be refused")


def check_array_lists(driver: CaseDriver) -> None:
    """Promise 7: a list of arrays of any lengths, laid out as the host does, counts as series.

    Usual fix: read the values from `cases` alone, and not its `columns`.
    """
    series = ragged(range(20, 60, 5))
    arrays = [one.to_numpy().T if driver.host == "sktime" else one.to_numpy() for one in series]
    expected = driver.run(series)
    with mock.patch.object(driver, "native", return_value=arrays):
        expect_close(driver.run(series), expected, "A list of arrays changes the result.", 1e-9)


CASE_CHECKS = (
    *(check for check in _common.COMMON_CHECKS if check is not _common.check_short_series),
    check_unequal_lengths,
    check_gaps,
    check_columns,
    check_units,
    check_panel_formats,
)
SUPERVISED_CHECKS = (*CASE_CHECKS, check_array_lists, check_scikit_learn_tools, check_sample_weight)
