"""Classical models on TS2Vec's features."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    FloatArray,
    IntArray,
    Regressor,
    TrainingWindows,
    divide,
)
from tsext.nn import NeuralWindowForecaster
from tsext_builtin.ts2vec.core import TINY, TS2VecCore, TS2VecOnCases

if TYPE_CHECKING:
    from torch import Tensor, nn

# The largest penalty stands in for a hard margin, which inseparable data would never reach.
_SVM_PENALTIES = [10.0**power for power in range(-4, 6)]
_RIDGE_PENALTIES = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
_MOST_SEARCHED_CASES = 2000
_MOST_RIDGE_WINDOWS = 20_000
# Turns a margin of 1 into odds of 20 to 1.
_MARGIN_TO_LOG_ODDS = 3.0


class TS2VecClassifier(TS2VecOnCases, Classifier):
    """An RBF support vector machine on TS2Vec's features of each series.

    Probabilities come from the pairwise margins, and are not calibrated.
    """

    test_params = (TINY, {**TINY, "temporal_unit": 1})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from sklearn.svm import SVC

        self._fit_encoder(cases)
        codes = self._series_codes(cases)
        self.gamma_ = 1 / (codes.shape[1] * codes.var() or 1.0)
        self.penalty_ = self._best_penalty(codes, targets)
        machine = SVC(C=self.penalty_, gamma=self.gamma_, random_state=0).fit(codes, targets)
        # libsvm packs the pairs' coefficients, and scikit-learn turns their sign for two classes.
        sign, owners = -1 if self.n_classes_ == 2 else 1, targets[machine.support_]
        packed, pairs = sign * machine.dual_coef_, itertools.combinations(range(self.n_classes_), 2)
        columns = [packed[b - 1] * (owners == a) + packed[a] * (owners == b) for a, b in pairs]
        self.support_, self.coef_ = machine.support_vectors_, np.column_stack(columns)
        self.intercept_ = sign * machine.intercept_

    def _predict(self, cases: Cases) -> FloatArray:
        from scipy.special import logsumexp, softmax
        from sklearn.metrics.pairwise import rbf_kernel

        codes, first_beats_second = self._series_codes(cases), np.triu_indices(self.n_classes_, 1)
        probabilities = []
        for part in np.array_split(codes, 1 + len(codes) // 256):
            margins = np.zeros((len(part), self.n_classes_, self.n_classes_))
            kernel = rbf_kernel(part, self.support_, self.gamma_)
            margins[:, *first_beats_second] = kernel @ self.coef_ + self.intercept_
            # A class's probability is one over the sum of the odds of each class against it.
            against = logsumexp(_MARGIN_TO_LOG_ODDS * (margins.mT - margins), axis=2)
            probabilities.append(softmax(-against, axis=1))
        return np.concatenate(probabilities)

    def _best_penalty(self, codes: FloatArray, targets: NDArray[Any]) -> float:
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.model_selection import PredefinedSplit, cross_val_score
        from sklearn.svm import SVC

        if len(targets) < max(50, 5 * self.n_classes_) or np.sort(np.bincount(targets))[-2] < 5:
            return _SVM_PENALTIES[-1]
        # Dealing the sorted cases out in turn stratifies the folds, however rare a class.
        rows = np.argsort(targets, kind="stable")[:: 1 + len(targets) // _MOST_SEARCHED_CASES]
        kernel = rbf_kernel(codes[rows], gamma=self.gamma_)
        folds = PredefinedSplit(np.arange(len(rows)) % 5)

        def accuracy(penalty: float) -> float:
            machine = SVC(C=penalty, kernel="precomputed", random_state=0)
            return float(cross_val_score(machine, kernel, targets[rows], cv=folds).mean())

        return max(_SVM_PENALTIES, key=accuracy)


class TS2VecRegressor(TS2VecOnCases, Regressor):
    """Ridge regression on TS2Vec's features of each series, its penalty by leave-one-out."""

    test_params = (TINY, {**TINY, "temporal_unit": 1})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from sklearn.linear_model import Ridge, RidgeCV

        self._fit_encoder(cases)
        ridge = RidgeCV(np.logspace(-2, 5, 22)) if len(cases) > 1 else Ridge()
        ridge.fit(self._series_codes(cases), targets)
        self.coef_, self.intercept_ = ridge.coef_, ridge.intercept_

    def _predict(self, cases: Cases) -> FloatArray:
        return np.asarray(self._series_codes(cases) @ self.coef_ + self.intercept_)


