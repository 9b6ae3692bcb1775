"""A first look at a series: correlations, stationarity, ARIMA orders and periods.

Each function takes a pandas Series or DataFrame, an array or a Darts `TimeSeries`. One column
gives one result; several give a dict of results by column. Gaps are bridged by straight lines.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.tsa import stattools

from tsext import core
from tsext.adapters.inputs import as_regular_frame
from tsext.core import FloatArray, quietly

__all__ = ["Order", "correlations", "dominant_periods", "stationarity", "suggest_order"]

_SHORTEST = 12
# The tests regress on many lags at once, so they read only the end of a longer series.
_MOST_TESTED = 20_000


class Order(NamedTuple):
    """A suggestion to try ARIMA(p, d, 0) or ARIMA(0, d, q)."""

    p: int
    d: int
    q: int


def correlations(data: Any, n_lags: int | None = None, confidence: float = 0.95) -> Any:
    """The autocorrelation and partial autocorrelation, with their confidence bands.

    Parameters
    ----------
    data : Series, DataFrame, array or TimeSeries
        The series.
    n_lags : int, optional
        The last lag, below half the length. By default 10 log10(length).
    confidence : float
        The level of the bands.

    Returns
    -------
    DataFrame
        ``acf``, ``acf_band``, ``pacf`` and ``pacf_band`` by lag. A correlation differs from zero
        where its size exceeds the band; that of the ACF follows Bartlett's formula.

    Examples
    --------
    >>> float(correlations([1, -1] * 50, n_lags=2).loc[1, "acf"].round(2))
    -0.99
    """
    _check_confidence(confidence)
    return _by_column(data, lambda values: _correlations(values, n_lags, confidence))


def stationarity(data: Any, confidence: float = 0.95) -> Any:
    """The augmented Dickey-Fuller and KPSS tests, on at most the last 20,000 steps.

    Returns
    -------
    DataFrame
        ``statistic``, ``p_value`` and the verdict ``stationary`` of each test. ADF's null
        hypothesis is a unit root. That of KPSS is a stationary level, and its p-value is cut to
        between 0.01 and 0.1.
    """
    _check_confidence(confidence)

    def test(values: FloatArray) -> pd.DataFrame:
        results = {name: _test(name, values) for name in ("adf", "kpss")}
        table = pd.DataFrame(results, index=["statistic", "p_value"]).T
        rejects = table["p_value"] < 1 - confidence
        return table.assign(stationary=rejects == [True, False])

    return _by_column(data, test)


def suggest_order(data: Any, confidence: float = 0.95, max_order: int = 10) -> Any:
    """Suggest the number of differences d, and the AR and MA orders of what they leave.

    The series is differenced, at most twice, until KPSS finds it stationary. Then p is the number
    of leading lags outside the PACF's band, and q the same for the ACF. The smaller of the two
    names the simpler model.

    Returns
    -------
    Order
    """
    _check_confidence(confidence)

    def suggest(values: FloatArray) -> Order:
        d = 0
        while d < 2 and _varies(values) and _test("kpss", values)[1] < 1 - confidence:
            values, d = np.diff(values), d + 1
        if not _varies(values):
            return Order(0, d, 0)
        table = _correlations(values, min(max_order, len(values) // 2 - 1), confidence)[1:]
        p, q = ((table[f].abs() > table[f"{f}_band"]).cummin().sum() for f in ("pacf", "acf"))
        return Order(int(p), d, int(q))

    return _by_column(data, suggest, takes_constants=True)


def dominant_periods(data: Any) -> Any:
    """The periods that stand out of the spectrum, in steps, strongest first.

    A period must repeat three times, and its first harmonics count with it. Noise and random
    walks have none.

    Examples
    --------
    >>> dominant_periods([0, 1, 3, 1, 0, 0, 0] * 20)
    [7]
    """
    return _by_column(data, lambda x: core.dominant_periods(x[:, None]), takes_constants=True)


def _by_column(
    data: Any, function: Callable[[FloatArray], Any], takes_constants: bool = False
) -> Any:
    results = {}
    for name, column in as_regular_frame(data).items():
        if np.isinf(column).any():
            raise ValueError(f"The column {name!r} holds infinity. Replace it with NaN.")
        if column.count() < _SHORTEST:
            raise ValueError(
                f"At least {_SHORTEST} values are needed, but column {name!r} has {column.count()}."
            )
        values = column.interpolate(limit_area="inside").dropna().to_numpy()
        if not takes_constants and not _varies(values):
            raise ValueError(f"The column {name!r} is constant, so this is undefined for it.")
        # No result depends on the units, and the tests' regressions prefer these.
        results[name] = function((values - values[0]) / (np.ptp(values) or 1))
    return results if len(results) > 1 else results.popitem()[1]


def _correlations(values: FloatArray, n_lags: int | None, confidence: float) -> pd.DataFrame:
    most = len(values) // 2 - 1
    n_lags = min(int(10 * np.log10(len(values))), most) if n_lags is None else n_lags
    if not 1 <= n_lags <= most:
        raise ValueError(f"n_lags must be from 1 to {most} for {len(values)} steps. Got {n_lags}.")
    acf = stattools.acf(values, nlags=n_lags, fft=True)
    pacf = stattools.levinson_durbin(acf, n_lags, isacov=True)[2]
    band = stats.norm.ppf((1 + confidence) / 2) / np.sqrt(len(values))
    bartlett = np.sqrt(np.r_[0, 2 * np.cumsum(acf[:-1] ** 2) - 1])
    columns = {
        "acf": acf,
        "acf_band": band * bartlett,
        "pacf": pacf,
        "pacf_band": band * (bartlett > 0),
    }
    return pd.DataFrame(columns).rename_axis("lag")


def _test(name: str, values: FloatArray) -> tuple[float, float]:
    # KPSS warns whenever its p-value is at the end of its table.
    with quietly():
        test = stattools.kpss if name == "kpss" else stattools.adfuller
        statistic, p_value, *_ = test(values[-_MOST_TESTED:])
    return float(statistic), float(p_value)


def _varies(values: FloatArray) -> bool:
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def _check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95. Got {confidence!r}.")
