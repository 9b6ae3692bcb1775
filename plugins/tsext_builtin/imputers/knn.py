"""Imputation from similar windows of the training data."""

from collections.abc import Sequence

import numpy as np

from tsext.core import (
    BaseImputer,
    FloatArray,
    Record,
    divide,
    dominant_periods,
    interpolate,
    moments,
    param,
)

_WINDOWS_AT_ONCE = 512


class KNNImputer(BaseImputer):
    """Fill gaps from the training windows that best match what is observed around them.

    Windows are compared by shape: each channel is standardised, and its level in the window is
    taken out. The neighbours' mean is moved to meet the observed values on both sides of a gap.
    Each gap lies in about four windows, whose estimates are averaged.

    Attributes
    ----------
    window_ : int
        The steps that are compared.
    series_, starts_ : ndarray
        The standardised training series, and where its candidate windows start.
    moments_ : ndarray
        Each column's mean and deviation.

    References
    ----------
    Troyanskaya and others, "Missing Value Estimation Methods for DNA Microarrays", Bioinformatics
    17, 2001.
    """

    n_neighbors: int = param(10, "Training windows averaged.", at_least=1, search=(3, 10, 30))
    window: int | None = param(
        None,
        "Steps in a window. None takes two dominant periods, between 16 and 96 steps, and at "
        "most half the training series.",
        at_least=2,
    )
    max_windows: int = param(4096, "The most training windows kept, evenly spaced.", at_least=1)

    length_params = ("window",)
    test_params = ({"window": 3, "n_neighbors": 1}, {"window": 7, "n_neighbors": 2})

    @property
    def context_length(self) -> int | None:
        return 2 * self.window_

    @property
    def min_train_length(self) -> int:
        return self.window or 2

    def _fit(self, records: Sequence[Record]) -> None:
        values = records[0].values
        self.window_ = self.window or self._window_for(values)
        self.moments_ = moments(values)
        # A channel that was constant may vary later.
        self.moments_[1, self.moments_[1] == 0] = 1
        n_windows = len(values) - self.window_ + 1
        starts = np.linspace(0, n_windows - 1, min(n_windows, self.max_windows)).round().astype(int)
        # Made-up values are poor examples, so windows with long gaps go if others remain.
        rows = starts[:, None] + np.arange(self.window_)
        share = np.isnan(values[rows]).mean(axis=(1, 2))
        self.starts_ = starts[share <= 2 * np.median(share)]
        self.series_ = self._standardize(interpolate(values)).astype(np.float32)

    def _estimate(self, record: Record) -> FloatArray:
        length, window = len(record), min(self.window_, len(record))
        scaled, steps = self._standardize(record.values), np.arange(window)
        lines = np.nan_to_num(interpolate(scaled))
        references = self.series_[self.starts_[:, None] + steps]
        references -= references.mean(axis=1, keepdims=True)

        starts = np.unique(np.r_[0 : length - window : max(1, window // 4), length - window])
        gaps_before = np.r_[0, np.isnan(scaled).any(axis=1).cumsum()]
        starts = starts[gaps_before[starts + window] > gaps_before[starts]]
        total, weight = np.zeros_like(scaled), np.zeros_like(scaled)
        for first in range(0, len(starts), _WINDOWS_AT_ONCE):
            rows = starts[first : first + _WINDOWS_AT_ONCE, None] + steps
            observed = ~np.isnan(scaled[rows])
            # A window that sees little of a channel says little about it.
            trust = observed.mean(axis=1, keepdims=True) + 1e-6
            np.add.at(total, rows, trust * self._rebuild(lines[rows], observed, references))
            np.add.at(weight, rows, trust)
        return np.asarray(total / weight * self.moments_[1] + self.moments_[0])

    def _rebuild(
        self, windows: FloatArray, observed: FloatArray, references: FloatArray
    ) -> FloatArray:
        """The mean of each window's nearest references, bent to meet the observed values."""
        counts = observed.sum(axis=1, keepdims=True)
        shapes = (windows - divide((windows * observed).sum(1, keepdims=True), counts)) * observed
        mask, flat = observed.astype(np.float32), references.reshape(len(references), -1)
        # Squared distances over the observed cells, after the best shift of each channel, less
        # a term that all references share.
        distances = mask.reshape(len(mask), -1) @ np.square(flat).T
        distances -= 2 * shapes.reshape(len(mask), -1).astype(np.float32) @ flat.T
        weighted = divide(mask, np.sqrt(counts)).astype(np.float32)
        for channel in range(windows.shape[2]):
            distances -= np.square(weighted[:, :, channel] @ references[:, :, channel].T)
        count = min(self.n_neighbors, len(references))
        rebuilt = references[np.argpartition(distances, count - 1)[:, :count]].mean(axis=1)
        misfit = np.where(observed | (counts == 0), windows - rebuilt, np.nan)
        return np.asarray(rebuilt + interpolate(misfit))

    def _window_for(self, values: FloatArray) -> int:
        wanted = 2 * next(iter(dominant_periods(values)), 0)
        return max(2, min(max(wanted, 16), 96, len(values) // 2))

    def _standardize(self, values: FloatArray) -> FloatArray:
        return divide(values - self.moments_[0], self.moments_[1])
