"""Running a transformer on series, each with its own fit and after what came before it."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from tsext.adapters.blocks import Blocks, side_by_side
from tsext.adapters.fits import Fits, State
from tsext.adapters.history import Chunk, History
from tsext.adapters.roster import Roster
from tsext.adapters.rows import Rows
from tsext.adapters.sketch import sketch_of
from tsext.core import FloatArray, IntArray, Record, Transformer, ranges


@dataclasses.dataclass(frozen=True, eq=False)
class Transformation:
    """A fitted transformer in either host. It never changes.

    Attributes
    ----------
    core : Transformer
        An unfitted core with the parameters.
    columns : sequence
        The columns' names in training.
    known : Roster, optional
        The series of `fits`: a `History`, unless the core is pointwise. None if training had
        cases, which no later series continues.
    fits : Fits
        Each known series' state.
    is_shared : bool
        Whether one state serves every series, new ones too.
    """

    core: Transformer
    columns: Sequence[Any]
    known: Roster | None
    fits: Fits
    is_shared: bool = False

    @classmethod
    def fit(
        cls, core: Transformer, rows: Rows, *, pooled: bool = False, cases: bool = False
    ) -> Self:
        """Fit each series, or all of them together."""
        blank = cls(core, rows.columns, None, Fits.shared({}))
        chunk, known = blank._place(rows, np.full(len(rows), -1)), None
        if not cases:
            known = History.of(chunk) if chunk.grids else Roster(rows.keys, sketch_of(rows))
        blocks, everyone = Blocks(core, chunk), np.arange(len(rows))
        if "global" in core.capabilities:
            records = [blocks.record(one, is_dated=True) for one in everyone[:, None]]
        elif pooled:
            records = [blank._pooled(chunk, known)]
        else:
            return cls(core, rows.columns, known, blocks.fit(everyone))
        state = blank.core_with({}).fit(records).fitted_state()
        return cls(core, rows.columns, known, Fits.shared(state, len(rows)), is_shared=True)

    @property
    def history(self) -> History | None:
        """The known series' values, if the core needs them."""
        return self.known if isinstance(self.known, History) else None

    def core_with(self, state: State) -> Any:
        """A core with a fitted state."""
        return self.core.from_state(vars(self.core), state)

    def each_core(self) -> Iterator[Any]:
        """The fitted core of each known series, or the one that they share."""
        for series in np.arange(1 if self.is_shared else len(self.fits.blocks))[:, None]:
            yield self.core_with(self.fits.state(series))

    def identify(self, rows: Rows) -> IntArray:
        """Each series' number among the known ones; -1 if it is new."""
        return np.full(len(rows), -1) if self.known is None else self.known.identify(rows)

    def look_up(self, rows: Rows) -> IntArray:
        """The same, by the keys alone."""
        return np.full(len(rows), -1) if self.known is None else self.known.look_up(rows)

    def extended(self, rows: Rows) -> Self:
        """With more rows in the history. What was fitted stays, and a new series gets its fit."""
        if self.known is None:
            return self
        series, history = self.look_up(rows), self.history
        if history is None:
            chunk, (known, numbers) = Chunk.untimed(rows, series), self.known.enrolled(rows, series)
        else:
            history.refuse_renumbered(chunk := history.place(history.following(rows), series))
            known, numbers = history.extended(_from_training_start(history, chunk))
        fits = self.fits
        if len(new := np.flatnonzero(series < 0)):
            own = fits.take(0 * new) if self.is_shared else Blocks(self.core, chunk).fit(new)
            fits = fits.replaced(numbers[new], own)
        return dataclasses.replace(self, known=known, fits=fits)

    def transform(self, rows: Rows, series: IntArray) -> FloatArray:
        """Transform some series; a known one after its history, and a new one on its own."""
        history = self.history
        chunk = self._place(self._timed(rows, history), series)
        blocks, fits, offsets = Blocks(self.core, chunk), self._fits_of(chunk), self._offsets(chunk)
        firsts = self._context_starts(chunk, fits)
        contexts = chunk.values.starts - firsts

        def run(members: IntArray, is_dated: bool) -> FloatArray:
            before = None
            if history and (count := int(contexts[members[0]])):
                before = side_by_side(history.values, series[members], firsts[members], count)
            record = blocks.record(members, offsets[members[0]], before, is_dated=is_dated)
            result = self.core_with(fits.state(members)).transform(record)
            return np.asarray(result[contexts[members[0]] :])

        return blocks.map(run, fits.blocks, offsets, contexts)

    def inverse(
        self, rows: Rows, series: IntArray, earlier: Rows | None = None, *, n_in_sample: int = 0
    ) -> FloatArray:
        """Invert some series.

        `earlier` holds the transformed values that lead up to each. Of its first `n_in_sample`
        rows, those within the history are forecasts that each follow the true values before them.
        """
        if "invertible" not in self.core.capabilities:
            return rows.values
        if not self.is_shared and (series < 0).any():
            raise ValueError(
                f"{self.core.name()} can't invert {rows.label(int(series.argmin()))}, which it "
                "was not fitted on under that key or at that place in the list. Keep the order of "
                "training, include a new series in fit or, in Darts, set global_fit=True."
            )
        reads_history = "needs_history" in self.core.capabilities
        rows = self._timed(rows, self._transformed_history() if rows.is_array else None)
        if earlier is not None and reads_history:
            chunk = self._after(self._place(earlier, series), rows)
        else:
            chunk = self._place(rows, series, may_skip=True)
        blocks, fits, offsets = Blocks(self.core, chunk), self._fits_of(chunk), self._offsets(chunk)
        history, lengths = self.history if reads_history else None, 0 * series
        if history:
            lengths = np.where(series < 0, 0, history.values.lengths[series])
        in_sample = np.minimum(chunk.steps_of_first(n_in_sample), (lengths - offsets).clip(0))

        def run(members: IntArray, is_dated: bool) -> FloatArray:
            core, length = self.core_with(fits.state(members)), int(lengths[members[0]])
            record = blocks.record(members, offsets[members[0]], is_dated=is_dated)
            n_known = int(in_sample[members[0]])
            parts = [record.rows(row, row + 1) for row in range(n_known)]
            parts += [record.rows(n_known, None)] * (n_known < len(record))
            return np.concatenate(
                [
                    core.inverse_transform(part, self._before(core, part, series[members], length))
                    for part in parts
                ]
            )

        return blocks.map(run, fits.blocks, offsets, lengths, in_sample)

    def components(self) -> Iterator[tuple[IntArray, pd.DataFrame]]:
        """For each known series, its training ticks and its parts, by column and part."""
        starts = [0] if self.history is None else self.history.values.starts
        for core, start in zip(self.each_core(), starts, strict=False):
            parts = core.components()
            names = pd.MultiIndex.from_product([self.columns, parts], names=[None, "component"])
            values = np.stack(list(parts.values()), axis=2).reshape(-1, len(names))
            yield start + np.arange(len(values)), pd.DataFrame(values, columns=names)

    def _timed(self, rows: Rows, compared: History | None) -> Rows:
        """Give an array its times, by the history whose values it may repeat."""
        if compared is None or not (rows := compared.repeating(rows)).is_array:
            return rows
        if compared.keys is None and next(self.each_core()).is_seasonal:
            raise ValueError(
                f"{self.core.name()} needs to know where in the season the values lie, but an "
                "array has no times, and this one repeats neither the training data nor the last "
                "update. Pass a pandas object with its times, or give the array to update first."
            )
        return compared.following(rows)

    def _transformed_history(self) -> History | None:
        if (history := self.history) is None or history.keys is not None:
            return None
        only, packed = np.zeros(1, dtype=np.int64), history.values
        ticks = np.arange(packed.starts[0], packed.stops[0])
        rows = Rows.of(history.grids.index(0, ticks), packed.select(only).values, self.columns)
        rows = rows.with_values(self.transform(rows, only), self.columns)
        return History.of(history.place(rows, only))

    def _place(self, rows: Rows, series: IntArray, *, may_skip: bool = False) -> Chunk:
        if "pointwise" in self.core.capabilities:
            return Chunk.untimed(rows, series)
        if self.history is None or not (self.is_shared or (series >= 0).any()):
            is_readable = self.history and self.history.clock.can_read(rows.clock)
            if self.history and is_readable:
                return Chunk.alone(rows, self.history.clock, self.history.grids.steps)
            return Chunk.alone(rows)
        return self.history.place(rows, series, may_shift=True, may_skip=may_skip)

    def _after(self, earlier: Chunk, rows: Rows) -> Chunk:
        """The rows of each series, after the earlier values that lead up to them."""
        own = np.arange(len(rows))
        chunk = History.of(earlier, is_sketched=False, is_kept=False).place(
            rows, own, may_skip=True
        )
        new, old = chunk.values, earlier.values
        leads_up = (old.starts < new.starts) & (new.starts <= old.stops)
        chunk = chunk.after(old, own, np.where(leads_up, old.starts, new.starts))
        return dataclasses.replace(chunk, series=earlier.series, is_shifted=earlier.is_shifted)

    def _before(self, core: Transformer, record: Record, series: IntArray, length: int) -> Record:
        """The original values that the inverse of a record may read."""
        if self.history is None or not length:
            return Record(record.values[:0])
        first, stop, reach = 0, length, core.inverse_context_length
        if reach is not None:
            first = max(min(record.offset, length) - reach, 0)
            stop = min(max(record.offset, reach), length)
        packed = self.history.values
        values = side_by_side(packed, series, packed.starts[series] + first, stop - first)
        return Record(values, first)

    def _offsets(self, chunk: Chunk) -> IntArray:
        """The steps from the start of training to each series' first, which fix its phase."""
        history, starts = self.history, chunk.values.starts
        if history is None or chunk.grids is None:
            return 0 * starts
        own, series = np.arange(len(starts)), chunk.series.clip(0)
        if self.is_shared and self.core_with(self.fits.states[0]).is_seasonal:
            return starts - chunk.grids.locate(own, np.full(len(own), history.earliest))[0]
        if np.any(chunk.is_shifted):
            starts = history.grids.locate(series, chunk.grids.times(own, starts))[0]
        return np.where(chunk.series < 0, 0, starts - history.values.starts[series])

    def _context_starts(self, chunk: Chunk, fits: Fits) -> IntArray:
        """The tick from which the core reads each series of a chunk."""
        history, starts = self.history, chunk.values.starts
        if (
            history is None
            or ((chunk.series < 0) | (starts <= history.values.starts[chunk.series])).all()
        ):
            return starts
        self._refuse_break(history, chunk)
        cores = (self.core_with(fits.states[block]) for block in np.unique(fits.blocks))
        lengths = {core.context_length for core in cores}
        # An inverse that reads the history can't tell that the transform has ignored it.
        compare = "needs_history" not in self.core.capabilities
        length = None if None in lengths else max(lengths)
        return history.context_starts(chunk, length, compare=compare)

    def _refuse_break(self, history: History, chunk: Chunk) -> None:
        assert chunk.grids is not None
        if "needs_history" in self.core.capabilities:
            stops = history.values.stops[chunk.series]
            if (is_late := (chunk.series >= 0) & (chunk.values.starts > stops)).any():
                number = int(is_late.argmax())
                raise ValueError(
                    f"{self.core.name()} last saw "
                    f"{history.grids.show(chunk.series[number], stops[number] - 1)}, and "
                    f"{chunk.rows.label(number)} starts at "
                    f"{chunk.grids.show(number, chunk.values.starts[number])}. It needs the steps "
                    "between: pass them too."
                )

    def _fits_of(self, chunk: Chunk) -> Fits:
        """The fit of each series of a chunk; a new one is fitted now, unless all share one."""
        fits, new = self.fits.take(chunk.series.clip(0)), np.flatnonzero(chunk.series < 0)
        if len(new) and not self.is_shared:
            return fits.replaced(new, Blocks(self.core, chunk).fit(new))
        return fits

    def _pooled(self, chunk: Chunk, known: Roster | None) -> Record:
        """All series as one: end to end, or their mean at each step if the order matters."""
        packed, core = chunk.values, self.core
        if "needs_history" not in core.capabilities and not core.is_seasonal:
            return Record(packed.values, label="the series together", columns=self.columns)
        offsets = 0 * packed.starts
        if isinstance(known, History) and core.is_seasonal:
            own = np.arange(len(packed))
            offsets = packed.starts - known.grids.locate(own, np.full(len(own), known.earliest))[0]
        steps = ranges(offsets, packed.lengths)
        means = pd.DataFrame(packed.values).groupby(steps).mean().reindex(range(steps.max() + 1))
        return Record(means.to_numpy(), label="the mean of the series", columns=self.columns)


def _from_training_start(history: History, chunk: Chunk) -> Chunk:
    """The chunk without what comes before its series' training, whose start fixes the phase."""
    packed = chunk.values
    firsts = np.where(chunk.series < 0, packed.starts, history.values.starts[chunk.series])
    if (packed.starts >= firsts).all():
        return chunk
    history.check_break(chunk)
    starts = np.maximum(packed.starts, firsts)
    stops = np.maximum(packed.stops, starts + 1)
    return dataclasses.replace(chunk, values=packed.select(np.arange(len(packed)), starts, stops))
