"""The UCR, UEA and regression archives, as `.tsv`, `.ts` or `.arff` files."""

import re
from pathlib import Path

import numpy as np

from tsext.datasets._case_files import Cases, read_tagged, read_tsv
from tsext.datasets._files import DataError, DataUnavailableError, Folder, fetch, find, reading
from tsext.datasets._kinds import CaseSet, as_panel

SUFFIXES = (".tsv", ".ts", ".arff")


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
    if len(sizes := {part.values[0].shape[axis] for part in (train, test)}) > 1:
        raise DataError(f"{train_path} and {test_path} differ in their {what}: {sorted(sizes)}.")
    cases = train.values + test.values
    # NaN pads a short case, unless the set has missing values within cases too.
    ends = [int(np.flatnonzero(~np.isnan(case).all(axis=1)).max(initial=0)) + 1 for case in cases]
    trimmed = [case[:end] for case, end in zip(cases, ends, strict=True)]
    if not any(np.isnan(case).any() for case in trimmed):
        cases = trimmed
    return CaseSet(
        name=train_path.stem.removesuffix("_TRAIN"),
        X_train=as_panel(cases[: len(train.values)]),
        y_train=train.labels,
        X_test=as_panel(cases[len(train.values) :]),
        y_test=test.labels,
        is_regression=train.is_regression,
    )


def _read(path: Path) -> Cases:
    with reading(path):
        return read_tsv(path) if path.suffix.lower() == ".tsv" else read_tagged(path)
