import numpy as np
from scipy import stats

from tsext.core import QuantileGrid

LEVELS = np.arange(1, 10) / 10


def normal(deviations, mean=3.0):
    values = mean + np.array(deviations)[:, None] * stats.norm.ppf(LEVELS)
    return QuantileGrid(LEVELS, values[None, :, None])


def test_normal_distribution_is_exact_beyond_the_levels_too():
    grid, levels = normal([2.0]), np.array([0.001, 0.25, 0.99])
    np.testing.assert_allclose(grid.quantiles(levels)[0, 0, 0], stats.norm.ppf(levels, 3, 2))
    np.testing.assert_allclose(grid.mean(), 3)
    np.testing.assert_allclose(grid.variance(), 4, rtol=2e-3)
    np.testing.assert_allclose(normal([1.0], mean=0).mean(floor=0), stats.norm.pdf(0), rtol=3e-3)


def test_paths_are_those_of_the_linear_model_with_the_same_intervals():
    steps = np.arange(1, 6)
    for covariance in (np.minimum.outer(steps, steps), np.eye(5)):
        grid = normal(np.sqrt(np.diag(covariance)))
        paths = grid.paths(50_000, [np.random.default_rng(0)])[0, :, 0]
        np.testing.assert_allclose(np.cov(paths), covariance, atol=0.08)


def test_mostly_zero_distribution_keeps_its_tail():
    grid = QuantileGrid(LEVELS, np.array([0.0] * 8 + [2])[None, None, None])
    paths = grid.paths(20_000, [np.random.default_rng(0)])
    np.testing.assert_allclose([(paths == 0).mean(), (paths > 2).mean()], [0.8, 0.1], atol=0.01)
