"""The check of a forecaster's categorical covariates."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.testing._driver import expect, expect_close, waves

_LABELS = np.array(["ad", "none", "sale", "unseen"])


def check_categorical_covariates(sktime: Any, darts: Any) -> None:
    """Promises 2, 6 and 7: categories count, as text or as codes, and an unseen one is no error.

    Usual fix: read every column of `record.future`, which has one for each category. A core with
    the capability 'categories' gets codes, and must allow for one that training never had.
    """
    if not sktime.can("future_covariates"):
        return
    codes = np.random.default_rng(0).integers(3, size=65)
    frame, index = waves() + np.array([[2], [0], [5]])[codes[:60]], waves(65).index

    def as_text(numbers: Any) -> pd.DataFrame:
        return pd.DataFrame({"event": _LABELS[numbers]}, index)

    def as_codes(numbers: Any) -> pd.DataFrame:
        return pd.DataFrame({"event": numbers.astype(float)}, index)

    ours = sktime.fit(sktime.make(), frame, as_text(codes)[:60])
    theirs = darts.public(**darts.params(), categorical_covariates=["event"])
    darts.fit(theirs, frame, as_codes(codes)[:60])
    forecasts = []
    for code in range(len(_LABELS)):
        later = np.r_[codes[:60], [code] * 5]
        forecasts.append(sktime.apply(ours, frame, as_text(later)))
        expect(np.isfinite(forecasts[-1]).all(axis=None), f"{_LABELS[code]!r} gives NaN.")
        expect_close(
            darts.apply(theirs, frame, as_codes(later)), forecasts[-1], "Codes and text differ."
        )
        typed = as_text(later).astype(pd.CategoricalDtype(_LABELS[::-1].tolist()))
        expect_close(sktime.apply(ours, frame, typed), forecasts[-1], "The dtype's order matters.")
    expect(not np.allclose(forecasts[1], forecasts[2]), "The categories have no effect.")
