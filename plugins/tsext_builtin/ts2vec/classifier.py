"""An SVM on TS2Vec's features."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    FloatArray,
    draw_by_weight,
)
from tsext_builtin.ts2vec.base import TINY, TS2VecOnCases

# The largest penalty stands in for a hard margin, which inseparable data would never reach.
_SVM_PENALTIES = [10.0**power for power in range(-4, 6)]
_MOST_SEARCHED_CASES = 2000
# Turns a margin of 1 into odds of 20 to 1.
_MARGIN_TO_LOG_ODDS = 3.0


class TS2VecClassifier(TS2VecOnCases, Classifier):
    """An RBF support vector machine on TS2Vec's features of each series.

    Probabilities come from the pairwise margins, and are not calibrated.

    Attributes
    ----------
    support_, coef_, intercept_ : ndarray
        The support vector machine on the representations.
    gamma_, penalty_ : float
        Its kernel's coefficient, and its penalty.
    """

    capabilities = TS2VecOnCases.capabilities | {"sample_weight"}
    test_params = (TINY, {**TINY, "temporal_unit": 1})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from sklearn.svm import SVC

        self._fit_encoder(cases)
        drawn = draw_by_weight(cases.weights, targets, np.random.default_rng(0))
        codes, targets = self._series_codes(cases.take(drawn)), targets[drawn]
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
