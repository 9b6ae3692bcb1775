"""Exponential smoothing as a linear filter."""

import functools
from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core import FloatArray, Record, Transformer, carry_forward, interpolate, param

_LONGEST_MEMORY = 2**21


class ExponentialSmoother(Transformer):
    """The level, plus the season if there is one, of additive exponential smoothing.

    The level starts at the first value and the trend at zero; the season starts as the training
    data's mean season. In a gap, the last value less its season is carried forward.

    Attributes
    ----------
    season_ : ndarray
        The starting seasonal pattern.

    References
    ----------
    Hyndman and Athanasopoulos, *Forecasting: Principles and Practice*, 2nd edition, OTexts, 2018.
    """

    method: Literal["simple", "holt", "holt_winters"] = param(
        "simple", "Follow a level; a level and a trend; or those and a season."
    )
    alpha: float = param(0.3, "The level's weight on a new value.", above=0, search=(0.1, 0.3, 0.6))
    beta: float | None = param(
        None,
        "The trend's weight on a new change of level. None is 0.1, or less where a long season "
        "would make that unstable.",
        at_least=0,
    )
    gamma: float = param(0.1, "The season's weight on a new value.", at_least=0)
    season_length: int | None = param(None, "Steps in a season, for Holt-Winters.", at_least=2)

    capabilities = frozenset({"causal", "columnwise", "dateless", "missing_values", "smoother"})
    length_params = ("season_length",)
    test_params = ({}, {"method": "holt_winters", "season_length": 3})

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.method == "holt_winters") != (self.season_length is not None):
            raise ValueError(
                "ExponentialSmoother takes a season_length with method='holt_winters', and only "
                f"then. Got method={self.method!r} and season_length={self.season_length}."
            )
        if self.alpha + self._gamma > 1 or not self._is_beta_stable:
            raise ValueError(
                f"ExponentialSmoother is unstable with alpha={self.alpha}, beta={self._beta:g} "
                f"and gamma={self._gamma}. Keep alpha + gamma within 1, and beta within "
                f"{min(self._beta_limits[0], 1):.2g}."
            )

    @property
    def is_seasonal(self) -> bool:
        return self.season_length is not None

    @property
    def context_length(self) -> int | None:
        return _memory(tuple(self._error_filter()[1]))

    @property
    def min_train_length(self) -> int:
        return 2 * self.season_length if self.season_length else 1

    @property
    def _gamma(self) -> float:
        return self.gamma if self.season_length else 0.0

    @property
    def _beta(self) -> float:
        if self.method == "simple":
            return 0.0
        safe, highest = self._beta_limits
        return min(0.1, safe, highest / 2) if self.beta is None else self.beta

    @property
    def _beta_limits(self) -> tuple[float, float]:
        """Somewhere between these, the trend starts to amplify errors at the season's frequency."""
        if not self._gamma or not self.season_length:
            return np.inf, np.inf
        damping, angle = 1 - (self.alpha + self._gamma) / 2, np.pi / self.season_length
        highest = float(damping * (2 * np.sin(angle)) ** 2 / self.alpha)
        # A large gamma lowers that frequency, by up to half.
        lowering = min(0.5, self._gamma / self.alpha * np.tan(angle) / np.pi)
        return highest * (1 - lowering) ** 2, highest

    @property
    def _is_beta_stable(self) -> bool:
        safe, highest = self._beta_limits
        if self._beta > min(highest, 1):
            return False
        return self._beta <= safe or self.context_length is not None

    def _fit(self, records: Sequence[Record]) -> None:
        from scipy.ndimage import uniform_filter1d

        values, length = records[0].values, self.season_length or 1
        self.season_: FloatArray = np.zeros((length, values.shape[1]))
        if length > 1:
            filled = np.nan_to_num(interpolate(values) - carry_forward(values)[0])
            # Whole seasons over which the moving average needs no padding.
            rows = np.arange((len(values) - length) // length * length) + length // 2
            detrended = (filled - uniform_filter1d(filled, length, axis=0))[rows]
            season = detrended.reshape(-1, *self.season_.shape).mean(axis=0)
            self.season_ = np.roll(season - season.mean(axis=0), length // 2, axis=0)

    def _transform(self, record: Record) -> FloatArray:
        from scipy.signal import lfilter

        adjusted = record.values
        if self.season_length:
            phases = (record.offset + np.arange(len(record))) % self.season_length
            adjusted = adjusted - self.season_[phases]
        adjusted = carry_forward(adjusted)
        errors: FloatArray = lfilter(*self._error_filter(), adjusted - adjusted[0], axis=0)
        errors *= self.alpha + self._gamma - 1
        return np.add(errors, record.values, out=errors)

    def _error_filter(self) -> tuple[FloatArray, FloatArray]:
        """The map from values to one-step errors, as polynomials in the lag operator."""
        length = self.season_length if self.season_length and self._gamma else 1
        difference = np.r_[1.0, np.zeros(length - 1), -1.0]
        # Level and season each add their weight times a running sum of errors.
        feedback = difference + np.r_[0, np.full(length, self.alpha)]
        feedback[-1] += self._gamma
        if not self._beta:
            return difference, feedback
        trend = np.r_[0, np.full(length, self.alpha * self._beta), 0]
        step = np.array([1.0, -1.0])
        return np.convolve(difference, step), np.convolve(feedback, step) + trend


@functools.lru_cache(maxsize=32)
def _memory(feedback: tuple[float, ...]) -> int | None:
    """The steps after which the filter's response to a value is lost in rounding, if ever."""
    from scipy.signal import lfilter, unit_impulse

    length = 8 * len(feedback) + 64
    while length * len(feedback) < 64 * _LONGEST_MEMORY and length < _LONGEST_MEMORY:
        response = np.abs(lfilter([1.0], feedback, unit_impulse(length)))
        if response[-len(feedback) :].max() < 1e-14:
            return length
        length *= 2
    return None
