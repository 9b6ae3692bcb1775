"""Short and unequal series are used whole, or refused by name."""

import numpy as np
import pandas as pd
import pytest

from selection import CASE_TASKS, SERIES_TASKS, each, trained
from tsext.core import WindowForecaster
from tsext.testing._cases import ragged
from tsext.testing._driver import waves


def minimum(driver):
    return driver.core(**driver.params()).min_train_length


@each(*SERIES_TASKS, host="sktime", where=lambda driver: minimum(driver) > 1)
def test_short_member_of_a_panel_is_learnt_from_or_named(driver):
    length = minimum(driver) - 1
    panel = pd.concat({"long": waves(), "short": waves(seed=1)[-length:]})
    if driver.can("short_series") or driver.can("search"):
        other = pd.concat({"long": waves(), "short": waves(seed=2)[-length:]})
        first, second = (
            driver.apply(driver.fit(trained(driver, 4), one), one) for one in (panel, other)
        )
        assert first.loc["short"].index.equals(first.loc["long"].index)
        assert not first.loc["long"].equals(second.loc["long"])
    elif driver.estimator.task == "forecast":
        assert np.isfinite(driver.run(panel).loc["short"]).all(axis=None)
    else:
        with pytest.raises(ValueError, match=rf"least {length + 1} steps.*'short' has {length}\b"):
            driver.run(panel)


@each(*CASE_TASKS)
def test_cases_of_one_and_two_steps_get_a_result_each(driver):
    for lengths in ([1, 2, 20, 20, 20, 20], [1] * 6, [2] * 6):
        series = ragged(lengths)
        results = driver.each(driver.fit(driver.make(), series), series)
        assert [np.isfinite(one).all() for one in results] == [True] * 6


@each("forecast", can="validation", where=lambda driver: issubclass(driver.core, WindowForecaster))
def test_validation_shorter_than_a_window(driver):
    lengths = {"input_chunk_length": 12, "output_chunk_length": 4}
    # A tail takes its inputs from the steps before it, so it needs only the targets.
    model = driver.fit(driver.make(**lengths, validation_size=4), waves())
    with pytest.raises(ValueError, match=r"validation_size=3, but it must be at least 4"):
        driver.fit(driver.make(**lengths, validation_size=3), waves())
    with pytest.raises(ValueError, match=r"least 16 steps.* has 15.*input_chunk_length"):
        model.fit(driver.native(waves()), val_series=driver.native(waves(15)))


def bumps(lengths, counts):
    """Series with one bump or two."""
    return [
        pd.DataFrame({"y": np.sin(np.pi * count * np.linspace(0, 1, length)) ** 2})
        for length, count in zip(lengths, counts, strict=True)
    ]


@each("classify")
def test_bumps_of_any_length_get_their_own_labels(driver):
    counts = np.array([1, 2] * 6)
    # The first label to appear sorts last.
    labels = np.array(["single", "double"])[counts - 1]
    model = driver.fit(
        trained(driver, 60), bumps(np.linspace(20, 60, 12, dtype=int), counts), labels
    )
    lengths = [30, 30, 50, 50]
    if "metric" in driver.parameter_names:
        # Warping, here within a band, also reaches beyond the lengths of the training series.
        lengths += [15, 15, 90, 90]
    series, expected = bumps(lengths, counts[: len(lengths)]), list(labels[: len(lengths)])
    assert list(model.predict(driver.native(series))) == expected
    assert list(model.classes_[driver.apply(model, series).to_numpy().argmax(axis=1)]) == expected
