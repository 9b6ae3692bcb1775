"""What transformers and embeddings share in Darts."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from darts import TimeSeries
from sklearn.base import BaseEstimator, clone

from tsext.adapters.classes import Adapter
from tsext.darts._private import Fittable


class FittableAdapter(Adapter, Fittable, BaseEstimator):
    """Takes a whole list at once, where Darts' own go series by series through the `ts_` methods.

    It is also a step for scikit-learn's pipelines, which pass a `y` that it ignores.
    """

    _host: ClassVar[str] = "darts"

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return bool(self._new_core().is_causal)

    @classmethod
    def ts_fit(cls, series: Any, params: Mapping[str, Any]) -> Self:
        """A transformer with the parameters `params["fixed"]`, fitted on the series."""
        fitted: Self = cls(**params["fixed"]).fit(series)
        return fitted

    @staticmethod
    def ts_transform(series: TimeSeries, params: Mapping[str, Any]) -> TimeSeries:
        """Transform a series with the result of `ts_fit` in `params["fitted"]`."""
        return params["fitted"].transform(series)

    def fit_transform(self, series: Any, y: Any = None, *, component_mask: Any = None) -> Any:
        """Learn from a series or several, and transform them."""
        fitted = self.fit(series, component_mask=component_mask)
        return fitted.transform(series, component_mask=component_mask)

    def set_params(self, **params: Any) -> Self:
        """Change parameters, and forget any fit."""
        changed, settings = clone(self), self._settings()
        BaseEstimator.set_params(changed, **params)
        self.__dict__ = vars(clone(changed))
        FittableAdapter._restore(self, settings)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_trained()

    def _as_list(self, series: Any) -> Sequence[TimeSeries]:
        many = [series] if isinstance(series, TimeSeries) else list(series)
        if not many or not all(isinstance(one, TimeSeries) for one in many):
            raise ValueError(f"{type(self).__name__} needs a TimeSeries, or a list of them.")
        return many

    def _saved(self) -> dict[str, Any]:
        return self._settings()

    def _restore(self, saved: dict[str, Any]) -> None:
        self.set_verbose(saved["verbose"])
        self.set_n_jobs(saved["n_jobs"])
