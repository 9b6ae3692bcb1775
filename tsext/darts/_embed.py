"""Embeddings in Darts."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from darts import TimeSeries

from tsext.adapters import plain
from tsext.adapters.classes import make_class
from tsext.adapters.embed import embed, feature_names, history_for
from tsext.adapters.history import History
from tsext.core import Cases, Embedder, FloatArray
from tsext.darts import _series
from tsext.darts._fittable import FittableAdapter
from tsext.darts._private import Fittable, time_axis, with_components, with_values


class FeatureRows(list[TimeSeries]):
    """Series of one step each, which numpy and scikit-learn read as a (series, feature) table."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of series and of features."""
        return len(self), self[0].width

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        return np.concatenate([one.values(copy=False) for one in self], dtype=dtype)


class EmbedderAdapter(FittableAdapter):
    """Runs an embedding core, fitted on all series together.

    A series' features are a series of one step at its end, and its steps' features a series on
    the same times, such as can be a model's past covariates.
    """

    _core: Embedder
    _components: Sequence[str]
    #: The training series, which later chunks of causal features continue.
    _history: History | None
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_components", "_history"})
    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> len({call}.fit_transform(sine_timeseries(length=100)))
        1
    """

    @property
    def looks_ahead(self) -> bool:
        """Whether `transform` reads later values."""
        return not self.is_causal

    def fit(self, series: Any, y: Any = None, *, component_mask: Any = None) -> Self:
        """Learn the features from all series together."""
        many = self._masked(series, component_mask)
        rows = _series.read(many, many[0].components.tolist())
        core = self._new_core().fit(Cases(rows.values, rows.bounds, rows.columns))
        self._history, self._core, self._components = history_for(core, rows), core, rows.columns
        self._mark_fitted()
        return self

    def transform(self, series: Any, *, component_mask: Any = None, series_idx: Any = None) -> Any:
        """Embed a series, or each of several."""
        self._require_fit()
        many, core = self._masked(series, component_mask), self._core
        rows = _series.read(many, self._components)
        features = embed(core, self._history, rows)
        parts = np.split(features, rows.bounds[1:-1] if core.is_per_step else len(rows))
        names = pd.Index(feature_names(features))
        results = [_as_series(core, names, *pair) for pair in zip(parts, many, strict=True)]
        results = results if core.is_per_step else FeatureRows(results)
        return results[0] if isinstance(series, TimeSeries) else results

    def _masked(self, series: Any, component_mask: Any) -> Sequence[TimeSeries]:
        many = self._as_list(series)
        return (
            many
            if component_mask is None
            else self.apply_component_mask(many, component_mask, True)
        )

    def _init_host(self) -> None:
        Fittable.__init__(self, vars(self._new_core()), global_fit=True)

    def _is_trained(self) -> bool:
        return "_core" in vars(self)

    def _saved(self) -> dict[str, Any]:
        if not self._is_trained():
            return super()._saved()
        known = {"columns": self._components, "series": plain.from_roster(self._history)}
        return super()._saved() | known

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if self._is_trained():
            self._components, self._history = saved["columns"], plain.to_roster(saved["series"])
            self._mark_fitted()


def _as_series(
    core: Embedder, names: pd.Index, features: FloatArray, source: TimeSeries
) -> TimeSeries:
    values = features[..., None].astype(source.dtype, copy=False)
    result = with_components(source, values, names, source.metadata)
    return result if core.is_per_step else with_values(result, values, time_axis(source)[-1:])


def adapt(core: type[Embedder]) -> type[Any]:
    """Make the core's Darts transformer."""
    return make_class(EmbedderAdapter, core)
