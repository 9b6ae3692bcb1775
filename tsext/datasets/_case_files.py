"""The cases of one `.tsv`, `.ts` or `.arff` file."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsext.core import FloatArray
from tsext.datasets import _numbers, _tables


class Cases(NamedTuple):
    """Arrays of shape (step, channel), with a label each."""

    values: list[FloatArray]
    labels: pd.Series
    is_regression: bool = False


def read_tsv(path: Path) -> Cases:
    """A case on each line, after its class."""
    table = _tables.read_table(path)
    labels = _numbers.floats(table[[0]])[0].reset_index(drop=True).rename(None)
    values = _numbers.floats(table.iloc[:, 1:], may_be_missing=True).to_numpy()
    if not values.size or (labels % 1).any():
        raise ValueError("each line should have a whole number for the class, then the values.")
    return Cases(list(values[..., None]), labels.astype(int))


def read_tagged(path: Path) -> Cases:
    """A `.ts` or `.arff` file: a header of tags, and a case on each line after "@data"."""
    # Some of the archives' comments are not UTF-8. Escapes keep different labels different.
    text = _tables.read_text(path, errors="backslashreplace")
    header, *body = re.split(r"(?im)^[ \t]*@data[ \t]*$", text, maxsplit=1)
    is_arff, cases, labels = path.suffix.lower() == ".arff", list[FloatArray](), {}
    for number, line in enumerate("".join(body).split("\n"), header.count("\n") + 1):
        if not (line := line.strip()) or line.startswith(("#", "%")):
            continue
        channels, _, label = line.rpartition("," if is_arff else ":")
        try:
            cases.append(_arff_case(channels) if is_arff else _ts_case(channels))
        except ValueError as error:
            raise ValueError(f"line {number} is cut off or can't be used: {error}.") from error
        if cases[-1].shape[1] != cases[0].shape[1]:
            raise ValueError(
                f"line {number} has {cases[-1].shape[1]} channels, but the first case has "
                f"{cases[0].shape[1]}. Is the file cut off?"
            )
        labels[number] = label.strip(" \t'\"")
    if not cases:
        raise ValueError("it has no cases after a line '@data'.")
    if _is_set("equallength", header) and len({*map(len, cases)}) > 1:
        raise ValueError("its cases should have one length, but differ.")
    if _is_set("targetlabel", header):
        return Cases(cases, _targets(pd.Series(labels)), is_regression=True)
    return Cases(cases, _classes(pd.Series(labels), header))


def _is_set(tag: str, header: str) -> bool:
    return bool(re.search(rf"(?im)^\s*@{tag}\s+true", header))


def _arff_case(text: str) -> FloatArray:
    return _stack([_floats(one.split(",")) for one in text.strip("'\" ").split("\\n")])


def _ts_case(text: str) -> FloatArray:
    if not text.startswith("("):
        return _stack([_floats(one.split(",")) for one in text.split(":")])
    # With timestamps, a channel is a list of (time,value) pairs, and times have colons too.
    channels = [re.findall(r"\(([^()]*),([^(),]*)", one) for one in re.split(r"\)\s*:", text)]
    times = [[time.strip() for time, _ in pairs] for pairs in channels]
    values = [_floats([value for _, value in pairs]) for pairs in channels]
    if all(one == times[0] for one in times):
        return _stack(values)
    parse = pd.to_numeric if re.fullmatch(r"[-\d.]\d*\.?\d*", times[0][0]) else pd.to_datetime
    columns = map(pd.Series, values, map(parse, times))
    return np.asarray(pd.concat(columns, axis=1, sort=True))


def _floats(cells: list[str]) -> FloatArray:
    return np.array([np.nan if cell.strip() == "?" else float(cell) for cell in cells])


def _stack(channels: list[FloatArray]) -> FloatArray:
    if len(lengths := set(map(len, channels))) > 1:
        raise ValueError(
            f"its channels have unequal lengths, {sorted(lengths)}. Resample them to one rate"
        )
    return np.column_stack(channels)


def _targets(labels: pd.Series) -> pd.Series:
    if (is_bad := pd.to_numeric(labels, errors="coerce").isna()).any():
        line = is_bad.idxmax()
        raise ValueError(f"line {line} ends in {labels[line][:40]!r}, where its target belongs.")
    return pd.Series([float(label) for label in labels])


def _classes(labels: pd.Series, header: str) -> pd.Series:
    lists = re.findall(r"(?im)^\s*(?:@classlabel\s+true|@attribute[^{\n]*\{)([^}\n]*)", header)
    if not lists:
        raise ValueError("its header lists no classes, and has no '@targetLabel true'.")
    declared = [name.strip("'\"") for name in re.findall(r"'[^']*'|\"[^\"]*\"|[^\s,]+", lists[-1])]
    # Some files spell a class in another case than their header does.
    spellings = {name.lower(): name for name in declared}
    classes = labels.where(labels.isin(declared), labels.str.lower().map(spellings))
    if classes.isna().any():
        line = classes.isna().idxmax()
        raise ValueError(
            f"the class {labels[line][:40]!r} is not among those in its header. Is line {line} "
            "cut off?"
        )
    return classes.reset_index(drop=True)
