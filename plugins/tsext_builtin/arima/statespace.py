"""A fitted ARIMA in state-space form, which filters a series once for all origins."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsext.core import Checkpoint, FloatArray, IntArray, Model

#: Each step of the filter takes time in the square of the state's size.
LARGEST_STATE = 400
# States and their covariances are handed over in blocks of this many cells.
_CELLS_PER_BLOCK = 2**18
#: The variance of the unknown values before the start, as in statsmodels.
DIFFUSE = 1e6


def state_size(order: tuple[int, ...], seasonal_order: tuple[int, ...], period: int) -> int:
    """How many numbers the filter carries from step to step."""
    p, d, q = (
        plain + period * seasonal for plain, seasonal in zip(order, seasonal_order, strict=True)
    )
    return d + max(p, q + 1)


class State(NamedTuple):
    """The filter's estimate of the state, before it reads a step."""

    mean: FloatArray
    covariance: FloatArray


class Filter:
    """Forecasts of the regression's errors, for innovations of variance 1.

    The state has a block for each difference, with the values that undo it, oldest first. The
    ARMA's state follows in Harvey's form. A value is the sum of the blocks' first entries.
    """

    def __init__(
        self, model: Model, errors: FloatArray, horizon: int, checkpoint: Checkpoint | None
    ) -> None:
        self._errors, self._checkpoint = errors, checkpoint
        self._ar, self._ma = _polynomials(model)
        lags = [1] * model["order"][1] + [model["period"]] * model["seasonal_order"][1]
        self._firsts = firsts = np.cumsum([0, *lags])
        self._shock = np.concatenate([np.zeros(firsts[-1]), self._ma])
        transition = np.eye(len(self._shock), k=1)
        for block, stop in enumerate(firsts[1:]):
            transition[stop - 1, firsts[block:]] = 1
        transition[firsts[-1] :, firsts[-1]] = -self._ar[1:]
        self._beyond_shift = transition - np.eye(len(transition), k=1)
        rows = [np.bincount(firsts, minlength=len(transition)).astype(float)]
        for _ in range(horizon - 1):
            rows.append(rows[-1] @ transition)
        #: The map from a state to the forecasts, and the response of each step to an innovation.
        self.outlook = np.stack(rows)
        self.impulse = self.outlook @ self._shock
        #: The same from the second step on, as the first step's innovation is part of the state.
        self.response = np.append(0.0, self.impulse[:-1])

    def state(self, row: int) -> State:
        """The state before a row."""
        *_, (means, covariances, _) = self._states(np.array([row]), True)
        return State(means[0], covariances[0])

    def innovations(self) -> FloatArray:
        """Two rows: each step's one-step error, which is NaN in a gap, and its variance."""
        return next(self._states(np.array([len(self._errors)]), False))[2]

    def means(self, origins: IntArray) -> FloatArray:
        """(origin, step) forecasts."""
        return np.concatenate(
            [states @ self.outlook.T for states, *_ in self._states(origins, False)]
        )

    def variances(self, origins: IntArray) -> FloatArray:
        """(origin, step) variances: of the state as far as it is unknown, and of what is new."""
        unknown = [
            np.sum(self.outlook @ covariances * self.outlook, axis=-1)
            for _, covariances, _ in self._states(origins, True)
        ]
        return np.asarray(np.concatenate(unknown).clip(0) + np.cumsum(self.response**2))

    def deviations(self, origins: IntArray) -> Iterator[FloatArray]:
        """For each origin, the map from standard normal draws to the unknown part of the state."""
        for _, covariances, _ in self._states(origins, True):
            sizes, directions = np.linalg.eigh(covariances)
            # The symmetric root is unique, so it varies smoothly with the data.
            yield from directions * np.sqrt(sizes.clip(0))[:, None] @ directions.mT

    def _states(
        self, origins: IntArray, with_covariances: bool
    ) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
        """`predicted_states` at sorted origins, a block of those at a time."""
        from tsext_builtin.arima.kalman import predicted_states

        row, start = self._checkpoint or (0, self._first_state())
        mean, covariance = (np.array(part, dtype=float, order="C") for part in start)
        is_entry = self._beyond_shift != 0
        places = np.ascontiguousarray(np.argwhere(is_entry))
        system = self._firsts, places, self._beyond_shift[is_entry], self._shock
        size = max(1, _CELLS_PER_BLOCK // (len(mean) ** (1 + with_covariances) + 32))
        for first in range(0, len(origins), size):
            block = origins[first : first + size]
            errors = np.append(self._errors[row : block[-1]], np.full(block[-1] - row, np.nan))
            yield predicted_states(errors, block - row, mean, covariance, with_covariances, *system)
            row = block[-1]

    def _first_state(self) -> State:
        from tsext_builtin.arima.kalman import stationary_covariance

        covariance, first = DIFFUSE * np.eye(len(self._shock)), self._firsts[-1]
        covariance[first:, first:] = stationary_covariance(self._ar, self._ma)
        return State(np.zeros(len(covariance)), covariance)


def split_coefficients(model: Model) -> list[FloatArray]:
    """Those of AR, MA, seasonal AR and seasonal MA."""
    (p, _, q), big_p = model["order"], model["seasonal_order"][0]
    bounds = 0, p, p + q, p + q + big_p, None
    return [np.asarray(model["arma"][start:stop]) for start, stop in itertools.pairwise(bounds)]


def _polynomials(model: Model) -> tuple[FloatArray, FloatArray]:
    """AR and MA with their seasonal factors, from the constant 1 up, padded to the ARMA's state."""
    parts, period, products = split_coefficients(model), model["period"], []
    for sign, plain, seasonal in zip((-1, 1), parts[:2], parts[2:], strict=True):
        spread = np.zeros(len(seasonal) * period + 1)
        spread[::period] = np.append(1, sign * seasonal)
        products.append(np.convolve(np.append(1, sign * plain), spread))
    ar, ma = products
    size = max(len(ar) - 1, len(ma))
    return np.append(ar, np.zeros(size + 1 - len(ar))), np.append(ma, np.zeros(size - len(ma)))
