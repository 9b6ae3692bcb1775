"""Forecasters that map a window of the past to a chunk of the future."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from tsext.core._calendar import calendar_inputs
from tsext.core._chunk_forecaster import ChunkForecaster
from tsext.core._gaps import carry_forward
from tsext.core._params import param
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import Normalization, divide, moments, normalize, training_statistics
from tsext.core._windows import TrainingWindows, Windows, rows_between

#: Maps window numbers, with their values and covariates, to the next chunk of each path.
Advance = Callable[[IntArray, FloatArray, FloatArray, FloatArray], FloatArray]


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

    @property
    def shape(self) -> WindowShape:
        """The sizes of the fitted model's inputs and output."""
        return WindowShape(
            self._read_length,
            self.chunk_length,
            self.statistics_.shape[1],
            self.past_moments_.shape[1],
            self.future_moments_.shape[1] + 2 * len(self.cycles_),
        )

    def min_history(self, record: Record) -> int:
        # Only a model that has learnt from padded windows knows what to make of one.
        return 1 if getattr(self, "is_padded_", False) else self.context_length

    @property
    def _read_length(self) -> int:
        """The steps that the model is given; those beyond `context_length` may be padding."""
        return self.context_length

    @property
    def _overlap(self) -> int:
        """How many of a training window's own last steps are targets too."""
        return 0

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        raise NotImplementedError(f"{type(self).__name__} must implement _fit_windows.")

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        """Map normalised (batch, time, column) inputs to (batch, output length, channel)."""
        raise NotImplementedError(f"{type(self).__name__} must implement _forecast.")

    def _held_out(self, record: Record) -> int:
        """How many of the record's last steps are kept for validation."""
        return 0

    def _cycles(self, records: Sequence[Record]) -> list[str]:
        """The calendar cycles to give the model as inputs."""
        return []

    def _units(self, records: Sequence[Record]) -> FloatArray:
        """What each series' errors are measured in, as a (series, channel) array."""
        return np.stack([moments(record.values)[1] for record in records])

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        records = [_without_missing_end(record, self.min_train_length) for record in records]
        if self.is_pretrained:
            self._check_matches_pretraining(records[0])
        else:
            self._choose_lengths(records, validation)
        self._check_train_lengths(records, validation)
        if min(map(len, (*records, *validation))) < self.min_train_length:
            self.is_padded_ = True

        tails = [0 if validation else self._held_out(record) for record in records]
        heads = [r.head(len(r) - tail) for r, tail in zip(records, tails, strict=True)]
        if any(tails) and _holds_back_signal(records, heads):
            tails, heads = [0] * len(records), list(records)
        if not self.is_pretrained:
            suited = "mean" if len(records) == 1 else "standard"
            self.normalization_ = suited if self.normalization == "auto" else self.normalization
            self.statistics_ = training_statistics([head.values for head in heads])
            self.past_moments_ = self._covariate_moments(heads, "past")
            self.future_moments_ = self._covariate_moments(heads, "future")
            self.cycles_ = self._cycles(heads)
        units = self._units(heads)
        train = self._training_windows(heads, [0] * len(heads), units)
        held_out = None
        if validation:
            units = units if len(validation) == len(records) else self._units(validation)
            held_out = self._training_windows(validation, [0] * len(validation), units)
        elif held := [number for number, tail in enumerate(tails) if tail]:
            whole, starts = [records[i] for i in held], [len(heads[i]) for i in held]
            held_out = self._training_windows(whole, starts, units[held])
        self._fit_windows(train, held_out)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self._roll_out(records, origins, horizon, self._advance)[..., 0]

    def _advance(
        self, rows: IntArray, values: FloatArray, past: FloatArray, future: FloatArray
    ) -> FloatArray:
        inputs, level, scale = self._normalize(values)
        return self._forecast(inputs, past, future) * scale + level

    def _roll_out(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        advance: Advance,
        n_paths: int = 1,
    ) -> FloatArray:
        """(origin, step, channel, path) forecasts, each chunk from the ones before it."""
        length, chunk = self._read_length, self.chunk_length
        steps = -(-horizon // chunk) * chunk
        windows = Windows(records, origins, length, steps, self._covariates)
        forecasts = np.empty((len(windows), n_paths, steps, self.shape.n_channels))
        for rows in windows.batches(n_paths if steps > chunk else 1):
            inputs = windows.inputs(rows)
            for start in range(0, steps, chunk):
                (values, past, future), known = inputs, start + length
                output = advance(
                    rows, values, past[:, start:known], future[:, start : known + chunk]
                )
                forecasts[rows, :, start : start + chunk] = output.reshape(
                    len(rows), n_paths, chunk, -1
                )
                if start + chunk < steps:
                    # Paths share their first window, and then part ways.
                    if len(values) < len(output):
                        values, past, future = (part.repeat(n_paths, axis=0) for part in inputs)
                    inputs = np.concatenate([values, output], axis=1)[:, -length:], past, future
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
        for name, value in (
            ("input_chunk_length", self.input_length_),
            ("output_chunk_length", self.output_length_),
            ("normalization", self.normalization_),
        ):
            if getattr(self, name) not in (None, "auto", value):
                raise ValueError(
                    f"{self.name()} was pretrained with {name}={value}, which is now "
                    f"{getattr(self, name)}. Set it back, or pretrain a new estimator."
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
            if getattr(self, "is_padded_", False):
                # Short series give at least half their steps, and parts of a chunk if need be.
                last = last if last > 0 else max(len(record) - 1, 1)
                first = min(first, (last + 1) // 2)
            self.check_observed(record, last)
            first = max(start, first, int(record.first_observed().max()) + 1)
            origins.append(np.arange(first, last + 1))
        lengths = self._read_length, self.chunk_length
        return TrainingWindows(
            records, origins, *lengths, self._covariates, self._normalize, units, self._overlap
        )

    def _normalize(self, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        return normalize(values, self.normalization_, self.statistics_)

    def _covariates(self, record: Record, start: int, stop: int) -> tuple[FloatArray, FloatArray]:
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
        return scaled(record.past, self.past_moments_), future


def _without_missing_end(record: Record, shortest: int) -> Record:
    """Drop the steps after the last observation, which would make an empty validation tail."""
    last = np.flatnonzero(~np.isnan(record.values).all(axis=1))[-1]
    return record.head(max(int(last) + 1, shortest))


def _holds_back_signal(records: Sequence[Record], heads: Sequence[Record]) -> bool:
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
