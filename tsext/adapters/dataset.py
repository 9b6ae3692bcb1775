"""All that is known of a forecaster's series, and the panels that its core is given."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsext.adapters.grids import WallClock
from tsext.adapters.history import History
from tsext.adapters.packed import NEVER, Packed
from tsext.core import (
    SEEDING_STEPS,
    Checkpoint,
    FloatArray,
    Forecaster,
    IntArray,
    Origins,
    Panel,
    Record,
    bounds_of,
    check_horizon,
    ranges,
)

#: The covariates of each kind, "past", "future" or "weights", as `History.align` gives them.
Covariates = Mapping[str, Packed]

# A checkpoint is made so many steps before a series' end, which leaves room for corrections,
# and again once it is so far behind.
_CHECKPOINT_MARGIN, _CHECKPOINT_AGE = 8, 128


@dataclasses.dataclass(frozen=True)
class Schema:
    """What the columns of a forecaster's data are, as training found them."""

    #: The targets' names.
    columns: Sequence[Any]
    #: The names of the covariates of each kind that training had.
    covariates: Mapping[str, Sequence[Any]]
    #: For each covariate that is given to the core as codes, the categories that they stand for.
    categories: Mapping[Any, Sequence[Any]]
    #: How an error message refers to each kind of covariate; `{}` is the series.
    sources: Mapping[str, str]


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """The form that both hosts' data takes on its way to a forecaster. It never changes."""

    history: History
    schema: Schema
    #: The time at which training started, which fixes the phase; None if on another clock.
    origin: int | None
    covariates: Covariates = dataclasses.field(default_factory=dict)
    #: For each static feature, each series' number or string, or None.
    static: Mapping[str, NDArray[np.object_]] = dataclasses.field(default_factory=dict)
    #: By series, a stateful core's state before a tick.
    checkpoints: Mapping[int, Checkpoint] = dataclasses.field(default_factory=dict)
    #: Each series' place in training, if that is not its place here.
    numbers: IntArray | None = None
    role: str = "series"

    def extended(self, history: History, changes: IntArray, covariates: Covariates) -> Self:
        """With a longer history, whose series first change at some ticks, and more covariates."""
        merged = {}
        for kind, known in self.covariates.items():
            merged[kind] = known = known.padded(len(history))
            if kind in covariates and len(series := np.flatnonzero(covariates[kind].lengths)):
                changes = np.minimum(changes, _first_news(known, covariates[kind]))
                merged[kind] = known.merged(series, covariates[kind].select(series))
        kept = {one: point for one, point in self.checkpoints.items() if point.row <= changes[one]}
        added = np.full(len(history) - len(self.history), None)
        static = {name: np.r_[column, added] for name, column in self.static.items()}
        return dataclasses.replace(
            self, history=history, covariates=merged, static=static, checkpoints=kept
        )

    def with_static(self, static: Mapping[str, NDArray[np.object_]]) -> Self:
        """With other static features, for the series that have some."""
        new = {k: np.where(np.equal(v, None), self.static[k], v) for k, v in static.items()}  # type: ignore[call-overload]
        return dataclasses.replace(self, static={**self.static, **new}) if new else self

    def without_checkpoints(self) -> Self:
        """For a core that has been fitted anew."""
        return dataclasses.replace(self, checkpoints={})

    def checkpointed(self, core: Forecaster, stops: IntArray) -> Self:
        """With a recent checkpoint for each long series, if the core is stateful."""
        if "stateful" not in core.capabilities or core.lookback is None:
            return self
        latest = self.history.values.starts.copy()
        latest[list(self.checkpoints)] = [point.row for point in self.checkpoints.values()]
        stops = stops - core.checkpoint_lag
        if not len(due := np.flatnonzero(stops - latest > _CHECKPOINT_AGE)):
            return self
        ticks, checkpoints = stops[due] - _CHECKPOINT_MARGIN, dict(self.checkpoints)
        starts, earlier = self._cut(core, due, ticks, {})
        panel, _ = self._panel(due, starts, ticks, 1, {}, earlier)
        if not len(modelled := np.flatnonzero(core.has_model(panel))):
            return self
        if len(modelled) < len(due):
            panel = panel.take(modelled)
            due, ticks, starts = due[modelled], ticks[modelled], starts[modelled]
        states = core.states_at(panel, ticks - starts)
        for series, tick, state in zip(due.tolist(), ticks.tolist(), states, strict=True):
            if state is not None:
                checkpoints[series] = Checkpoint(tick, state)
        return dataclasses.replace(self, checkpoints=checkpoints)

    def targets_panel(self) -> Panel:
        """Every series whole, with its covariates as they are."""
        packed = self.history.values
        return self._panel(np.arange(len(packed)), packed.starts, packed.stops, 0, {}, {})[0]

    def training_panel(self, core: Forecaster, stops: IntArray | None = None) -> Panel:
        """Every series up to a tick, by default whole."""
        series, starts = np.arange(len(self.history)), self.history.values.starts
        stops = self.history.values.stops if stops is None else stops
        panel, present = self._panel(series, starts, stops, 0, {}, {})
        for kind, is_present in present.items():
            ends = panel.lengths - (core.chunk_length if kind == "past" else 0)
            needed = _observed_rows(panel, 0 * ends, ends.clip(0))
            self._require(kind, series, starts, panel, needed, is_present, {})
        return panel

    def forecast_panel(
        self,
        core: Forecaster,
        series: IntArray,
        origins: Origins,
        steps: IntArray,
        given: Covariates,
        *,
        for_distribution: bool = False,
        is_whole: bool = False,
    ) -> tuple[Panel, Origins]:
        """What the core needs to forecast some series from some ticks, and the rows of those.

        `steps` are the (series, step) distances wanted from the last origin, counted from 1.
        `given` covariates count before the known ones. Unless `is_whole`, a series starts no
        earlier than the core needs for its points, or `for_distribution`.
        """
        horizon, starts = int(steps.max()), self.history.values.starts[series]
        check_horizon(core.name(), horizon)
        checkpoints: dict[int, Checkpoint] = {}
        if not is_whole:
            starts, checkpoints = self._cut(core, series, origins.first, given, for_distribution)
        stops, lead = np.maximum(origins.last, starts + 1), horizon + core.chunk_length
        panel, present = self._panel(series, starts, stops, lead, given, checkpoints)
        rows = Origins(origins.rows - starts[origins.series], origins.bounds)
        for kind, is_present in present.items():
            context = _observed_rows(panel, (rows.first - core.context_length).clip(0), rows.last)
            later = np.arange(1, horizon - core.chunk_length + 1) if kind == "past" else steps
            later = rows.last[:, None] + later - 1
            needed = np.union1d(context, panel.covariate_bounds[:-1, None] + later)
            self._require(kind, series, starts, panel, needed, is_present, given)
            if kind == "future":
                is_unseen = starts[:, None] + later >= self.history.values.stops[series, None]
                unseen = (panel.covariate_bounds[:-1, None] + later)[is_unseen]
                self._refuse_missing_future(panel, unseen)
        return panel, rows

    def _cut(
        self,
        core: Forecaster,
        series: IntArray,
        origins: IntArray,
        given: Covariates,
        for_distribution: bool = False,
    ) -> tuple[IntArray, dict[int, Checkpoint]]:
        """The first tick that forecasts from `origins` on need, and the checkpoints to use."""
        earliest, lookback = self.history.values.starts[series], core.lookback
        if lookback is None:
            return earliest, {}
        # A distribution may rest on earlier forecasts, which have lookbacks of their own.
        firsts = origins - core.extra_lookback(for_distribution) + core.extra_lookback(False)
        starts, checkpoints = firsts - lookback.steps, {}
        starts = self.history.values.reach_back(series, starts, lookback.period)
        if "stateful" in core.capabilities:
            limits = origins - core.checkpoint_lag * for_distribution
            for kind, new in given.items():
                limits = np.minimum(limits, _first_news(self.covariates[kind], new)[series])
            for place, (one, limit) in enumerate(
                zip(series.tolist(), limits.tolist(), strict=True)
            ):
                if (point := self.checkpoints.get(one)) and point.row <= limit:
                    checkpoints[one] = point
                starts[place] = min(starts[place], point.row if one in checkpoints else -NEVER)  # type: ignore[union-attr]
        starts = np.minimum(
            starts, origins - max(SEEDING_STEPS, lookback.steps + core.extra_lookback(False))
        ).clip(earliest)
        for known in (self.history.values, *self.covariates.values(), *given.values()):
            starts = known.reach_back(series, starts)
        return starts.clip(earliest), checkpoints

    def _panel(
        self,
        series: IntArray,
        starts: IntArray,
        stops: IntArray,
        lead: int,
        given: Covariates,
        checkpoints: Mapping[int, Checkpoint],
    ) -> tuple[Panel, dict[str, NDArray[np.bool_]]]:
        """The series between two ticks, and which rows each kind of covariate has."""
        grids, schema, arrays, present = self.history.grids, self.schema, {}, {}
        for kind, known in self.covariates.items():
            if kind == "weights" and lead:
                continue
            taken = known.take(series, starts, stops + lead)
            if kind in given:
                new = given[kind].take(series, starts, stops + lead)
                taken = np.where(np.isnan(new), taken, new)
            arrays[kind], present[kind] = np.ascontiguousarray(taken[:, :-1]), taken[:, -1] == 1
        values, bounds = self.history.values.take(series, starts, stops), bounds_of(stops - starts)
        if "weights" in arrays:
            arrays["weights"] = np.broadcast_to(np.nan_to_num(arrays["weights"]), values.shape)
        skipped = starts - self.history.values.starts[series]
        numbers = series if self.numbers is None else self.numbers[series]
        static = {name: column[series] for name, column in self.static.items()}

        offsets = skipped
        if self.origin is not None:
            offsets = starts - grids.locate(series, np.full(len(series), self.origin))[0]
        points = None
        if checkpoints:
            found = zip(map(checkpoints.get, series.tolist()), starts.tolist(), strict=True)
            points = [
                point and Checkpoint(point.row - start, point.state) for point, start in found
            ]

        times = WallClock(grids, series, starts, stops + lead)

        def record(place: int) -> Record:
            own = slice(bounds[place], bounds[place + 1])
            longer = slice(own.start + place * lead, own.stop + (place + 1) * lead)
            return Record(
                values[own],
                int(offsets[place]),
                times.of_series(place),
                label=self.history.label(series[place], self.role),
                columns=schema.columns,
                static={k: v[place] for k, v in static.items() if v[place] is not None},
                number=int(numbers[place]),
                covariate_columns=schema.covariates,
                categories=schema.categories,
                skipped=int(skipped[place]),
                checkpoint=None if points is None else points[place],
                **{kind: array[longer] for kind, array in arrays.items()},
            )

        more: dict[str, Any] = {"static": static, "checkpoints": points, **arrays}
        return Panel(
            values, bounds, record, times.of_all, numbers, offsets, lead=lead, **more
        ), present

    def _require(
        self,
        kind: str,
        series: IntArray,
        starts: IntArray,
        panel: Panel,
        needed: IntArray,
        is_present: NDArray[np.bool_],
        given: Covariates,
    ) -> None:
        """Refuse covariates that lack one of the `needed` rows of the panel's."""
        if not (is_absent := ~is_present[needed]).any():
            return
        bounds = panel.covariate_bounds
        place = int(bounds.searchsorted(absent := needed[is_absent.argmax()], side="right")) - 1
        own = needed[(needed >= bounds[place]) & (needed < bounds[place + 1])]
        first, last, lacking = (
            self.history.grids.show(series[place], starts[place] + row - bounds[place])
            for row in (own[0], own[-1], absent)
        )
        source = self.schema.sources[kind].format(self.history.label(series[place], self.role))
        known, one = given.get(kind, self.covariates[kind]), series[place]
        span = (
            self.history.grids.show(one, tick) for tick in (known.starts[one], known.stops[one] - 1)
        )
        covered = "cover {} to {}".format(*span) if known.lengths[one] else "are empty"
        raise ValueError(
            f"The {source} are needed from {first} to {last}, but they {covered} and lack "
            f"{lacking}. Pass values for the whole range."
        )

    def _refuse_missing_future(self, panel: Panel, rows: IntArray) -> None:
        """Refuse NaN where a forecast is wanted: no earlier value says what will happen there."""
        assert panel.future is not None
        if (is_missing := np.isnan(panel.future[rows])).any():
            row, column = np.argwhere(is_missing)[0]
            place = int(panel.covariate_bounds.searchsorted(rows[row], side="right")) - 1
            record = panel[place]
            raise ValueError(
                f"The {self.schema.sources['future'].format(record.label)} lack a value of "
                f"{str(self.schema.covariates['future'][column])!r} at "
                f"{record.moment(rows[row] - panel.covariate_bounds[place])}. Pass one for each "
                "step to forecast."
            )


def check_weights(weights: FloatArray, name: str) -> None:
    """Refuse weights that are negative or infinite; NaN counts as 0."""
    if (is_bad := (weights < 0) | np.isinf(weights)).any():
        raise ValueError(f"{name} must be finite and at least 0, but holds {weights[is_bad][0]}.")


def _observed_rows(panel: Panel, starts: IntArray, stops: IntArray) -> IntArray:
    """The covariates' rows between two rows of each series at which a target has a value."""
    rows = ranges(panel.bounds[:-1] + starts, stops - starts)
    is_observed = ~np.isnan(panel.values[rows]).all(axis=1)
    return np.asarray(ranges(panel.covariate_bounds[:-1] + starts, stops - starts)[is_observed])


def _first_news(known: Packed, new: Packed) -> IntArray:
    """For each series, the first tick at which `new` changes or adds a value."""
    changes = known.first_change(np.arange(len(new)), new)
    is_longer = (new.lengths > 0) & ((new.stops > known.stops) | (known.lengths == 0))
    added = np.where(known.lengths > 0, np.maximum(new.starts, known.stops), new.starts)
    return np.where(is_longer, np.minimum(changes, added), changes)
