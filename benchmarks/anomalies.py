"""The anomaly and change-point sets, and validation cases made from their training parts alone."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from protocol import data_path

SETS = ("SMD", "SMAP/MSL", "SKAB", "NAB", "UCR")


class Case(NamedTuple):
    """(time, channel) training and test values, and a label for each test step."""

    name: str
    train: np.ndarray
    test: np.ndarray
    labels: np.ndarray


def load(name: str) -> list[Case]:
    return list(dict(zip(SETS, (_smd, _telemanom, _skab, _nab, _ucr), strict=True))[name]())


def _marked(length: int, ranges: list) -> np.ndarray:
    """Labels from ranges that include both ends."""
    labels = np.zeros(length)
    for first, last in ranges:
        labels[first : last + 1] = 1
    return labels


def _smd():
    folder = data_path("anomaly", "ServerMachineDataset")
    for path in sorted((folder / "test_label").iterdir()):
        parts = (next((folder / part).glob(f"{path.name}*")) for part in ("train", "test"))
        yield Case(
            path.stem, *(pd.read_csv(p, header=None).to_numpy() for p in parts), np.loadtxt(path)
        )


def _telemanom():
    folder = data_path("anomaly", "telemanom")
    ranges = pd.read_csv(folder / "labeled_anomalies.csv", index_col=0)["anomaly_sequences"]
    for path in sorted((folder / "data" / "test").iterdir()):
        train, test = np.load(folder / "data" / "train" / path.name), np.load(path)
        yield Case(path.stem, train, test, _marked(len(test), json.loads(ranges[path.stem])))


def _skab():
    """SKAB's own protocol: the first 400 rows of each file are for training."""
    for path in sorted(data_path("changepoint", "SKAB", "data").glob("*/[0-9]*.csv")):
        table = pd.read_csv(path, sep=";", index_col=0)
        values, labels = table.iloc[:, :-2].to_numpy(), table["anomaly"].to_numpy()
        yield Case(f"{path.parent.name}/{path.stem}", values[:400], values[400:], labels[400:])


def _nab():
    """NAB's probationary period is for training, and the rows are taken as steps."""
    folder = data_path("anomaly", "NAB")
    windows = json.loads((folder / "labels" / "combined_windows.json").read_text())
    for path in sorted((folder / "data").glob("*/*.csv")):
        table = pd.read_csv(path, parse_dates=["timestamp"])
        labels = np.zeros(len(table))
        for first, last in windows[f"{path.parent.name}/{path.name}"]:
            labels[table["timestamp"].between(first, last)] = 1
        values, cut = table[["value"]].to_numpy(float), int(0.15 * min(len(table), 5000))
        yield Case(path.stem, values[:cut], values[cut:], labels[cut:])


def _ucr():
    for path in sorted(data_path("anomaly", "ucr_anomaly").iterdir()):
        values, (cut, *ends) = np.loadtxt(path)[:, None], map(int, path.stem.split("_")[-3:])
        yield Case(path.stem, values[:cut], values[cut:], _marked(len(values), [ends])[cut:])


def segmentations() -> dict[str, tuple[np.ndarray, list[int]]]:
    """TSSB's series with their change points."""
    folder = data_path("changepoint", "TSSB")
    rows = [line.split(",") for line in (folder / "desc.txt").read_text().split()]
    return {
        name: (np.loadtxt(folder / f"{name}.txt"), [*map(int, cuts)]) for name, _, *cuts in rows
    }


def for_validation(name: str, repeats: int = 2) -> list[Case]:
    """Each training part cut in two, with made-up anomalies in the second; no test value is read.

    SKAB's training parts are too short to cut, so stretches of its anomaly-free run stand in.
    """
    if name == "SKAB":
        path = data_path("changepoint", "SKAB", "data", "anomaly-free", "anomaly-free.csv")
        runs = np.split(pd.read_csv(path, sep=";", index_col=0).to_numpy()[:8800], 8)
        pairs = [(f"run {number}", run[:400], run[400:]) for number, run in enumerate(runs)]
    else:
        pairs = [(c.name, *np.split(c.train, [int(0.55 * len(c.train))])) for c in load(name)]
    rng = np.random.default_rng(0)
    return [
        Case(key, train, *_disturbed(train, held, rng))
        for key, train, held in pairs
        for _ in range(repeats)
    ]


def _disturbed(train: np.ndarray, held: np.ndarray, rng: np.random.Generator) -> tuple:
    """Disturb about a tenth of the steps: shifts, bursts, noise, stuck and displaced stretches."""
    values, labels, length = held.copy(), np.zeros(len(held)), len(held)
    # Flags and constants are not what breaks.
    measured = np.flatnonzero([len(np.unique(column)) > 2 for column in train.T])
    measured = measured if len(measured) else np.array([0])
    while labels.mean() < 0.08:
        size = int(np.exp(rng.uniform(0, np.log(length / 10))))
        start, other = rng.integers(length - size, size=2)
        columns = rng.choice(measured, rng.integers(1, len(measured) // 4 + 2), replace=False)
        rows = slice(start, start + size)
        part, deviation = values[rows, columns], train[:, columns].std(axis=0)
        strength = np.where(deviation > 0, deviation, 0.2) * np.exp(
            rng.uniform(0.3, 2.3, len(columns))
        )
        kind = rng.integers(5 if size >= 20 else 3)
        changed = [
            part + strength * rng.choice([-1, 1], len(columns)),
            part + strength * np.abs(rng.normal(size=(size, 1))),
            part + strength * rng.normal(size=part.shape) / 2,
            part[:1] + 0 * part,
            held[other : other + size, columns],
        ][kind]
        if np.abs(changed - part).mean() > 0.1 * strength.mean():
            values[rows, columns], labels[rows] = changed, 1
    return values, labels
