"""Static covariates as a row of numbers: scaled numeric features, then category codes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tsext.core import FloatArray, Record, divide, moments

#: By feature: the mean and deviation of numbers, or each category's code, counted from 1.
Features = Mapping[str, Any]


def describe(records: Sequence[Record]) -> dict[str, Any]:
    """What `encode` needs to know of the training series' features."""
    numbers, categories = {}, {}
    for name in dict.fromkeys(name for record in records for name in record.static):
        column = [_feature(record, name) for record in records]
        if any(isinstance(value, str) for value in column):
            levels = sorted(set(map(str, column)))
            categories[name] = {level: code for code, level in enumerate(levels, 1)}
        else:
            numbers[name] = moments(np.array(column)[:, None])
    return numbers | categories


def category_counts(features: Features) -> list[int]:
    """How many categories each categorical feature has."""
    return [len(known) for known in features.values() if isinstance(known, dict)]


def encode(record: Record, features: Features) -> FloatArray:
    """A series' features; a missing number and an unseen category are 0."""
    row = []
    for name, known in features.items():
        value = _feature(record, name)
        if isinstance(known, dict):
            row.append(float(known.get(str(value), 0)))
        elif isinstance(value, str):
            raise ValueError(
                f"The static covariate {name!r} held numbers in training, but is {value!r} in "
                f"{record.label}."
            )
        else:
            row.append(divide(value - known[0], known[1])[0])
    return np.nan_to_num(np.array(row, dtype=np.float32))


def _feature(record: Record, name: str) -> float | str:
    if name not in record.static:
        raise ValueError(
            f"The static covariate {name!r} is absent from {record.label}. Give it to every "
            "series, or train with use_static_covariates=False."
        )
    return record.static[name]
