"""The results of `run` as tables and as a plot."""

import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from tsext.bench._protocols import PROTOCOLS

#: The columns of the results that hold whole numbers.
COUNTS = ("horizon", "season", "windows", "series", "all series", "covariates")
# What would end a cell, or start a tag, a link, code or emphasis.
_MARKDOWN = re.compile(r"[|<`*~$]|\](?=\()|\\(?=\W|_|$)|&(?=#?\w+;)|\b_|_\b")


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """Means over the seeds of the finished cells; "sd" is that of the first figure shown."""
    done = results[results["error"].isna()] if "error" in results else results
    # A stored table may hold results from before and after an edit of a file or of a model.
    for name in ("data", "model"):
        if f"{name} version" in done:
            versions = done[f"{name} version"].fillna("earlier")
            is_edited = versions.groupby(done[name]).transform("nunique") > 1
            labels = done[name].mask(is_edited, done[name] + " (" + versions + ")")
            done = done.assign(**{name: labels})
    rows = []
    keys = ["protocol", "split", "data", "horizon", "model", "host"]
    # Other windows or another season give other figures, not further seeds.
    keys += [name for name in ("season", "windows") if name in done]
    for values, seeds in done.groupby(keys, sort=False, dropna=False):
        row = dict(zip(keys, values, strict=True))
        first = PROTOCOLS[row["protocol"]].shown[0]
        means = seeds.drop(columns=["horizon", "seed"]).select_dtypes("number").astype(float).mean()
        row |= means.to_dict() | {"seeds": len(seeds), "sd": seeds[first].std()}
        rows.append(row | {"source": seeds["source"].iloc[0] if "source" in seeds else None})
    return pd.DataFrame(rows, columns=None if rows else keys)


def tables(results: pd.DataFrame) -> Iterator[Table]:
    """A Markdown table for each protocol, with the published figures in brackets."""
    for (protocol, split), part in summarize(results).groupby(["protocol", "split"], sort=False):
        part, shown = part.dropna(axis=1, how="all"), PROTOCOLS[protocol].shown
        names = ["data", "horizon", "model", *shown, "sd", "fit (s)", "predict (s)", "source"]
        names = [name for name in names if name in part]
        table = Table(title=f"{protocol}, {split} split", title_justify="left", box=box.MARKDOWN)
        for name in names:
            table.add_column("published in" if name == "source" else name, overflow="fold")
        for row in [*part.to_dict("records"), *_means(part, protocol)]:
            table.add_row(*(Text(_cell(row, name)) for name in names))
        yield table


def plot(results: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save a bar for each result, with a mark at the published figure."""
    import matplotlib
    from matplotlib.figure import Figure

    parts = list(summarize(results).groupby(["protocol", "split"], sort=False))
    heights = [1.2 + 0.22 * (len(part) + len(_labels(part).unique())) for _, part in parts]
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(9, min(sum(heights), 200)), layout="constrained")
        grid = figure.subplots(len(parts), squeeze=False, height_ratios=heights)
        for axes, ((protocol, split), part) in zip(grid[:, 0], parts, strict=True):
            _draw(axes, part, PROTOCOLS[protocol].shown[0])
            axes.set_title(f"{protocol}, {split} split", loc="left")
        figure.savefig(path)


def _draw(axes: Any, part: pd.DataFrame, figure: str) -> None:
    (groups, labels), (numbers, models) = pd.factorize(_labels(part)), pd.factorize(part["model"])
    places = groups * (len(models) + 1) + numbers
    for number, model in enumerate(models):
        own = numbers == number
        axes.barh(places[own], part[figure][own], xerr=part["sd"][own].fillna(0), label=model)
    if part.get(f"published {figure}", pd.Series()).notna().any():
        axes.plot(part[f"published {figure}"], places, "kD", markersize=4, label="published")
    axes.set_yticks(np.arange(len(labels)) * (len(models) + 1) + (len(models) - 1) / 2, labels)
    axes.set_xlabel(figure)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def _labels(part: pd.DataFrame) -> pd.Series:
    pairs = zip(part["data"], part["horizon"], strict=True)
    return pd.Series([data if pd.isna(steps) else f"{data}, {steps}" for data, steps in pairs])


def _means(part: pd.DataFrame, protocol: str) -> Iterator[dict[str, Any]]:
    """Each classifier's mean accuracy, over all sets and over those with a published figure."""
    for model, rows in part.groupby("model", sort=False) if protocol == "classification" else ():
        if len(rows) > 1:
            yield {
                "data": f"mean of {len(rows)}",
                "model": model,
                "accuracy": rows["accuracy"].mean(),
            }
        known = rows.reindex(columns=["accuracy", "published accuracy"]).dropna()
        if len(known) > 1:
            yield {"data": f"mean of {len(known)} published", "model": model, **known.mean()}


def _cell(row: dict[str, Any], name: str) -> str:
    value, known = row.get(name), row.get(f"published {name}")
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        printable = "".join(one if one.isprintable() else repr(one)[1:-1] for one in value)
        return _MARKDOWN.sub(r"\\\g<0>", printable)
    if name == "series" and (whole := row.get("all series", 0)) > value:
        return f"{value:.0f} of {whole:.0f}"
    digits = 0 if name in COUNTS else 2 if name.endswith("(s)") else 4
    return f"{value:.{digits}f}" + ("" if pd.isna(known) else f" ({known:.3f})")
