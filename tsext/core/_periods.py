"""Finding the periods of a series."""

import collections
from collections.abc import Sequence

import numpy as np

from tsext.core._gaps import interpolate
from tsext.core._record import FloatArray

# Longer series add time, not evidence.
_MOST_STEPS = 2**16
_MOST_SERIES = 15
# Peaks weaker than this share of the strongest are not dominant.
_WEAKEST = 0.05
# A high harmonic counts as a period of its own, as a day does in a week, only above this share.
_WEAKEST_OVERTONE = 0.2


def periodogram(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Frequencies, and the power of a (time, channel) array summed over standardised channels."""
    scaled = _detrended(values)
    # Four points for each independent frequency place a peak closely.
    size, tapered = 4 * len(scaled), scaled * np.hanning(len(scaled))[:, None]
    return np.fft.rfftfreq(size), np.square(np.abs(np.fft.rfft(tapered, size, axis=0))).sum(axis=1)


def dominant_periods(values: FloatArray) -> list[int]:
    """The periods of a (time, channel) array, strongest first; none for noise or a random walk.

    A period must stand well above the spectrum around it and repeat three times. The first
    harmonics of a period are counted with it.
    """
    from scipy import ndimage

    frequencies, power = periodogram(values)
    length = (len(power) - 1) // 2
    if length < 6:
        return []
    # Dividing out a random walk's slope keeps its low frequencies from looking like peaks.
    flattened = power * np.sin(np.pi * frequencies) ** 2
    width = min(8 * int(np.sqrt(length)) + 49, len(power))
    threshold = 2 * np.log(20 * length)
    peaks = 1 + np.flatnonzero((power[1:] > power[:-1]) & (power[1:] >= np.r_[power[2:], 0]))
    for spectrum in (power, flattened):
        background = ndimage.median_filter(spectrum, width, mode="mirror")
        peaks = peaks[spectrum[peaks] > threshold * background[peaks]]
    peaks = peaks[frequencies[peaks] * length >= 2.9]
    peaks = peaks[power[peaks] > _WEAKEST * power[peaks].max(initial=0)]

    strengths: dict[int, float] = {}
    for peak in peaks:
        # Peaks come longest period first, so a harmonic meets its fundamental.
        harmonics = np.arange(1, 7) / frequencies[peak]
        owners = [p for p in strengths if np.isclose(harmonics, p, rtol=0.03, atol=0.5).any()]
        if power[peak] < _WEAKEST_OVERTONE * power[peaks].max():
            orders = {p: p * frequencies[peak] for p in strengths}
            owners = owners or [p for p, k in orders.items() if abs(k - round(k)) < 0.1]
        period = owners[-1] if owners else round(1 / frequencies[peak])
        strengths[period] = strengths.get(period, 0.0) + power[peak]
    scaled, periods = _detrended(values), list[int]()
    for rough in sorted(strengths, key=strengths.__getitem__, reverse=True):
        period = _refined(scaled, rough)
        # A weak fundamental may have hidden behind its harmonics.
        period = next(
            (k * period for k in (2, 3) if _explains_more(scaled, k * period, period)), period
        )
        # A long period is measured roughly, and may well be whole shorter ones, as a week is days.
        multiples = [k * other for other in periods for k in range(2, 8)]
        period = next((p for p in multiples if abs(p - period) <= period**2 / (4 * length)), period)
        if not any(
            np.isclose(other / np.arange(1, 7), period, rtol=0, atol=0.5).any() for other in periods
        ):
            periods.append(period)
    return periods


def common_period(series: Sequence[FloatArray]) -> int:
    """The strongest period that most often leads among some of the longest series, or 1."""
    longer = sorted(series, key=len)[len(series) // 2 :]
    chosen = longer[:: -(-len(longer) // _MOST_SERIES)]
    votes = collections.Counter(p for values in chosen for p in dominant_periods(values)[:1])
    return votes.most_common(1)[0][0] if 3 * max(votes.values(), default=0) >= len(chosen) else 1


def _detrended(values: FloatArray) -> FloatArray:
    """The channels that vary, bridged, less their straight line, in their own deviation."""
    filled = np.nan_to_num(interpolate(values[-_MOST_STEPS:]))
    line, shifted = np.vander(np.linspace(0, 1, len(filled)), 2), filled - filled[0]
    centred = shifted - line @ np.linalg.lstsq(line, shifted)[0]
    deviation = centred.std(axis=0)
    varies = deviation > 1e-9 * np.ptp(filled, axis=0)
    return np.asarray(centred[:, varies] / deviation[varies])


def _refined(scaled: FloatArray, period: int) -> int:
    """The whole period near a spectral peak at which a line and two harmonics fit best."""
    from scipy.optimize import fminbound

    steps, taper = np.arange(len(scaled)), np.sqrt(np.hanning(len(scaled)))[:, None]

    def misfit(candidate: float) -> float:
        angles = np.outer(steps, [1, 2]) * (2 * np.pi / candidate)
        basis = taper * np.column_stack(
            [steps**0, steps / len(steps), np.sin(angles), np.cos(angles)]
        )
        return float(
            np.square(taper * scaled - basis @ np.linalg.lstsq(basis, taper * scaled)[0]).sum()
        )

    doubt = period**2 / (3 * len(scaled))
    return (
        period
        if doubt < 0.3
        else round(fminbound(misfit, period - doubt, period + doubt, xtol=0.05))
    )


def _explains_more(scaled: FloatArray, longer: int, period: int) -> bool:
    """Whether the mean season of a multiple explains much more than that of `period`."""
    from scipy.special import fdtrc

    n_seasons = (len(scaled) - 1) // longer
    if n_seasons < 3:
        return False
    changes = np.diff(scaled, axis=0)[: n_seasons * longer].T
    # Summing the mean changes again weighs each harmonic by its size in the series itself.
    means = [changes.reshape(len(changes), -1, p).mean(axis=1) for p in (longer, period)]
    sizes = [
        (mean - mean.mean(axis=1, keepdims=True)).cumsum(axis=1).var(axis=1).sum() for mean in means
    ]
    gain = np.square(means[0] - np.tile(means[1], longer // period)).sum() * n_seasons
    noise = np.square(changes - np.tile(means[0], n_seasons)).sum() + 1e-9
    freedom = longer - period, (n_seasons - 1) * longer
    is_real = fdtrc(*freedom, gain * freedom[1] / (noise * freedom[0])) < 1e-4
    return bool(is_real and sizes[0] > (1 + _WEAKEST_OVERTONE) * sizes[1])
