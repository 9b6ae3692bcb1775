"""Finding a registered distance by its name."""

from collections.abc import Mapping
from typing import Any

import tsext
from tsext.core import Distance
from tsext_builtin.elastic_distances import DTW


def named_distance(
    owner: str, metric: str, window: float | None, params: Mapping[str, Any] | None, n_jobs: int
) -> Distance:
    """The distance that the estimator `owner` was given. For 'euclidean' it is the squared one."""
    known = {one.name.lower(): one for one in tsext.all_estimators("distance")}
    if metric.lower() == "euclidean":
        if window is not None or params:
            raise ValueError("The metric 'euclidean' takes neither window nor metric_params.")
        return DTW(window=0, n_jobs=n_jobs)
    if (entry := known.get(metric.lower())) is None:
        raise ValueError(
            f"The parameter 'metric' of {owner} must be one of {['euclidean', *known]}. "
            f"Got {metric!r}."
        )
    if not entry.available:
        raise tsext.PluginError(f"{entry.name} is unavailable. Run: {entry.install_command}")
    names = entry.source.parameter_names()
    params = {**(params or {}), **({} if window is None else {"window": window})}
    if unknown := sorted(params.keys() - names):
        raise ValueError(f"{entry.name} takes {sorted(names)}, but not {unknown}.")
    distance: Distance = entry.source(**dict.fromkeys(names & {"n_jobs"}, n_jobs) | params)
    return distance
