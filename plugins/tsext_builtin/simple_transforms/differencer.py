"""Ordinary and seasonal differences."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, Transformer, param


class Differencer(Transformer):
    """Ordinary and seasonal differences; the inverse adds forecasts up from the last values seen.

    The first training steps have nothing to be compared with, and become the mean difference.
    Another series that starts no later also keeps its distance from them there, so that it
    inverts too.

    Attributes
    ----------
    start_ : ndarray
        What restores the first steps, which have no difference.

    References
    ----------
    Hyndman and Athanasopoulos, *Forecasting: Principles and Practice*, 2nd edition, OTexts, 2018.
    """

    order: int = param(
        1, "How often neighbouring steps are differenced.", at_least=0, at_most=10, search=(0, 1)
    )
    season_length: int | None = param(None, "The lag of seasonal differences.", at_least=2)
    seasonal_order: int = param(
        1, "How often that lag is differenced, if it is set.", at_least=0, at_most=10
    )

    capabilities = frozenset({"causal", "columnwise", "dateless", "invertible", "needs_history"})
    length_params = ("order", "season_length")
    test_params = ({}, {"season_length": 3})

    @property
    def context_length(self) -> int:
        return sum(self._lags)

    @property
    def inverse_context_length(self) -> int:
        return self.context_length

    @property
    def min_train_length(self) -> int:
        return max(self.context_length, 1)

    @property
    def _lags(self) -> list[int]:
        seasonal = [self.season_length] * self.seasonal_order if self.season_length else []
        return [1] * self.order + seasonal

    def _fit(self, records: Sequence[Record]) -> None:
        values = records[0].values
        changes = _differences(values, self._lags)[-1]
        # numpy's mean down a few long columns takes ten times as long.
        mean = np.einsum("tc->c", changes) / max(len(changes), 1)
        # The first steps, less what they become.
        self.start_ = values[: self.context_length] - mean

    def _transform(self, record: Record) -> FloatArray:
        reach, result = self.context_length, np.empty_like(record.values)
        result[reach:] = _differences(record.values, self._lags)[-1]
        result[:reach] = record.values[:reach] - self.start_[: len(record)]
        return result

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        reach, offset = self.context_length, max(record.offset, 0)
        # The record's steps before `start` were not differenced; steps that neither it nor the
        # history holds are NaN, and so is whatever depends on them.
        start = min(max(offset, reach), history.offset + len(history))
        first = self.start_[offset : offset + len(record)]
        first = first + record.values[: len(first)]
        unseen = np.full((max(offset - start, 0), first.shape[1]), np.nan)
        values = np.concatenate([unseen, record.values[len(first) :]])
        if len(values):
            rows = slice(start - reach - history.offset, start - len(first) - history.offset)
            known = np.concatenate([history.values[rows], first])
            stages = _differences(known, self._lags)
            for lag, stage in reversed([*zip(self._lags, stages, strict=False)]):
                values = _add_up(values, stage[-lag:])
        return np.concatenate([first, values[len(unseen) :]])

    def _out_of_range_advice(self, verb: str) -> str:
        return (
            "It needs every step since the last value that it saw. In sktime, forecast all steps "
            "up to the last one wanted, as in fh=range(1, 8), and select afterwards. In Darts, "
            "pass the transformed series before the forecast as insample."
        )


def _differences(values: FloatArray, lags: Sequence[int]) -> list[FloatArray]:
    """The values, and what is left after each difference in turn."""
    stages = [values]
    for lag in lags:
        stages.append(stages[-1][lag:] - stages[-1][:-lag])
    return stages


def _add_up(differences: FloatArray, before: FloatArray) -> FloatArray:
    """Undo one difference, given the values of the one lag before it."""
    lag, width = before.shape
    padded = np.concatenate([before, differences, np.zeros((-len(differences) % lag, width))])
    sums = padded.reshape(-1, lag, width).cumsum(axis=0).reshape(-1, width)
    return sums[lag : lag + len(differences)]
