"""A change-point detector."""

import itertools

import numpy as np

from tsext.core import FloatArray, Segmenter, param


class YourName(Segmenter):
    """Binary segmentation: cut again and again where the mean shifts most."""

    min_length: int = param(5, "The fewest steps in a segment.", at_least=1)
    penalty: float = param(
        2.0,
        "Without `n_segments`, a cut must lower the squared error by this many times the log of "
        "the length, for each column.",
        above=0,
        search=(1.0, 2.0, 4.0),
    )

    length_params = ("min_length",)
    test_params = ({}, {"min_length": 3})

    def _change_points(self, values: FloatArray) -> list[int]:
        # The base has standardised the columns and bridged the gaps.
        least = 0 if self.n_segments else self.penalty * values.shape[1] * np.log(len(values))
        bounds = [0, len(values)]
        while len(bounds) - 1 != self.n_segments:
            gain, row = max(self._best_cut(values, *ends) for ends in itertools.pairwise(bounds))
            if gain <= least:
                break
            bounds = sorted([*bounds, row])
        return bounds[1:-1]

    def _best_cut(self, values: FloatArray, start: int, stop: int) -> tuple[float, int]:
        """The most that one cut lowers a segment's squared error by, and its row."""
        part = values[start:stop]
        sizes = np.arange(self.min_length, len(part) - self.min_length + 1)
        if not len(sizes):
            return 0.0, start
        sums = np.cumsum(part - part.mean(axis=0), axis=0)[sizes - 1]
        gains = np.square(sums).sum(axis=1) * len(part) / (sizes * (len(part) - sizes))
        return float(gains.max()), start + int(sizes[gains.argmax()])
