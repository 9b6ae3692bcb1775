"""Every imputer on ETTh1's test rows: MSE on hidden cells, scattered or in day-long gaps.

Imputers are fitted on the complete training rows, with default settings.
"""

import time
import typing

import numpy as np

import tsext.sktime
from protocol import TRAIN_END, VALIDATION_END, load_ett
from tsext_builtin.imputers.simple import Method

DAY, SEEDS = 24, 3


def masks(shape: tuple[int, int], seed: int) -> list[np.ndarray]:
    """A quarter of the cells, and one whole day in each week."""
    rng = np.random.default_rng(seed)
    days = np.zeros(shape, dtype=bool)
    for week in range(0, shape[0] - 7 * DAY + 1, 7 * DAY):
        start = week + rng.integers(DAY, 5 * DAY)
        days[start : start + DAY] = True
    return [rng.random(shape) < 0.25, days]


if __name__ == "__main__":
    y = load_ett("ETTh1")
    train, test = y[:TRAIN_END], y[VALIDATION_END:]
    imputers = [tsext.sktime.Imputer(method=method) for method in typing.get_args(Method)]
    imputers += [
        tsext.sktime.KNNImputer(),
        tsext.sktime.STLImputer(),
        tsext.sktime.TimesNetImputer(),
    ]
    print("| Imputer | Causal | 25% of cells | Day-long gaps | Fit (s) | Transform (s) |")
    for imputer in imputers:
        errors, times = [], []
        for seed in range(SEEDS):
            if "random_state" in imputer.get_params():
                imputer.set_params(random_state=seed)
            start = time.perf_counter()
            imputer.fit(train)
            fitted, hidden = time.perf_counter(), masks(test.shape, seed)
            filled = [
                (imputer.transform(test.mask(mask)) - test).to_numpy()[mask] for mask in hidden
            ]
            times.append([fitted - start, (time.perf_counter() - fitted) / 2])
            errors.append([np.mean(error**2) for error in filled])
        name = getattr(imputer, "method", type(imputer).__name__)
        figures = [f"{x:.3f}" for x in np.mean(errors, 0)] + [f"{x:.2f}" for x in np.mean(times, 0)]
        print(
            f"| {name} | {'yes' if imputer.is_causal else 'no'} | {' | '.join(figures)} |",
            flush=True,
        )
