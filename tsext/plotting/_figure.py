"""The layout that all plots share."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pandas as pd

from tsext.adapters.inputs import as_frame

try:
    from matplotlib import pyplot
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "tsext.plotting needs matplotlib. Run: python -m pip install matplotlib"
    ) from error

MOST_COLUMNS = 12
_STYLE: Any = {
    # Column names are text, even with dollar signs in them.
    "text.parse_math": False,
    "date.converter": "concise",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "lines.linewidth": 1.2,
}


@contextlib.contextmanager
def panels(n_rows: int, n_columns: int = 1, **options: Any) -> Iterator[tuple[Any, Any]]:
    """A figure and its (row, column) grid of axes, to be drawn on within the block."""
    with pyplot.rc_context(_STYLE):
        size = (max(9, 4.5 * n_columns), 1.2 + 1.9 * n_rows)
        yield pyplot.subplots(
            n_rows, n_columns, figsize=size, squeeze=False, layout="constrained", **options
        )


def drawable(data: Any) -> pd.DataFrame:
    """A frame whose index matplotlib understands."""
    frame = as_frame(data)
    return frame.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame


def check_width(n_columns: int) -> None:
    """Refuse more columns than a figure can show."""
    if n_columns > MOST_COLUMNS:
        raise ValueError(
            f"A plot shows at most {MOST_COLUMNS} columns, but got {n_columns}. Select some."
        )


def legend(figure: Any, panel: Any) -> None:
    """Put a panel's labels below the figure, each once."""
    handles, labels = panel.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))


def title(name: Any, text: str = "") -> str:
    """A panel's title; the column of an unnamed series is left out."""
    return ": ".join(part for part in ("" if str(name) == "0" else str(name), text) if part)
