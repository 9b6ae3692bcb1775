"""Distances, neighbours and the networks beside their peers, on the same threads.

Run it in an environment that also has aeon, dtaidistance, neuralforecast, ts2vec, tslearn and
wildboar. Each line gives the seconds through sktime and through Darts, then each peer's and the
speed-up over it of the slower of ours. A slow peer gets a part of the test series, and its time is
scaled up.
The networks' times are CPU time, so run those parts on one thread.
"""

import argparse
import functools
import os
import time
import warnings
from collections.abc import Callable

import numpy as np
import sklearn.utils
from darts import TimeSeries

import tsext.darts
import tsext.sktime
from protocol import WARM_UP, call_seconds, seconds, step_seconds
from tsext import datasets

THREADS = os.cpu_count()
RNG = np.random.default_rng(0)


def timed(action: Callable[[], object]) -> float:
    first = seconds(action)
    return first if first > 1 else seconds(action, 3 if first > 0.1 else 7)


def scaled(action: Callable[[int], object], count: int) -> float:
    """The time for `count` test series, from fewer if all would take over two seconds."""
    action(2)
    sample = min(count, 8)
    if sample < count and (short := seconds(lambda: action(sample))) * count / sample > 2:
        larger = min(count, max(2 * sample, int(sample / short)))
        extra = (seconds(lambda: action(larger)) - short) / (larger - sample)
        if (estimate := short + extra * (count - sample)) > 2:
            return estimate
    return timed(lambda: action(count))


def report(work: str, ours: list[float], peers: dict[str, float]) -> None:
    cells = [f"{name} {one:.3g} ({one / max(ours):.1f}x)" for name, one in peers.items()]
    print(f"| {work} | {ours[0]:.3g} | {ours[1]:.3g} | {' | '.join(cells)} |", flush=True)


def as_series(X: np.ndarray) -> list[TimeSeries]:
    return [TimeSeries.from_values(case.T) for case in X]


