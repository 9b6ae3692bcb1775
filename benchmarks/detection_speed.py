"""Detectors, ClaSP and the metrics beside their peers; also ClaSP's covering on TSSB."""

import argparse
import functools
import time
import warnings

import darts.ad
import numpy as np
import pandas as pd
from darts import TimeSeries

import tsext.darts
import tsext.sktime
from protocol import seconds, step_seconds
from tsext import datasets


def report(work: str, peer: float, *ours: float) -> None:
    cells = " | ".join(f"{one:.3f}" for one in (peer, *ours))
    print(f"| {work} | {cells} | {peer / max(ours):.1f}x |", flush=True)


def load(collection: str, count: int | None = None) -> list:
    return [datasets.load(name) for name in datasets.names(collection)[:count]]


def in_sktime(name: str, cases: list, **params: object) -> None:
    for case in cases:
        detector = getattr(tsext.sktime, f"{name}Detector")(**params)
        detector.fit(case.train).transform_scores(case.test)


def in_darts(make: object, cases: list) -> None:
    for case in cases:
        series = case.to_darts()
        make().fit(series.train).score(series.test)


def scorers() -> None:
    from pyod.models.iforest import IForest

    cases = load("SMD")
    peers = {
        "TSIsolationForest": lambda: darts.ad.PyODScorer(IForest(), window=16),
        "KMeans": lambda: darts.ad.KMeansScorer(window=16, k=8),
    }
    for name, peer in peers.items():
        runs = (
            functools.partial(in_sktime, name),
            functools.partial(in_darts, getattr(tsext.darts, f"{name}Scorer")),
        )
        runs[0](cases[:1])
        times = [
            seconds(functools.partial(run, cases), 3)
            for run in (functools.partial(in_darts, peer), *runs)
        ]
        report(f"{name} on SMD, fit and score", *times)
    values = np.sin(np.arange(500_000) / 9) + np.random.default_rng(0).normal(0, 0.1, 500_000)
    twice = datasets.Anomalies.of("sine", np.tile(values, 2), np.zeros(10**6), len(values))
    elapsed = seconds(lambda: in_sktime("TSOneClassSVM", [twice]))
    print(f"TSOneClassSVM, fit and score on 500,000 steps: {elapsed:.1f} s")


def vae() -> None:
    """Milliseconds of CPU time for a step, on the same windows and at the same batch size."""
    from pyod.models.vae import VAE

    train = load("SMD", 1)[0].train.to_numpy()[:4000]
    windows = np.lib.stride_tricks.sliding_window_view(train, 16, axis=0).reshape(-1, 16 * 38)
    for size in (32, 64):
        params = {"window": 16, "validation_size": 0, "n_epochs": 1, "batch_size": size}
        pairs = [
            (VAE(epoch_num=1, batch_size=size, verbose=0), windows),
            (tsext.sktime.VAEDetector(**params), train),
            (tsext.darts.VAEScorer(**params), TimeSeries.from_values(train)),
        ]
        times = step_seconds([functools.partial(model.fit, data) for model, data in pairs], 5)
        report(f"VAE step in ms, batch {size}", *(1000 * one for one in times))


def timesnet() -> None:
    """Milliseconds of CPU time for a step of the detector and the imputer, on windows of 96."""
    import torch

    import plain_networks as plain

    train = datasets.load("ETTh1").standardized()[["OT"]].to_numpy()[:2000]
    windows = torch.tensor(train).float().unfold(0, 96, 1).mT
    for name, in_darts in (("Detector", "Scorer"), ("Imputer", "Imputer")):
        params = {"window": 96, "validation_size": 0, "max_steps": 8}
        ours = getattr(tsext.sktime, f"TimesNet{name}")(**params)
        twin = getattr(tsext.darts, f"TimesNet{in_darts}")(**params)
        peer = plain.TimesNet(ours.get_params(), 96)
        fits = [
            functools.partial(plain.train, peer, windows, ours.batch_size, 8),
            functools.partial(ours.fit, train),
            functools.partial(twin.fit, TimeSeries.from_values(train)),
        ]
        report(f"TimesNet{name} step in ms", *(1000 * one for one in step_seconds(fits, 2)))


