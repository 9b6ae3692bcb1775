"""sktime's checks of a panel, at the speed of whole arrays.

Unless a panel's keys are sorted, sktime goes through its series one by one to see that their times
rise, which takes seconds for each call. Here that is one pass, and sktime checks the rest on a row.
"""

from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster

from tsext.sktime import _cutoffs, _marks
from tsext.sktime import _frames as frames

PANEL_FRAMES = frames.FRAME_TYPES[1:]


def stand_in(data: Any) -> Any:
    """A row that sktime judges as it would a panel whose times rise; anything else as it is."""
    if type(data) is not pd.DataFrame or data.index.nlevels == 1 or data.empty:
        return data
    rows = frames.layout_of(data.index).rows
    (times,), ranks = rows.indexes, np.asarray(rows.codes)
    if not times.is_monotonic_increasing:
        ranks = times.argsort().argsort()[ranks]
    is_rising = ranks[1:] >= ranks[:-1]
    is_rising[rows.bounds[1:-1] - 1] = True
    if not is_rising.all():
        return data
    return data.iloc[[data.isna().to_numpy().any(axis=1).argmax()]]


class PanelForecaster(BaseForecaster):
    """A forecaster whose inner types include sktime's panel frames, which need no conversion."""

    def predict(self, fh: Any = None, X: Any = None) -> Any:
        """Forecast the steps in `fh`."""
        self.check_is_fitted()
        if self._y_metadata["mtype"] not in PANEL_FRAMES:
            return super().predict(fh, X)
        return self._predict(X=self._check_X(X)[0], fh=self._check_fh(fh))

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Any:
        """Add observations. An array follows the cutoff."""
        if not (self.is_fitted and frames.is_panel_array(y) and len(y)):
            return super().update(y, X, update_params)
        with _cutoffs.arrays_as_frames(self, y, X) as (y, X):
            return super().update(y, X, update_params)

    def update_predict(
        self,
        y: Any,
        cv: Any = None,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        """Forecast from each cutoff that `cv` sets in `y`. An array follows the present cutoff."""
        self.check_is_fitted()
        with _cutoffs.arrays_as_frames(self, y, X) as (y, X):
            return super().update_predict(y, cv, X, update_params, reset_forecaster)

    def update_predict_single(
        self, y: Any = None, fh: Any = None, X: Any = None, update_params: bool = True
    ) -> Any:
        """`update`, and then `predict`."""
        if y is None or not len(y) or frames.is_array(y):
            return super().update_predict_single(y, fh, X, update_params)
        return self.update(y, X, update_params).predict(fh, X)

    def _check_X_y(self, X: Any = None, y: Any = None, **options: Any) -> Any:
        is_future = y is None and self.is_fitted and frames.is_panel_array(X)
        if is_future and self._y_metadata["mtype"] == "numpy3D" and X.shape[2] <= self.cutoff[0]:
            X = _cutoffs.after_cutoff(X, self.cutoff)
        given, checked = (X, y), (stand_in(X), stand_in(y))
        results = list(super()._check_X_y(*checked, **options))
        for place, (whole, part) in enumerate(zip(given, checked, strict=True)):
            if part is not whole and results[place] is not None:
                results[place] = whole
        _marks.mark(results[0], _marks.ARRAY if frames.is_array(X) else None)
        return tuple(results)

    def _set_cutoff_from_y(self, y: Any) -> None:
        """A first guess, since `_fit` and `_update` set the cutoff; sktime's own search is slow."""
        self._cutoff = y.index[-1:].get_level_values(-1)
