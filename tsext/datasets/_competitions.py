"""M4 and the Monash archive."""

from pathlib import Path

import numpy as np
import pandas as pd

from tsext.datasets import _numbers, _tables
from tsext.datasets._files import DataError, Folder, fetch, find, reading
from tsext.datasets._kinds import Competition, hold_out
from tsext.datasets._zenodo import RECORDS

#: The number of series, the horizon and the competition's season.
M4 = {
    "Yearly": (23000, 6, 1),
    "Quarterly": (24000, 8, 4),
    "Monthly": (48000, 18, 12),
    "Weekly": (359, 13, 1),
    "Daily": (4227, 14, 1),
    "Hourly": (414, 48, 24),
}
_SEASONS = {
    "quarterly": 4,
    "monthly": 12,
    "weekly": 52,
    "daily": 7,
    "hourly": 24,
    "half_hourly": 48,
    "10_minutes": 144,
    "minutely": 1440,
}
# For the files that state none, from the experiments in the archive's repository, TSForecasting.
_MONASH_HORIZONS = {
    "solar_weekly": 5,
    **dict.fromkeys(("dominick", "electricity_weekly", "kaggle_web_traffic_weekly"), 8),
    **dict.fromkeys(("nn5_weekly", "traffic_weekly"), 8),
    **dict.fromkeys(("car_parts", "fred_md", "hospital"), 12),
    "pedestrian_counts": 24,
    **dict.fromkeys(("bitcoin", "covid_deaths", "saugeenday", "sunspot"), 30),
    **dict.fromkeys(("temperature_rain", "us_births", "vehicle_trips", "weather"), 30),
    **dict.fromkeys(("electricity_hourly", "kdd_cup_2018", "rideshare", "traffic_hourly"), 168),
    **dict.fromkeys(("australian_electricity_demand", "elecdemand"), 336),
    "solar_10_minutes": 1008,
}


def load_m4(name: str, data_home: Folder) -> Competition:
    """One frequency of M4."""
    count, horizon, season = M4[name]
    with reading(path := fetch(f"m4/Train/{name}-train.csv", data_home)):
        train = _read_m4(path, count)
    with reading(path := fetch(f"m4/Test/{name}-test.csv", data_home)):
        test = _read_m4(path, count)
        for key in train:
            if len(test.get(key, ())) != horizon:
                raise ValueError(f"it should have {horizon} values for the series {key}.")
    return Competition(
        name=name,
        **hold_out([np.r_[train[key], test[key]] for key in train], horizon),
        attributes=pd.DataFrame({"series_name": list(train)}),
        horizon=horizon,
        season_length=season,
    )


def monash_names() -> list[str]:
    """The archive's sets, by the short names that `load_monash` takes."""
    return sorted({stem.partition("_dataset")[0] for stem in RECORDS["monash"]})


def load_monash(name: str, data_home: Folder, horizon: int | None = None) -> Competition:
    """A set by its file's name, or by the part before "_dataset".

    Of a set with two files, a short name means the one without missing values, which the
    archive's own experiments use.
    """
    stems = [f"{name}_dataset", f"{name}_dataset_without_missing_values", name]
    at_hand = [stem for stem in stems if find(f"monash/{stem}.tsf", data_home)]
    published = [stem for stem in stems if stem in RECORDS["monash"]]
    stem = [*at_hand, *published, name if "_dataset" in name else stems[0]][0]
    return read_tsf(fetch(f"monash/{stem}.tsf", data_home), horizon)


def read_tsf(path: Path, horizon: int | None = None) -> Competition:
    """A `.tsf` file. The horizon is by default its own, else the archive's, else one season."""
    from sktime.datasets import load_tsf_to_dataframe

    with reading(path):
        table, about = load_tsf_to_dataframe(str(path), np.nan, return_type="default_tsf")
        series = [np.asarray(one, dtype=float) for one in table.pop("series_value")]
        if about["contain_equal_length"] and len(lengths := set(map(len, series))) > 1:
            raise ValueError(
                f"its series should have one length, but have {min(lengths)} to {max(lengths)} "
                "steps. Is it cut off?"
            )
        if not about["contain_equal_length"] and not path.read_bytes().endswith((b"\n", b"\r")):
            raise ValueError("its last series may be cut off. If it is whole, add a line break.")
        season = _SEASONS.get(about["frequency"], 1)
    name, is_archived, _ = path.stem.partition("_dataset")
    published = _MONASH_HORIZONS.get(name) if is_archived else None
    horizon = horizon or about["forecast_horizon"] or published or season
    # Outside `reading`, as a horizon that is too long is no reason to delete a download.
    try:
        parts = hold_out(series, horizon)
    except ValueError as error:
        raise DataError(f"Can't split {path}: {error} Give a shorter horizon.") from error
    return Competition(
        name=path.name, **parts, attributes=table, horizon=horizon, season_length=season
    )


def _read_m4(path: Path, count: int) -> dict[str, np.ndarray]:
    table = _tables.read_table(path, "V1", decimal=".")
    names = _tables.take(table, "V1").astype(str).str.strip()
    # V9 comes before V10, in whatever order the columns were saved.
    table = table[sorted(table, key=lambda name: (len(name), name))]
    values = _numbers.floats(table, may_be_missing=True).to_numpy()
    if (len(names), names.nunique()) != (count, count):
        raise ValueError(
            f"it has {names.nunique()} series on {len(names)} lines, but should have {count}."
        )
    is_empty = np.isnan(values)
    for row in np.flatnonzero((is_empty[:, :-1] & ~is_empty[:, 1:]).any(axis=1))[:1]:
        raise ValueError(f"line {table.index[row]} has an empty cell between its values.")
    return {name: row[~np.isnan(row)] for name, row in zip(names, values, strict=True)}
