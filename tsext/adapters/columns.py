"""Matching columns with those of training, and turning categories into numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray

#: For each covariate that holds categories, those seen in training.
Categories = Mapping[Any, Sequence[Any]]

# Rarer categories get no column of their own, which keeps the memory near the input's.
_MOST_INDICATORS = 64


def column_order(given: Sequence[Any], expected: Sequence[Any], label: str) -> IntArray | None:
    """Where the columns seen in training are among `given`, by name; None if in that order."""
    given, expected = list(given), list(expected)
    if given == expected:
        return None
    if len(given) != len(expected) or set(given) != set(expected):
        raise ValueError(
            f"The columns of {label} are {given}, but training had {expected}. Pass the same "
            "columns, in any order."
        )
    return np.array([given.index(name) for name in expected])


def reorder(values: NDArray[Any], order: IntArray | None, *, undo: bool = False) -> NDArray[Any]:
    """Put the last axis in a `column_order`, or back."""
    return values if order is None else values.take(np.argsort(order) if undo else order, axis=-1)


def categories_in(column: Any, *, as_codes: bool) -> list[Any]:
    """The categories of a covariate, in an order that does not depend on that of its rows."""
    counts = pd.Series(column).value_counts()
    found = sorted(counts.index[counts > 0].tolist(), key=str)
    if not as_codes:
        found = sorted(found, key=lambda one: -counts.at[one])[:_MOST_INDICATORS]
    return found


def encoded_names(names: Sequence[Any], categories: Categories, *, as_codes: bool) -> list[Any]:
    """The names of the columns that `encode` gives."""
    if as_codes:
        return list(names)
    return [
        f"{name}={category}" if name in categories else name
        for name in names
        for category in categories.get(name, [None])
    ]


def encode(columns: Mapping[Any, Any], categories: Categories, *, as_codes: bool) -> FloatArray:
    """Covariates as floats, with each categorical one as a code or a column for each category.

    A category that training lacked gets the code after the last, or 0 in all columns.
    """
    parts = []
    for name, column in columns.items():
        if name not in categories:
            parts.append(pd.Series(column).to_numpy(dtype=float, na_value=np.nan)[:, None])
            continue
        known, (codes, found) = categories[name], pd.factorize(column)
        places = pd.Index(known, dtype=object).get_indexer(pd.Index(found, dtype=object))
        numbers = np.r_[np.where(places < 0, len(known), places), 0][codes][:, None]
        part = numbers if as_codes else numbers == np.arange(len(known))
        parts.append(np.where(codes[:, None] < 0, np.nan, part))
    return np.hstack(parts)
