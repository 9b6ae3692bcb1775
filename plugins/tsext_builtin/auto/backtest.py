"""Forward-chaining validation of forecasters."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tsext.core import FloatArray, IntArray, Record, carry_forward, divide, moments
from tsext_builtin.auto.problem import Choices, taken

# A fold has about so many origins and forecast values at most, but an origin in each series.
_MOST_ORIGINS = 512
_MOST_VALUES = 2**20
# Windows, in horizons or seasons; the first is tried first.
_WINDOWS = (4, 2, 7)


@dataclasses.dataclass(frozen=True)
class ForecastProblem:
    """Series whose last `share` is cut into folds."""

    records: Sequence[Record]
    window: int | None
    horizon: int
    season: int
    share: float
    n_folds: int

    @functools.cached_property
    def log_unit(self) -> FloatArray | None:
        """Each channel's smallest positive value; None if some value is negative.

        The log is taken as arcsinh(value / unit), which also suits zeros and later negatives.
        """
        values = np.concatenate([record.values for record in self.records])
        unit = values.min(axis=0, where=values > 0, initial=np.inf)
        return None if (values < 0).any() else np.where(np.isfinite(unit), unit, 1.0)

    def space(self, model: type[Any]) -> dict[str, tuple[Any, ...]]:
        """The window, the season and the log, for a model that can use them."""
        heads = [self._cut(record, self.n_folds - 1)[0] for record in self.records]
        head = int(np.median(heads))
        longest, step = max(1, (head - self.horizon) // 2), max(self.horizon, self.season, 8)
        windows = [self.window or min(count * step, longest) for count in _WINDOWS]
        if "short_series" not in model.capabilities and not self.window:
            fitting = [window for window in windows if window + self.horizon <= min(heads)]
            windows = fitting or [max(1, min(heads) - self.horizon)]
        offers = {
            "input_chunk_length": tuple(dict.fromkeys(windows)),
            "output_chunk_length": (self.horizon,),
        }
        season = self.season if self.season <= head // 2 else 1
        if any(one.name == "season_length" and one.accepts(season) for one in model.parameters()):
            offers["season_length"] = (season,)
        return taken(model, offers) | ({} if self.log_unit is None else {"log": (False, True)})

    def fit(self, model: type[Any], choices: Choices, fold: int | None) -> Any:
        """Train on all that precedes a fold, or on everything."""
        records = self.records
        if fold is not None:
            records = [record.head(self._cut(record, fold)[0]) for record in records]
        unit = self.log_unit if choices.get("log") else None
        return model(**taken(model, choices)).fit(prepared(model, records, unit))

    def errors(self, fitted: Any, choices: Choices, fold: int) -> FloatArray:
        """Errors from evenly spread origins, in the deviation of each series."""
        per_origin = self.horizon * self.records[0].values.shape[1]
        count = max(1, min(_MOST_ORIGINS, _MOST_VALUES // per_origin) // len(self.records))
        records, origins, actual, deviations = [], [], [], []
        for record in self.records:
            start, stop = self._cut(record, fold)
            if start < stop:
                last = max(start, stop - self.horizon)
                rows = np.unique(np.linspace(last, start, count).astype(int))
                records.append(_known_until(record, stop, self.horizon))
                origins.append(rows)
                values = np.pad(record.values[:stop], ((0, self.horizon), (0, 0)))
                values[stop:] = np.nan
                actual.append(values[rows[:, None] + np.arange(self.horizon)])
                deviations += [moments(record.values)[1]] * len(rows)
        if not records or np.isnan(truth := np.concatenate(actual)).all():
            raise ValueError("The series have no value to validate on near their ends.")
        unit = self.log_unit if choices.get("log") else None
        errors = forecast(fitted, records, origins, self.horizon, unit) - truth
        return np.extract(~np.isnan(truth), divide(errors, np.array(deviations)[:, None]))

    def shrunk(self, factor: int) -> Self:
        """Fewer series or, failing that, the end of each."""
        kept = self.records[::factor]
        part = min(1.0, len(self.records) / (factor * len(kept)))
        ends = [record.rows(int(len(record) * (1 - part)), None) for record in kept]
        return dataclasses.replace(self, records=ends)

    def _cut(self, record: Record, fold: int) -> tuple[int, int]:
        """The rows that a fold validates on; fold 0 is the latest. A short series has none."""
        spare = len(record) - (self.window or 1) - self.horizon
        wanted = max(self.share * len(record), min(self.horizon * self.n_folds, len(record) / 3))
        size = max(min(max(int(wanted), self.n_folds), spare) // self.n_folds, 0)
        return len(record) - (fold + 1) * size, len(record) - fold * size


def forecast(
    core: Any,
    records: Sequence[Record],
    origins: Sequence[IntArray],
    horizon: int,
    log_unit: FloatArray | None,
) -> FloatArray:
    """A member's forecasts, in the data's units."""
    forecasts = core.predict(prepared(type(core), records, log_unit), origins, horizon)
    if log_unit is None:
        return np.asarray(forecasts)
    with np.errstate(over="ignore"):
        return np.asarray(np.sinh(forecasts) * log_unit)


def prepared(model: Any, records: Sequence[Record], log_unit: FloatArray | None) -> list[Record]:
    """Records with only what the model can take."""
    unused: dict[str, Any] = {
        kind: None for kind in ("past", "future") if f"{kind}_covariates" not in model.capabilities
    }
    prepared = []
    for record in records:
        values = record.values
        if "missing_values" not in model.capabilities:
            values = carry_forward(values)
        if log_unit is not None:
            values = np.arcsinh(values / log_unit)
        prepared.append(dataclasses.replace(record, values=values, **unused))
    return prepared


def _known_until(record: Record, stop: int, horizon: int) -> Record:
    """The first `stop` values, with times and covariates for forecasts that reach beyond."""
    rows = np.arange(stop + horizon)
    arrays = {name: getattr(record, name) for name in ("times", "past", "future")}
    longer = {k: a.take(rows, axis=0, mode="clip") for k, a in arrays.items() if a is not None}
    return dataclasses.replace(record, values=record.values[:stop], **longer)
