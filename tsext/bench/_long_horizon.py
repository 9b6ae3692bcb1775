"""The two protocols that slide a window over one long series."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters.namespace import resolve
from tsext.bench._backtest import Split, backtest
from tsext.bench._estimators import Scores
from tsext.datasets import LongHorizon


def long_horizon(
    estimator: Any, data: LongHorizon, horizon: int, *, validation: bool = False
) -> Scores:
    """MSE and MAE of standardised values, over every window of the test rows.

    A copy of the forecaster is fitted to the training rows, and may stop on the validation rows.
    With `validation`, those are scored, and the test rows are never read.
    """
    split, start, end = _split(data, data.standardized(), horizon, validation)
    origins, scores = range(start, end - horizon + 1), Scores()
    truth = np.lib.stride_tricks.sliding_window_view(split.y.to_numpy(), horizon, axis=0).mT
    squared = absolute = count = 0.0
    for batch, forecasts in backtest(estimator, split, origins, scores):
        errors = np.abs(forecasts - truth[batch.start : batch.stop]).ravel()
        # The gaps of a file are not scored.
        errors = errors[~np.isnan(errors)]
        count += len(errors)
        squared, absolute = squared + float(errors @ errors), absolute + float(errors.sum())
    return {"MSE": squared / count, "MAE": absolute / count, "windows": len(origins)} | scores


def single_step(
    estimator: Any, data: LongHorizon, horizon: int, *, validation: bool = False
) -> Scores:
    """LSTNet's protocol: RSE and CORR of each test row, forecast `horizon` steps before it."""
    split, start, end = _split(data, data.whole(), horizon, validation)
    origins, scores = range(start - horizon + 1, end - horizon + 1), Scores()
    last = [one[:, -1].copy() for _, one in backtest(estimator, split, origins, scores)]
    truth = split.y[start:end]
    predicted = pd.DataFrame(np.concatenate(last), truth.index, truth.columns)
    errors = {name: float(resolve("sktime", name)()(truth, predicted)) for name in ("RSE", "CORR")}
    return errors | {"windows": len(origins)} | scores


def scored_rows(data: LongHorizon, validation: bool) -> tuple[int, int]:
    """The start and end of the test rows, or of the validation rows."""
    middle = len(data.train) + len(data.validation)
    return (len(data.train), middle) if validation else (middle, middle + len(data.test))


def _split(
    data: LongHorizon, y: pd.DataFrame, horizon: int, validation: bool
) -> tuple[Split, int, int]:
    start, end = scored_rows(data, validation)
    if not 1 <= horizon <= end - start:
        raise ValueError(
            f"The horizon must be from 1 to {end - start}, the scored rows of {data.name}. "
            f"Got {horizon}."
        )
    return Split(y[:end], *scored_rows(data, True), horizon), start, end
