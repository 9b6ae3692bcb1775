"""TSSB and TCPD."""

import json
import re
from pathlib import Path

import pandas as pd

from tsext.datasets import _tables
from tsext.datasets._checksums import CHECKSUMS
from tsext.datasets._files import Folder, fetch, reading
from tsext.datasets._kinds import ChangePoints

#: The series that TCPD's repository holds. Its scripts build the other ten.
TCPD = [Path(file).stem for file in CHECKSUMS if file.startswith("changepoint/TCPD/datasets/")]


def tssb_descriptions(data_home: Folder) -> dict[str, list[int]]:
    """By series, the window and then the change points."""
    with reading(path := fetch("changepoint/TSSB/desc.txt", data_home)):
        return {name: [int(window), *map(int, points)] for name, window, *points in _rows(path)}


def load_tssb(name: str, data_home: Folder) -> ChangePoints:
    """A series, with its true change points as the annotator "truth"."""
    window, *points = tssb_descriptions(data_home)[name]
    with reading(path := fetch("changepoint/TSSB/properties.txt", data_home)):
        classes = {row[0]: row[4:] for row in _rows(path)}[name]
    with reading(path := fetch(f"changepoint/TSSB/{name}.txt", data_home)):
        values = _tables.read_numbers(path, 1)
        return ChangePoints(
            name=name, values=values, annotations={"truth": points}, window=window, classes=classes
        )


def load_tcpd(name: str, data_home: Folder) -> ChangePoints:
    """A series with its annotators' change points; nulls become NaN."""
    with reading(path := fetch("changepoint/TCPD/annotations.json", data_home)):
        annotations = dict(json.loads(_tables.read_text(path)))
    if name not in annotations:
        raise ValueError(f"TCPD has no series {name!r}. It has: {', '.join(annotations)}.")
    with reading(path := fetch(f"changepoint/TCPD/datasets/{name}/{name}.json", data_home)):
        content = json.loads(_tables.read_text(path))
        channels = content["series"]
        labels = [one.get("label", f"V{number}") for number, one in enumerate(channels, 1)]
        values = pd.DataFrame([one["raw"] for one in channels], labels, dtype=float).T
        if any(len(one["raw"]) != content["n_obs"] for one in channels):
            raise ValueError(f"each of its channels should have {content['n_obs']} values.")
        return ChangePoints(
            name=name,
            values=values,
            annotations=annotations[name],
            times=content["time"].get("raw"),
        )


def _rows(path: Path) -> list[list[str]]:
    """The cells of lines that differ in length."""
    lines = _tables.read_text(path).splitlines()
    return [cells for line in lines if (cells := re.findall(r'[^\s,;"]+', line))]
