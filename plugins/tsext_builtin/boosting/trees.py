"""Growing LightGBM's trees, as many as held-out rows favour."""

import functools
import time
from collections.abc import Mapping
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, share_cores

# The trial ends after this many trees without a better held-out loss.
_PATIENCE = 15
# All rows support more trees than the trial's did, and too few cost more than too many.
_MORE_TREES = 2


def grow(
    rows: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    is_held_out: NDArray[np.bool_],
    settings: Mapping[str, Any],
    most_trees: int,
    deadline: float,
) -> Any:
    """A booster of all rows, whose number of trees follows from a trial without some."""
    settings = dict(settings)
    categorical = settings.pop("categorical_column")
    share_cores(settings["num_threads"])
    data = lightgbm.Dataset(
        rows,
        targets,
        weight=weights / weights.mean(),
        categorical_feature=categorical,
        params=settings,
    )
    if is_held_out.any() and targets[~is_held_out].any():
        trial = lightgbm.Booster(settings, data.subset(np.flatnonzero(~is_held_out).tolist()))
        trial.add_valid(data.subset(np.flatnonzero(is_held_out).tolist()), "held out")
        losses: list[float] = []
        halfway = (time.perf_counter() + deadline) / 2
        for _ in range(-(-most_trees // _MORE_TREES)):
            share_cores(settings["num_threads"])
            if time.perf_counter() > halfway or trial.update():
                break
            losses.append(trial.eval_valid()[0][2])
            if len(losses) - np.argmin(losses) > _PATIENCE:
                most_trees = _MORE_TREES * (int(np.argmin(losses)) + 1)
                break
    booster = lightgbm.Booster(settings, data)
    for _ in range(most_trees):
        share_cores(settings["num_threads"])
        is_finished = booster.update()
        if is_finished or time.perf_counter() > deadline:
            break
    return booster


@functools.lru_cache(maxsize=4)
def parse(trees: str) -> Any:
    """The booster that a text describes."""
    return lightgbm.Booster(model_str=trees)
