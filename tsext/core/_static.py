"""Static features as columns of numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core._panel import Panel
from tsext.core._record import FloatArray
from tsext.core._scaling import divide, moments

#: By feature: the mean and deviation of numbers, or each category's code, counted from 1.
StaticFeatures = Mapping[str, Any]


def describe_static(panel: Panel, most_categories: int | None = None) -> dict[str, Any]:
    """What `encode_static` needs to know of the training series' features; numbers come first.

    Of more than `most_categories`, the most frequent ones that several series share are kept.
    """
    numbers, categories = {}, {}
    for name in panel.static:
        column = _column(panel, name)
        if not _is_text(column).any():
            numbers[name] = moments(column.astype(float)[:, None])
            continue
        levels, counts = np.unique(column.astype(str), return_counts=True)
        if most_categories and len(levels) > most_categories:
            frequent = np.argsort(-counts, kind="stable")[:most_categories]
            levels = levels[np.sort(frequent[counts[frequent] > 1])]
        categories[name] = {level: code for code, level in enumerate(levels.tolist(), 1)}
    return numbers | categories


def encode_static(panel: Panel, features: StaticFeatures, *, one_hot: bool) -> FloatArray:
    """(series, column) standardised numbers, then each category as a code or as 0 and 1 columns.

    A missing number and an unseen category are 0.
    """
    columns = [np.empty((len(panel), 0))]
    for name, known in features.items():
        column = _column(panel, name)
        if isinstance(known, dict):
            labels, places = np.unique(column.astype(str), return_inverse=True)
            codes = np.array([known.get(label, 0) for label in labels.tolist()])[places, None]
            columns.append(codes == np.arange(1, len(known) + 1) if one_hot else codes)
            continue
        if (is_text := _is_text(column)).any():
            number = int(is_text.argmax())
            raise ValueError(
                f"The static covariate {name!r} held numbers in training, but is "
                f"{str(column[number])!r} in {panel[number].label}."
            )
        columns.append(np.nan_to_num(divide(column.astype(float)[:, None] - known[0], known[1])))
    return np.hstack(columns, dtype=np.float32)


def _is_text(column: NDArray[Any]) -> NDArray[np.bool_]:
    if column.dtype != object:
        return np.full(len(column), column.dtype.kind == "U")
    return np.array([isinstance(value, str) for value in column])


def _column(panel: Panel, name: str) -> NDArray[Any]:
    column = panel.static.get(name, np.full(len(panel), None))
    if column.dtype == object and (is_absent := np.array([one is None for one in column])).any():
        raise ValueError(
            f"The static covariate {name!r} is absent from {panel[int(is_absent.argmax())].label}. "
            "Give it to every series, or train with use_static_covariates=False."
        )
    return column
