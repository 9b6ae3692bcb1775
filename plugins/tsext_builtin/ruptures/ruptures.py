"""Change points of level, trend, spread or distribution, on the ruptures package."""

import math
from typing import Any, Literal

import numpy as np

from tsext.core import FloatArray, Segmenter, param

# ruptures' searches in Python try at most about this many places.
_MOST_PLACES = 1000
_MOST_PAIRED_STEPS = 1000


class Ruptures(Segmenter):
    """Cut a series where that lowers a cost by more than a penalty.

    Columns are scaled by their noise, so the default penalty suits any units.

    References
    ----------
    Truong, Oudre and Vayatis, "Selective Review of Offline Change Point Detection Methods",
    Signal Processing 167, 2020.
    """

    method: Literal["pelt", "binseg", "window", "kernel"] = param(
        "pelt",
        "The exact search, which for a known `n_segments` is dynamic programming; binary "
        "segmentation; a sliding window; or the exact search with a Gaussian kernel, which sees "
        "any change of distribution.",
        search=("pelt", "binseg", "kernel"),
    )
    cost: Literal["auto", "mean", "normal"] = param(
        "auto",
        "What changes: the level or the trend, whichever fits better, in noise that may be "
        "correlated, heavy-tailed or that of counts; the mean, in independent noise; or the mean "
        "and the covariance. The kernel is a cost of its own.",
    )
    penalty: float = param(
        3.0,
        "Without `n_segments`, what a cut must gain, in units of the length's logarithm.",
        above=0,
        search=(1.0, 3.0, 10.0),
    )
    min_length: int = param(5, "Steps in the shortest segment.", at_least=2, at_most=1_000_000)
    window: int = param(50, "Steps that the sliding window compares.", at_least=4)

    requires = {"ruptures": "ruptures", "numba": "numba"}  # noqa: RUF012
    length_params = ("min_length",)
    test_params = ({"method": "binseg", "cost": "normal"}, {})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "kernel" and self.cost == "normal":
            raise ValueError("Ruptures' kernel is a cost of its own. Leave cost as it is.")

    def _change_points(self, values: FloatArray) -> list[int]:
        import ruptures

        from tsext_builtin.ruptures.calibration import calibrate

        length, width = values.shape
        shortest = max(self.min_length, 2 * width + 2 if self.cost == "normal" else 0)
        needed = (self.n_segments or 2) * shortest
        if length < max(needed, 4) or (self.method == "window" and length <= self.window):
            return []
        # The BIC counts a parameter for each mean and covariance, and one for the place.
        n_parameters = width + (self.cost == "normal") * width * (width + 1) / 2
        price = self.penalty * math.log(length) * (n_parameters + 1) / 2
        has_slopes = False
        if self.method == "kernel":
            values, price = values / _noise(values), self.penalty * math.log(length) / 3
        elif self.cost == "auto":
            values, has_slopes, price, cuts = calibrate(values, price, shortest)
            if self.method == "pelt" and self.n_segments in (None, len(cuts) + 1):
                return list(map(int, cuts))
        else:
            values = values / _noise(values)
        goal = {"n_bkps": self.n_segments - 1} if self.n_segments else {"pen": price}
        try:
            ends = self._search(values, shortest, has_slopes).fit(values).predict(**goal)
        except ruptures.exceptions.BadSegmentationParameters:
            return []
        return [int(end) for end in ends[:-1]]

    def _search(self, values: FloatArray, shortest: int, has_slopes: bool) -> Any:
        import ruptures

        from tsext_builtin.ruptures.costs import RunningCost

        if self.method == "kernel":
            return ruptures.KernelCPD("rbf", shortest, params={"gamma": _gamma(values)})
        if self.method == "pelt" and self.cost != "normal" and not has_slopes:
            return ruptures.KernelCPD("linear", shortest)
        cost = RunningCost(with_covariance=self.cost == "normal", has_slopes=has_slopes)
        if self.method == "window":
            return ruptures.Window(self.window, custom_cost=cost, min_size=shortest, jump=1)
        if self.method == "binseg":
            return ruptures.Binseg(custom_cost=cost, min_size=shortest, jump=1)
        exact = ruptures.Dynp if self.n_segments else ruptures.Pelt
        return exact(
            custom_cost=cost, min_size=shortest, jump=math.ceil(len(values) / _MOST_PLACES)
        )


def _noise(values: FloatArray) -> FloatArray:
    """Each column's deviation within segments, from its changes, which a few cuts hardly touch."""
    changes = np.abs(np.diff(values, axis=0)).mean(axis=0)
    return np.asarray(np.maximum(changes * math.sqrt(math.pi) / 2, 1e-3))


def _gamma(values: FloatArray) -> float:
    """The median heuristic, on a selection: ruptures' own would pair every two steps."""
    from scipy.spatial.distance import pdist

    distances = pdist(values[:: math.ceil(len(values) / _MOST_PAIRED_STEPS)], "sqeuclidean")
    return float(1 / np.median(distances[distances > 0])) if distances.any() else 1.0
