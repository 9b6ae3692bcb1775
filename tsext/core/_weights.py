"""Weights of cases and of classes."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tsext.core._record import FloatArray, IntArray

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None

# However rare a class, a draw has this share of the cases, and this many for each class.
_LEAST_SHARE, _LEAST_PER_CLASS = 0.1, 10


def check_sample_weight(weights: FloatArray, n_cases: int) -> None:
    """Refuse anything but one finite weight of at least 0 for each case, not all of them 0."""
    if weights.shape != (n_cases,):
        raise ValueError(
            f"sample_weight must hold one number for each of the {n_cases} series, but has the "
            f"shape {weights.shape}."
        )
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        number = is_valid.argmin()
        raise ValueError(
            f"sample_weight must be finite and at least 0, but is {weights[number]} for "
            f"series {number}."
        )
    if not weights.any():
        raise ValueError("sample_weight is 0 for every series. Give some a positive weight.")


def with_class_weight(
    weights: FloatArray, labels: IntArray, classes: Sequence[Any], class_weight: ClassWeight
) -> FloatArray:
    """Multiply the cases' weights by those of their classes, which `labels` number."""
    totals = np.bincount(labels, weights)
    if not totals.all():
        label = classes[int(totals.argmin())]
        raise ValueError(
            f"sample_weight is 0 for every series of the class {label!r}. Leave those series out."
        )
    if isinstance(class_weight, str):
        return np.asarray(weights / totals[labels])
    given = class_weight or {}
    # A fold of a cross-validation may lack a class, so a spare label alone is no mistake.
    if (unknown := given.keys() - set(classes)) and set(classes) - given.keys():
        raise ValueError(
            f"class_weight has the label {unknown.pop()!r}, but the classes are {list(classes)}."
        )
    for label, weight in given.items():
        if not (isinstance(weight, numbers.Real) and 0 < float(weight) < np.inf):
            raise ValueError(f"class_weight must be above 0, but is {weight!r} for {label!r}.")
    return np.asarray(weights * np.array([given.get(label, 1.0) for label in classes])[labels])


def draw_by_weight(
    weights: FloatArray | None, targets: NDArray[Any], rng: np.random.Generator
) -> IntArray:
    """The numbers of a sample in which each case comes about as often as its weight.

    A model that fits its training data exactly, as trees and networks do, ignores weights in its
    loss. It does respond to a sample that leaves out light cases. Without weights the sample is
    every case once. If the targets are class numbers, it holds every class.
    """
    if weights is None:
        return np.arange(len(targets))
    classes = np.unique(targets) if targets.dtype.kind == "i" else targets[:0]
    least = min(max(_LEAST_SHARE * len(weights), _LEAST_PER_CLASS * len(classes)), len(weights))
    size = max(round(max(weights.sum(), least)), 1)
    # Evenly spaced picks from cases in order of their targets keep each class's share exact.
    order = np.lexsort((rng.random(len(targets)), targets))
    ends = np.cumsum(weights[order])
    picks = order[np.searchsorted(ends, (np.arange(size) + rng.random()) * (ends[-1] / size))]
    missing = np.setdiff1d(classes, targets[picks])
    return np.sort(np.r_[picks, order[np.searchsorted(targets[order], missing)]])
