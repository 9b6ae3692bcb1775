"""ETT, Traffic, Electricity, Weather, ILI, Exchange, and files like them."""

import dataclasses
from typing import NamedTuple

import pandas as pd

from tsext.adapters import timeline
from tsext.datasets import _numbers, _tables, _times
from tsext.datasets._files import Folder, fetch, reading
from tsext.datasets._kinds import LongHorizon
from tsext.datasets._long_table import without_repeats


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
    layout = LAYOUTS[name]
    with reading(path := fetch(f"forecasting/{layout.file}", data_home)):
        if layout.shape and ".txt" in layout.file:
            rows = _tables.read_numbers(path, layout.shape[1])
            times = rows.index
        else:
            table = _tables.read_table(path, "date")
            times = _times.dates(_tables.take(table, "date"))
            rows = _numbers.floats(table)
        if rows.shape != layout.shape:
            raise ValueError(
                f"it has {rows.shape} rows and channels, but should have {layout.shape}. It is "
                "cut off, or another file."
            )
        data = of(name, rows, times, layout)
    # The papers ignore the nine steps that Weather's training rows lack, and most models can't.
    return dataclasses.replace(data, train=data.train.interpolate()) if name == "Weather" else data


def of(name: str, rows: pd.DataFrame, times: pd.Index, layout: Layout | None = None) -> LongHorizon:
    """Split a file's rows, which are indexed by line. Steps that have no row become NaN."""
    layout, length = layout or Layout(), len(rows)
    if length < 10:
        raise ValueError(f"it has {rows.shape} rows and channels, too few to split.")
    if isinstance(times, pd.DatetimeIndex):
        times = times.rename("date")
    unique = without_repeats(rows, times)
    rows = rows.set_axis(times).sort_index(kind="stable")
    # The published splits count the file's rows, not its steps.
    ends = layout.ends or (length * 7 // 10, length - length // 5, length)
    axis = timeline.regular(unique.index, "the file")
    train_end, test_start, end = axis.get_indexer(rows.index[[one - 1 for one in ends]]) + 1
    regular = unique.set_axis(axis) if len(unique) == len(axis) else unique.reindex(axis)
    train = rows[: ends[0]]
    if len(empty := train.columns[train.isna().all()]):
        raise ValueError(f"the column {empty[0]!r} has no value in the training rows. Remove it.")
    # Rounding gives a constant such as 0.1 a deviation just above 0.
    varies = train.max() > train.min()
    return LongHorizon(
        name=name,
        train=regular[:train_end],
        validation=regular[train_end:test_start],
        test=regular[test_start:end],
        rows=rows,
        mean=train.mean().where(varies, train.min()),
        deviation=train.std(ddof=0).where(varies, 0.0),
        window=layout.window,
        horizons=layout.horizons,
    )
