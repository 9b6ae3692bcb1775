"""Whether a fitted sktime forecaster reads new values. Its tags don't tell."""

import contextlib
import pickle
from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster

from tsext.adapters import timeline
from tsext.core import FloatArray, quietly


def copy_of(fitted: Any) -> Any:
    """A copy to update. `deepcopy` shares the forecasters that sktime keeps in a DataFrame."""
    # The wrapper lets lambdas through.
    wrapped = joblib.wrap_non_picklable_objects(fitted, keep_wrapper=False)
    return pickle.loads(pickle.dumps(wrapped))


def reads_updates(fitted: Any, y: Any, X: pd.DataFrame | None, horizon: int) -> bool:
    """Whether `update(update_params=False)` works, tried on copies of a forecaster fitted to `y`.

    The training rows are replayed as new ones. The forecast must not depend on how they are
    divided among updates, and must change with their values, as must that of each inner forecaster.
    """
    n, values, steps = len(y), y.to_numpy(dtype=float), np.arange(1, horizon + 1)
    # Each value becomes the farther extreme, which is within the domain of any transform.
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    others = np.where(values > (low + high) / 2, low, high) + (low == high)

    def forecasts(new: FloatArray, *cuts: int) -> list[FloatArray]:
        times = timeline.extend(y.index, 2 * n + horizon)[n:]
        twin, rows = copy_of(fitted), y.astype(float).set_axis(times[:n])
        rows.iloc[:] = new
        known = None if X is None else X.iloc[np.arange(len(times)) % n].set_axis(times)
        for part in map(slice, (0, *cuts), (*cuts, n)):
            twin.update(rows.iloc[part], None if known is None else known.iloc[part], False)
        ahead = None if known is None else known.iloc[n:]
        results = [twin.predict(steps, ahead)]
        for inner in _fitted_within(vars(twin)):
            # One that needs inputs of its own can't be asked alone.
            with contextlib.suppress(Exception):
                results.append(inner.predict(steps, ahead))
        return [np.asarray(one, dtype=float) for one in results]

    try:
        with quietly():
            whole, divided, changed = forecasts(values), forecasts(values, n - 1), forecasts(others)
    except Exception:  # Such as Differencer, which forgets the rows of an update.
        return False
    noise = 1e-6 * np.max(high - low)
    return bool(np.allclose(whole[0], divided[0], atol=noise)) and not any(
        map(np.array_equal, whole, changed)
    )


def _fitted_within(value: Any) -> Iterator[Any]:
    """The members of ensembles and pipelines, and the copies that sktime fits to each column."""
    if isinstance(value, BaseForecaster):
        if value.is_fitted:
            yield value
            yield from _fitted_within(vars(value))
    elif isinstance(value, pd.DataFrame):
        yield from _fitted_within(list(value.select_dtypes(object).to_numpy().ravel()))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _fitted_within(item)
