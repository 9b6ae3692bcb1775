"""What intervals and the fallback need to know of the training data."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._batches import Batch
from tsext.core._fallback import Fallback, prior_errors
from tsext.core._panel import Origins, Panel
from tsext.core._past_errors import observed_mean
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import divide
from tsext.core._seasons import find_season

if TYPE_CHECKING:
    from tsext.core._forecaster import Forecaster

_MOST_SERIES, _MOST_VALUES, _MOST_ORIGINS = 64, 2**17, 512
# The share of each series that a copy of the model is tested on.
_HELD_OUT = 0.2
#: In training, an error counts as at least this share of the series' usual change in a step.
LEAST_ERROR = 1e-3


@dataclasses.dataclass(eq=False)
class Calibration:
    """Facts about the training data; the costly ones are found when they are first needed.

    Until then it keeps a sample of the training series. Its saved `state` holds none of them.
    The defaults stand for a model that was saved without one.

    Attributes
    ----------
    n_series, longest, n_rows : int
        The training series' number, greatest length and total length.
    has_negatives : ndarray of shape (channel,)
        Whether every sampled series has a negative value, so that the channel can't be demand.
    found : dict
        The optimism and the fallback's fields, once they are known.
    sample : sequence of Record
        The ends of some of the longer training series.
    modelled : ndarray, optional
        For a local core, the numbers of the series that have a model.
    """

    n_series: int = 1
    longest: int = 0
    n_rows: int = 0
    has_negatives: NDArray[np.bool_] | bool = True
    found: dict[str, Any] = dataclasses.field(default_factory=lambda: {"optimism": 1.0})
    sample: Sequence[Record] = ()
    modelled: IntArray | None = None

    @classmethod
    def of(cls, panel: Panel, min_train_length: int) -> Self:
        """Take a sample whose size is bounded, whatever that of the panel."""
        longer = np.flatnonzero(panel.lengths >= min(min_train_length, panel.lengths.max()))
        n_rows = _MOST_VALUES // panel.values.shape[1]
        least = min(int(panel.lengths.max()), max(4 * min_train_length, 1024))
        count = int(np.clip(n_rows // least, 1, min(_MOST_SERIES, len(longer))))
        numbers = longer[np.linspace(0, len(longer) - 1, count).astype(int)]
        sample = [_copy_of_end(panel[number], max(least, n_rows // count)) for number in numbers]
        has_negatives = np.all([(record.values < 0).any(axis=0) for record in sample], axis=0)
        longest = int(panel.lengths.max())
        return cls(len(panel), longest, len(panel.values), has_negatives, {}, sample)

    def fallback(self, core: "Forecaster") -> Fallback | None:
        """The fallback, if the core was fitted on several series."""
        if self.n_series == 1:
            return None
        if "fallback" not in self.found:
            period = getattr(core, "season_length_", None)
            period = period if isinstance(period, int) else find_season(self.sample)
            self.found["fallback"] = Fallback.fit(self.sample, period)._asdict()
        return Fallback(**self.found["fallback"])

    def optimism(self, core: "Forecaster") -> float:
        """How many times larger the core's errors are on new values than on those of training."""
        if "optimism" not in self.found:
            self.found["optimism"] = self._measure_optimism(core) if core.can_overfit else 1.0
        return float(self.found["optimism"])

    def state(self, core: "Forecaster") -> Mapping[str, Any]:
        """The fields as plain data, with all findings in place of the sample."""
        self.fallback(core)
        self.optimism(core)
        return vars(self) | {"found": dict(sorted(self.found.items())), "sample": ()}

    def _measure_optimism(self, core: "Forecaster") -> float:
        """Compare the errors at the end of the sample with those of a copy that never saw it."""
        records = [record for record in self.sample if len(record) >= 1 / _HELD_OUT]
        if not records:
            return 1.0
        tails = np.array([int(_HELD_OUT * len(record)) for record in records])
        horizon = int(min(core.chunk_length, (tails.min() + 1) // 2))
        count = _MOST_ORIGINS // len(records)
        rows = [
            np.unique(np.linspace(len(record) - tail, len(record) - horizon, count).astype(int))
            for record, tail in zip(records, tails, strict=True)
        ]
        renumbered = [dataclasses.replace(one, number=n) for n, one in enumerate(records)]
        heads = [one.head(len(one) - tail) for one, tail in zip(renumbered, tails, strict=True)]
        try:
            unseen = dataclasses.replace(core).fit(heads).predict(renumbered, rows, horizon)
            seen = core.predict(records, rows, horizon)
        except (ValueError, ArithmeticError):
            # The rest of the series is too short, or too flat, for the model.
            return 1.0
        batch = Batch(Panel.of(records), Origins.of(rows), horizon)
        ratio = _ratio_of_errors(batch, unseen, seen)
        # Overfitting falls in proportion to the data, of which the copy had less than the core.
        total = sum(map(len, records)) if "local" in core.capabilities else self.n_rows
        share = sum(map(len, heads)) / total
        return 1 + max(ratio - 1, 0) * 2 * share / (1 + share)


def _ratio_of_errors(batch: Batch, first: FloatArray, second: FloatArray) -> float:
    """The size of the first forecasts' errors over that of the second's, in each series' units."""
    starts = batch.panel.bounds[batch.origins.series] + batch.origins.rows
    truth = batch.panel.values[starts[:, None] + np.arange(batch.horizon)]
    changes = prior_errors(batch, None).size[:, None]
    firsts, seconds = (
        np.add.reduceat(
            observed_mean(np.maximum(np.abs(truth - forecasts), LEAST_ERROR * changes), axis=1),
            batch.origins.bounds[:-1],
        )
        for forecasts in (first, second)
    )
    units = firsts + seconds
    return float(divide(divide(firsts, units).sum(), divide(seconds, units).sum()))


def _copy_of_end(record: Record, length: int) -> Record:
    """The last steps in arrays of their own, as the user may change theirs after `fit`."""
    end = record.rows(max(len(record) - length, 0), len(record))
    arrays = {name: one.copy() for name, one in vars(end).items() if isinstance(one, np.ndarray)}
    return dataclasses.replace(end, **arrays)
