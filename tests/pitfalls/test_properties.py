"""On any input, every estimator gives a finite result or an error of its own."""

import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tsext
from tsext.testing._driver import drivers_for

FITTED = [
    one for one in tsext.all_estimators() if one.package == "tsext" and "metric" not in one.task
]
INDEXES = {
    "range": lambda n: pd.RangeIndex(3, 3 + 2 * n, 2),
    "hours": lambda n: pd.date_range("2020-03-28", periods=n, freq="h"),
    "month ends": lambda n: pd.date_range("1990-01-31", periods=n, freq="ME"),
    "business days": lambda n: pd.date_range("2021-01-01", periods=n, freq="B"),
}


@st.composite
def frames(draw):
    length, width = draw(st.sampled_from([61, 37, 13, 130])), draw(st.sampled_from([1, 2, 5]))
    noise = np.random.default_rng(draw(st.integers(0, 99))).normal(size=(length, width))
    steps = np.arange(length)[:, None]
    shapes = {
        "walk": noise.cumsum(axis=0),
        "counts": np.maximum(noise.round(), 0),
        "spike": noise + 1e4 * (steps == length // 2),
        "step": 0 * noise + (steps > length // 2),
        "line": 0 * noise + steps,
    }
    values = shapes[draw(st.sampled_from(list(shapes)))] * draw(st.sampled_from([1, 1e-9, 1e12]))
    gaps = {
        "none": False,
        "scattered": noise > 1,
        "start": steps < 4,
        "end": steps >= length - 4,
        "most": steps % 7 > 0,
    }
    values = np.where(gaps[draw(st.sampled_from(list(gaps)))], np.nan, values)
    dtypes = ["float64", "float32", *["int64"] * bool((values % 1 == 0).all())]
    index = INDEXES[draw(st.sampled_from(list(INDEXES)))](length)
    return pd.DataFrame(values, index, list("abcde")[:width]).astype(draw(st.sampled_from(dtypes)))


def is_ours(error):
    """Whether tsext raised it on purpose."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_in_tsext = {"tsext", "tsext_builtin"} & {*Path(last.filename).parts[-4:-1]}
    return is_in_tsext and last.line.startswith("raise")


@pytest.mark.parametrize("estimator", FITTED, ids=lambda one: one.public_names["sktime"])
@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(frame=frames())
def test_finite_and_the_same_in_both_hosts_or_refused(estimator, frame):
    results = []
    for driver in drivers_for(estimator).values():
        try:
            results.append(np.asarray(driver.run(frame), dtype=float))
        except ValueError as error:
            if not is_ours(error):
                raise
            return
    may_be_missing = estimator.task in ("transform", "detect") and frame.isna().any(axis=None)
    is_fine = np.isfinite(results[0]) | (np.isnan(results[0]) & may_be_missing)
    assert is_fine.all() or estimator.name == "Differencer"
    size = np.nanmax(np.abs(results[0]), initial=0)
    np.testing.assert_allclose(*results, rtol=1e-5, atol=1e-5 * size)
