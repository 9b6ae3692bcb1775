"""Forward-chaining validation of forecasters."""

import dataclasses
import functools
import math
import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tsext.core import FloatArray, IntArray, Panel, Record, divide, moments, quietly
from tsext_builtin.auto.members import forecast, prepared, renumbered
from tsext_builtin.auto.problem import Choices, taken

MOST_ORIGINS = 512
_MOST_VALUES = 2**20
# Ensembles are chosen on this many validated values, which a storage can keep for each trial.
_MOST_KEPT = 2**13
# The mean quantile loss at these levels is close to the CRPS.
_LEVELS = np.arange(1, 10, 2) / 10
# Forecasts are made in parts, each this many times the one before, which tells how long it takes.
GROWTH = 8
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclasses.dataclass(frozen=True)
class Backtest:
    """Series whose last `share` is cut into folds, with `n_origins` forecasts in all."""

    records: Sequence[Record]
    window: int | None
    horizon: int
    season: int
    share: float
    n_folds: int
    loss_name: str
    n_origins: int = MOST_ORIGINS

    @functools.cached_property
    def log_unit(self) -> FloatArray | None:
        """Each channel's smallest positive value; None if some value is negative.

        The log is taken as arcsinh(value / unit), which also suits zeros and later negatives.
        """
        values = Panel.of(self.records).values
        unit = values.min(axis=0, where=values > 0, initial=np.inf)
        return None if (values < 0).any() else np.where(np.isfinite(unit), unit, 1.0)

    @functools.cached_property
    def training_lengths(self) -> IntArray:
        """Each series' steps before the earliest fold."""
        return np.array([self._cut(record, self.n_folds - 1)[0] for record in self.records])

    @functools.cached_property
    def validated(self) -> list[int]:
        """The numbers of the series that forecasts are made for: all, or evenly spaced ones."""
        numbers = np.flatnonzero(self.training_lengths < Panel.of(self.records).lengths)
        count = min(len(numbers), self._origins_in_a_fold)
        return list(numbers[np.linspace(0, len(numbers) - 1, count).astype(int)].tolist())

    @property
    def levels(self) -> FloatArray | None:
        """The quantiles that are validated; None for point forecasts."""
        return _LEVELS if self.loss_name == "quantile" else None

    def loss(self, errors: FloatArray) -> FloatArray:
        """The mean loss of errors whose last axes are (value, level)."""
        flat = errors.reshape(*errors.shape[:-2], -1)
        if self.loss_name == "mse":
            return np.asarray(np.square(flat).mean(axis=-1))
        # Twice the pinball loss is |error| + (1 - 2 level) error, which for the median is |error|.
        slopes = 1 - 2 * (np.array([0.5]) if self.levels is None else self.levels)
        tilts = flat @ np.tile(slopes, errors.shape[-2]).astype(flat.dtype)
        return np.asarray((np.abs(flat).sum(axis=-1) + tilts) / flat.shape[-1])

    def final_cost(self, model: type[Any]) -> float:
        """How many times as long as its trial a model takes to fit to all the data."""
        is_local = "local" in model.capabilities
        return (len(self.records) / max(len(self.validated), 1) if is_local else 1) / self.n_folds

    def fit(self, model: type[Any], choices: Choices, fold: int | None) -> Any:
        """Train on all that precedes a fold, or on everything."""
        records = self.records
        if fold is not None:
            if "local" in model.capabilities and self.validated:
                records = self._validated_records
            records = [record.head(self._cut(record, fold)[0]) for record in records]
        return model(**taken(model, choices)).fit(prepared(model, records, self._unit(choices)))

    def errors(self, fitted: Any, choices: Choices, fold: int, deadline: float) -> FloatArray:
        """(value, level) errors in each series' own scale, so that a blend's are their blend."""
        records, origins, actual, scales = self._forecasts_wanted(fold)
        parts: list[FloatArray] = []
        done, seconds_each, total = 0, 0.0, len(records)
        factors = (GROWTH**2, GROWTH, 1) if deadline < math.inf else (1,)
        for stop in sorted({math.ceil(total / factor) for factor in factors}):
            started = time.perf_counter()
            # The first part may have paid for imports and compilation.
            needed = seconds_each * (total - done) if len(parts) > 1 else 0.0
            if parts and started + needed > deadline:
                raise TimeoutError("Its forecasts would take longer than a trial may.")
            own = _by_series(records[done:stop], origins[done:stop])
            parts.append(forecast(fitted, *own, self.horizon, self._unit(choices), self.levels))
            seconds_each, done = (time.perf_counter() - started) / (stop - done), stop
        errors = divide(np.concatenate(parts) - actual[..., None], scales[:, None, :, None])
        errors = errors[~np.isnan(actual)]
        count = min(len(errors), _MOST_KEPT // self.n_folds)
        return errors[np.sort(np.random.default_rng(0).choice(len(errors), count, replace=False))]

    def shrunk(self, factor: int) -> Self:
        """Fewer series or, failing that, the end of each."""
        kept = self.records[::factor]
        part = min(1.0, len(self.records) / (factor * len(kept)))
        ends = [record.rows(int(len(record) * (1 - part)), None) for record in kept]
        return dataclasses.replace(
            self, records=renumbered(ends, range(len(ends))), n_origins=self.n_origins // factor
        )

    @property
    def _origins_in_a_fold(self) -> int:
        per_origin = self.horizon * self.records[0].values.shape[1]
        return max(1, min(self.n_origins // self.n_folds, _MOST_VALUES // per_origin))

    @functools.cached_property
    def _validated_records(self) -> list[Record]:
        chosen = [self.records[number] for number in self.validated]
        return renumbered(chosen, range(len(chosen)))

    def _unit(self, choices: Choices) -> FloatArray | None:
        return self.log_unit if choices.get("log") else None

    def _forecasts_wanted(self, fold: int) -> tuple[list[Record], IntArray, FloatArray, FloatArray]:
        """The record, origin, actual values and scale of each forecast of a fold."""
        records, origins, actual, scales = [], [], [], []
        for record in self._validated_records:
            start, stop = self._cut(record, fold)
            count, spare = (
                self._origins_in_a_fold // len(self.validated),
                stop - start - self.horizon,
            )
            # Series are validated at different times, since they may share their surprises.
            places = (np.arange(count) + record.number * _GOLDEN_RATIO % 1) / count
            rows = np.unique(start + spare - (places * (spare + 1)).astype(int))
            values = np.pad(record.values[:stop], ((0, self.horizon), (0, 0)))
            values[stop:] = np.nan
            records += [_known_until(record, stop, self.horizon)] * len(rows)
            origins.append(rows)
            actual.append(values[rows[:, None] + np.arange(self.horizon)])
            scales += [_naive_error(record.values, self.season)] * len(rows)
        if not records or np.isnan(np.concatenate(actual)).all():
            raise ValueError("The series have no value to validate on near their ends.")
        return records, np.concatenate(origins), np.concatenate(actual), np.array(scales)

    def _cut(self, record: Record, fold: int) -> tuple[int, int]:
        """The rows that a fold validates on; fold 0 is the latest. A short series has none."""
        spare = len(record) - (self.window or 1) - self.horizon
        wanted = max(self.share * len(record), min(self.horizon * self.n_folds, len(record) / 3))
        size = max(min(max(int(wanted), self.n_folds), spare) // self.n_folds, 0)
        return len(record) - (fold + 1) * size, len(record) - fold * size


def _by_series(records: list[Record], origins: IntArray) -> tuple[list[Record], list[IntArray]]:
    """Each record once, with all its origins."""
    firsts = np.unique([record.number for record in records], return_index=True)[1]
    return [records[first] for first in firsts], np.split(origins, firsts[1:])


def _naive_error(values: FloatArray, season: int) -> FloatArray:
    """Each channel's scale of MASE or, if it repeats exactly, a share of its deviation."""
    with quietly():
        changes = np.nanmean(np.abs(values[season:] - values[:-season]), axis=0)
    deviations = moments(values)[1]
    scales = np.where(np.isnan(changes), deviations, np.maximum(changes, deviations / 100))
    return np.asarray(scales)


def _known_until(record: Record, stop: int, horizon: int) -> Record:
    """The first `stop` values, with times and covariates for forecasts that reach beyond."""
    rows = np.arange(stop + horizon)
    arrays = {name: getattr(record, name) for name in ("times", "past", "future")}
    longer = {k: a.take(rows, axis=0, mode="clip") for k, a in arrays.items() if a is not None}
    return dataclasses.replace(record, values=record.values[:stop], weights=None, **longer)
