"""The protocol of the classification and regression archives."""

from typing import Any

import numpy as np

from tsext.bench._estimators import Scores, fresh, is_darts, timing
from tsext.datasets import CaseSet


def cases(estimator: Any, data: CaseSet, *, validation: bool = False) -> Scores:
    """Accuracy on the standard split, or RMSE and MAE for a regression set.

    With `validation`, a quarter of the training cases is held out and scored.
    """
    data, times = data.for_validation() if validation else data, Scores()
    data = data.to_darts() if is_darts(estimator) else data.to_numpy()
    y_train, y_test = (np.array(y.tolist()) for y in (data.y_train, data.y_test))
    with timing(times, "fit"):
        model = fresh(estimator).fit(data.X_train, y_train)
    with timing(times, "predict"):
        predicted = np.asarray(model.predict(data.X_test)).reshape(len(y_test))
    if not data.is_regression:
        return {"accuracy": float(np.mean(predicted == y_test))} | times
    errors = np.abs(predicted - y_test)
    return {"RMSE": float(np.sqrt(np.mean(errors**2))), "MAE": float(errors.mean())} | times
