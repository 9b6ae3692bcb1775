"""Plots of anomalies and of segments."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.core import FloatArray, runs
from tsext.plotting._figure import MOST_COLUMNS, check_width, drawable, legend, panels, title

# Of a series with too many columns to show, so many are drawn.
_MOST_BLAMED = 6
# An incident is drawn with three times its length on each side, and at least so many steps.
_FEWEST_CONTEXT_STEPS = 100


def plot_anomalies(
    series: Any,
    scores: Any,
    threshold: float | None = None,
    truth: Any = None,
    channel_scores: Any = None,
) -> Any:
    """Draw each column above the scores, with true ranges and those above the threshold shaded.

    Parameters
    ----------
    series : Series, DataFrame or TimeSeries
        What was scored.
    scores : Series, DataFrame or TimeSeries
        A score for each step; those of a Darts anomaly model may start later.
    threshold : float, optional
        Usually the detector's `threshold_`.
    truth : Series, DataFrame or TimeSeries, optional
        A label of 0 or 1 for each step.
    channel_scores : DataFrame or TimeSeries, optional
        Of more than 12 columns, the 6 that these blame most at the highest scores are drawn.
        Without them, it is the columns that lie farthest from their median there.
    """
    frame = drawable(series)
    values = _by_step(scores, frame, "scores")
    if frame.shape[1] > MOST_COLUMNS:
        frame = frame.iloc[:, _most_blamed(frame, values, channel_scores)]
    with panels(frame.shape[1] + 1, sharex=True) as (figure, axes):
        _draw_columns(frame, axes[:-1, 0], values, axes[-1, 0], "score")
        if truth is not None:
            _shade(axes[:, 0], frame.index, _by_step(truth, frame, "truth") == 1, "true", "C2", 0)
        if threshold is not None:
            axes[-1, 0].axhline(threshold, color="C3", linestyle="--", label="threshold")
            _shade(axes[:, 0], frame.index, values > threshold, "found", "C3", 0.85)
        legend(figure, axes[-1, 0])
    return figure


def plot_incident(
    series: Any, incident: Any, scores: Any = None, threshold: float | None = None
) -> Any:
    """Draw the blamed columns around one incident, above the scores if those are given.

    Parameters
    ----------
    series : Series, DataFrame or TimeSeries
        What was scored. Of a panel, a list or a dict, the incident's own series is drawn.
    incident : Series
        A row of the table from a detector's `alerts` or `update_alerts`.
    scores : Series, DataFrame or TimeSeries, optional
        A score for each step, in the same form as `series`.
    threshold : float, optional
        Usually the detector's `threshold_`.
    """
    frame = drawable(_own_series(series, incident))
    values = None if scores is None else _by_step(_own_series(scores, incident), frame, "scores")
    ends = incident["start"], incident["end"]
    start, end = (time.to_timestamp() if isinstance(time, pd.Period) else time for time in ends)
    first, stop = frame.index.searchsorted(start), frame.index.searchsorted(end, side="right")
    if not stop or (first == len(frame) and incident["kind"] == "anomaly"):
        raise ValueError(f"The incident at {start} lies outside the series. Pass the one scored.")
    reach = max(3 * (stop - first), _FEWEST_CONTEXT_STEPS)
    rows = slice(max(first - reach, 0), stop + reach)
    # Darts turns the names of columns into text.
    names = frame.columns.map(str)
    blamed = names.get_indexer([*map(str, incident["columns"])])
    shown = frame.iloc[rows, blamed[blamed >= 0] if (blamed >= 0).any() else slice(_MOST_BLAMED)]
    with panels(shown.shape[1] + (values is not None), sharex=True) as (figure, axes):
        own = None if values is None else values[rows]
        _draw_columns(shown, axes[: shown.shape[1], 0], own, axes[-1, 0], "score")
        for (panel,) in axes:
            # The edges keep an incident of one step visible.
            panel.axvspan(start, end, color="C3", alpha=0.2, linewidth=2, label=incident["kind"])
        if values is not None and threshold is not None:
            axes[-1, 0].axhline(threshold, color="C3", linestyle="--", label="threshold")
        figure.suptitle(
            title(incident.get("series", ""), " to ".join(dict.fromkeys(map(str, ends))))
        )
        legend(figure, axes[-1, 0])
    return figure


def plot_segments(series: Any, change_points: Any, profile: Any = None, truth: Any = None) -> Any:
    """Draw each column with its segments, above the segmenter's profile if that is given.

    Parameters
    ----------
    series : Series, DataFrame or TimeSeries
        What was segmented.
    change_points, truth : sequence of int, or DataFrame
        The found and the true positions, as from `predict` in sktime or `change_points` in Darts.
    profile : Series, DataFrame or TimeSeries, optional
        From ClaSP's `transform_scores` in sktime, or its `profile` in Darts.
    """
    frame = drawable(series)
    check_width(frame.shape[1])
    cuts, times = _positions(change_points, len(frame)), frame.index
    values = None if profile is None else _by_step(profile, frame, "profile")
    with panels(frame.shape[1] + (values is not None), sharex=True) as (figure, axes):
        _draw_columns(frame, axes[: frame.shape[1], 0], values, axes[-1, 0], "profile")
        is_odd = np.searchsorted(cuts, np.arange(len(frame)), side="right") % 2 == 1
        _shade(axes[:, 0], times, is_odd, "", "C0", 0)
        lines = {"found": (cuts, "C3", "-"), "true": (_positions(truth, len(frame)), "C2", "--")}
        for (panel,) in axes:
            for label, (rows, color, style) in lines.items():
                for row in rows:
                    panel.axvline(times[row], color=color, linestyle=style, label=label)
        legend(figure, axes[-1, 0])
    return figure


def _own_series(data: Any, incident: Any) -> Any:
    if "series" not in incident:
        return data
    if isinstance(data, dict | list | tuple):
        return data[incident["series"]]
    is_panel = isinstance(data, pd.Series | pd.DataFrame) and data.index.nlevels > 1
    return data.loc[incident["series"]] if is_panel else data


def _most_blamed(frame: pd.DataFrame, scores: FloatArray, channel_scores: Any) -> Any:
    """The positions of the columns to blame for the highest hundredth of the scores."""
    if channel_scores is None:
        blame = ((frame - frame.median()).abs() / frame.std()).fillna(0)
    elif (blame := drawable(channel_scores)).shape != frame.shape:
        raise ValueError(
            f"channel_scores must have the series' shape, {frame.shape}, but has {blame.shape}."
        )
    highest = blame[scores >= np.nanquantile(scores, 0.99)].mean()
    return np.argsort(-highest.to_numpy(), kind="stable")[:_MOST_BLAMED]


def _draw_columns(
    frame: pd.DataFrame, axes: Any, values: FloatArray | None, last: Any, name: str
) -> None:
    for panel, (column, observed) in zip(axes, frame.items(), strict=True):
        panel.plot(observed, color="black", linewidth=0.7)
        panel.set(title=title(column))
    if values is not None:
        last.plot(frame.index, values, linewidth=0.9)
        last.set(title=name)


def _by_step(data: Any, frame: pd.DataFrame, what: str) -> FloatArray:
    given = drawable(data)
    if given.shape[1] == 1 and len(given) == len(frame):
        return np.asarray(given.iloc[:, 0], dtype=float)
    if (
        given.shape[1] > 1
        or isinstance(data, np.ndarray | list)
        or any(~given.index.isin(frame.index))
    ):
        raise ValueError(
            f"{what} must be one column with a value for each of the series' {len(frame)} steps, "
            f"but has the shape {given.shape}."
        )
    return np.asarray(given.iloc[:, 0].reindex(frame.index), dtype=float)


def _positions(points: Any, length: int) -> Any:
    rows = np.sort(np.ravel([] if points is None else points)).astype(int)
    if len(rows) and (rows[0] < 0 or rows[-1] >= length):
        raise ValueError(f"Change points are positions from 0 to {length - 1}, but got {rows}.")
    return rows


def _shade(axes: Any, times: pd.Index, flags: Any, label: str, color: str, bottom: float) -> None:
    """Shade the runs of flags from a share of each panel's height up, as one artist."""
    starts, stops = runs(flags)
    corners = times[np.column_stack([starts, stops, stops]).ravel().clip(0, len(times) - 1)]
    inside, style = np.tile([True, True, False], len(starts)), {"color": color, "label": label}
    for panel in axes if len(starts) else ():
        place = {"transform": panel.get_xaxis_transform(), "alpha": 0.6 if bottom else 0.2}
        panel.fill_between(corners, bottom, 1, inside, **style, **place)
