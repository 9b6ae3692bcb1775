"""The protocol for imputers: hide cells of the test rows, and score what fills them."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.bench._estimators import Scores, fresh, is_darts, timing
from tsext.bench._long_horizon import scored_rows
from tsext.core import Flags
from tsext.datasets import LongHorizon

SHARES = (0.125, 0.25, 0.375, 0.5)


def imputation(
    estimator: Any, data: LongHorizon, *, random_state: int = 0, validation: bool = False
) -> Scores:
    """MSE and MAE of the hidden cells, in standardised units, after a fit on the training rows.

    Cells are hidden at random in four shares, and then as one whole day in each week ("gaps").
    """
    y, imputer, scores, times = data.standardized(), fresh(estimator), Scores(), Scores()
    test = y[slice(*scored_rows(data, validation))]

    def native(frame: pd.DataFrame) -> Any:
        if not is_darts(imputer):
            return frame
        from darts import TimeSeries

        return TimeSeries.from_dataframe(frame.rename(columns=str))

    with timing(times, "fit"):
        if hasattr(imputer, "fit"):
            imputer.fit(native(y[: len(data.train)]))
    for name, mask in _masks(test, random_state).items():
        with timing(times, "predict"):
            filled = imputer.transform(native(test.mask(mask)))
        values = filled.values() if is_darts(imputer) else filled[test.columns].to_numpy()
        errors = np.abs(values - test.to_numpy())[mask]
        if np.isnan(errors).any():
            raise ValueError(f"{type(imputer).__name__} left some hidden cells missing.")
        scores |= {f"MSE {name}": float(np.mean(errors**2)), f"MAE {name}": float(errors.mean())}
    return scores | times


def _masks(test: pd.DataFrame, seed: int) -> dict[str, Flags]:
    step, rng = test.index[1] - test.index[0], np.random.default_rng(seed)
    day = max(1, pd.Timedelta(days=1) // step) if isinstance(step, pd.Timedelta) else 1
    gaps = np.zeros(test.shape, dtype=bool)
    for week in range(0, len(test) - 7 * day + 1, 7 * day):
        start = week + rng.integers(day, 5 * day)
        gaps[start : start + day] = True
    draws = rng.random(test.shape)
    masks = {f"{100 * share:g}%": draws < share for share in SHARES} | {"gaps": gaps}
    masks = {name: mask & test.notna().to_numpy() for name, mask in masks.items()}
    return {name: mask for name, mask in masks.items() if mask.any()}
