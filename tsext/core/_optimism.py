"""How much a core's errors on its training data understate those on new values."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tsext.core._batches import Batch
from tsext.core._fallback import prior_errors
from tsext.core._panel import Origins, Panel
from tsext.core._past_errors import observed_mean
from tsext.core._record import IntArray, Record
from tsext.core._scaling import divide

if TYPE_CHECKING:
    from tsext.core._forecaster import Forecaster

#: In training, an error counts as at least this share of the series' usual change in a step.
LEAST_ERROR = 1e-3
# A copy of the core is tested on the last of this many parts of each series.
_N_PARTS = 4
_MOST_ORIGINS = 512


def measure_optimism(core: "Forecaster", sample: Sequence[Record]) -> float:
    """Compare a fitted core with a copy that never saw the ends of some training series.

    The copy has less data, and so overfits more. That lowers its errors on what it saw by about
    the factor by which it raises those on the ends, and so the two ratios are multiplied.
    """
    records = [record for record in sample if len(record) >= _N_PARTS]
    if not records:
        return 1.0
    lengths = np.array([*map(len, records)])
    cuts = lengths - lengths // _N_PARTS
    horizon = int(min(core.chunk_length, max(1, (lengths - cuts).min() * 3 // 4)))
    try:
        copy = dataclasses.replace(core).fit([*map(Record.head, _renumbered(records), cuts)])
        starts = np.maximum(cuts // 2, max(core.context_length, copy.context_length))
        on_ends = _ratio_of_errors(copy, core, records, cuts, lengths, horizon)
        on_seen = _ratio_of_errors(copy, core, records, starts, cuts, horizon)
    except (ValueError, ArithmeticError):
        # Without their ends, the series are too short or too flat for the model.
        return 1.0
    return max(on_ends * min(on_seen, 1), 1)


def _ratio_of_errors(
    copy: "Forecaster",
    core: "Forecaster",
    records: Sequence[Record],
    starts: IntArray,
    stops: IntArray,
    horizon: int,
) -> float:
    """The copy's absolute error over the core's, on the same stretch of each series."""
    count = _MOST_ORIGINS // len(records)
    rows = np.linspace(np.minimum(starts, stops - horizon), stops - horizon, count, axis=1)
    origins = Origins.of([*map(np.unique, rows.astype(int))])
    batch = Batch(Panel.of(records), origins, horizon)
    places = batch.panel.bounds[origins.series] + origins.rows
    truth = batch.panel.values[places[:, None] + np.arange(horizon)]
    least, totals = LEAST_ERROR * prior_errors(batch, None).size[:, None], []
    for model, own in ((copy, _renumbered(records)), (core, records)):
        sizes = np.maximum(np.abs(truth - model.predict(own, origins, horizon)), least)
        totals.append(np.add.reduceat(observed_mean(sizes, axis=1), origins.bounds[:-1]))
    # Each series counts the same, whatever its units.
    of_copy, of_core = (divide(total, totals[0] + totals[1]).sum() for total in totals)
    return float(of_copy / of_core) if of_core else 1.0


def _renumbered(records: Sequence[Record]) -> list[Record]:
    return [dataclasses.replace(record, number=number) for number, record in enumerate(records)]
