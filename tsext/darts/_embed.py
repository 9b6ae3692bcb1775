"""Embeddings in Darts."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from darts import TimeSeries

from tsext.adapters.classes import make_class
from tsext.adapters.transform import embed_after, feature_names
from tsext.core import Embedder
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
        fitted, index = params["fitted"], time_axis(series)
        core: Embedder = cls._fitted_core(params)
        values = as_cases(series, fitted["columns"]).values
        features = embed_after(core, fitted["history"], (index, values))
        return TimeSeries(
            index if core.is_per_step else index[-1:],
            features.astype(series.dtype),
            components=pd.Index(feature_names(features)),
            metadata=series.metadata,
            copy=False,
        )


def adapt(core: type[Embedder]) -> type[Any]:
    """Make the core's Darts transformer."""
    return make_class(EmbedderAdapter, core)