def dataset(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if name == "long walks":
        X = RNG.normal(size=(120, 1, 1001)).cumsum(axis=2)
        return X[:80], np.arange(80) % 3, X[80:]
    data = datasets.load(f"UCR/{name}").to_numpy()
    return data.X_train, data.y_train.to_numpy(copy=True), data.X_test


def fit_predict(
    model: object, X: object, y: np.ndarray, X_test: object, count: int | None = None
) -> object:
    return model.fit(X, y).predict(X_test[:count])


def through_hosts(
    name: str, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, **params
) -> list[float]:
    times = []
    for host, convert in ((tsext.sktime, np.asarray), (tsext.darts, as_series)):
        action = functools.partial(
            fit_predict, getattr(host, name)(**params), convert(X), y, convert(X_test)
        )
        action(2)
        times.append(timed(action))
    return times


def neighbours() -> None:
    from sktime.classification.distance_based import KNeighborsTimeSeriesClassifier as SktimeKNN
    from tslearn.neighbors import KNeighborsTimeSeriesClassifier as TslearnKNN
    from wildboar.distance import KNeighborsClassifier as WildboarKNN
    from wildboar.utils import validation

    def check_array(array: object, force_all_finite: bool, **options: object) -> object:
        return sklearn.utils.check_array(array, ensure_all_finite=force_all_finite, **options)

    # wildboar 1.2 passes an argument that scikit-learn has since renamed.
    validation.sklearn_check_array = check_array
    for name in ("ItalyPowerDemand", "GunPoint", "SwedishLeaf", "long walks"):
        X, y, X_test = dataset(name)
        for window in (0.1, 1.0):
            band = {"sakoe_chiba_radius": int(window * X.shape[2])} if window < 1 else {}
            peers = {
                "wildboar": (
                    WildboarKNN(1, metric="dtw", metric_params={"r": window}, n_jobs=THREADS),
                    X[:, 0],
                    X_test[:, 0],
                ),
                "sktime": (
                    SktimeKNN(distance_params={"window": window} if band else None, n_jobs=THREADS),
                    X,
                    X_test,
                ),
                "tslearn": (TslearnKNN(1, metric_params=band, n_jobs=THREADS), X.mT, X_test.mT),
            }
            times = {
                peer: scaled(functools.partial(fit_predict, model, train, y, test), len(test))
                for peer, (model, train, test) in peers.items()
            }
            ours = through_hosts("KNeighborsClassifier", X, y, X_test, window=window)
            report(f"1-NN DTW, {name}, band {window:.0%}", ours, times)


def matrices() -> None:
    from aeon.distances import pairwise_distance
    from dtaidistance import dtw

    for X in (
        dataset("ItalyPowerDemand")[2],
        dataset("SwedishLeaf")[0][:250],
        dataset("long walks")[2],
    ):
        series = as_series(X)
        for name in ("DTW", "DDTW", "WDTW", "LCSS"):
            calls = [
                functools.partial(getattr(tsext.sktime, f"{name}Distance")(), X),
                functools.partial(getattr(tsext.darts, f"{name.lower()}_distance"), series, series),
            ]
            calls[0]()
            pairwise_distance(X[:2], method=name.lower(), n_jobs=THREADS)
            peers = {
                "aeon": functools.partial(pairwise_distance, X, method=name.lower(), n_jobs=THREADS)
            }
            if name == "DTW":
                peers["dtaidistance"] = functools.partial(dtw.distance_matrix_fast, X[:, 0].copy())
            times = {peer: timed(action) for peer, action in peers.items()}
            report(f"{name} matrix, {len(X)} of {X.shape[2]}", [*map(timed, calls)], times)


def our_fits(name: str, X: np.ndarray, y: np.ndarray, **params) -> list[Callable[[], object]]:
    pairs = (tsext.sktime, X), (tsext.darts, as_series(X))
    return [functools.partial(getattr(host, name)(**params).fit, data, y) for host, data in pairs]


def inception() -> None:
    from sktime.classification.deep_learning.inceptiontime import InceptionTimeClassifierTorch

    for name, batch, steps in (
        ("ItalyPowerDemand", 16, 30),
        ("GunPoint", 16, 12),
        ("SwedishLeaf", 64, 4),
        ("long walks", 16, 3),
    ):
        # Both libraries' batches are then full.
        X, y = (
            np.resize(one, ((WARM_UP + steps) * batch, *one.shape[1:])) for one in dataset(name)[:2]
        )
        fits = our_fits(
            "InceptionTimeClassifier", X, y, n_estimators=1, batch_size=batch, n_epochs=1
        )
        peer = InceptionTimeClassifierTorch(num_epochs=1, batch_size=batch)
        *ours, theirs = step_seconds([*fits, functools.partial(peer.fit, X, y)])
        report(f"InceptionTime step, {name}, batch {batch}", ours, {"sktime": theirs})


def contrastive() -> None:
    from ts2vec import TS2Vec

    for name, steps in (("ItalyPowerDemand", 40), ("GunPoint", 40), ("long walks", 20)):
        X, y, _ = dataset(name)
        fits = our_fits("TS2VecClassifier", X, y, max_steps=steps, random_state=0)
        peer = functools.partial(TS2Vec(1, device="cpu", batch_size=8).fit, X.mT, n_iters=steps)
        *ours, theirs = step_seconds([*fits, peer])
        report(f"TS2Vec step, {name}", ours, {"ts2vec": theirs})
    walk, peer = RNG.normal(size=(500, 3)).cumsum(axis=0), TS2Vec(3, device="cpu", batch_size=256)
    ours = []
    for host, data in ((tsext.sktime, walk), (tsext.darts, TimeSeries.from_values(walk))):
        model = host.TS2VecTransformer(embedding="causal", max_steps=1).fit(data)
        ours.append(seconds(functools.partial(model.transform, data), 3, time.process_time))
    sliding = {"causal": True, "sliding_length": 1, "sliding_padding": 200}
    report(
        "TS2Vec causal encoding, 500 steps",
        ours,
        {"ts2vec": seconds(lambda: peer.encode(walk[None], **sliding), clock=time.process_time)},
    )
    pairs = (
        (tsext.sktime.TS2VecDetector, "transform_scores", walk),
        (tsext.darts.TS2VecScorer, "score", TimeSeries.from_values(walk)),
    )
    calls = [
        functools.partial(getattr(kind(window=201, max_steps=1).fit(data), method), data)
        for kind, method, data in pairs
    ]
    # The package's detector encodes each step with and without its mask.
    *ours, theirs = call_seconds(
        [
            *calls,
            lambda: [peer.encode(walk[None], mask, **sliding) for mask in ("mask_last", None)],
        ],
        1,
    )
    report("TS2Vec detection, 500 steps", ours, {"ts2vec": theirs})


def beside_peer(name: str, peer: str, fit: Callable, steps: int) -> None:
    """A step at batch 32 on GunPoint's series, and a prediction of 640 of them.

    The peer's `fit` trains for one epoch, and returns its `predict`.
    """
    X, y = (np.resize(one, (32 * steps, *one.shape[1:])) for one in dataset("GunPoint")[:2])
    fits = our_fits(f"{name}Classifier", X, y, n_epochs=1, validation_size=0)
    *ours, theirs = step_seconds([*fits, functools.partial(fit, X, y)], rounds=3)
    report(f"{name} step", ours, {peer: theirs})
    calls = fits[0]().predict, fits[1]().predict, fit(X, y)
    X = np.resize(X, (640, *X.shape[1:]))
    *ours, theirs = call_seconds([*map(functools.partial, calls, (X, as_series(X), X))])
    report(f"{name} prediction", ours, {peer: theirs})


def in_plain_torch(network: object) -> Callable:
    import torch

    import plain_networks as plain

    def fit(X: np.ndarray, y: np.ndarray) -> Callable:
        plain.train(network, torch.tensor(X.mT).float(), 32, len(X) // 32)
        return lambda X: plain.predict(network, torch.tensor(X.mT).float())

    return fit


def recurrent() -> None:
    from sktime.classification.deep_learning.gru import GRUClassifier

    from plain_networks import LSTNet

    gru = GRUClassifier(64, 1, num_epochs=1, batch_size=32, optimizer="Adam")
    beside_peer("HybridRNN", "sktime", lambda X, y: gru.fit(X, y).predict, 12)
    beside_peer("LSTNet", "plain torch", in_plain_torch(LSTNet(2, 24)), 12)


def timesnet() -> None:
    from plain_networks import TimesNet

    network = TimesNet(tsext.sktime.TimesNetClassifier().get_params(), 150, n_classes=2)
    beside_peer("TimesNet", "plain torch", in_plain_torch(network), 5)


PARTS = {
    part.__name__: part
    for part in (neighbours, matrices, inception, contrastive, recurrent, timesnet)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    warnings.simplefilter("ignore")
    for part in parser.parse_args().parts:
        PARTS[part]()
