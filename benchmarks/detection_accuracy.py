"""Anomaly scores with default settings and no point adjustment, beside random ones and Darts' own.

`--validation` scores made-up anomalies in the training parts, on which the defaults were chosen.
"""

import argparse
import time

import darts.ad
import numpy as np
from darts import TimeSeries
from pyod.models.iforest import IForest

import anomalies
import tsext
import tsext.darts
from anomalies import Case

OURS = {one.name: one for one in tsext.all_estimators("detect")}
PEERS = {
    "Darts-IForest": lambda: darts.ad.PyODScorer(IForest(random_state=0), window=16),
    "Darts-KMeans": lambda: darts.ad.KMeansScorer(window=16, k=8, random_state=0),
}
# TS2Vec's paper allows an alarm this many steps late on data by the minute.
DELAY = 7


def run(name: str, case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Scores and flags. Those that have no threshold of their own flag 1% of training."""
    if name == "random":
        scores = np.random.default_rng(0).random(len(case.test))
        return scores, scores > 0.99
    if name in PEERS:
        mean, deviation = case.train.mean(axis=0), case.train.std(axis=0)
        train, test = (
            TimeSeries.from_values((x - mean) / np.where(deviation > 0, deviation, 1))
            for x in case[1:3]
        )
        scorer = PEERS[name]().fit(train)
        usual, scores = (scorer.score(one).values()[:, 0] for one in (train, test))
        scores = np.r_[np.full(len(test) - len(scores), scores[0]), scores]
        return scores, scores > np.quantile(usual, 0.99)
    names = [parameter.name for parameter in OURS[name].source.parameters()]
    params = {
        key: value for key, value in {"random_state": 0, "delay": DELAY}.items() if key in names
    }
    series = TimeSeries.from_values(np.concatenate([case.train, case.test]))
    scorer = getattr(tsext.darts, f"{name}Scorer")(**params).fit(series[: len(case.train)])
    scores = scorer.score(series[len(case.train) :]).values()[:, 0]
    if name == "TS2Vec":  # Its delay drops some alarms.
        return scores, scorer.detect(series[len(case.train) :]).values()[:, 0]
    return scores, scores > scorer.threshold_


def report(data: str, name: str, cases: list[Case]) -> None:
    start = time.perf_counter()
    scores, flags = zip(*(run(name, case) for case in cases), strict=True)
    elapsed = time.perf_counter() - start
    truth, found = (
        [TimeSeries.from_values(one) for one in part]
        for part in ([c.labels for c in cases], scores)
    )
    areas = [
        metric(truth, found, series_reduction=np.nanmean)
        for metric in (tsext.darts.auc_pr, tsext.darts.vus_pr)
    ]
    # Counts are pooled over the series, with a normal step between them.
    labels, alarms = (
        np.concatenate([np.r_[one, 0.0] for one in part])
        for part in ([c.labels for c in cases], flags)
    )
    pair = TimeSeries.from_values(labels), TimeSeries.from_values(alarms)
    figures = [*areas, tsext.darts.point_f1(*pair), alarms[labels == 0].mean()]
    figures.append(tsext.darts.point_adjusted_f1(*pair, delay=DELAY))
    print(
        f"| {data} | {name} | {' | '.join(f'{x:.3f}' for x in figures)} | {elapsed:.1f} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=anomalies.SETS, choices=anomalies.SETS)
    parser.add_argument("--detectors", nargs="+", default=["random", *PEERS, *OURS])
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    print("| Data | Detector | AUC-PR | VUS-PR | F1 | False alarms | Delay-adjusted F1 | Seconds |")
    for data in options.data:
        cases = (anomalies.for_validation if options.validation else anomalies.load)(data)
        for name in options.detectors:
            report(data, name, cases)
