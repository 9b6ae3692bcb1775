"""Transformers that steady the variance."""

from collections.abc import Callable, Sequence

import numpy as np

from tsext import hookimpl
from tsext.core import FloatArray, Record, Transformer, param

# exp(-12) is the smallest power from which a round trip keeps nine digits.
_LOWEST_EXPONENT = -12.0
# The likelihood of more values than this tells no more about one number.
_MOST_VALUES = 50_000


class _PowerTransformer(Transformer):
    capabilities = frozenset({"causal", "columnwise", "invertible", "missing_values", "pointwise"})

    def _remedy(self, verb: str) -> str:
        return (
            "No finite value maps to it. A negative exponent bounds the transform's range, which "
            "wide intervals may leave: set lmbda=0."
        )


class LogTransformer(_PowerTransformer):
    """The logarithm, after a shift where the training data holds zeros or negative values."""

    shift: float | None = param(
        None,
        "Added to the values first. None adds 0 to a positive column, and otherwise what brings "
        "its smallest training value to 1, or to the column's largest size if that is below 1e-4.",
    )

    test_params = ({"shift": 10.0}, {})

    def _fit(self, records: Sequence[Record]) -> None:
        values = records[0].values
        lowest = np.fmin.reduce(values, axis=0)
        automatic = np.zeros(len(lowest))
        if (lowest <= 0).any():
            # Beside 1, tiny values would be lost to rounding.
            size = np.fmax.reduce(np.abs(values), axis=0)
            margin = np.where((size > 0) & (size < 1e-4), size, 1.0)
            automatic = np.where(lowest <= 0, margin - lowest, 0.0)
        self.shift_ = automatic if self.shift is None else np.full(len(lowest), float(self.shift))

    def _transform(self, record: Record) -> FloatArray:
        return np.log(self._shifted(record))

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return np.asarray(np.exp(record.values) - self.shift_)

    def _shifted(self, record: Record) -> FloatArray:
        return record.values + self.shift_ if self.shift_.any() else record.values

    def _remedy(self, verb: str) -> str:
        if verb == "invert":
            return super()._remedy(verb)
        return (
            f"With the shift of {self.shift_.tolist()} it is not positive. Set a larger shift, or "
            "use YeoJohnsonTransformer."
        )


class BoxCoxTransformer(LogTransformer):
    """The Box-Cox power transform, after a shift where the training data is not positive.

    With a positive exponent, the inverse of a value below the transform's range is its lower
    end, minus the shift.
    """

    lmbda: float | None = param(
        None, "The exponent. None fits it by maximum likelihood in each column, from -2 to 2."
    )

    test_params = ({"lmbda": 0.5}, {})

    def _fit(self, records: Sequence[Record]) -> None:
        super()._fit(records)
        with np.errstate(all="ignore"):
            logs = self._checked(records[0], super()._transform(records[0]), "transform")
        self.lambda_ = _exponents(logs, self.lmbda, _fit_box_cox)

    def _transform(self, record: Record) -> FloatArray:
        return _power(super()._transform(record), self.lambda_)

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return np.asarray(np.exp(_log_of_root(record.values, self.lambda_)) - self.shift_)


class YeoJohnsonTransformer(_PowerTransformer):
    """The Yeo-Johnson power transform, which takes values of either sign."""

    lmbda: float | None = param(
        None, "The exponent. None fits it by maximum likelihood in each column, from -2 to 4."
    )

    test_params = ({"lmbda": 0.5}, {})

    def _fit(self, records: Sequence[Record]) -> None:
        self.lambda_ = _exponents(records[0].values, self.lmbda, _fit_yeo_johnson)

    def _transform(self, record: Record) -> FloatArray:
        values = record.values
        exponents = np.where(values < 0, 2 - self.lambda_, self.lambda_)
        return np.copysign(_power(np.log1p(np.abs(values)), exponents), values)

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        values = record.values
        exponents = np.where(values < 0, 2 - self.lambda_, self.lambda_)
        return np.copysign(np.expm1(_log_of_root(np.abs(values), exponents)), values)


def _power(logs: FloatArray, exponent: FloatArray | float) -> FloatArray:
    """Box-Cox of the values that have these logarithms."""
    # A tiny exponent gives the logarithm to the last digit, and needs no branch.
    exponent = exponent + (exponent == 0) * 1e-100
    return np.expm1(exponent * logs) / exponent


def _log_of_root(values: FloatArray, exponent: FloatArray) -> FloatArray:
    """The reverse of `_power`, infinite beyond its range."""
    exponent = exponent + (exponent == 0) * 1e-100
    return np.asarray(np.log1p(np.maximum(exponent * values, -1)) / exponent)


def _exponents(
    values: FloatArray, given: float | None, fit: Callable[[FloatArray], float]
) -> FloatArray:
    if given is not None:
        return np.full(values.shape[1], float(given))
    columns = [column[~np.isnan(column)] for column in values.T]
    return np.array([fit(one) if len(one) else 1.0 for one in columns])


def _thinned(values: FloatArray) -> FloatArray:
    if len(values) <= _MOST_VALUES:
        return values
    # A regular stride could fall in step with a season.
    return values[np.random.default_rng(0).integers(len(values), size=_MOST_VALUES)]


def _fit_box_cox(logs: FloatArray) -> float:
    # Centred logarithms make the likelihood's Jacobian term zero.
    centred = _thinned(logs)
    centred = centred - centred.mean()
    low = max(-2, _LOWEST_EXPONENT / max(logs.max(), 1e-9))
    high = min(2, _LOWEST_EXPONENT / min(logs.min(), -1e-9))
    if not np.ptp(logs):
        return min(1.0, high)
    return _minimize(lambda exponent: _spread(_power(centred, exponent)), low, high)


def _fit_yeo_johnson(values: FloatArray) -> float:
    if not np.ptp(values):
        return 1.0
    sample = _thinned(values)
    logs, is_negative = np.log1p(np.abs(sample)), sample < 0
    signs = np.where(is_negative, -1.0, 1.0)
    jacobian = float(np.mean(signs * logs))

    def cost(exponent: float) -> float:
        transformed = signs * _power(logs, np.where(is_negative, 2 - exponent, exponent))
        return _spread(transformed) - exponent * jacobian

    low = max(-2, _LOWEST_EXPONENT / np.log1p(max(values.max(), 1e-9)))
    high = min(4, 2 - _LOWEST_EXPONENT / np.log1p(max(-values.min(), 1e-9)))
    return _minimize(cost, low, high)


def _spread(values: FloatArray) -> float:
    """The logarithm of the deviation, less a constant."""
    centred = values - values.sum() / len(values)
    return float(np.log(centred @ centred + 1e-300) / 2)


def _minimize(cost: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import fminbound

    return float(fminbound(cost, low, high, xtol=1e-6))


@hookimpl
def register_estimators() -> list[type]:
    """Offer the transformers."""
    return [LogTransformer, BoxCoxTransformer, YeoJohnsonTransformer]