@dataclasses.dataclass
class _Inputs:
    """The input part of training windows, with the covariates as further channels."""

    windows: TrainingWindows

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        batch = self.windows[rows]
        return {"values": _joined(batch["values"], batch["past"], batch["future"])}


@dataclasses.dataclass
class _WithForecasts:
    """Training windows, with a finished model's forecast for each."""

    windows: TrainingWindows
    forecast: Callable[[FloatArray, FloatArray, FloatArray], FloatArray]

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        batch = self.windows[rows]
        return batch | {"point": self.forecast(batch["values"], batch["past"], batch["future"])}


def _joined(values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
    return np.concatenate([values, past, future[:, : values.shape[1]]], axis=2)


class TS2VecForecaster(TS2VecCore, NeuralWindowForecaster):
    """Ridge regression from TS2Vec's features of the window's last step to the horizon.

    The validation data chooses the ridge penalty. Future covariates of the horizon join the
    features. For a `likelihood`, a small network then learns the spread around that forecast.
    """

    test_params = (
        {**TINY, "input_chunk_length": 4},
        {**TINY, "input_chunk_length": 4, "output_chunk_length": 2},
    )

    def build_network(self) -> "nn.Module":
        encoder = self._encoder(sum(self.shape[2:]))
        if self.likelihood:
            from tsext.nn.likelihoods import Spread

            encoder.spread = Spread(self.shape, self._family.n_parameters)
        return encoder

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        if "point" not in batch:
            return super().batch_loss(network, batch)
        raw = network.get_submodule("spread")(batch["values"], batch["future"], batch["point"])
        return self._likelihood_loss(raw, batch)

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        from sklearn.linear_model import Ridge

        self._train(_Inputs(train), None)
        features, targets = self._table(train)
        penalty = 10.0
        if validation is not None and self.validation_size:
            held, truth = self._table(validation)

            def error(alpha: float) -> float:
                errors = (
                    Ridge(alpha).fit(features, targets).predict(held).reshape(truth.shape) - truth
                )
                return float(np.sqrt(np.mean(errors**2)) + np.mean(np.abs(errors)))

            penalty = min(_RIDGE_PENALTIES, key=error)
        ridge = Ridge(penalty).fit(features, targets)
        self.alpha_, self.coef_, self.intercept_ = (
            penalty,
            np.atleast_2d(ridge.coef_).T,
            ridge.intercept_,
        )
        if self.likelihood:
            # The regression has not seen the validation windows, so its errors there are honest.
            windows = validation if validation is not None and len(validation) >= 100 else train
            self._train(_WithForecasts(windows, self._point), None)

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        point = self._point(values, past, future)
        if not self.likelihood:
            return point
        return self._run(values, future, point, function=self._network.spread)

    def _point(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        forecasts = self._features(values, past, future) @ self.coef_ + self.intercept_
        return np.reshape(forecasts, (len(values), self.chunk_length, -1))

    def _features(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        codes = self._run(_joined(values, past, future), function=self._network.last)
        known = future[:, self.context_length :, : self.future_moments_.shape[1]]
        return np.hstack([codes, known.reshape(len(codes), -1)], dtype=float)

    def _table(self, windows: TrainingWindows) -> tuple[FloatArray, FloatArray]:
        """Features and normalised targets; a missing target counts as the window's level."""
        rows = np.arange(0, len(windows), 1 + len(windows) // _MOST_RIDGE_WINDOWS)
        features, targets = [], []
        for part in np.array_split(rows, 1 + len(rows) // 256):
            batch = windows[part]
            features.append(self._features(batch["values"], batch["past"], batch["future"]))
            targets.append(
                np.nan_to_num(divide(batch["target"], batch["gain"])).reshape(len(part), -1)
            )
        return np.concatenate(features), np.concatenate(targets)
