"""What a Darts model remembers of its training data, and reads other data by."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.utils.ts_utils import series2seq

from tsext.adapters import columns as column_tools
from tsext.adapters import plain
from tsext.adapters.clock import Clock
from tsext.adapters.dataset import Dataset, Schema, check_weights
from tsext.adapters.grids import Grids
from tsext.adapters.history import Chunk, History, check_spacing
from tsext.adapters.packed import Packed
from tsext.adapters.roster import Roster
from tsext.core import Forecaster, IntArray, ranges
from tsext.darts import _series
from tsext.darts._private import Covariates

_SOURCES = {
    "past": "past_covariates of {}",
    "future": "future_covariates of {}",
    "weights": "sample_weight of {}",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Inputs:
    """The columns, start and spacing of a model's training data."""

    #: The names of the targets, and of the past and the future covariates.
    components: list[list[str]]
    categories: column_tools.Categories
    #: The first time of any series, as an index of one.
    start: pd.Index
    #: The spacings; None for a saved model that did not keep them.
    grids: Grids | None
    #: The training series, if the core tells several apart.
    roster: Roster | None = None

    @classmethod
    def of(
        cls,
        core: Forecaster,
        categorical: Any,
        series: Sequence[TimeSeries],
        *covariates: Covariates,
    ) -> tuple[Self, History]:
        """Look over the training data, and give its targets' history too."""
        components: list[list[str]] = [
            part[0].components.tolist() if part else [] for part in (series, *covariates)
        ]
        names = [categorical] if isinstance(categorical, str) else list(categorical or ())
        if unknown := [name for name in names if name not in components[1] + components[2]]:
            raise ValueError(
                f"categorical_covariates names {unknown}, but the covariates have the components "
                f"{components[1] + components[2]}."
            )
        categories = {
            name: column_tools.categories_in(
                _series.read(part, own).values[:, own.index(name)],
                as_codes="categories" in core.capabilities,
            )
            for part, own in zip(covariates, components[1:], strict=True)
            for name in names
            if part and name in own
        }
        chunk = Chunk.alone(_series.read(series, components[0]))
        is_listed = _reads_numbers(core) and len(series) > 1
        history = History.of(chunk, is_sketched=is_listed, is_kept=False)
        roster = Roster(history.keys, history.sketch) if is_listed else None
        firsts = np.unique(history.grids.choices, return_index=True)[1]
        start = history.clock.index(np.array([history.earliest]))
        return cls(components, categories, start, history.grids.take(firsts), roster), history

    def history(self, core: Forecaster, series: Sequence[TimeSeries], role: str) -> History:
        """Other targets, which must have a spacing of training."""
        rows, clock = _series.read(series, self.components[0], role), Clock.of(self.start)
        chunk = Chunk.alone(rows, clock if clock.can_read(rows.clock) else None)
        history = History.of(chunk, is_sketched=False, is_kept=False)
        if self.grids and "any_spacing" not in core.capabilities:
            check_spacing(rows, history.grids, self.grids)
        return history

    def numbers(self, core: Forecaster, series: Sequence[TimeSeries]) -> IntArray | None:
        """Each series' place in training, if the core asks; one past the last for a new series."""
        if self.roster is None:
            return np.zeros(len(series), dtype=np.int64) if _reads_numbers(core) else None
        rows = _series.read(series, self.components[0])
        # Places are keys only in a list that could be the training list.
        keys = rows.keys if len(rows) == len(self.roster) else None
        numbers = self.roster.identify(dataclasses.replace(rows, keys=keys))
        if len(new := np.flatnonzero(numbers < 0)) and "local" in core.capabilities:
            warnings.warn(
                f"{core.public_name('darts')} has a model for each training series, and none for "
                f"{len(new)} of the {len(series)} given, the first at place {new[0]}. They get the "
                "fallback. Pass training series from their start, or fit again with the new ones.",
                stacklevel=2,
            )
        return np.where(numbers < 0, len(self.roster), numbers)

    def dataset(
        self,
        core: Forecaster,
        history: History,
        series: Sequence[TimeSeries],
        past: Covariates,
        future: Covariates,
        *,
        weights: Any = None,
        role: str = "series",
        numbers: IntArray | None = None,
    ) -> Dataset:
        """The targets with all that is known of them; `numbers` are their places in training."""
        as_codes, everyone = "categories" in core.capabilities, np.arange(len(series))
        covariates, names = {}, {}
        for kind, given, own in zip(
            ("past", "future"), (past, future), self.components[1:], strict=True
        ):
            if given is not None and not own:
                raise ValueError(
                    f"{core.public_name('darts')} was fitted without {kind}_covariates, so it "
                    "can't use them now. Pass them to fit as well."
                )
            if given is not None:
                rows = _series.read(given, own, f"{kind}_covariates")
                if self.categories.keys() & own:
                    table = dict(zip(own, rows.values.T, strict=True))
                    values = column_tools.encode(table, self.categories, as_codes=as_codes)
                    rows = rows.with_values(values, ())
                covariates[kind] = history.align(rows, everyone)
                names[kind] = column_tools.encoded_names(own, self.categories, as_codes=as_codes)
        if weights is not None:
            covariates["weights"] = self._weights(history, weights)
        is_alike = history.clock == Clock.of(self.start)
        return Dataset(
            history,
            Schema(self.components[0], names, self.categories if as_codes else {}, _SOURCES),
            int(history.clock.numbers(self.start)[0]) if is_alike else None,
            covariates,
            _series.static_features(series) if core.uses_static_covariates else {},
            numbers=numbers,
            role=role,
        )

    def saved(self) -> plain.Plain:
        """As plain data."""
        return {
            "components": self.components,
            "categories": self.categories,
            "start": plain.from_index(self.start),
            "grids": self.grids and plain.from_grids(self.grids),
            "roster": plain.from_roster(self.roster),
        }

    @classmethod
    def restored(cls, saved: plain.Plain) -> Self:
        """The reverse of `saved`."""
        grids = saved["grids"] and plain.to_grids(saved["grids"])
        start, roster = plain.to_index(saved["start"]), plain.to_roster(saved["roster"])
        return cls(saved["components"], saved["categories"], start, grids, roster)

    def _weights(self, history: History, weights: Any) -> Packed:
        """Series of weights or, as in Darts' own models, weights that rise with time."""
        packed = history.values
        if isinstance(weights, str):
            if weights not in ("linear", "exponential"):
                raise ValueError(
                    f"sample_weight must be 'linear', 'exponential' or series. Got {weights!r}."
                )
            longest = max(int(packed.lengths.max()) - 1, 1)
            rising = 1 + ranges(1 - packed.lengths, packed.lengths) / longest
            rising = rising if weights == "linear" else np.exp(10 * (rising - 1))
            return Packed.of(
                np.column_stack([rising, np.ones(len(rising))]), packed.starts, packed.stops
            )
        given = series2seq(weights)
        given = list(given) * len(history) if len(given) == 1 else given
        if len(given) != len(history) or given[0].width not in (1, len(self.components[0])):
            raise ValueError(
                "sample_weight needs a series for each target, with one component or with one for "
                "each of the target's."
            )
        names = self.components[0] if given[0].width > 1 else ["weight"]
        rows = _series.read(given, names, "sample_weight")
        check_weights(rows.values, "sample_weight")
        return history.align(rows, np.arange(len(history)))


def _reads_numbers(core: Forecaster) -> bool:
    return not core.capabilities.isdisjoint({"local", "local_members"})
