"""A forecaster's distribution as the parameters of one of Darts' likelihoods.

They are read off the core's quantiles and moments. So they are exact where a step's distribution is
of the family, and otherwise, as after fed-back steps, those of a member that is close to it.
"""

import copy
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from darts.utils.likelihood_models.base import Likelihood, LikelihoodType, quantile_names
from scipy.special import ndtr, stdtrit

from tsext.core import FloatArray, Forecaster, IntArray, Record

_LOWER = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4)
_LEVELS = [*_LOWER, 0.5, *(1 - level for level in reversed(_LOWER))]


class _OtherType(enum.Enum):
    """The families that Darts has no name for."""

    StudentT = "student_t"


_FAMILIES: dict[str, tuple[Any, list[str]]] = {
    "gaussian": (LikelihoodType.Gaussian, ["mu", "sigma"]),
    "student_t": (_OtherType.StudentT, ["mu", "sigma", "nu"]),
    "negative_binomial": (LikelihoodType.NegativeBinomial, ["r", "p"]),
    "quantile": (LikelihoodType.Quantile, quantile_names(_LEVELS)),
}


def likelihood_of(core: Forecaster) -> Likelihood | None:
    """Darts' description of the core's own distribution, if it has one."""
    if not core.is_probabilistic:
        return None
    likelihood = Likelihood(*_FAMILIES[_family(core)])
    if likelihood.type is LikelihoodType.Quantile:
        likelihood.quantiles = _LEVELS
    return likelihood


def likelihood_parameters(
    core: Forecaster, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
) -> FloatArray:
    """(origin, step, channel, parameter) values, in the order of `likelihood_of`."""
    family, where = _family(core), (records, origins, horizon)
    if family == "quantile":
        return core.quantiles(*where, np.array(_LEVELS))
    if family == "negative_binomial":
        mean = core.predict(*where).clip(1e-8)
        shape = mean**2 / np.maximum(core.variance(*where) - mean, 1e-9 * mean**2)
        return np.stack([shape, mean / (mean + shape)], axis=-1)
    # These families have no floor.
    core = copy.copy(core)
    core.non_negative = False
    inner, outer = ndtr(1.0), 0.99
    levels = np.array([1 - outer, 1 - inner, 0.5, inner, outer])
    lowest, low, centre, high, highest = np.moveaxis(core.quantiles(*where, levels), -1, 0)
    if family == "gaussian":
        return np.stack([centre, (high - low) / 2], axis=-1)
    # The ratio of the two intervals' widths falls with the degrees of freedom.
    freedoms = np.geomspace(1e4, 1, 4000)
    ratios = np.divide(highest - lowest, high - low, out=np.zeros(low.shape), where=high > low)
    freedom = np.interp(ratios, stdtrit(freedoms, outer) / stdtrit(freedoms, inner), freedoms)
    return np.stack([centre, (high - low) / 2 / stdtrit(freedom, inner), freedom], axis=-1)


def _family(core: Forecaster) -> str:
    named = getattr(core, "likelihood", None)
    named = getattr(core, "likelihood_", None) if named == "auto" else named
    if isinstance(named, str) and named in _FAMILIES:
        return named
    return "gaussian" if core.is_normal else "quantile"
