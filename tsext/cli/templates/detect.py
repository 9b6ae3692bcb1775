"""An anomaly detector."""

from collections.abc import Sequence

import numpy as np

from tsext.core import Detector, FloatArray, SlidingWindows, param


class YourName(Detector):
    """Score a window by what the training windows' principal components leave unexplained."""

    n_components: int = param(
        4, "Components kept; at most half of a window's values.", at_least=1, search=(2, 4, 8)
    )

    test_params = ({"window": 3}, {"window": 4, "n_components": 2})

    def _fit(self, series: Sequence[FloatArray]) -> None:
        # The base has standardised the series, and sets the threshold afterwards.
        windows = SlidingWindows(series, self.window_)
        chosen = windows[windows.spread(2000)]["values"]
        rows = chosen.reshape(len(chosen), -1)
        self.center_ = rows.mean(axis=0)
        directions = np.linalg.svd(rows - self.center_, full_matrices=False).Vh
        self.components_ = directions[: min(self.n_components, rows.shape[1] // 2)].copy()

    def _window_scores(self, windows: FloatArray) -> FloatArray:
        rows = windows.reshape(len(windows), -1) - self.center_
        unexplained = rows - rows @ self.components_.T @ self.components_
        return np.asarray(np.square(unexplained).mean(axis=1))
