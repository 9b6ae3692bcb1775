"""Validation series for detectors, made without reading a test value."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, moments
from tsext.datasets import Anomalies, Folder, load

_REPEATS = 2


def made_up_anomalies(series: Sequence[Anomalies], data_home: Folder) -> list[Anomalies]:
    """Each training part cut in two, with made-up anomalies in the second.

    SKAB's training parts are too short to cut, so stretches of its anomaly-free run stand in.
    """
    if all(one.name.startswith("SKAB/") for one in series):
        normal = load("SKAB/anomaly-free/anomaly-free", data_home)
        runs = np.split(np.concatenate([normal.train, normal.test])[:8800], 8)
        cuts = [(run, len(normal.train)) for run in runs]
    else:
        cuts = [(one.train.to_numpy(), int(0.55 * len(one.train))) for one in series]
    rng, made = np.random.default_rng(0), list[Anomalies]()
    for values, cut in cuts:
        for _ in range(_REPEATS):
            held, labels = _disturbed(values[:cut], values[cut:], rng)
            whole = np.concatenate([values[:cut], held]), np.r_[np.zeros(cut), labels]
            made.append(Anomalies.of(f"made up {len(made)}", *whole, cut))
    return made


def _disturbed(
    train: FloatArray, held: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Disturb about a tenth of the steps: shifts, bursts, noise, stuck and displaced stretches."""
    values, labels, length = held.copy(), np.zeros(len(held)), len(held)
    if length < 10:
        raise ValueError(f"{len(train) + length} training steps are too few to validate on.")
    # Flags and constants are not what breaks.
    measured = np.flatnonzero([len(np.unique(column)) > 2 for column in train.T])
    measured = measured if len(measured) else np.array([0])
    while labels.mean() < 0.08:
        size = int(np.exp(rng.uniform(0, np.log(length / 10))))
        start, other = rng.integers(length - size, size=2)
        columns = rng.choice(measured, rng.integers(1, len(measured) // 4 + 2), replace=False)
        rows = slice(start, start + size)
        part, deviation = values[rows, columns], moments(train[:, columns])[1]
        strength = np.where(deviation > 0, deviation, 0.2) * np.exp(
            rng.uniform(0.3, 2.3, len(columns))
        )
        kind = rng.integers(5 if size >= 20 else 3)
        changed = [
            part + strength * rng.choice([-1, 1], len(columns)),
            part + strength * np.abs(rng.normal(size=(size, 1))),
            part + strength * rng.normal(size=part.shape) / 2,
            part[:1] + 0 * part,
            held[other : other + size, columns],
        ][kind]
        if np.abs(changed - part).mean() > 0.1 * strength.mean():
            values[rows, columns], labels[rows] = changed, 1
    return values, labels