def clasp() -> None:
    # claspy uses a name that numpy 2.4 has dropped.
    vars(np)["trapz"] = np.trapezoid
    from claspy.segmentation import BinaryClaSPSegmentation

    finders = {
        "claspy": lambda values: BinaryClaSPSegmentation().fit_predict(values),
        "sktime": lambda values: tsext.sktime.ClaSPSegmenter().fit_predict(values)["ilocs"],
        "Darts": lambda values: tsext.darts.ClaSPSegmenter().change_points(
            TimeSeries.from_values(values)
        ),
    }
    data = [(one.values[0].to_numpy(copy=True), one.annotations["truth"]) for one in load("TSSB")]
    times = []
    for name, find in finders.items():
        find(data[0][0])
        start = time.perf_counter()
        found = [find(values) for values, _ in data]
        times.append(time.perf_counter() - start)
        events = (
            (pd.DataFrame({"ilocs": list(points)}) for points in (cuts, one))
            for (_, cuts), one in zip(data, found, strict=True)
        )
        covering = [
            tsext.sktime.Covering()(*pair, values)
            for pair, (values, _) in zip(events, data, strict=True)
        ]
        print(f"{name}: mean covering {np.mean(covering):.4f}")
    report("ClaSP on TSSB", *times)


def metrics() -> None:
    from TSB_AD.evaluation.basic_metrics import basic_metricor, generate_curve

    peer, worst = basic_metricor(), {}
    for case in load("SMD", 2) + load("NAB", 4):
        scorer = tsext.sktime.MahalanobisDetector(contamination=0.01).fit(case.train)
        scores, flags = (
            scorer.transform_scores(case.test)["scores"].to_numpy(),
            scorer.transform(case.test)["labels"].to_numpy(),
        )
        labels = case.labels.to_numpy(copy=True)
        expected = dict(
            zip(("VUSROC", "VUSPR"), generate_curve(labels, scores, 100)[-2:], strict=True)
        )
        expected |= {
            "AUCROC": peer.metric_ROC(labels, scores),
            "AUCPR": peer.metric_PR(labels, scores),
        }
        of_flags = {
            "PointF1": "PointF1",
            "PointAdjustedF1": "PointF1PA",
            "EventF1": "EventF1PA",
            "RangeF1": "RF1",
            "AffiliationF1": "Affiliation",
        }
        expected |= {
            name: getattr(peer, f"metric_{theirs}")(labels, scores, preds=flags)
            for name, theirs in of_flags.items()
        }
        for name, value in expected.items():
            ours = getattr(tsext.sktime, name)()(labels, flags if name in of_flags else scores)
            worst[name] = max(worst.get(name, 0), abs(ours - value))
    print("Largest differences from TSB-AD:", {name: f"{gap:.1e}" for name, gap in worst.items()})

    def times(labels: np.ndarray, scores: np.ndarray) -> list[float]:
        series = TimeSeries.from_values(labels), TimeSeries.from_values(scores)
        calls = lambda: tsext.sktime.VUSPR()(labels, scores), lambda: tsext.darts.vus_pr(*series)
        return [seconds(call, 3) for call in calls]

    rng = np.random.default_rng(0)
    for case in load("NAB", 1) + load("SMD", 1):
        labels, scores = case.labels.to_numpy(copy=True), rng.random(len(case.labels))
        peer_time = seconds(functools.partial(generate_curve, labels, scores, 100))
        report(f"VUS-PR of {len(scores)} points", peer_time, *times(labels.astype(float), scores))
    labels = np.repeat(rng.random(50_000) < 0.05, 20).astype(float)
    print(f"VUS-PR of 1,000,000 points: {max(times(labels, rng.random(10**6))):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scorers, vae, timesnet, clasp, metrics)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    warnings.simplefilter("ignore")
    print("| Work | Peer (s) | sktime (s) | Darts (s) | Speed-up |")
    for chosen in parser.parse_args().parts:
        parts[chosen]()
