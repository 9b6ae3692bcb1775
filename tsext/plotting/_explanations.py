"""Plots that explain a forecast."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tsext.plotting._figure import check_width, drawable, panels, title

_MOST_PARTS, _MOST_BARS = 10, 30


def plot_forecast_components(components: Any) -> Any:
    """Draw the result of `predict_components` for one series, from either host.

    Parts that are 0 throughout are left out. Of more than ten, the smallest are added up.
    """
    if isinstance(components, Mapping):
        if any(isinstance(part, list) for part in components.values()):
            raise ValueError("This takes the components of one series. Forecast one alone.")
        parts = {name: drawable(part) for name, part in components.items()}
        components = pd.concat(parts, axis=1).swaplevel(axis=1)
    if components.index.nlevels > 1:
        raise ValueError("This takes the components of one series. Select one with .loc.")
    frame = (
        components.to_timestamp() if isinstance(components.index, pd.PeriodIndex) else components
    )
    names, sizes = frame.columns.unique(0), frame.abs().max().groupby(level=1, sort=False).max()
    check_width(len(names))
    shown = sizes.index[(sizes > 0) & (sizes.rank(method="first", ascending=False) <= _MOST_PARTS)]
    rest = sizes.index[sizes > 0].difference(shown)
    with panels(1 + len(shown) + bool(len(rest)), len(names), sharex=True) as (figure, axes):
        for name, column in zip(names, axes.T, strict=True):
            own = frame[name]
            lines = [
                ("forecast", own.sum(axis=1)),
                *own[shown].items(),
                ("others", own[rest].sum(axis=1)),
            ]
            for panel, (part, line) in zip(column, lines, strict=False):
                panel.plot(
                    line,
                    color="black" if panel is column[0] else None,
                    marker="." if len(line) < 4 else None,
                )
                panel.set(title=title(name, part))
    return figure


def plot_importance(importance: pd.DataFrame) -> Any:
    """Draw the first 30 rows of `tsext.inspection.permutation_importance` as bars."""
    rows = importance.iloc[:_MOST_BARS].iloc[::-1]
    with panels(1) as (figure, ((panel,),)):
        figure.set_figheight(1.2 + 0.35 * len(rows))
        places = range(len(rows))
        panel.barh(places, 100 * rows["importance"], xerr=100 * rows["deviation"])
        panel.set_yticks(places, [*map(str, rows.index)])
        panel.axvline(0, color="black", linewidth=0.8)
        panel.set(title="Permutation importance", xlabel="Rise of the error when shuffled, in %")
    return figure
