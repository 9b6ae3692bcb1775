"""Forecasts by ridge regression on TS2Vec's features."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from tsext.core import (
    FloatArray,
    IntArray,
    divide,
)
from tsext.nn import NeuralWindowForecaster, Samples, linear_start_param
from tsext_builtin.ts2vec.base import TINY, TS2VecCore
from tsext_builtin.ts2vec.regressor import RIDGE_PENALTIES

if TYPE_CHECKING:
    from torch import Tensor, nn

_MOST_RIDGE_WINDOWS = 20_000


@dataclasses.dataclass
class _Inputs:
    """The input part of training windows, with the covariates as further channels."""

    windows: Samples

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        batch = self.windows[rows]
        return {"values": _joined(batch["values"], batch["past"], batch["future"])}


@dataclasses.dataclass
class _WithForecasts:
    """Training windows, with a finished model's forecast for each."""

    windows: Samples
    forecast: Callable[[FloatArray, FloatArray, FloatArray], FloatArray]

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        batch = self.windows[rows]
        return dict(batch) | {
            "point": self.forecast(batch["values"], batch["past"], batch["future"])
        }


def _joined(values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
    return np.concatenate([values, past, future[:, : values.shape[1]]], axis=2)


class TS2VecForecaster(TS2VecCore, NeuralWindowForecaster):
    """Ridge regression from TS2Vec's features of the window's last step to the horizon.

    The validation data chooses the ridge penalty. Future covariates of the horizon join the
    features. For a `likelihood`, a small network then learns the spread around that forecast.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The ridge regression from the representation to the horizon.
    alpha_ : float
        Its penalty.
    """

    linear_start: bool = linear_start_param()

    test_params = (
        {**TINY, "input_chunk_length": 4},
        {**TINY, "input_chunk_length": 4, "output_chunk_length": 2},
    )

    def build_network(self) -> "nn.Module":
        shape = self.shape
        encoder = self._encoder(shape.n_channels + shape.n_past + shape.n_future)
        if self.likelihood:
            from tsext.nn.likelihoods import Spread

            encoder.spread = Spread(shape, self.likelihood_family.n_parameters)
        return encoder

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        if "point" not in batch:
            return super().batch_loss(network, batch)
        raw = network.get_submodule("spread")(batch["values"], batch["future"], batch["point"])
        return self.likelihood_family.batch_loss(raw, batch)

    def _fit_network(self, train: Samples, validation: Samples | None) -> None:
        from sklearn.linear_model import Ridge

        self.train_network(_Inputs(train), None, self.weights_ if self.is_pretrained else None)
        features, targets, weights = self._table(train)
        penalty = 10.0
        if validation is not None:
            held, truth, _ = self._table(validation)

            def error(alpha: float) -> float:
                errors = (
                    Ridge(alpha).fit(features, targets, weights).predict(held).reshape(truth.shape)
                    - truth
                )
                return float(np.sqrt(np.mean(errors**2)) + np.mean(np.abs(errors)))

            penalty = min(RIDGE_PENALTIES, key=error)
        ridge = Ridge(penalty).fit(features, targets, weights)
        self.alpha_, self.coef_, self.intercept_ = (
            penalty,
            np.atleast_2d(ridge.coef_).T,
            ridge.intercept_,
        )
        if self.likelihood:
            # The regression has not seen the validation windows, so its errors there are honest.
            windows = validation if validation is not None and len(validation) >= 100 else train
            self.train_network(_WithForecasts(windows, self._point), None, self.weights_)

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        point = self._point(values, past, future)
        if not self.likelihood:
            return point
        return self.run_network(values, future, point, function=self.trained_network.spread)

    def _point(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        forecasts = self._features(values, past, future) @ self.coef_ + self.intercept_
        return np.reshape(forecasts, (len(values), self.chunk_length, -1))

    def _features(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        codes = self.run_network(_joined(values, past, future), function=self.trained_network.last)
        # The first column of the holidays stands for any of them.
        known = future[
            :, self.context_length :, : self.future_moments_.shape[1] + bool(self.holidays_)
        ]
        static = future[:, 0, future.shape[2] - self.n_static :]
        return np.hstack([codes, known.reshape(len(codes), -1), static], dtype=float)

    def _table(self, windows: Samples) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Features, normalised targets and the windows' weights.

        A target that is missing, or has no weight, counts as the window's level.
        """
        rows = np.arange(0, len(windows), 1 + len(windows) // _MOST_RIDGE_WINDOWS)
        features, targets, weights = [], [], []
        for part in np.array_split(rows, 1 + len(rows) // 256):
            batch = windows[part]
            features.append(self._features(batch["values"], batch["past"], batch["future"]))
            weight = batch.get("weight", np.ones(batch["target"].shape))
            target = np.nan_to_num(divide(batch["target"], batch["gain"])) * (weight > 0)
            targets.append(target.reshape(len(part), -1))
            # As in the other networks' loss, an error counts in its series' unit.
            weights.append((weight * batch["gain"] ** 2).mean(axis=(1, 2)))
        joined = np.concatenate(weights) + 1e-12
        return np.concatenate(features), np.concatenate(targets), joined / joined.mean()
