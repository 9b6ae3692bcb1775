"""`fit_transform` beside each host's nearest equivalent, on one long series and on a panel.

Times are in milliseconds, with the speed-up in brackets. A peer that would take over five seconds
on the panel is measured on 500 series, and scaled up.
"""

import argparse
import functools
import logging
import warnings

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.dataprocessing import transformers as darts_own
from darts.models import MovingAverageFilter
from darts.utils.statistics import remove_seasonality
from darts.utils.utils import SeasonalityMode
from sklearn.preprocessing import MaxAbsScaler, PowerTransformer
from sktime.registry import craft
from sktime.transformations.adapt import TabularToSeriesAdaptor
from statsmodels.tsa.seasonal import STL

import tsext.darts
import tsext.sktime
from protocol import seconds
from tsext import datasets

LONG, N_SERIES, SAMPLE, SHORT, SEASON = 1_000_000, 10_000, 500, 60, 12


class Each:
    """A Darts function of one series, mapped over a list."""

    def __init__(self, function):
        self.function = function

    def fit_transform(self, data):
        return [*map(self.function, data)] if isinstance(data, list) else self.function(data)


def rolling(statistic: str):
    return craft(f"WindowSummarizer(lag_feature={{'{statistic}': [[0, 5]]}}, n_jobs=1)")


def window(statistic: str, mode: str = "rolling", **options):
    spec = {"function": statistic, "mode": mode, **options}
    return Each(darts_own.WindowTransformer(spec).transform)


def stateless(transformer):
    transformer.fit_transform = transformer.transform
    return transformer


filler = stateless(darts_own.MissingValuesFiller())
deseason = functools.partial(
    remove_seasonality, freq=SEASON, model=SeasonalityMode.ADDITIVE, method="STL"
)
# Our class and settings, then the nearest equivalents in sktime and in Darts.
CASES = [
    ("MovingAverageSmoother", {}, rolling("mean"), Each(MovingAverageFilter(5, False).filter)),
    ("MedianSmoother", {}, rolling("median"), window("median", window=5)),
    ("SavitzkyGolaySmoother", {}, craft("SavitzkyGolayTransformer(11, 2)"), None),
    ("ExponentialSmoother", {}, None, window("mean", "ewm", alpha=0.3)),
    ("Imputer", {"method": "locf"}, craft("Imputer('ffill')"), filler),
    ("Imputer", {"method": "median"}, craft("Imputer('median')"), None),
    ("Imputer", {"method": "linear"}, craft("Imputer('linear')"), filler),
    ("Imputer", {"method": "rolling_mode"}, None, None),
    ("Imputer", {"method": "spline"}, None, None),
    (
        "STLTransformer",
        {"season_length": SEASON},
        craft(f"STLTransformer(sp={SEASON})"),
        Each(deseason),
    ),
    (
        "LogTransformer",
        {},
        craft("LogTransformer()"),
        stateless(darts_own.InvertibleMapper(np.log, np.exp)),
    ),
    ("BoxCoxTransformer", {}, craft("BoxCoxTransformer()"), darts_own.BoxCox()),
    (
        "YeoJohnsonTransformer",
        {},
        TabularToSeriesAdaptor(PowerTransformer()),
        darts_own.Scaler(PowerTransformer()),
    ),
    ("Differencer", {}, craft("Differencer()"), darts_own.Diff()),
    (
        "MeanNormalizer",
        {},
        TabularToSeriesAdaptor(MaxAbsScaler()),
        darts_own.Scaler(MaxAbsScaler()),
    ),
    ("CountPostprocessor", {}, None, None),
]


@functools.cache
def data(host: str, n_series: int, length: int, has_gaps: bool):
    rng = np.random.default_rng(0)
    season = 1 + 0.3 * np.sin(2 * np.pi * np.arange(length) / SEASON)
    values = rng.gamma(20, 5, (n_series, length)) * season
    if has_gaps:
        values[rng.random(values.shape) < 0.1] = np.nan
    times = pd.date_range("2020", periods=length, freq="min")
    if host == "darts":
        series = [TimeSeries(times, row) for row in values]
        return series if n_series > 1 else series[0]
    index = pd.MultiIndex.from_product([range(n_series), times]) if n_series > 1 else times
    return pd.DataFrame({"y": values.ravel()}, index)


def timed(transformer, host: str, n_series: int, length: int, has_gaps: bool) -> float:
    transformer.fit_transform(data(host, 2, SHORT, has_gaps))
    action = functools.partial(transformer.fit_transform, data(host, n_series, length, has_gaps))
    first = seconds(action)
    return first if first > 0.5 else seconds(action, 3 if first > 0.1 else 9)


def robust_stl() -> None:
    y = datasets.load("ETTh1").rows["OT"].asfreq("h")
    ours, fits = tsext.sktime.STLTransformer(season_length=168, robust=True), []
    peer = seconds(lambda: fits.append(STL(y, 168, robust=True).fit()))
    own = seconds(lambda: ours.fit(y), 3)
    reference = np.column_stack([fits[0].trend, fits[0].seasonal, fits[0].resid])
    shares = np.sqrt(((ours.components()["OT"] - reference) ** 2).mean()) / y.std()
    print(f"Robust STL, period 168: statsmodels {peer:.2f} s, tsext {own:.2f} s, {peer / own:.1f}x")
    print("RMS difference over the deviation:", shares.map("{:.2%}".format).to_dict())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", help="class names, or 'robust'")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print("| Transformer | sktime, long | sktime, panel | Darts, long | Darts, panel |")
    for name, params, *peers in CASES:
        if options.only and name not in options.only:
            continue
        cells, has_gaps = [], name == "Imputer"
        for host, peer in zip(("sktime", "darts"), peers, strict=True):
            ours = getattr(getattr(tsext, host), name)(**params)
            for count, length in ((1, LONG), (N_SERIES, SHORT)):
                own, other = timed(ours, host, count, length, has_gaps), 0.0
                if peer is not None and count > 1:
                    other = timed(peer, host, SAMPLE, length, has_gaps) * count / SAMPLE
                if peer is not None and other < 5:
                    other = timed(peer, host, count, length, has_gaps)
                cells.append(f"{1000 * own:.3g}" if own < 1 else f"{1000 * own:.0f}")
                cells[-1] += f" ({other / own:.1f}x)" if other else ""
        print(
            f"| {name} {params.get('method', '')}".strip(), "|", " | ".join(cells), "|", flush=True
        )
    if not options.only or "robust" in options.only:
        robust_stl()
