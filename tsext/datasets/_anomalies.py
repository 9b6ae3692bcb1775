"""SMD, SMAP, MSL, NAB, the UCR anomaly archive and SKAB."""

import json
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tsext.core import IntArray
from tsext.datasets import _numbers, _tables, _times
from tsext.datasets._files import DataError, Folder, fetch, reading
from tsext.datasets._kinds import Anomalies

SMD = [
    f"machine-{group}-{number}"
    for group, count in ((1, 8), (2, 9), (3, 11))
    for number in range(1, count + 1)
]
SKAB = [
    f"{group}/{number}"
    for group, numbers in (("other", range(1, 15)), ("valve1", range(16)), ("valve2", range(4)))
    for number in numbers
]
#: The series of the UCR anomaly archive that have an address.
UCR = [
    "135_UCR_Anomaly_InternalBleeding16_1200_4187_4199",
    "136_UCR_Anomaly_InternalBleeding17_1600_3198_3309",
    "137_UCR_Anomaly_InternalBleeding18_2300_4485_4587",
    "138_UCR_Anomaly_InternalBleeding19_3000_4187_4197",
]
SKAB_NORMAL = "anomaly-free/anomaly-free"
_SKAB_TRAINING_ROWS = 400


def load_smd(name: str, data_home: Folder) -> Anomalies:
    """A machine. The detail "channels" lists the columns that the publisher blames."""
    folder, parts = "anomaly/ServerMachineDataset", []
    for part, width in (("train", 38), ("test", 38), ("test_label", 1)):
        with reading(path := fetch(f"{folder}/{part}/{name}.txt", data_home)):
            table = _tables.read_numbers(path, width)
            parts.append(table if width > 1 else _numbers.flags(table[0]))
    train, test, labels = parts
    if len(labels) != len(test):
        raise DataError(
            f"{path} has {len(labels)} labels for {len(test)} test rows. One file is cut off."
        )
    channels: list[tuple[int, ...]] = [()] * (len(train) + len(test))
    with reading(path := fetch(f"{folder}/interpretation_label/{name}.txt", data_home)):
        for line in _tables.read_text(path).split():
            if not re.fullmatch(r"\d+-\d+:\d+(,\d+)*", line):
                raise ValueError(f"it has {line!r}, where a line such as 246-252:1,2 belongs.")
            start, stop, *numbers = map(int, re.split("[-:,]", line))
            for step in range(start, min(stop, len(test))):
                channels[len(train) + step] = tuple(number - 1 for number in numbers)
    values, labels = pd.concat([train, test]), np.r_[np.zeros(len(train)), labels]
    return Anomalies.of(name, values, labels, len(train), channels=pd.Series(channels))


def telemanom_labels(craft: str, data_home: Folder) -> dict[str, tuple[int, list[list[int]]]]:
    """By channel, the test length and the anomalous ranges; P-2's two rows are joined."""
    with reading(path := fetch("anomaly/telemanom/labeled_anomalies.csv", data_home)):
        table = _tables.read_table(path, "chan_id").rename(columns=str.lower)
        return {
            str(name): (
                int(rows["num_values"].iloc[0]),
                [pair for text in rows["anomaly_sequences"] for pair in json.loads(text)],
            )
            for name, rows in table[table["spacecraft"] == craft].groupby("chan_id")
        }


def load_telemanom(craft: str, name: str, data_home: Folder) -> Anomalies:
    """A channel of SMAP or MSL. Column 0 is the telemetry, and the others are commands."""
    (length, ranges), width = telemanom_labels(craft, data_home)[name], {"SMAP": 25, "MSL": 55}
    parts = []
    for part in ("train", "test"):
        with reading(path := fetch(f"anomaly/telemanom/data/{part}/{name}.npy", data_home)):
            parts.append(values := np.load(path))
            expected = (length if part == "test" else len(values), width[craft])
            if values.shape != expected:
                raise ValueError(f"it has the shape {values.shape}, but should have {expected}.")
    labels = np.r_[np.zeros(len(parts[0])), _marked(length, ranges)]
    return Anomalies.of(name, np.concatenate(parts), labels, len(parts[0]))


def nab_windows(data_home: Folder) -> dict[str, list[list[str]]]:
    """By series, the first and last time of each anomalous window."""
    with reading(path := fetch("anomaly/NAB/labels/combined_windows.json", data_home)):
        windows = json.loads(_tables.read_text(path))
        return {file.removesuffix(".csv"): pairs for file, pairs in windows.items()}


def load_nab(name: str, data_home: Folder) -> Anomalies:
    """A series that trains on its probationary period. The detail "point" is the raw label."""
    windows = nab_windows(data_home)[name]
    with reading(path := fetch("anomaly/NAB/labels/combined_labels.json", data_home)):
        points = pd.to_datetime(json.loads(_tables.read_text(path))[f"{name}.csv"])
    with reading(path := fetch(f"anomaly/NAB/data/{name}.csv", data_home)):
        table = _tables.read_table(path, "timestamp")
        times = _times.dates(_tables.take(table, "timestamp"))
        labels = np.zeros(len(table), dtype=bool)
        for first, last in windows:
            if not (within := (times >= first) & (times <= last)).any():
                raise ValueError(f"it has no row in the anomaly at {first}. Is it cut off?")
            labels |= within
        values = _numbers.floats(_tables.take(table, "value").to_frame("value"))
        cut = int(0.15 * min(len(table), 5000))
        return Anomalies.of(name, values, labels, cut, time=times, point=times.isin(points))


def load_ucr(name: str, data_home: Folder) -> Anomalies:
    """A series whose name ends in the training length and the anomaly's two ends."""
    if not (match := re.search(r"_(\d+)_(\d+)_(\d+)$", name)):
        raise ValueError(f"{name!r} should be the file's whole name, which ends in three numbers.")
    cut, *ends = map(int, match.groups())
    with reading(path := fetch(f"anomaly/ucr_anomaly/{name}.txt", data_home)):
        # Some of the archive's files have all values on one line.
        values = pd.DataFrame(np.array(_tables.read_text(path).split(), dtype=float))
        values = _numbers.floats(values.set_axis(values.index + 1))
        return Anomalies.of(name, values, _marked(len(values), [ends]), cut)


def load_skab(name: str, data_home: Folder) -> Anomalies:
    """A run whose first 400 rows are the training part. "changepoint" is among the details."""
    with reading(path := fetch(f"changepoint/SKAB/data/{name}.csv", data_home)):
        table = _tables.read_table(path, "datetime")
        times = _times.dates(_tables.take(table, "datetime"))
        labels, changes = (
            np.zeros(len(table), int)
            if name == SKAB_NORMAL
            else _numbers.flags(_tables.take(table, column))
            for column in ("anomaly", "changepoint")
        )
        if table.shape[1] != 8:
            raise ValueError(f"it has {table.shape[1]} sensors, but should have 8.")
        values = _numbers.floats(table)
        return Anomalies.of(
            name, values, labels, _SKAB_TRAINING_ROWS, time=times, changepoint=changes
        )


def _marked(length: int, ranges: Iterable[Sequence[int]]) -> IntArray:
    """Labels from ranges that include both ends."""
    labels = np.zeros(length, dtype=int)
    for first, last in ranges:
        if last > length:
            raise ValueError(f"it has {length} steps, but an anomaly up to {last}. Is it cut off?")
        labels[first : last + 1] = 1
    return labels
