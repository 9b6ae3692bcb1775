"""The fixed pattern of a season that is too long, or one too many, for the recursion."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, IntArray, interpolate
from tsext_builtin.ets.columns import Columns
from tsext_builtin.ets.outlook import Models, Outlook

# The pattern is the mean of this many last seasons.
_MOST_SEASONS = 8
# A harmonic is dropped below this multiple of its noise's power, and shrunk above it.
_NOISE_MULTIPLE = 2.0
# The noise's power is averaged over this many neighbouring harmonics.
_NEIGHBOURS = 5


def fit_patterns(
    columns: Columns, seasons: Sequence[Sequence[int]], chosen: IntArray, takes_ratios: bool
) -> Models:
    """The patterns of all but the shortest season, for the `chosen` columns; 0 for the others."""
    is_ratio = (columns.reduce(np.fmin) > 0) & takes_ratios
    patterns = {"has_ratio_patterns": is_ratio}
    for period in sorted({period for own in seasons for period in sorted(own)[1:]}):
        if 2 * period > (columns.bounds[1:] - columns.starts).max():
            continue
        adjusted = without_patterns(columns, patterns)
        pattern = patterns[f"pattern_{period}"] = np.zeros((len(seasons), period))
        for column in chosen.tolist():
            values = adjusted.observed(column)
            if period in sorted(seasons[column])[1:] and len(values) >= 2 * period:
                own = long_season(np.log(values) if is_ratio[column] else values, period)
                pattern[column] = np.roll(own, columns.bounds[column + 1] + columns.shifts[column])
    return patterns


def without_patterns(columns: Columns, models: Models) -> Columns:
    """The columns as the filter reads them."""
    if not (patterns := _patterns(models)):
        return columns
    owners = columns.repeat(np.arange(len(columns.starts)))
    sums = _sums(patterns, owners, np.arange(len(owners)) + columns.shifts[owners])
    is_ratio = models["has_ratio_patterns"][owners]
    values = np.where(is_ratio, columns.values / np.exp(sums * is_ratio), columns.values - sums)
    return columns._replace(values=values)


def with_patterns(outlook: Outlook, models: Models, rows: IntArray, steps: IntArray) -> Outlook:
    """Reverse `without_patterns` for some `rows` of the models, at steps from training's start."""
    if not (patterns := _patterns(models)):
        return outlook
    sums, is_ratio = _sums(patterns, rows[:, None], steps), outlook.models["has_ratio_patterns"]
    ratios = np.exp(sums * is_ratio)
    season = outlook.season + np.where(is_ratio, outlook.means * (ratios - 1), sums)
    return outlook._replace(
        season=season, factor=outlook.factor * ratios, models=outlook.models | {"unit": ratios}
    )


def _patterns(models: Models) -> list[FloatArray]:
    return [array for name, array in models.items() if name.startswith("pattern_")]


def _sums(patterns: Sequence[FloatArray], rows: IntArray, steps: IntArray) -> FloatArray:
    """The sum of some models' long seasons, or of their logarithms, at some steps."""
    return np.asarray(sum(pattern[rows, steps % pattern.shape[1]] for pattern in patterns))


def long_season(values: FloatArray, period: int) -> FloatArray:
    """The additive pattern in two seasons or more, from the phase after the last value on.

    A few seasons give a noisy mean. So each harmonic is shrunk by how much it varies among them.
    """
    from scipy.ndimage import uniform_filter1d

    from tsext_builtin.ets.decomposition import moving_average

    n_seasons = min(len(values) // period, _MOST_SEASONS)
    values = values[-(n_seasons + 1) * period :]
    trend, half = interpolate(moving_average(values, period)[:, None])[:, 0], period // 2
    # The average lacks half a season at each end, where its slope goes on.
    slope = (trend[-1] - trend[0]) / max(len(values) - 2 * half - 1, 1)
    trend[:half] -= slope * np.arange(half, 0, -1)
    trend[-half:] += slope * np.arange(1, half + 1)
    seasons = (values - trend)[-n_seasons * period :].reshape(n_seasons, period)
    is_observed = ~np.isnan(seasons)
    mean = np.nansum(seasons, axis=0) / is_observed.sum(axis=0).clip(1)
    spectra = np.fft.rfft(np.where(is_observed, seasons, mean))[:, 1:]
    noise = uniform_filter1d(spectra.var(axis=0, ddof=1), _NEIGHBOURS) / n_seasons
    harmonics = spectra.mean(axis=0)
    gains = np.fmax(1 - _NOISE_MULTIPLE * noise / np.abs(harmonics) ** 2, 0)
    return np.fft.irfft(np.r_[0, gains * harmonics], period)
