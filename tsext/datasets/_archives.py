"""The UCR, UEA and regression archives, as `.tsv`, `.ts` or `.arff` files."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsext.core import FloatArray
from tsext.datasets import _tables
from tsext.datasets._files import DataError, DataUnavailableError, Folder, fetch, find, reading
from tsext.datasets._kinds import CaseSet, as_panel

SUFFIXES = (".tsv", ".ts", ".arff")


class _Part(NamedTuple):
    cases: list[FloatArray]
    labels: pd.Series
    is_regression: bool = False


def load(archive: str, name: str, data_home: Folder) -> CaseSet:
    """A set in the first format that the folder has; downloads are `.ts` files."""
    stem = f"{archive}/{name}/{name}"
    suffix = next((one for one in SUFFIXES if find(f"{stem}_TRAIN{one}", data_home)), ".ts")
    return _pair(*(fetch(f"{stem}_{part}{suffix}", data_home) for part in ("TRAIN", "TEST")))


def read(path: Path) -> CaseSet:
    """A set by the path of either of its two files."""
    stem = re.sub(r"_(TRAIN|TEST)$", "", path.stem)
    paths = [path.with_stem(f"{stem}_{part}") for part in ("TRAIN", "TEST")]
    for one in paths:
        if not one.is_file():
            raise DataUnavailableError(f"A set is a TRAIN and a TEST file, but {one} is missing.")
    return _pair(*paths)


def _pair(train_path: Path, test_path: Path) -> CaseSet:
    train, test = _read(train_path), _read(test_path)
    # A table's cases all have its width; the other formats' have their own lengths.
    axis, what = (0, "steps") if train_path.suffix == ".tsv" else (1, "channels")
    if len(sizes := {part.cases[0].shape[axis] for part in (train, test)}) > 1:
        raise DataError(f"{train_path} and {test_path} differ in their {what}: {sorted(sizes)}.")
    cases = train.cases + test.cases
    # NaN pads a short case, unless the set has missing values within cases too.
    ends = [int(np.flatnonzero(~np.isnan(case).all(axis=1)).max(initial=0)) + 1 for case in cases]
    trimmed = [case[:end] for case, end in zip(cases, ends, strict=True)]
    if not any(np.isnan(case).any() for case in trimmed):
        cases = trimmed
    return CaseSet(
        name=train_path.stem.removesuffix("_TRAIN"),
        X_train=as_panel(cases[: len(train.cases)]),
        y_train=train.labels,
        X_test=as_panel(cases[len(train.cases) :]),
        y_test=test.labels,
        is_regression=train.is_regression,
    )


def _read(path: Path) -> _Part:
    with reading(path):
        return _read_tsv(path) if path.suffix == ".tsv" else _read_through_sktime(path)


def _read_tsv(path: Path) -> _Part:
    table = _tables.read_table(path)
    labels = _tables.floats(table[[0]])[0].reset_index(drop=True).rename(None)
    values = _tables.floats(table.iloc[:, 1:], may_be_missing=True).to_numpy()
    if not values.size or (labels % 1).any():
        raise ValueError("each line should have a whole number for the class, then the values.")
    return _Part(list(values[..., None]), labels.astype(int))


def _read_through_sktime(path: Path) -> _Part:
    from sktime.datasets import load_from_arff_to_dataframe, load_from_tsfile_to_dataframe

    header = re.split(r"(?im)^\s*@data\s*$", _tables.read_text(path), maxsplit=1)
    if len(header) < 2 or not header[1].strip():
        raise ValueError("it has no cases after a line '@data'.")
    try:
        if path.suffix == ".arff":
            nested, y = load_from_arff_to_dataframe(str(path))
        else:
            nested, y = load_from_tsfile_to_dataframe(str(path), encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise ValueError(f"a line is cut off or malformed ({error}).") from error
    cases = [np.column_stack(row).astype(float) for row in nested.to_numpy()]
    if re.search(r"(?im)^\s*@equallength\s+true", header[0]) and len({*map(len, cases)}) > 1:
        raise ValueError("its cases should have one length, but differ.")
    if re.search(r"(?im)^\s*@targetlabel\s+true", header[0]):
        return _Part(cases, pd.Series(y.astype(float)), is_regression=True)
    lists = re.findall(r"(?im)^\s*(?:@classlabel\s+true|@attribute[^{\n]*\{)([^}\n]*)", header[0])
    if not lists:
        raise ValueError("its header lists no classes, and has no '@targetLabel true'.")
    # sktime puts the labels of a .ts file in lower case.
    declared = {label.lower(): label for label in lists[-1].replace(",", " ").split()}
    labels = pd.Series(y).str.lower().map(declared)
    for label in y[labels.isna()][:1]:
        raise ValueError(f"the class {str(label)!r} is not among those in its header.")
    return _Part(cases, labels)
