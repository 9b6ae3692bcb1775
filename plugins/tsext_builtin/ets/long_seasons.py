"""The fixed pattern of a season that is too long, or one too many, for the recursion."""

import numpy as np

from tsext.core import FloatArray, interpolate
from tsext_builtin.ets.decomposition import moving_average

# The pattern is the mean of this many last seasons.
_MOST_SEASONS = 8
# A harmonic is dropped below this multiple of its noise's power, and shrunk above it.
_NOISE_MULTIPLE = 2.0
# The noise's power is averaged over this many neighbouring harmonics.
_NEIGHBOURS = 5


def long_season(values: FloatArray, period: int) -> FloatArray:
    """The additive pattern in two seasons or more, from the phase after the last value on.

    A few seasons give a noisy mean. So each harmonic is shrunk by how much it varies among them.
    """
    from scipy.ndimage import uniform_filter1d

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
