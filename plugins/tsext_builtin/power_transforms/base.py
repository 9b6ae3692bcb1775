"""What the power transforms share: the formula and the search for its exponent."""

from collections.abc import Callable

import numpy as np

from tsext.core import FloatArray, Transformer

# exp(-12) is the smallest power from which a round trip keeps nine digits.
LOWEST_EXPONENT = -12.0
# The likelihood of more values than this tells no more about one number.
_MOST_VALUES = 50_000


class PowerTransformer(Transformer):
    """The base of the power transforms."""

    capabilities = frozenset({"causal", "columnwise", "invertible", "missing_values", "pointwise"})

    def _out_of_range_advice(self, verb: str) -> str:
        return (
            "No finite value maps to it. A negative exponent bounds the transform's range, which "
            "wide intervals may leave: set lmbda=0."
        )


def power(logs: FloatArray, exponent: FloatArray | float) -> FloatArray:
    """Box-Cox of the values that have these logarithms."""
    # A tiny exponent gives the logarithm to the last digit, and needs no branch.
    exponent = exponent + (exponent == 0) * 1e-100
    return np.expm1(exponent * logs) / exponent


def log_of_root(values: FloatArray, exponent: FloatArray) -> FloatArray:
    """The reverse of `power`, infinite beyond its range."""
    exponent = exponent + (exponent == 0) * 1e-100
    return np.asarray(np.log1p(np.maximum(exponent * values, -1)) / exponent)


def fit_exponents(
    values: FloatArray, given: float | None, fit: Callable[[FloatArray], float]
) -> FloatArray:
    """Each column's exponent: the given one, or else the one that `fit` finds."""
    if given is not None:
        return np.full(values.shape[1], float(given))
    columns = [column[~np.isnan(column)] for column in values.T]
    return np.array([fit(one) if len(one) else 1.0 for one in columns])


def subsample(values: FloatArray) -> FloatArray:
    """A random sample of the values, large enough to fit an exponent."""
    if len(values) <= _MOST_VALUES:
        return values
    # A regular stride could fall in step with a season.
    return values[np.random.default_rng(0).integers(len(values), size=_MOST_VALUES)]


def log_std(values: FloatArray) -> float:
    """The logarithm of the deviation, less a constant."""
    centred = values - values.sum() / len(values)
    return float(np.log(centred @ centred + 1e-300) / 2)


def minimize(cost: Callable[[float], float], low: float, high: float) -> float:
    """The point between `low` and `high` with the least cost."""
    from scipy.optimize import fminbound

    return float(fminbound(cost, low, high, xtol=1e-6))
