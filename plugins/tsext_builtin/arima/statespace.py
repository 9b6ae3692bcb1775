"""A fitted ARIMA in statsmodels' state space, which filters a series once for all origins."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tsext.core import Checkpoint, FloatArray, IntArray, Model

#: Each step of the filter takes time in the square of the state's size.
LARGEST_STATE = 400
# States and their covariances are handed over in blocks of this many cells.
_CELLS_PER_BLOCK = 2**18


def state_size(order: tuple[int, ...], seasonal_order: tuple[int, ...], period: int) -> int:
    """How many numbers the filter carries from step to step."""
    p, d, q = (
        plain + period * seasonal for plain, seasonal in zip(order, seasonal_order, strict=True)
    )
    return d + max(p, q + 1)


def sarimax(model: Model, values: FloatArray, regressors: Any = None, **options: Any) -> Any:
    """Statsmodels' model of these orders."""
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    seasonal = (*model["seasonal_order"], model["period"]) if any(model["seasonal_order"]) else None
    return SARIMAX(values, regressors, model["order"], seasonal, **options)


class State(NamedTuple):
    """The filter's estimate of the state, before it reads a step."""

    mean: FloatArray
    covariance: FloatArray


class Filter:
    """Forecasts of the regression's errors, for innovations of variance 1."""

    def __init__(
        self, model: Model, errors: FloatArray, horizon: int, checkpoint: Checkpoint | None
    ) -> None:
        built = sarimax(model, errors[:1])
        built.update(np.r_[model["arma"], 1.0])
        self._ssm, self._errors, self._checkpoint = built.ssm, errors, checkpoint
        rows = [self._ssm["design"][0]]
        for _ in range(horizon - 1):
            rows.append(rows[-1] @ self._ssm["transition"])
        #: The map from a state to the forecasts, and the response of each step to an innovation.
        self.outlook = np.stack(rows)
        self.impulse = self.outlook @ self._ssm["selection"][:, 0]
        #: The same from the second step on, as the first step's innovation is part of the state.
        self.response = np.r_[0.0, self.impulse[:-1]]

    def state(self, row: int) -> State:
        """The state before a row."""
        *_, (means, covariances) = self._states(np.array([row]), True)
        return State(means[0], covariances[0])

    def means(self, origins: IntArray) -> FloatArray:
        """(origin, step) forecasts."""
        return np.concatenate(
            [states @ self.outlook.T for states, _ in self._states(origins, False)]
        )

    def variances(self, origins: IntArray) -> FloatArray:
        """(origin, step) variances: of the state as far as it is unknown, and of what is new."""
        unknown = [
            np.sum(self.outlook @ covariances * self.outlook, axis=-1)
            for _, covariances in self._states(origins, True)
        ]
        return np.asarray(np.concatenate(unknown).clip(0) + np.cumsum(self.response**2))

    def deviations(self, origins: IntArray) -> Iterator[FloatArray]:
        """For each origin, the map from standard normal draws to the unknown part of the state."""
        for _, covariances in self._states(origins, True):
            sizes, directions = np.linalg.eigh(covariances)
            # The symmetric root is unique, so it varies smoothly with the data.
            yield from directions * np.sqrt(sizes.clip(0))[:, None] @ directions.mT

    def _states(
        self, origins: IntArray, with_covariances: bool
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """The predicted states at sorted origins, a block of those at a time."""
        from scipy.sparse import csr_array

        from tsext_builtin.arima.kalman import predicted_states

        ssm = self._ssm
        row, start = self._checkpoint or (0, ssm.initialization(model=ssm)[::2])
        mean, covariance = (np.array(part, dtype=float, order="C") for part in start)
        sparse, shock = csr_array(ssm["transition"]), ssm["selection"][:, 0].copy()
        system = ssm["design"][0].copy(), sparse.indptr, sparse.indices, sparse.data, shock
        size = max(1, _CELLS_PER_BLOCK // (len(mean) ** (1 + with_covariances) + 32))
        for first in range(0, len(origins), size):
            block = origins[first : first + size]
            errors = np.r_[self._errors[row : block[-1]], np.full(block[-1] - row, np.nan)]
            yield predicted_states(errors, block - row, mean, covariance, with_covariances, *system)
            row = block[-1]
