"""Distributions from past errors, for cores that have none of their own."""

import pickle

import numpy as np
import pytest
from scipy import stats

from tsext.core import Forecaster, Record
from tsext_builtin.linear.linear import Linear
from tsext_builtin.seasonal_naive import SeasonalNaive

LEVELS = np.array([0.1, 0.9])


def records_of(rows):
    return [Record(row[:, None], number=number) for number, row in enumerate(rows)]


def ends(records):
    return [np.array([len(record)]) for record in records]


def coverage(bounds, truth):
    return np.mean((bounds[..., 0] <= truth) & (truth <= bounds[..., 1]), axis=0)


def walks(count, length, seed=0):
    return np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1)


@pytest.mark.parametrize("length", [30, 400])
def test_each_series_gets_the_spread_of_its_own_errors_at_each_step(length):
    # Random walks beside white noise, in units from 1e-3 to 1e3.
    rows = walks(800, length + 12)
    rows[::2] = np.diff(rows[::2], prepend=0)
    rows *= np.logspace(-3, 3, 800)[:, None]
    records = records_of(rows[:, :length])
    core = SeasonalNaive(season_length=1).fit(records)
    bounds = core.quantiles(records, ends(records), 12, LEVELS)[:, :, 0]
    for kind in (0, 1):
        covered = coverage(bounds[kind::2], rows[kind::2, length:])
        np.testing.assert_allclose(covered, 0.8, atol=0.09)


def test_paths_of_a_random_walk_add_up_as_it_does():
    records = records_of(walks(100, 1000))
    core = SeasonalNaive(season_length=1).fit(records)
    sums = core.sample(records, ends(records), 24, 400, 0)[:, :, 0].sum(axis=1)
    widths = np.diff(np.quantile(sums, LEVELS, axis=1), axis=0)
    exact = 2 * stats.norm.ppf(0.9) * np.linalg.norm(np.arange(1, 25))
    assert widths.mean() == pytest.approx(exact, rel=0.12)


def test_paths_keep_the_correlation_between_columns():
    walk = walks(1, 200)[0]
    records = [Record(np.column_stack([walk, -3 * walk]))]
    paths = SeasonalNaive(season_length=1).fit(records).sample(records, ends(records), 4, 50, 0)
    np.testing.assert_allclose(paths[0, :, 1], -3 * paths[0, :, 0], rtol=0.3, atol=0.5)


def test_errors_that_grow_with_the_level_give_a_wider_interval_at_the_peak():
    season = np.tile([10.0, 10, 10, 100], 100)
    records = records_of([season * np.random.default_rng(0).normal(1, 0.1, 400)])
    core = SeasonalNaive(season_length=4).fit(records)
    widths = np.diff(core.quantiles(records, ends(records), 4, LEVELS)).ravel()
    assert widths[3] > 3 * widths[:3].max()


def test_distribution_depends_on_neither_horizon_nor_batch_nor_later_values():
    records = records_of(walks(3, 90))
    core, rows = SeasonalNaive(season_length=3).fit(records), np.array([4, 50, 70])
    together = core.sample(records, [rows] * 3, 80, 5, 0)
    for place, row in enumerate(rows):
        alone = core.sample([records[1].head(row)], [rows[place : place + 1]], 7, 5, 0)
        np.testing.assert_allclose(alone[0], together[3 + place, :7])


def test_rows_beyond_the_lookback_change_nothing():
    (whole,) = records_of(walks(1, 3000))
    core = SeasonalNaive(season_length=7).fit([whole])
    kept = core.lookback.steps + core.extra_lookback(for_distribution=True)
    end = Record(whole.values[-kept:], skipped=3000 - kept)
    first, second = (core.sample([one], ends([one]), 9, 5, 0) for one in (whole, end))
    np.testing.assert_array_equal(first, second)


class Memory(Forecaster):
    """Knows the training values by heart, and forecasts later ones as 0."""

    fits = 0

    def _fit(self, records, validation):
        Memory.fits += 1
        self.known_ = [record.values for record in records]

    def _predict(self, records, origins, horizon):
        known = [np.pad(self.known_[one.number], ((0, 999), (0, 0))) for one in records]
        steps = [rows[:, None] + np.arange(horizon) for rows in origins]
        return np.concatenate([one[rows] for one, rows in zip(known, steps, strict=True)])


def test_errors_in_training_are_scaled_to_those_on_new_values():
    noise = np.random.default_rng(0).normal(size=(60, 210))
    records = records_of(noise[:, :200])
    bounds = Memory().fit(records).quantiles(records, ends(records), 10, LEVELS)[:, :, 0]
    assert coverage(bounds, noise[:, 200:]).mean() == pytest.approx(0.8, abs=0.08)


def test_an_overfitted_linear_map_still_covers():
    covered = []
    for row in np.random.default_rng(0).normal(size=(40, 160)):
        records = records_of([row[:150]])
        core = Linear(input_chunk_length=40, output_chunk_length=10, alpha=1e-9).fit(records)
        bounds = core.quantiles(records, ends(records), 10, LEVELS)[:, :, 0]
        covered.append(coverage(bounds, row[None, 150:]))
    assert 0.74 < np.mean(covered) < 0.92


def test_the_copy_is_fitted_once_and_only_for_a_distribution(monkeypatch):
    monkeypatch.setattr(Memory, "fits", 0)
    records = records_of(walks(2, 50))
    core = Memory().fit(records)
    core.predict(records, ends(records), 3)
    assert Memory.fits == 1
    before = set(core.fitted_attributes())
    for _ in range(2):
        core.variance(records, ends(records), 3)
    assert Memory.fits == 2
    assert set(core.fitted_attributes()) == before


def test_saved_state_gives_the_same_intervals_and_holds_no_training_series():
    rows = walks(3, 200)
    records = records_of(rows.copy())
    core = Linear(input_chunk_length=20).fit(records_of(rows))
    expected = Linear(input_chunk_length=20).fit(records).variance(records, ends(records), 5)
    rows[:] = 0
    saved = pickle.dumps(core.fitted_state())
    assert records[0].values[-4:].tobytes() not in saved
    loaded = Linear.from_state({"input_chunk_length": 20}, pickle.loads(saved))
    np.testing.assert_array_equal(loaded.variance(records, ends(records), 5), expected)


class IndependentSteps(SeasonalNaive):
    capabilities = frozenset({"probabilistic"})
    _draws_independent_steps = True

    def _sample(self, records, origins, horizon, n_samples, rngs):
        return np.stack([rng.standard_normal((horizon, 1, n_samples)) for rng in rngs])


def test_independent_draws_keep_their_values_and_take_the_errors_correlation():
    records = records_of(walks(1, 1000))
    core = IndependentSteps(season_length=1).fit(records)
    paths = core.sample(records, ends(records), 10, 2000, 0)[0, :, 0]
    # Steps 9 and 10 of a random walk have the correlation sqrt(0.9).
    assert np.corrcoef(paths[8], paths[9])[0, 1] == pytest.approx(0.95, abs=0.04)
    core._draws_independent_steps = False
    drawn = core.sample(records, ends(records), 10, 2000, 0)[0, :, 0]
    np.testing.assert_array_equal(np.sort(paths), np.sort(drawn))
