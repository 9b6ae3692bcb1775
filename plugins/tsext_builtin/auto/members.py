"""Asking one model of an ensemble: what it is given, and how its answer comes back."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsext.core import SEEDING_STEPS, FloatArray, IntArray, Panel, Record, carry_forward


def forecast(
    core: Any,
    records: Sequence[Record],
    origins: Sequence[IntArray],
    horizon: int,
    log_unit: FloatArray | None,
    levels: FloatArray | None,
) -> FloatArray:
    """A member's (origin, step, channel, level) quantiles; without levels, its points as one."""
    own = prepared(type(core), records, log_unit)
    if levels is None:
        forecasts = core.predict(own, origins, horizon)[..., None]
    elif log_unit is None:
        forecasts = core.quantiles(own, origins, horizon, levels)
    else:
        forecasts = _bounded_log_quantiles(core, own, origins, horizon, levels)
    if log_unit is None:
        return np.asarray(forecasts)
    with np.errstate(over="ignore"):
        return np.asarray(np.sinh(forecasts) * log_unit[:, None])


def _bounded_log_quantiles(
    core: Any,
    records: Sequence[Record],
    origins: Sequence[IntArray],
    horizon: int,
    levels: FloatArray,
) -> FloatArray:
    """Far tails in logarithms would explode, so they end at 100 times the median or recent peak."""
    quantiles = core.quantiles(records, origins, horizon, np.r_[0.5, levels])
    peaks = [
        np.fmax.reduce(np.abs(record.values[:row][-SEEDING_STEPS:]), initial=0)
        for record, rows in zip(records, origins, strict=True)
        for row in rows
    ]
    bounds = np.maximum(np.abs(quantiles[..., :1]), np.array(peaks)[:, None, :, None]) + np.log(100)
    return np.asarray(quantiles[..., 1:].clip(-bounds, bounds))


def prepared(
    model: Any, records: Sequence[Record], log_unit: FloatArray | None
) -> Sequence[Record]:
    """Records with only what the model can take."""
    panel = Panel.of(records)
    unused: dict[str, Any] = {
        kind: None
        for kind in ("past", "future")
        if getattr(panel, kind) is not None and f"{kind}_covariates" not in model.capabilities
    }
    is_filled = "missing_values" not in model.capabilities and np.isnan(panel.values).any()
    if not (unused or is_filled) and log_unit is None:
        return panel

    def prepare(record: Record) -> Record:
        values = carry_forward(record.values) if is_filled else record.values
        values = values if log_unit is None else np.arcsinh(values / log_unit)
        return dataclasses.replace(record, values=values, **unused)

    return [*map(prepare, records)]


def renumbered(records: Sequence[Record], numbers: Sequence[int]) -> list[Record]:
    """Records that select other models of a local core."""
    pairs = zip(records, numbers, strict=True)
    return [dataclasses.replace(record, number=number) for record, number in pairs]
