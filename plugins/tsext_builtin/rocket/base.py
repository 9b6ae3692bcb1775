"""The features that Rocket's classifier, regressor and transformer share."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    CaseLearner,
    Cases,
    FloatArray,
    IntArray,
    RandomState,
    Settings,
    check_memory,
    in_threads,
    param,
)
from tsext_builtin.rocket.kernels import (
    GROUP_SIZE,
    N_TAPS,
    BiasedKernels,
    CompetingKernels,
    draw_biased,
    draw_competing,
)

_MINIROCKET_FEATURES = 10_000
_MULTIROCKET_FEATURES = 50_000
# The biases are quantiles of at most this many training series.
_MAX_EXAMPLES = 4096


class RocketFeatures(CaseLearner):
    """Random convolutions of each series and of its differences, pooled over time.

    Attributes
    ----------
    n_features_ : int
        The number of features. Hydra's come last.
    length_ : int
        The length that series are resampled to.
    biased_kernels_, competing_kernels_ : list of dict
        The kernels of the MiniRocket kind, and of the Hydra kind.
    n_statistics_, n_biased_features_ : int
        The features for each bias, and for all biases.
    is_ragged_ : bool
        Whether the training series differed in length.

    References
    ----------
    Dempster, Schmidt and Webb, MiniRocket, KDD 2021. Tan, Dempster, Bergmeir and Webb,
    MultiRocket, Data Mining and Knowledge Discovery 36, 2022. Dempster, Schmidt and Webb, Hydra,
    Data Mining and Knowledge Discovery 37, 2023.
    """

    method: Literal["multirocket+hydra", "minirocket", "multirocket", "hydra"] = param(
        "multirocket+hydra",
        "The features. MiniRocket's are the quickest.",
        search=("multirocket+hydra", "minirocket", "hydra"),
    )
    n_features: int | None = param(
        None,
        "Features of MiniRocket or MultiRocket, rounded to a multiple of 84 or 672. None takes "
        "10,000 or 50,000.",
        at_least=1,
        at_most=10**6,
    )
    n_groups: int = param(
        64, "Hydra's groups of eight kernels, for each dilation.", at_least=2, at_most=10**4
    )
    n_jobs: int = param(-1, "Threads; -1 uses all cores. The result is the same for any number.")
    random_state: RandomState = param(None, "Seed of the kernels and biases.", at_least=0)

    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    test_params: ClassVar[Settings] = (
        {"method": "minirocket", "n_features": 84},
        {"n_features": 672, "n_groups": 2},
    )

    def draw_kernels(self, cases: Cases, rng: np.random.Generator) -> None:
        """Set the kernels, with biases from the training series."""
        from tsext_builtin.rocket.pooling import N_STATISTICS

        self.length_, self.is_ragged_ = cases.usual_length, bool(np.ptp(cases.lengths))
        views = self._views(cases.take(rng.permutation(len(cases))[:_MAX_EXAMPLES]))
        biased, competing = [], []
        self.n_statistics_ = 1 if self.method == "minirocket" else N_STATISTICS
        if self.method == "minirocket":
            biased = [draw_biased(views[0], self.n_features or _MINIROCKET_FEATURES, rng)]
        if "multirocket" in self.method:
            n_biases = (self.n_features or _MULTIROCKET_FEATURES) // (len(views) * N_STATISTICS)
            biased = [draw_biased(view, n_biases, rng) for view in views]
        if "hydra" in self.method:
            competing = [draw_competing(view, self.n_groups // len(views), rng) for view in views]
        self.biased_kernels_ = [kernels._asdict() for kernels in biased]
        self.competing_kernels_ = [kernels._asdict() for kernels in competing]
        self.n_biased_features_ = self.n_statistics_ * sum(len(one.biases) for one in biased)
        n_groups = sum(len(one.dilations) for one in competing)
        self.n_features_ = self.n_biased_features_ + 2 * GROUP_SIZE * n_groups

    def features(self, cases: Cases) -> NDArray[np.float32]:
        """A (case, feature) array."""
        from tsext.lanes import LANES

        shape = len(cases), self.n_features_
        purpose = f"for {shape[1]:,} features of {shape[0]:,} series"
        check_memory(self.name(), 4 * shape[0] * shape[1], purpose, "Pass fewer series at a time.")
        features = np.empty(shape, np.float32)

        def fill(blocks: IntArray) -> None:
            for start in blocks * LANES:
                # The last series fills the spare lanes.
                block = cases.take(np.minimum(np.arange(start, start + LANES), len(cases) - 1))
                self._pool(block, features[start : start + LANES])

        work = float(features.size) * self.length_ * N_TAPS / LANES
        in_threads(fill, -(-len(cases) // LANES), self.n_jobs, work)
        return features

    def _pool(self, block: Cases, out: NDArray[np.float32]) -> None:
        from tsext_builtin.rocket.pooling import pool_biased, pool_competing

        views, column = [view.T.copy() for view in self._views(block)], 0
        for view, fields in zip(views, self.biased_kernels_, strict=False):
            pool_biased(view, BiasedKernels(**fields), self.n_statistics_, out, column)
            column += self.n_statistics_ * len(fields["biases"])
        for view, fields in zip(views, self.competing_kernels_, strict=False):
            pool_competing(view, CompetingKernels(**fields), out, column)
            column += 2 * GROUP_SIZE * len(fields["dilations"])
        # Hydra's features are like counts, whose square roots have an even spread.
        counts = out[:, self.n_biased_features_ :]
        np.sqrt(counts.clip(0), out=counts)

    def _views(self, cases: Cases) -> tuple[FloatArray, FloatArray]:
        """The series as (case, time, channel) and their differences, which are 0 for one step."""
        series = self.standardized(cases).as_array(self.length_, with_padded=self.is_ragged_)
        return series, np.diff(series, axis=1) if self.length_ > 1 else 0 * series
