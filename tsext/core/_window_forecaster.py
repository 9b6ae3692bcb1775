"""Forecasters that map a window of the past to a chunk of the future."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from tsext.core._calendar import calendar_inputs
from tsext.core._chunk_forecaster import ChunkForecaster
from tsext.core._gaps import carry_forward
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import (
    Normalization,
    Normalized,
    divide,
    moments,
    normalize,
    training_statistics,
)
from tsext.core._windows import Covariates, TrainingWindows, WindowInputs, Windows, rows_between

#: Maps window numbers and their inputs to the next steps of each path, in the data's units.
Advance = Callable[[IntArray, WindowInputs], FloatArray]


class WindowShape(NamedTuple):
    """The sizes of a windowed model's inputs and output."""

    input_length: int
    output_length: int
    n_channels: int
    n_past: int
    #: Future covariates, then calendar inputs.
    n_future: int


class WindowForecaster(ChunkForecaster):
    """Base of windowed forecasters: implement `_fit_windows` and `_forecast`.

    The base scales the data, carries the last value over gaps in the input, and feeds forecasts
    back for horizons beyond one chunk. With the capability ``short_series``, a panel may hold
    series shorter than a window, which the model sees as starting with zeros.
    """

    normalization: Normalization = param(
        "auto",
        "What is taken out of each window and put back on its forecast: mean and deviation "
        "('standard'), the mean, the least-squares line's value at the last step ('trend'), or "
        "nothing. The last three measure in the training data's deviation, so they suit series "
        "of one scale; 'auto' is 'mean' for one training series and 'standard' for several.",
        search=("standard", "mean"),
    )

    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values", "pretrain"})

    #: Whether training included windows that begin before their series.
    is_padded_ = False

    @property
    def shape(self) -> WindowShape:
        """The sizes of the fitted model's inputs and output."""
        return WindowShape(
            self._window_length,
            self.chunk_length,
            self.statistics_.shape[1],
            self.past_moments_.shape[1],
            self.future_moments_.shape[1] + 2 * len(self.cycles_),
        )

    def min_history(self, record: Record) -> int:
        # Padded windows are accepted only by a model that was trained on some.
        return 1 if self.is_padded_ else self.context_length

    @property
    @hook
    def _window_length(self) -> int:
        """The steps that the model is given; those beyond `context_length` may be padding."""
        return self.context_length

    @property
    @hook
    def _target_overlap(self) -> int:
        """How many of a training window's own last steps are targets too."""
        return 0

    @property
    @hook
    def _steps_per_call(self) -> int:
        """The steps that `_forecast` returns; later ones follow from feeding those back."""
        return self.chunk_length

    @hook
    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        """Set the fitted attributes, from training windows and any held-out ones."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit_windows.")

    @hook
    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        """Map normalised (batch, time, column) inputs to (batch, output length, channel)."""
        raise NotImplementedError(f"{type(self).__name__} must implement _forecast.")

    @hook
    def _validation_lengths(self, records: Sequence[Record]) -> list[int]:
        """How many of each series' last steps are held out for validation."""
        return [0] * len(records)

    @hook
    def _static_inputs(self, records: Sequence[Record]) -> FloatArray:
        """(series, feature) float32 inputs that follow the `shape.n_future` columns of `future`."""
        return np.empty((len(records), 0), dtype=np.float32)

    @hook
    def _calendar_cycles(self, records: Sequence[Record]) -> list[str]:
        """The calendar cycles to give the model as inputs."""
        return []

    @hook
    def _error_units(self, records: Sequence[Record]) -> FloatArray:
        """The (series, channel) scale of training errors; by default, the standard deviation."""
        return np.stack([moments(record.values)[1] for record in records])

    @hook
    def _normalize(self, values: FloatArray) -> Normalized:
        """Normalise (window, time, channel) values, as `normalization` says."""
        return normalize(values, self.normalization_, self.statistics_)

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        records = [_without_missing_end(record, self.min_train_length) for record in records]
        if self.is_pretrained:
            self._check_matches_pretraining(records[0])
        else:
            self._choose_lengths(records, validation)
        self._check_train_lengths(records, validation)
        if min(map(len, (*records, *validation))) < self.min_train_length:
            self.is_padded_ = True

        tails = [0] * len(records) if validation else self._validation_lengths(records)
        heads = [r.head(len(r) - tail) for r, tail in zip(records, tails, strict=True)]
        if any(tails) and _varies_only_in_tails(records, heads):
            tails, heads = [0] * len(records), list(records)
        if not self.is_pretrained:
            suited = "mean" if len(records) == 1 else "standard"
            self.normalization_ = suited if self.normalization == "auto" else self.normalization
            self.statistics_ = training_statistics([head.values for head in heads])
            self.past_moments_ = self._covariate_moments(heads, "past")
            self.future_moments_ = self._covariate_moments(heads, "future")
            self.cycles_ = self._calendar_cycles(heads)
        units = self._error_units(heads)
        train = self._training_windows(heads, [0] * len(heads), units)
        held_out = None
        if validation:
            units = units if len(validation) == len(records) else self._error_units(validation)
            held_out = self._training_windows(validation, [0] * len(validation), units)
        elif held := [number for number, tail in enumerate(tails) if tail]:
            whole, starts = [records[i] for i in held], [len(heads[i]) for i in held]
            held_out = self._training_windows(whole, starts, units[held])
        self._fit_windows(train, held_out)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self.roll_out(records, origins, horizon, self._next_steps)[..., 0]

    def _next_steps(self, rows: IntArray, inputs: WindowInputs) -> FloatArray:
        values, level, scale = self._normalize(inputs.values)
        return self._forecast(values, inputs.past, inputs.future) * scale + level

    def make_windows(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> Windows:
        """The raw window before each origin, with scaled covariates for `horizon` more steps."""
        static = self._static_inputs(records)
        return Windows(records, origins, self._window_length, horizon, self._covariates, static)

    def roll_out(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        advance: Advance,
        n_paths: int = 1,
    ) -> FloatArray:
        """(origin, step, channel, path) forecasts, by feeding what `advance` returns back to it."""
        length, chunk = self._window_length, self._steps_per_call
        steps = -(-horizon // chunk) * chunk
        windows = self.make_windows(records, origins, steps)
        forecasts = np.empty((len(windows), n_paths, steps, self.shape.n_channels))
        for rows in windows.batches(n_paths if steps > chunk else 1):
            values, past, future = windows.inputs(rows)
            for start in range(0, steps, chunk):
                now = start + length
                inputs = WindowInputs(values, past[:, start:now], future[:, start : now + chunk])
                output = advance(rows, inputs)
                forecasts[rows, :, start : start + chunk] = output.reshape(
                    len(rows), n_paths, chunk, -1
                )
                if start + chunk < steps:
                    # All paths share the first window, and then each needs its own copy.
                    if len(values) < len(output):
                        values, past, future = (
                            part.repeat(n_paths, axis=0) for part in (values, past, future)
                        )
                    values = np.concatenate([values, output], axis=1)[:, -length:]
        return np.moveaxis(forecasts[:, :, :horizon], 1, -1)

    def _check_matches_pretraining(self, record: Record) -> None:
        for kind, array, known in (
            ("channels", record.values, self.statistics_),
            ("past covariates", record.past, self.past_moments_),
            ("future covariates", record.future, self.future_moments_),
        ):
            width = 0 if array is None else array.shape[1]
            if width != known.shape[1]:
                raise ValueError(
                    f"{self.name()} was pretrained with {known.shape[1]} {kind}, but "
                    f"{record.label} has {width}. Pretrain on data with the same columns."
                )
        for name, given, fitted in (
            ("input_chunk_length", self.input_chunk_length, self.input_length_),
            ("output_chunk_length", self.output_chunk_length, self.output_length_),
            ("normalization", self.normalization, self.normalization_),
        ):
            if given not in (None, "auto", fitted):
                raise ValueError(
                    f"{self.name()} was pretrained with {name}={fitted}, which is now {given}. "
                    "Set it back, or pretrain a new estimator."
                )

    def _covariate_moments(self, records: Sequence[Record], kind: str) -> FloatArray:
        if getattr(records[0], kind) is None:
            return np.empty((2, 0))
        return moments(np.concatenate([getattr(record, kind) for record in records]))

    def _training_windows(
        self, records: Sequence[Record], starts: Sequence[int], units: FloatArray
    ) -> TrainingWindows:
        """Every window whose target lies in a record, from the row in `starts` onwards."""
        origins = []
        for record, start in zip(records, starts, strict=True):
            first, last = self.context_length, len(record) - self.chunk_length
            if self.is_padded_:
                # At least half of a short series' steps become targets, even as partial chunks.
                last = last if last > 0 else max(len(record) - 1, 1)
                first = min(first, (last + 1) // 2)
            self.check_observed(record, last)
            first = max(start, first, int(record.first_observed().max()) + 1)
            origins.append(np.arange(first, last + 1))
        return TrainingWindows(
            records,
            origins,
            self._window_length,
            self.chunk_length,
            self._covariates,
            self._static_inputs(records),
            self._normalize,
            units,
            self._target_overlap,
        )

    def _covariates(self, record: Record, start: int, stop: int) -> Covariates:
        """Rows `start` to `stop` of the scaled past and future covariates."""

        def scaled(array: FloatArray | None, fitted: FloatArray) -> FloatArray:
            if array is None:
                return np.empty((stop - start, 0), dtype=np.float32)
            filled = carry_forward(divide(array[:stop] - fitted[0], fitted[1]), leading=0.0)
            return rows_between(filled, start, stop).astype(np.float32)

        future = scaled(record.future, self.future_moments_)
        if self.cycles_:
            if record.times is None:
                raise ValueError(
                    f"{self.name()} was trained with calendar inputs, but {record.label} has no "
                    "timestamps. Give it a datetime index, or train with calendar=False."
                )
            times = record.times.take(np.arange(start, stop), mode="clip")
            future = np.hstack([future, calendar_inputs(times, self.cycles_)])
        return Covariates(scaled(record.past, self.past_moments_), future)


def _without_missing_end(record: Record, shortest: int) -> Record:
    """Drop the steps after the last observation, which would make an empty validation tail."""
    last = np.flatnonzero(~np.isnan(record.values).all(axis=1))[-1]
    return record.head(max(int(last) + 1, shortest))


def _varies_only_in_tails(records: Sequence[Record], heads: Sequence[Record]) -> bool:
    """Whether a column starts, or starts to vary, only in the validation tails."""
    for name in ("values", "past", "future"):
        if getattr(records[0], name) is not None:
            whole, kept = (
                moments(np.concatenate([getattr(r, name) for r in part]))[1]
                for part in (records, heads)
            )
            if (~(kept > 0) & (whole > 0)).any():
                return True
    return any((head.first_observed() >= len(head)).any() for head in heads)
