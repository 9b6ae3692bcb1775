"""A batch's forecasts as distributions: a model's own, or those of its past errors."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tsext.core._batches import Generators
from tsext.core._demand import mean_keeping_shift
from tsext.core._past_errors import PastErrors, Prior
from tsext.core._record import FloatArray

# Errors follow Student's t with this many degrees of freedom, as real ones have heavy tails.
_FREEDOM = 6
_MEAN_ABSOLUTE_T = (
    2
    * math.sqrt(_FREEDOM / math.pi)
    * math.gamma((_FREEDOM + 1) / 2)
    / ((_FREEDOM - 1) * math.gamma(_FREEDOM / 2))
)
# The variance of a floored distribution is that of this many quantiles.
_N_ATOMS = 200


class Distribution(Protocol):
    """The forecasts of a batch, as (origin, step, channel, ...) arrays."""

    @property
    def points(self) -> FloatArray:
        """The point forecasts."""

    @property
    def is_symmetric(self) -> bool:
        """Whether each step's distribution is a bell around the point forecast."""

    def quantiles(self, levels: FloatArray) -> FloatArray:
        """Quantiles, on a last axis."""

    def variance(self) -> FloatArray:
        """Each step's variance."""

    def paths(self, n_paths: int, rngs: Generators) -> FloatArray:
        """Sample paths, on a last axis."""


@dataclasses.dataclass(frozen=True, eq=False)
class ErrorDistribution:
    """Point forecasts, with errors as large and as correlated as earlier ones."""

    points: FloatArray
    past: PastErrors
    prior: Prior
    is_symmetric = True

    @functools.cached_property
    def _scales(self) -> FloatArray:
        return self.past.sizes(self.prior, self.points) / _MEAN_ABSOLUTE_T

    def quantiles(self, levels: FloatArray) -> FloatArray:
        from scipy.special import stdtrit

        standard = np.where(levels == 0.5, 0, stdtrit(_FREEDOM, levels))
        return np.asarray(self.points[..., None] + self._scales[..., None] * standard)

    def variance(self) -> FloatArray:
        return self._scales**2 * _FREEDOM / (_FREEDOM - 2)

    def paths(self, n_paths: int, rngs: Generators) -> FloatArray:
        paths = np.empty((*self.points.shape, n_paths))
        for origin, rng in enumerate(rngs):
            # One factor for a whole path makes its steps, and their sums, Student's t.
            factors = np.sqrt(_FREEDOM / rng.chisquare(_FREEDOM, n_paths))
            paths[origin] = factors * self.past.correlated_normals(origin, n_paths, rng)
        paths *= self._scales[..., None]
        paths += self.points[..., None]
        return paths


@dataclasses.dataclass(frozen=True, eq=False)
class OwnDistribution:
    """What a core's hooks give.

    Attributes
    ----------
    ask : callable
        Calls a hook, by its name and with any further arguments, on the batch.
    past : PastErrors, optional
        For a core that draws steps independently: the errors whose correlation its paths take.
    """

    ask: Callable[..., FloatArray]
    is_symmetric: bool
    past: Callable[[], PastErrors] | None = None

    @property
    def points(self) -> FloatArray:
        return self.ask("_predict")

    def quantiles(self, levels: FloatArray) -> FloatArray:
        return self.ask("_quantiles", levels)

    def variance(self) -> FloatArray:
        return self.ask("_variance")

    def paths(self, n_paths: int, rngs: Generators) -> FloatArray:
        if self.past is None or n_paths == 1:
            return self.ask("_sample", n_paths, rngs)
        # Streams of their own keep a step's draws the same at any horizon.
        shuffling = [rng.spawn(1)[0] for rng in rngs]
        paths, past = np.sort(self.ask("_sample", n_paths, rngs)), self.past()
        # Each step keeps its draws, and hands them to the paths in the order of correlated ones.
        for origin, rng in enumerate(shuffling):
            order = past.correlated_normals(origin, n_paths, rng).argsort()
            np.put_along_axis(paths[origin], order, paths[origin].copy(), axis=-1)
        return paths


