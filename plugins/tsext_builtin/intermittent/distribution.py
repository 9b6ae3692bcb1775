"""The distribution of one step's demand: a chance of any, times a size."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, divide

# A smoothed rate is as certain as the mean of this many steps, and a path keeps its error.
_EVIDENCE = 19
# Sizes with less variance than this share of their squared mean are drawn with that much.
_LEAST_DISPERSION = 1e-8


class Demand(NamedTuple):
    """A size is `least` plus a gamma variable, or plus a Poisson variable with that as its mean.

    Attributes
    ----------
    chance : ndarray
        The probability of any demand in a step.
    mean, shape : ndarray
        Those of the gamma variable.
    evidence : ndarray
        The steps that the rate is worth.
    """

    chance: FloatArray
    least: FloatArray
    mean: FloatArray
    shape: FloatArray
    is_whole: NDArray[np.bool_]
    evidence: FloatArray

    @classmethod
    def of(cls, summary: FloatArray) -> Self:
        """The distribution whose mean is the rate, from rows of `summarize_demand`."""
        rate, size, variance, is_whole, n_steps = summary.T
        size = np.where(variance > 0, np.maximum(size, rate), size)
        least, evidence = np.where(variance > 0, is_whole, size), n_steps.clip(1, _EVIDENCE)
        mean = (size - least).clip(0)
        # The Poisson variable has a variance of its own.
        excess = variance * (1 + 1 / evidence) - mean * is_whole
        shape = 1 / divide(excess, mean**2).clip(_LEAST_DISPERSION)
        return cls(divide(rate, size).clip(max=1), least, mean, shape, is_whole > 0, evidence)

    def variance(self) -> FloatArray:
        """The variance of a step."""
        of_size = self.mean**2 / self.shape + self.mean * self.is_whole
        return self.chance * (of_size + (1 - self.chance) * (self.least + self.mean) ** 2)

    def quantiles(self, levels: FloatArray) -> FloatArray:
        """The quantiles of a step, on a last axis."""
        from scipy import special, stats

        result = np.zeros((len(self.chance), len(levels)))
        rows, columns = np.nonzero(levels > 1 - self.chance[:, None])
        mean, shape, sizes = self.mean[rows], self.shape[rows], self.least[rows]
        shares = 1 - (1 - levels[columns]) / self.chance[rows]
        whole, other = self.is_whole[rows], ~self.is_whole[rows]
        successes = (shape / (shape + mean))[whole]
        sizes[whole] += stats.nbinom.ppf(shares[whole], shape[whole], successes).clip(0)
        sizes[other] += special.gammaincinv(shape[other], shares[other]) * (mean / shape)[other]
        result[rows, columns] = sizes
        return result

    def paths(self, row: int, horizon: int, n_paths: int, rng: np.random.Generator) -> FloatArray:
        """(step, path) draws for one row. Steps share their chance and part of their size."""
        chance, least, mean, shape, is_whole, evidence = (np.asarray(one)[row] for one in self)
        # A stream for each kind of draw keeps a step's draws the same at any horizon.
        for_chance, for_gamma, for_count = rng.spawn(3)
        if 0 < chance < 1:
            chance = for_chance.beta(chance * evidence, (1 - chance) * evidence, n_paths)
        shared = shape / (1 + evidence)
        sizes = for_gamma.gamma(shared, size=n_paths) + for_gamma.gamma(
            shape - shared, size=(horizon, n_paths)
        )
        sizes *= mean / shape
        sizes = least + (for_count.poisson(sizes) if is_whole else sizes)
        return np.asarray(sizes * (for_chance.random((horizon, n_paths)) < chance))
