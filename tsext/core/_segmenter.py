"""The change-point task."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core._base import Core
from tsext.core._gaps import interpolate
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import moments

# Longer gaps are cut out, since interpolating them would create a segment of its own.
_LONGEST_BRIDGE = 3


class Segmenter(Core):
    """Base of change-point detectors: implement `_change_points`. Each series is taken alone.

    The methods are given the columns that vary, standardised, with short gaps bridged and long
    ones cut out.
    """

    n_segments: int | None = param(None, "Segments to find. None lets the data tell.", at_least=1)

    task: ClassVar[str] = "segment"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Segmenter", "darts": "Segmenter"}
    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values"})
    capability_words: ClassVar[Mapping[str, str]] = {"profile": "Implements `_profile`."}
    #: Longer series are refused, since exact searches take quadratic time.
    most_steps: ClassVar[int] = 200_000

    def fit(self, records: Sequence[Record]) -> Self:
        """Check the series; there is nothing to learn."""
        for record in records:
            self._values_and_rows(record)
        return self

    def change_points(self, record: Record) -> IntArray:
        """The first row of each segment but the first, in order."""
        values, rows = self._values_and_rows(record)
        wanted = self.n_segments or 1
        found = self._change_points(values) if values.size and self.n_segments != 1 else []
        if len(found) + 1 < wanted:
            raise ValueError(
                f"{self.name()} can't cut {record.label}, of {len(record)} steps and "
                f"{values.shape[1]} varying columns, into n_segments={wanted}. Lower "
                f"{' or '.join(('n_segments', *self.length_params))}."
            )
        return rows.take(np.sort(np.array(found, dtype=int)))

    def profile(self, record: Record) -> FloatArray:
        """For each step, the evidence that a segment starts there."""
        (values, rows), profile = self._values_and_rows(record), np.zeros(len(record))
        if values.size:
            profile[rows] = self._profile(values)
        return profile

    @hook
    def _change_points(self, values: FloatArray) -> list[int]:
        """The first row of each segment but the first, in (time, channel) values."""
        raise NotImplementedError(f"{type(self).__name__} must implement _change_points.")

    @hook
    def _profile(self, values: FloatArray) -> FloatArray:
        """For each row of (time, channel) values, the evidence that a segment starts there."""
        raise NotImplementedError(f"{type(self).__name__} must implement _profile.")

    def _values_and_rows(self, record: Record) -> tuple[FloatArray, IntArray]:
        """The values to segment, and the rows that they come from."""
        from scipy.ndimage import binary_opening

        if len(record) > self.most_steps:
            raise ValueError(
                f"{self.name()} takes at most {self.most_steps} steps, but {record.label} has "
                f"{len(record)}. Resample it, or segment it in parts."
            )
        self.check_values(record)
        self.check_observed(record, len(record))
        level, deviation = moments(record.values)
        values = (record.values - level)[:, deviation > 0] / deviation[deviation > 0]
        gaps = binary_opening(np.isnan(values), np.ones((_LONGEST_BRIDGE + 1, 1)))
        # A column that is mostly missing must not take the others' rows with it.
        is_cut = gaps.any(axis=1) if gaps.any(axis=1).mean() <= 0.5 else gaps.all(axis=1)
        rows = np.flatnonzero(~is_cut)
        return interpolate(values)[rows], rows
