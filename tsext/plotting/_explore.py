"""Plots of what `tsext.explore` finds."""

from typing import Any

import numpy as np

from tsext import explore
from tsext.adapters.inputs import as_regular_frame
from tsext.core import periodogram
from tsext.plotting._figure import check_width, drawable, legend, panels, title


def plot_correlations(data: Any, n_lags: int | None = None, confidence: float = 0.95) -> Any:
    """Draw the ACF and PACF of each column, with their confidence bands."""
    frame = as_regular_frame(data)
    check_width(frame.shape[1])
    tables = [explore.correlations(column, n_lags, confidence)[1:] for _, column in frame.items()]
    with panels(len(tables), 2, sharey=True) as (figure, axes):
        for row, name, table in zip(axes, frame.columns, tables, strict=True):
            for panel, kind in zip(row, ("acf", "pacf"), strict=True):
                band = table[f"{kind}_band"]
                panel.fill_between(table.index, -band, band, color="0.85", step="mid")
                panel.vlines(table.index, 0, table[kind])
                panel.plot(table[kind], ".")
                panel.axhline(0, color="black", linewidth=0.6)
                panel.locator_params("x", integer=True)
                text = f"{kind.upper()} with its {confidence:.0%} band"
                panel.set(title=title(name, text), xlabel="lag", ylim=(-1.05, 1.05))
    return figure


def plot_periods(data: Any) -> Any:
    """Draw each column's spectrum by period, and mark the dominant periods."""
    frame = as_regular_frame(data)
    check_width(frame.shape[1])
    found = [explore.dominant_periods(column) for _, column in frame.items()]
    with panels(len(found)) as (figure, axes):
        for (panel,), (name, column), periods in zip(axes, frame.items(), found, strict=True):
            frequencies, power = periodogram(column.to_numpy()[:, None])
            shown = frequencies * len(column) >= 2
            panel.plot(1 / frequencies[shown], np.sqrt(power[shown] / (power[shown].max() or 1)))
            for period in periods:
                panel.axvline(period, color="C1", linestyle=":", zorder=0)
            text = f"dominant periods: {', '.join(map(str, periods)) or 'none'}"
            panel.set(title=title(name, text), xscale="log", xlabel="period (steps)")
            panel.set(ylabel="relative amplitude")
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter("")
    return figure


def plot_stationarity(data: Any, window: int | None = None) -> Any:
    """Draw each column with its rolling mean and deviation, and the tests' verdicts.

    `window` defaults to a tenth of the length.
    """
    frame = drawable(as_regular_frame(data))
    check_width(frame.shape[1])
    results = [(explore.stationarity(x), explore.suggest_order(x).d) for _, x in frame.items()]
    window = window or max(2, len(frame) // 10)
    with panels(len(results), sharex=True) as (figure, axes):
        for (panel,), (name, column), (tests, d) in zip(axes, frame.items(), results, strict=True):
            rolling = column.rolling(window, window // 2, center=True)
            mean, deviation = rolling.mean(), rolling.std()
            panel.plot(column, color="0.6", linewidth=0.7)
            panel.plot(mean, label=f"mean of {window} steps")
            spread = mean - deviation, mean + deviation
            panel.fill_between(column.index, *spread, alpha=0.25, label="one deviation", zorder=2)
            verdicts = [
                f"{test.upper()}: {'' if is_stationary else 'not '}stationary"
                for test, is_stationary in tests["stationary"].items()
            ]
            panel.set(title=title(name, "; ".join([*verdicts, f"suggested d = {d}"])))
        legend(figure, panel)
    return figure
