"""Plots of transformed series and of forecasts."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tsext.plotting._figure import check_width, drawable, legend, panels, title

Band = tuple[float, pd.Series, pd.Series]


def plot_components(transformer: Any) -> Any:
    """Draw the trend, seasons and residual that an `STLTransformer` found in one series."""
    parts = transformer.components()
    if isinstance(parts, list):
        raise ValueError("This takes one series, but the transformer was fitted on several.")
    frame = drawable(parts)
    if frame.columns.nlevels == 1:
        labels = [re.split("_(?=trend$|residual$|season(?:_[0-9]+)?$)", name) for name in frame]
        frame.columns = pd.MultiIndex.from_tuples(labels)
    names, kinds = frame.columns.unique(0), frame.columns.unique(1)
    check_width(len(names))
    with panels(len(kinds), len(names), sharex=True) as (figure, axes):
        for (name, kind), panel in zip(frame.columns, axes.T.flat, strict=True):
            panel.plot(frame[name, kind], linewidth=0.8 if kind != "trend" else None)
            panel.set(title=title(name, kind.replace("_", " of ")))
    return figure


def plot_before_after(before: Any, after: Any) -> Any:
    """Draw each column before and after a transformer.

    They share a panel if they are on one scale, with filled values marked; else they stand side
    by side.
    """
    old, new = drawable(before), drawable(after)
    new = _matched(new, old.columns)
    check_width(old.shape[1])
    share_scale = bool(((new - old).abs().mean().fillna(0) <= old.std()).all())
    with panels(old.shape[1], 1 if share_scale else 2, sharex=True) as (figure, axes):
        for row, name in zip(axes, old.columns, strict=True):
            row[0].plot(old[name], color="0.65", linewidth=2 if share_scale else 1, label="before")
            row[-1].plot(new[name], linewidth=1, label="after")
            filled = new[name][old[name].reindex(new.index).isna()].dropna()
            if len(filled):
                row[-1].plot(filled, ".", color="C3", label="filled")
            if share_scale:
                row[0].set(title=title(name))
                row[0].legend()
            else:
                row[0].set(title=title(name, "before"))
                row[1].set(title=title(name, "after"))
    return figure


def plot_forecast(observed: Any, forecast: Any, intervals: Any = None) -> Any:
    """Draw a forecast of each column, with its intervals, beside what was observed.

    Parameters
    ----------
    observed : Series, DataFrame or TimeSeries
        The history; it may run on through the horizon. Of the steps before the forecast, the
        last five horizons, and at least 50 steps, are shown.
    forecast : Series, DataFrame or TimeSeries
        The forecast. A Darts series with samples gives its median, and 50% and 90% intervals.
    intervals : DataFrame or TimeSeries, optional
        The result of sktime's `predict_interval` or `predict_quantiles`, or the quantiles of Darts'
        `predict_likelihood_parameters=True`.
    """
    history = drawable(observed)
    point = _matched(drawable(forecast), history.columns)
    check_width(history.shape[1])
    if isinstance(forecast, np.ndarray | list):
        point.index += len(history)
    if intervals is None and getattr(forecast, "is_stochastic", False):
        intervals = forecast.quantile([0.05, 0.25, 0.75, 0.95])
    bands = {} if intervals is None else _bands(drawable(intervals))
    start = history.index.searchsorted(point.index[0]) - max(5 * len(point), 50)
    with panels(history.shape[1], sharex=True) as (figure, axes):
        for (panel,), name in zip(axes, history.columns, strict=True):
            panel.plot(
                history[name].iloc[max(start, 0) :], color="black", linewidth=1, label="observed"
            )
            panel.plot(point[name], marker="." if len(point) < 4 else None, label="forecast")
            own = (
                next(iter(bands.values())) if len(bands) == 1 == len(axes) else bands.get(name, [])
            )
            for rank, (coverage, lower, upper) in enumerate(own):
                # One step has no area to shade.
                draw, width = (panel.fill_between, 0) if len(lower) > 1 else (panel.vlines, 8)
                shade = {"color": "C0", "alpha": 0.15 + 0.2 * rank / len(own), "linewidth": width}
                draw(lower.index, lower, upper, label=f"{coverage:.0%} interval", **shade)
            panel.set(title=title(name))
        legend(figure, panel)
    return figure


def _matched(frame: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """The frame under these column names; a lone column needs no matching name."""
    if frame.shape[1] == len(columns) == 1:
        return frame.set_axis(columns, axis=1)
    if absent := [name for name in columns if name not in frame]:
        raise ValueError(f"The second series lacks the columns {absent}; it has {list(frame)}.")
    return frame[columns]


def _bands(table: pd.DataFrame) -> dict[Any, list[Band]]:
    """Each column's intervals, widest first."""
    quantiles: dict[Any, dict[float, pd.Series]] = {}
    for label, values in table.items():
        if isinstance(label, tuple) and len(label) == 3:
            name, coverage, side = label
            level = (1 + coverage * (1 if side == "upper" else -1)) / 2
        elif isinstance(label, tuple) and len(label) == 2:
            name, level = label
        elif match := re.fullmatch(r"(.*)_q([01]\.[0-9]+)", str(label)):
            name, level = match[1], float(match[2])
        else:
            raise ValueError(
                f"The column {label!r} of intervals is neither (name, coverage, side), as from "
                "sktime, nor name_q0.05, as from Darts."
            )
        quantiles.setdefault(name, {})[level] = values
    return {
        name: [
            (high - low, levels[low], levels[high])
            for low, high in zip(sorted(levels), sorted(levels, reverse=True), strict=True)
            if low < high
        ]
        for name, levels in quantiles.items()
    }
