"""Checks for classifiers."""

import numpy as np
import pandas as pd

from tsext.testing._cases import SUPERVISED_CHECKS, SupervisedDriver, ragged
from tsext.testing._driver import expect, expect_close

DRIVER = SupervisedDriver


def check_labels(driver: SupervisedDriver) -> None:
    """Promise 7: labels keep their values and type, and probabilities follow `classes_`.

    Usual fix: return from `_predict` a (case, `n_classes_`) array whose rows sum to 1. The targets
    are class numbers from 0.
    """
    series, numbers = ragged([20] * 7), np.array([0, 1, 0, 1, 0, 1, 2])
    names = np.array(["01A", "02A", "long_name"])[numbers]
    expected = driver.apply(driver.fit(driver.make(), series, numbers), series)
    for labels in (
        names,
        np.array([-1, 7, 100])[numbers],
        numbers > 0,
        pd.Series(pd.Categorical(names, ["long_name", "unused", "02A", "01A"])),
    ):
        model = driver.fit(driver.make(), series, labels)
        predicted, probabilities = model.predict(driver.native(series)), driver.apply(model, series)
        expect(
            predicted.dtype == np.asarray(labels).dtype, f"Labels came back as {predicted.dtype}."
        )
        expect(list(model.classes_) == sorted(set(labels)), "classes_ does not list the labels.")
        likeliest = model.classes_[probabilities.to_numpy().argmax(axis=1)]
        expect((predicted == likeliest).all(), "The predicted class is not the most probable.")
        expect_close(probabilities.clip(0).sum(axis=1), 1, "Probabilities don't sum to 1.", 1e-9)
        if len(model.classes_) == 3:
            expect_close(probabilities, expected, "The labels' type changes the result.", 1e-9)


def check_class_weight(driver: SupervisedDriver) -> None:
    """Promise 6: a weight for a label acts as that weight on each of its series.

    Usual fix: don't read `class_weight`, which `cases.weights` already include.
    """
    series, labels = ragged([20] * 10), np.array(["common"] * 8 + ["rare"] * 2)
    weights = np.where(labels == "rare", 4, 1)
    expected = driver.apply(
        driver.fit(driver.make(), series, labels, sample_weight=weights), series
    )
    for class_weight in ("balanced", {"rare": 4}):
        model = driver.fit(driver.make(class_weight=class_weight), series, labels)
        expect_close(driver.apply(model, series), expected, f"{class_weight} is applied wrongly.")


CHECKS = (*SUPERVISED_CHECKS, check_labels, check_class_weight)
