"""Finding the periods of a series."""

import numpy as np

from tsext.core._gaps import interpolate
from tsext.core._record import FloatArray

# Longer series add time, not evidence.
_MOST_STEPS = 2**16
# Peaks weaker than this share of the strongest are not dominant.
_WEAKEST = 0.05
# A high harmonic counts as a period of its own, as a day does in a week, only above this share.
_WEAKEST_OVERTONE = 0.2


def periodogram(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Frequencies, and the power of a (time, channel) array summed over standardised channels."""
    from scipy import signal

    filled = np.nan_to_num(interpolate(values[-_MOST_STEPS:]))
    centred = signal.detrend(filled - filled[0], axis=0)
    deviation = centred.std(axis=0)
    varies = deviation > 1e-9 * np.ptp(filled, axis=0)
    scaled = centred[:, varies] / deviation[varies] * np.hanning(len(filled))[:, None]
    # Four points for each independent frequency place a peak closely.
    size = 4 * len(filled)
    return np.fft.rfftfreq(size), np.square(np.abs(np.fft.rfft(scaled, size, axis=0))).sum(axis=1)


def dominant_periods(values: FloatArray) -> list[int]:
    """The periods of a (time, channel) array, strongest first; none for noise or a random walk.

    A period must stand well above the spectrum around it and repeat three times. The first
    harmonics of a period are counted with it.
    """
    from scipy import ndimage, signal

    frequencies, power = periodogram(values)
    length = (len(power) - 1) // 2
    if length < 6:
        return []
    # Dividing out a random walk's slope keeps its low frequencies from looking like peaks.
    flattened = power * np.sin(np.pi * frequencies) ** 2
    width = min(8 * int(np.sqrt(length)) + 49, len(power))
    threshold = 2 * np.log(20 * length)
    peaks = signal.find_peaks(np.r_[power, 0])[0]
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
    periods = sorted(strengths, key=strengths.__getitem__, reverse=True)
    # A long period is measured roughly, and is most likely whole shorter ones, as a week is days.
    for number, period in enumerate(periods):
        multiples = [round(period / other) * other for other in periods if other < period]
        close = [whole for whole in multiples if abs(whole - period) <= period**2 / (4 * length)]
        periods[number] = max(close, default=period)
    return periods
