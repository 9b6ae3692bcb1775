"""STL and MSTL, on statsmodels' loess."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tsext.core import FloatArray, interpolate

SeasonalWindow = int | Literal["periodic"]

# Loess is evaluated this often in a window and joined by lines, which changes the components by
# well under 1% of the series' deviation.
_POINTS_PER_WINDOW = 13
# In longer series it is evaluated at every other step at most.
_LONG = 20_000


def decompose(
    values: FloatArray,
    periods: Sequence[int],
    windows: Sequence[SeasonalWindow],
    trend_window: int | None,
    robust: bool,
) -> tuple[FloatArray, FloatArray]:
    """The (time, channel) trend and (season, time, channel) seasons. `values` may hold NaN."""
    length, is_complete = len(values), ~np.isnan(values).any(axis=0)
    parts = np.empty((1 + len(periods), *values.shape))

    def of_each(columns: FloatArray) -> FloatArray:
        settings = periods, windows, trend_window, robust
        return np.stack([_decompose_column(column, *settings) for column in columns.T], axis=-1)

    # Without robustness STL is linear, so many short columns can share the response to each step.
    is_shared = is_complete & (not robust and is_complete.sum() > length)
    if is_shared.any():
        columns = values[:, is_shared]
        shared = of_each(np.eye(length)) @ (columns - columns[0])
        shared[0] += columns[0]
        parts[..., is_shared] = shared
    if not is_shared.all():
        parts[..., ~is_shared] = of_each(values[:, ~is_shared])
    return parts[0], parts[1:]


def _decompose_column(
    values: FloatArray,
    periods: Sequence[int],
    windows: Sequence[SeasonalWindow],
    trend_window: int | None,
    robust: bool,
) -> FloatArray:
    """Rows of the trend and of each season."""
    missing = np.isnan(values)
    level = values[missing.argmin()]
    values, seasons = values - level, np.zeros((len(periods), len(values)))
    trend, guess = _bridge(values), np.zeros_like(values)
    if periods and missing.any():
        # Straight lines across gaps would flatten the season, so gaps get the mean season first.
        guess = _phase_means(values - _moving_average(trend, periods[-1]), periods[-1])
    for _ in range(2 if len(periods) > 1 or missing.any() else 1):
        filled = _bridge(values - guess) + guess
        for number, (period, window) in enumerate(zip(periods, windows, strict=True)):
            others = seasons.sum(axis=0) - seasons[number]
            trend, seasons[number] = _stl(filled - others, period, window, trend_window, robust)
        guess = seasons.sum(axis=0)
    return np.vstack([trend + level, seasons])


def _stl(
    values: FloatArray, period: int, window: SeasonalWindow, trend_window: int | None, robust: bool
) -> tuple[FloatArray, FloatArray]:
    from statsmodels.tsa.seasonal import STL

    options: dict[str, Any] = {"seasonal": window}
    if window == "periodic":
        # A flat fit over far more seasons than there are.
        width = 10 * len(values) + 1
        options = {"seasonal": width, "seasonal_deg": 0, "seasonal_jump": width}
    trend_window = trend_window or math.ceil(1.5 * period / (1 - 1.5 / options["seasonal"])) | 1
    least = 2 if len(values) > _LONG and period >= 12 else 1
    jumps = [max(least, width // _POINTS_PER_WINDOW) for width in (trend_window, period + 1)]
    result = STL(
        values,
        period,
        trend=trend_window,
        robust=robust,
        trend_jump=jumps[0],
        low_pass_jump=jumps[1],
        **options,
    ).fit()
    season = _phase_means(result.seasonal, period) if window == "periodic" else result.seasonal
    return result.trend, season


def _bridge(values: FloatArray) -> FloatArray:
    return interpolate(values[:, None])[:, 0]


def _moving_average(values: FloatArray, width: int) -> FloatArray:
    from scipy.ndimage import uniform_filter1d

    return np.asarray(uniform_filter1d(values, width, mode="reflect"))


def _phase_means(values: FloatArray, period: int) -> FloatArray:
    """Replace each value by the mean of the observed values at its phase."""
    phases, observed = np.arange(len(values)) % period, ~np.isnan(values)
    sums = np.bincount(phases[observed], values[observed], period)
    return (sums / np.maximum(np.bincount(phases[observed], minlength=period), 1))[phases]
