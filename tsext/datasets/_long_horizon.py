"""ETT, Traffic, Electricity, Weather, ILI, Exchange, and files like them."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tsext.adapters import timeline
from tsext.datasets import _tables
from tsext.datasets._files import Folder, fetch, reading
from tsext.datasets._kinds import LongHorizon


class Layout(NamedTuple):
    """A file's place and size, and its protocol. Without `ends`, the split is 70/10/20."""

    file: str = ""
    shape: tuple[int, int] | None = None
    ends: tuple[int, int, int] | None = None
    window: int = 96
    horizons: tuple[int, ...] = (96, 192, 336, 720)


_HOURLY, _QUARTER_HOURLY = (8640, 11520, 14400), (34560, 46080, 57600)
LAYOUTS = {
    "ETTh1": Layout("ETT-small/ETTh1.csv", (17420, 7), _HOURLY),
    "ETTh2": Layout("ETT-small/ETTh2.csv", (17420, 7), _HOURLY),
    "ETTm1": Layout("ETT-small/ETTm1.csv", (69680, 7), _QUARTER_HOURLY),
    "ETTm2": Layout("ETT-small/ETTm2.csv", (69680, 7), _QUARTER_HOURLY),
    "Electricity": Layout("electricity/electricity.csv", (26304, 321)),
    "Traffic": Layout("traffic/traffic.csv", (17544, 862)),
    "Weather": Layout("weather/weather.csv", (52696, 21)),
    "ILI": Layout("illness/national_illness.csv", (966, 7), None, 36, (24, 36, 48, 60)),
    "Exchange": Layout("exchange_rate/exchange_rate.csv", (7588, 8)),
    # 60/20/20, with the lengths of LSTNet's paper.
    "ExchangeLSTNet": Layout(
        "exchange_rate/exchange_rate.txt.gz", (7588, 8), (4552, 6070, 7588), 168, (3, 6, 12, 24)
    ),
}


def load(name: str, data_home: Folder) -> LongHorizon:
    """One of `LAYOUTS`."""
    return read(fetch(f"forecasting/{LAYOUTS[name].file}", data_home), LAYOUTS[name])


def read(path: Path, layout: Layout | None = None) -> LongHorizon:
    """A table with a `date` column and a column for each channel."""
    layout = layout or Layout()
    with reading(path):
        if layout.shape and ".txt" in layout.file:
            rows = _tables.read_numbers(path, layout.shape[1])
        else:
            table = _tables.read_table(path, "date")
            times = _tables.dates(_tables.take(table, "date")).rename("date")
            for row in (times[1:] < times[:-1]).nonzero()[0][:1] + 1:
                raise ValueError(f"its times go back at line {table.index[row]}. Sort them.")
            for name in table.columns[_tables.is_unnamed(table)][:1]:
                raise ValueError(f"a column has no name ({name}). Name it, or remove it.")
            rows = _tables.floats(table).set_axis(times)
        if layout.shape not in (None, rows.shape):
            raise ValueError(
                f"it has {rows.shape} rows and channels, but should have {layout.shape}. It is "
                "cut off, or another file."
            )
        length = len(rows)
        if length < 10 or rows.empty:
            raise ValueError(f"it has {rows.shape} rows and channels, too few to split.")
        train_end, test_start, end = layout.ends or (length * 7 // 10, length - length // 5, length)
        regular = _regular(rows[:end], train_end)
    shift, train = len(regular) - end, rows[:train_end]
    # Rounding gives a constant such as 0.1 a deviation just above 0.
    varies = train.max() > train.min()
    return LongHorizon(
        name=path.name,
        train=regular[: train_end + shift],
        validation=regular[train_end + shift : test_start + shift],
        test=regular[test_start + shift :],
        rows=rows,
        mean=train.mean().where(varies, train.min()),
        deviation=train.std(ddof=0).where(varies, 0.0),
        window=layout.window,
        horizons=layout.horizons,
    )


def _regular(rows: pd.DataFrame, train_end: int) -> pd.DataFrame:
    """Both hosts need a regular index. Only training rows are mended, so no score changes."""
    unique = rows[~rows.index.duplicated()]
    axis, scored = timeline.regular(unique.index, "the file"), rows.index[train_end - 1 :]
    if not axis[-len(scored) :].equals(scored):
        fault = scored[scored.duplicated()].union(axis[axis > scored[0]].difference(scored))[0]
        raise ValueError(
            f"the time {fault} is missing or repeated. After the training rows, each step needs "
            "exactly one row."
        )
    return unique.set_axis(axis) if len(unique) == len(axis) else unique.reindex(axis).interpolate()
