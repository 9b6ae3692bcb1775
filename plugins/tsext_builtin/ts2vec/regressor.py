"""Ridge regression on TS2Vec's features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    FloatArray,
    Regressor,
)
from tsext_builtin.ts2vec.base import TINY, TS2VecOnCases

RIDGE_PENALTIES = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]


class TS2VecRegressor(TS2VecOnCases, Regressor):
    """Ridge regression on TS2Vec's features of each series, its penalty by leave-one-out.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The ridge regression on the representations.
    """

    capabilities = TS2VecOnCases.capabilities | {"sample_weight"}
    test_params = (TINY, {**TINY, "temporal_unit": 1})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from sklearn.linear_model import Ridge, RidgeCV

        self._fit_encoder(cases)
        ridge = RidgeCV(np.logspace(-2, 5, 22)) if len(cases) > 1 else Ridge()
        ridge.fit(self._series_codes(cases), targets, cases.weights)
        self.coef_, self.intercept_ = ridge.coef_, ridge.intercept_

    def _predict(self, cases: Cases) -> FloatArray:
        return np.asarray(self._series_codes(cases) @ self.coef_ + self.intercept_)
