"""Embeddings in Darts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries

from tsext.adapters.classes import make_class
from tsext.adapters.transform import embed_after, feature_names
from tsext.core import Embedder, FloatArray
from tsext.darts._cases import as_cases
from tsext.darts._private import time_axis
from tsext.darts._transform import FittableAdapter


class EmbedderAdapter(FittableAdapter):
    """Runs an embedding core, fitted on all series together.

    A series' features are a series of one step at its end, and its steps' features a series on
    the same times, such as can be a model's past covariates.
    """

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

    @classmethod
    def ts_fit(cls, series: Sequence[TimeSeries], params: Mapping[str, Any]) -> dict[str, Any]:
        """Return the plain state of a core fitted on all the series."""
        cases = as_cases(series)
        core = cls._core_class.from_state(params["fixed"], {}).fit(cases)
        history = (
            (time_axis(series[0]), cases.values) if core.is_causal and len(cases) == 1 else None
        )
        return {"state": core.fitted_state(), "history": history, "columns": cases.columns}

    @classmethod
    def ts_transform(cls, series: TimeSeries, params: Mapping[str, Any]) -> TimeSeries:
        """Embed one series."""
        fitted, core = params["fitted"], cls._fitted_core(params)
        track = time_axis(series), as_cases(series, fitted["columns"]).values
        return _as_series(core, embed_after(core, fitted["history"], track), series)

    def transform(self, series: Any, *args: Any, **kwargs: Any) -> Any:
        """Embed a series, or each of several."""
        fitted = self._fitted_series[0] if self._is_trained() else None
        is_list = isinstance(series, Sequence) and {*map(type, series)} == {TimeSeries}
        if not is_list or fitted is None or fitted["history"] or args or kwargs:
            return super().transform(series, *args, **kwargs)
        # Darts would hand the network one series at a time.
        core = self._fitted_core(self._first_params())
        cases = as_cases(series, fitted["columns"])
        parts = np.split(core.embed(cases), cases.bounds[1:-1] if core.is_per_step else len(cases))
        return [_as_series(core, *pair) for pair in zip(parts, series, strict=True)]


def _as_series(core: Embedder, features: FloatArray, source: TimeSeries) -> TimeSeries:
    return TimeSeries(
        time_axis(source)[0 if core.is_per_step else -1 :],
        features.astype(source.dtype),
        components=pd.Index(feature_names(features)),
        metadata=source.metadata,
        copy=False,
    )


def adapt(core: type[Embedder]) -> type[Any]:
    """Make the core's Darts transformer."""
    return make_class(EmbedderAdapter, core)