@dataclasses.dataclass(frozen=True, eq=False)
class RescaledDistribution:
    """A distribution that is spread around its points by (origin, step, channel) factors."""

    whole: Distribution
    factors: FloatArray

    @functools.cached_property
    def points(self) -> FloatArray:
        return self.whole.points

    @property
    def is_symmetric(self) -> bool:
        return self.whole.is_symmetric

    def quantiles(self, levels: FloatArray) -> FloatArray:
        return self._spread(self.whole.quantiles(levels))

    def variance(self) -> FloatArray:
        return self.whole.variance() * self.factors**2

    def paths(self, n_paths: int, rngs: Generators) -> FloatArray:
        return self._spread(self.whole.paths(n_paths, rngs))

    def _spread(self, values: FloatArray) -> FloatArray:
        points = self.points[..., None]
        return points + (values - points) * self.factors[..., None]


@dataclasses.dataclass(frozen=True, eq=False)
class WalkingDistribution:
    """A distribution whose (origin, channel) pairs without spread become normal random walks.

    `steps` has the deviation of one step of each; 0 leaves a pair as it is.
    """

    whole: Distribution
    steps: FloatArray

    @functools.cached_property
    def points(self) -> FloatArray:
        return self.whole.points

    @property
    def is_symmetric(self) -> bool:
        return self.whole.is_symmetric

    def quantiles(self, levels: FloatArray) -> FloatArray:
        from scipy.special import ndtri

        added = np.sqrt(self._variance)[..., None] * ndtri(levels)
        return np.asarray(self.whole.quantiles(levels) + added)

    def variance(self) -> FloatArray:
        return self.whole.variance() + self._variance

    def paths(self, n_paths: int, rngs: Generators) -> FloatArray:
        paths = self.whole.paths(n_paths, rngs)
        draws = np.stack([rng.spawn(1)[0].standard_normal(paths.shape[1:]) for rng in rngs])
        return np.asarray(paths + self.steps[:, None, :, None] * draws.cumsum(axis=1))

    @property
    def _variance(self) -> FloatArray:
        return self.steps[:, None] ** 2 * np.arange(1, self.points.shape[1] + 1)[:, None]


@dataclasses.dataclass(frozen=True, eq=False)
class FlooredDistribution:
    """A distribution whose negative values are raised to 0, for some (origin, channel) pairs.

    On an intermittent series, a floor alone would raise the mean by much, and paths would add up to
    far more than the points. So a bell is first moved down, by as much as keeps its mean.
    """

    whole: Distribution
    is_floored: NDArray[np.bool_]
    intermittency: FloatArray
    is_symmetric = False

    @property
    def points(self) -> FloatArray:
        return np.maximum(self.whole.points, self._floors[..., 0])

    def quantiles(self, levels: FloatArray) -> FloatArray:
        return np.asarray(np.maximum(self.whole.quantiles(levels) + self._shifts, self._floors))

    def variance(self) -> FloatArray:
        atoms = self.quantiles((np.arange(_N_ATOMS) + 0.5) / _N_ATOMS)
        return np.where(atoms[..., 0] > self._floors[..., 0], self.whole.variance(), atoms.var(-1))

    def paths(self, n_paths: int, rngs: Generators) -> FloatArray:
        return np.asarray(np.maximum(self.whole.paths(n_paths, rngs) + self._shifts, self._floors))

    @property
    def _floors(self) -> FloatArray:
        return np.where(self.is_floored, 0, -np.inf)[:, None, :, None]

    @property
    def _shifts(self) -> FloatArray | float:
        if not self.whole.is_symmetric or not self.intermittency.any():
            return 0.0
        shifts = mean_keeping_shift(self.whole.points, np.sqrt(self.whole.variance()))
        return (shifts * (self.is_floored * self.intermittency)[:, None])[..., None]
