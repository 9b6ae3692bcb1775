"""The season of a panel: the dates suggest candidates, and the data confirms them."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core._panel import Panel
from tsext.core._periods import dominant_periods
from tsext.core._record import FloatArray, Record

# More data than this adds time, not evidence.
_MOST_SERIES, _MOST_SPECTRA, _MOST_STEPS, _MOST_VALUES = 64, 9, 2**16, 2**18
# The chance of confirming a candidate in data without a season.
_FALSE_ALARMS = 0.003
# A cap on each series' evidence, as -log(p), so that a few series cannot decide for a panel.
_MOST_EVIDENCE = 20.0
# A period that is not the calendar's needs this share of the main season's gain.
_WEAKEST = 0.2
# A minute, an hour, a day, a week and a year, in seconds.
_CYCLES = (60, 3600, 86_400, 604_800, 31_557_600)


def find_season(records: Sequence[Record], longest: int | None = None) -> int:
    """The steps in the main season of some series, or 1 if they have none.

    It is the first of `find_seasons` that has at most `longest` steps.
    """
    return next((p for p in find_seasons(records) if longest is None or p <= longest), 1)


def find_seasons(records: Sequence[Record]) -> list[int]:
    """The seasons that some series share, in steps; first the one that helps a forecast most.

    The candidates are the calendar's cycles, if there are dates, and the peaks of the spectrum
    and the autocorrelation. A candidate must fit into the data twice, and its mean pattern must
    explain what a trend, the previous value and the shorter seasons do not. A large panel is
    judged on a sample of its longer series.
    """
    panel = Panel.of(records)
    sample = _sample(panel)
    if not sample:
        return []
    length = max(map(len, sample))
    times = panel[int(panel.lengths.argmax())].times
    suggested = [] if times is None else calendar_periods(times[-_MOST_STEPS:])
    innovations = _innovations(sample, length)
    # Series that move together are fewer witnesses than they seem.
    n_independent = len(sample) ** 2 / np.square(innovations @ innovations.T).sum()

    spectral = {_snap(period, suggested, length) for period in _spectral_periods(sample)}
    echo = _snap(_strongest_lag(innovations), suggested, length)
    # The first cycle of the calendar holds its own harmonics.
    found = {p for p in (*spectral, echo) if not suggested or suggested[0] % p}
    gains: dict[int, float] = {}
    for period in sorted(p for p in {*suggested, *found} if 2 <= p <= length / 2):
        shorter = max((p for p in gains if period % p == 0), default=1)
        tests = [_test(values, period, shorter) for values in sample if len(values) >= 2 * period]
        # A period that the data itself suggests is the best of many.
        chance = _FALSE_ALARMS / (1 if period in suggested else length / 2)
        if period in spectral:
            chance = 0.3 if period in suggested else _FALSE_ALARMS / 3
        if _is_confirmed(tests, min(n_independent, len(tests)), chance):
            gains[period] = float(np.mean([test.gain for test in tests]))
    # Two seasons that interact leave weak peaks at other periods.
    least = _WEAKEST * max(gains.values(), default=0)
    kept = [period for period, gain in gains.items() if period in suggested or gain >= least]
    return sorted(kept, key=gains.__getitem__, reverse=True)


def calendar_periods(times: NDArray[np.datetime64]) -> list[int]:
    """The steps in a minute, an hour, a day, a week and a year, where they are two or more.

    They are counted on the timestamps, so a week of business days has 5.
    """
    seconds = (times - times[0]) / np.timedelta64(1, "s")
    periods: list[int] = []
    for cycle in _CYCLES:
        starts = np.flatnonzero(seconds + cycle <= seconds[-1])
        counts = np.searchsorted(seconds, seconds[starts] + cycle) - starts
        # A year is not whole days or weeks, and months differ in length.
        if len(counts) and cycle == _CYCLES[-1]:
            counts = np.array([cycle * (len(times) - 1) / seconds[-1]])
        if len(counts) and (period := round(np.median(counts))) > max(periods, default=1):
            periods.append(period)
    return periods


class _Test(NamedTuple):
    """What one series says of a period: -log(p), and the share of one-step error that it saves."""

    evidence: float
    gain: float


class _Fit(NamedTuple):
    residuals: FloatArray
    n_means: int


def _sample(panel: Panel) -> list[FloatArray]:
    """Standardised channels that vary, spread evenly over the longer half of the series."""
    n_channels = panel.values.shape[1]
    longer = np.flatnonzero(panel.lengths >= np.median(panel.lengths))
    affordable = _MOST_VALUES // min(max(panel.lengths.max(), 1), _MOST_STEPS)
    count = min(len(longer) * n_channels, _MOST_SERIES, affordable)
    sample = []
    for place in np.linspace(0, len(longer) * n_channels - 1, count).astype(int):
        number, channel = longer[place // n_channels], place % n_channels
        values = panel.values[panel.bounds[number] : panel.bounds[number + 1], channel]
        values = values[-_MOST_STEPS:]
        observed = np.flatnonzero(~np.isnan(values))
        if (np.diff(observed) == 1).sum() >= 5 and (spread := np.ptp(values[observed])) > 0:
            scaled = (values[observed[0] : observed[-1] + 1] - values[observed[0]]) / spread
            if np.abs(_fit(scaled, 1).residuals).max() > 1e-7:
                sample.append(scaled)
    return sample


def _fit(values: FloatArray, period: int) -> _Fit:
    """Regress each value on the one before, a line, and a mean for each phase of `period`."""
    steps = np.flatnonzero(~np.isnan(values[1:] + values[:-1]))
    phases = steps % period
    counts = np.bincount(phases)
    current, previous, line = (
        column - (np.bincount(phases, column) / np.maximum(counts, 1))[phases]
        for column in (values[1:][steps], values[steps], steps / len(values))
    )
    current, previous = (column - _slope(column, line) * line for column in (current, previous))
    residuals = np.zeros(len(values) - 1)
    # A negative weight on the previous value would stand in for a season of two steps.
    residuals[steps] = current - max(_slope(current, previous), 0) * previous
    return _Fit(residuals, int(np.count_nonzero(counts)))


def _slope(targets: FloatArray, inputs: FloatArray) -> float:
    """Of a regression through the origin; 0 if the inputs, at most 1 in size, are only rounding."""
    squares = inputs @ inputs
    return float(targets @ inputs / squares) if squares > 1e-26 * len(inputs) else 0.0


def _test(values: FloatArray, period: int, shorter: int) -> _Test:
    """An F test of the pattern of `period` against that of a `shorter` one, which divides it."""
    from scipy.special import fdtrc

    without, within = _fit(values, shorter), _fit(values, period)
    n_steps = np.count_nonzero(~np.isnan(values[1:] + values[:-1]))
    added, left = within.n_means - without.n_means, n_steps - within.n_means - 2
    before, after = (np.square(fit.residuals).sum() + 1e-12 for fit in (without, within))
    if added < 1 or left < 1 or after >= before:
        return _Test(0.0, 0.0)
    # Errors that are still correlated leave fewer degrees of freedom (Box, 1954).
    lags = _autocovariance(within.residuals)[1 : min(period // 2, 50)] / after
    redundancy = max(1.0, 1 + 2 * (np.square(lags).sum() - len(lags) / left))
    # So do rare spikes, a few of which meet in one phase by chance.
    squares = np.square(without.residuals)
    redundancy = max(redundancy, min(n_steps * np.square(squares).sum() / before**2 / 3, added))
    ratio = (before - after) / added / (after / left)
    chance = fdtrc(added / redundancy, left / redundancy, ratio)
    evidence = -np.log(max(chance, np.exp(-_MOST_EVIDENCE)))
    saved = before / (left + added) - after / left
    plain = without if shorter == 1 else _fit(values, 1)
    return _Test(evidence, saved * n_steps / np.square(plain.residuals).sum())


def _is_confirmed(tests: Sequence[_Test], n_independent: float, chance: float) -> bool:
    """Fisher's combined test. However large the panel, the mean evidence must be twice noise's."""
    from scipy.special import gammainccinv

    needed = max(gammainccinv(n_independent, chance) / n_independent, min(2, -np.log(chance)))
    return bool(np.mean([test.evidence for test in tests]) > needed)


def _innovations(sample: Sequence[FloatArray], length: int) -> FloatArray:
    """What a line and the previous value leave of each series: unit rows, aligned at the end."""
    rows = np.zeros((len(sample), length - 1))
    for row, values in zip(rows, sample, strict=True):
        residuals = _fit(values, 1).residuals
        row[-len(residuals) :] = residuals / np.linalg.norm(residuals)
    return rows


def _autocovariance(rows: FloatArray) -> FloatArray:
    length = rows.shape[-1]
    size = 1 << (2 * length).bit_length()
    return np.fft.irfft(np.square(np.abs(np.fft.rfft(rows, size))))[..., :length]


def _strongest_lag(innovations: FloatArray) -> int:
    """The highest peak of the autocorrelation, which finds seasons too sharp for the spectrum."""
    heights = _autocovariance(innovations).mean(axis=0)[: innovations.shape[1] // 2 + 3]
    inner = heights[1:-1]
    peaks = 1 + np.flatnonzero((inner > heights[:-2]) & (inner >= heights[2:]) & (inner > 0))
    if not len(peaks):
        return 1
    top = peaks[heights[peaks].argmax()]
    # A multiple of the season may be a little higher by chance.
    return int(peaks[(top % peaks == 0) & (heights[peaks] > 0.7 * heights[top])][0])


def _spectral_periods(sample: Sequence[FloatArray]) -> list[int]:
    """The periods that stand out in the spectra of a third of the series; smooth ones do."""
    chosen = sample[:: -(-len(sample) // _MOST_SPECTRA)]
    votes = collections.Counter(p for values in chosen for p in dominant_periods(values[:, None]))
    return [period for period, count in votes.items() if 3 * count >= len(chosen)]


def _snap(period: int, suggested: Sequence[int], length: int) -> int:
    """The calendar's period, if `length` steps cannot tell `period` from it."""
    return next((p for p in suggested if abs(p - period) <= p * p / (4 * length)), period)
