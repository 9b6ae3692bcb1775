"""Forecasters whose input and output have lengths, which are given or chosen at fit."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core._forecaster import Forecaster
from tsext.core._hooks import hook
from tsext.core._panel import Panel
from tsext.core._params import param
from tsext.core._record import Record

_NEW_SERIES = 16
# A linear map takes time with the cube of its window, so a far horizon lengthens it only to this.
_LONGEST_FOR_HORIZON = 2048


class ChunkForecaster(Forecaster):
    """Base of forecasters whose `_fit` settles `input_length_` and `output_length_`.

    Attributes
    ----------
    input_length_, output_length_ : int
        The steps that are read, and that are forecast at once.
    """

    input_chunk_length: int | None = param(
        None,
        "Steps of history in a window. None takes at least 96, two output chunks (up to 2,048 "
        "steps) and the seasons that the data shows, or a third of the usual series length if that "
        "is less.",
        at_least=1,
    )
    output_chunk_length: int | None = param(
        None,
        "Steps forecast at once; longer horizons feed forecasts back. None takes the `fh` given "
        "to `fit` in sktime, and otherwise an eighth of the usual series length, at most 24.",
        at_least=1,
    )

    length_params: ClassVar[tuple[str, ...]] = ("input_chunk_length", "output_chunk_length")

    #: The lengths that `_fit` has settled on; 0 until then.
    input_length_ = 0
    output_length_ = 0

    @property
    def context_length(self) -> int:
        return int(self.input_length_ or self.input_chunk_length or 1)

    @property
    def chunk_length(self) -> int:
        return int(self.output_length_ or self.output_chunk_length or 1)

    @property
    def min_train_length(self) -> int:
        return self.context_length + self.chunk_length

    def with_horizon(self, horizon: int, usual_length: int) -> Self:
        """An unfitted copy whose chunk covers `horizon`, if series of the usual length allow."""
        # Steps that a short series has no room to train on are reached by feeding forecasts back.
        room = usual_length - (self.input_chunk_length or usual_length // 2)
        return dataclasses.replace(self, output_chunk_length=max(1, min(horizon, room)))

    @hook
    def _seasonal_length(self, most: int) -> int:
        """The window, of up to `most` steps, that the data's seasons call for."""
        return 0

    @hook
    def _choose_lengths(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        """Set `input_length_` and `output_length_` from the parameters and the data."""
        lengths = Panel.of(records).lengths
        # New series have no say, and are padded or get the fallback.
        lengths = lengths[lengths >= min(_NEW_SERIES, lengths.max() // 4)]
        usual = int(np.median(lengths))
        limit = min(usual, max(map(len, validation), default=usual))
        room = limit - (self.input_chunk_length or 1)
        shortest = min([limit, *map(len, validation)])
        if "short_series" in self.capabilities:
            shortest = limit
        self.output_length_ = self.output_chunk_length or max(
            1, min(24, usual // 8, shortest // 2, room)
        )
        for_horizon = min(2 * self.output_length_, _LONGEST_FOR_HORIZON)
        wanted = max(96, for_horizon, self._seasonal_length(usual // 3))
        wanted = min(wanted, usual // 3, usual - self.output_length_)
        floor = min(wanted, *map(len, validation), usual) // 2
        # The window shrinks by up to half, to serve nine in ten of the series that it then can.
        served = lengths[lengths >= floor + self.output_length_]
        if "short_series" not in self.capabilities and len(served):
            shortest = min(shortest, int(np.quantile(served, 0.1, method="lower")))
        room = max(shortest - self.output_length_, floor)
        self.input_length_ = self.input_chunk_length or max(1, min(wanted, room))
