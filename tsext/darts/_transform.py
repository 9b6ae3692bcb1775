"""Transformers in Darts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from darts import TimeSeries
from darts.dataprocessing.transformers import InvertibleDataTransformer
from darts.models.filtering.filtering_model import FilteringModel
from darts.utils.ts_utils import series2seq

from tsext.adapters import plain
from tsext.adapters.classes import make_class
from tsext.adapters.transform import Transformation
from tsext.core import IntArray, Parameter, Transformer, batches_of
from tsext.darts._fittable import FittableAdapter
from tsext.darts._list_fit import ListFit
from tsext.darts._private import Fittable

# Each forecast is inverted after its own copy of the series before it.
_STEPS_PER_BATCH = 2**21


class TransformerAdapter(FittableAdapter, InvertibleDataTransformer):
    """Runs a transformer core as a Darts data transformer.

    All are invertible, smoothers and imputers by changing nothing: a `Pipeline` with one step
    that is not would silently skip the inverse of every step.
    """

    _fitted: ListFit
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_fitted"})
    _host_parameters: ClassVar[Sequence[Parameter]] = (
        Parameter("columns", str | list[str] | None, None, "Transform only these components."),
        Parameter("global_fit", bool, False, "Learn one map from all series, and use it for any."),
    )
    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> transformer = {call}
        >>> len(transformer.fit_transform(sine_timeseries(length=100) + 2))
        100
    """

    @property
    def looks_ahead(self) -> bool:
        """Whether `transform` reads later values; a decomposition does so only in `fit`."""
        return not self.is_causal and "invertible" not in self._core_class.capabilities

    @staticmethod
    def ts_inverse_transform(
        series: TimeSeries, params: Mapping[str, Any], insample: TimeSeries | None = None
    ) -> TimeSeries:
        """Invert a series with the result of `ts_fit` in `params["fitted"]`."""
        return params["fitted"].inverse_transform(series, insample=insample)

    def fit(self, series: Any, y: Any = None, *, component_mask: Any = None) -> Self:
        """Learn from each series, for its own later values; with `global_fit`, from all."""
        many = self._as_list(series)
        mask = self._mask(many[0], component_mask)
        self._fitted = ListFit.of(self._new_core(), many, mask, pooled=self.global_fit)
        self._mark_fitted(len(self._fitted))
        return self

    def transform(self, series: Any, *, component_mask: Any = None, series_idx: Any = None) -> Any:
        """Transform a series, or each of several.

        One that repeats a training series, or goes on from that of its place in the list, gets
        that series' fit. Any other is fitted on its own. `series_idx` names the places outright.
        """
        self._require_fit()
        many = self._as_list(series)
        numbers = None if series_idx is None else self._places(series_idx, len(many))
        results = self._fitted.transform(many, self._mask(many[0], component_mask), numbers)
        return results[0] if isinstance(series, TimeSeries) else results

    def inverse_transform(
        self,
        series: Any,
        *,
        component_mask: Any = None,
        series_idx: Any = None,
        insample: Any = None,
    ) -> Any:
        """Invert a series, each of several, or each of several lists of forecasts.

        They take the places of the training series, or those in `series_idx`. `insample` holds the
        transformed series that each goes on from.
        """
        self._require_fit()
        if "invertible" not in self._core_class.capabilities:
            return series
        given = [series] if isinstance(series, TimeSeries) else list(series)
        groups = [*map(series2seq, given)]
        many = self._as_list([one for group in groups for one in group])
        owners = np.arange(len(groups)).repeat([*map(len, groups)])
        numbers = owners if series_idx is None else self._places(series_idx, len(groups))[owners]
        earlier = None
        if insample is not None and "needs_history" in self._core_class.capabilities:
            if len(before := series2seq(insample)) != len(groups):
                raise ValueError(f"There are {len(before)} insample series for {len(groups)}.")
            earlier = [before[owner] for owner in owners]
        steps = [len(one) * own.n_samples for one, own in zip(earlier or many, many, strict=True)]
        mask, results = self._mask(many[0], component_mask), list[TimeSeries]()
        for part in batches_of(np.array(steps), _STEPS_PER_BATCH):
            results += self._fitted.invert(
                many[part], mask, numbers[part], earlier and earlier[part]
            )
        if isinstance(given[0], TimeSeries):
            return results[0] if isinstance(series, TimeSeries) else results
        flat = iter(results)
        return [[next(flat) for _ in group] for group in groups]

    def _places(self, series_idx: Any, count: int) -> IntArray:
        """The places in the training list that `series_idx` names for some series."""
        places, size = np.atleast_1d(series_idx), len(self._fitted)
        if len(places) != count:
            raise ValueError(f"series_idx names {len(places)} places for {count} series.")
        is_outside = (places < -size) | (places >= size)
        if is_outside.any() and not self._fitted.parts[0].is_shared:
            raise ValueError(
                f"series_idx holds {places[is_outside][0]}, but {type(self).__name__} was fitted "
                f"on {size} series. Leave it out for a new series."
            )
        return np.where(places < 0, places + size, places)

    def _init_host(self) -> None:
        capabilities = self._core_class.capabilities
        Fittable.__init__(
            self,
            vars(self._new_core()),
            columns=self.columns,
            global_fit=self.global_fit or "global" in capabilities,
            uses_insample="needs_history" in capabilities,
        )

    def _is_trained(self) -> bool:
        return "_fitted" in vars(self)

    def _fitted_state(self) -> dict[str, Any]:
        cores = (
            self._fitted.in_training_order(Transformation.each_core) if self._is_trained() else ()
        )
        states = [core.fitted_attributes() for core in cores]
        if len(states) < 2:
            return dict(*states)
        return {name: [state[name] for state in states] for name in states[0]}

    def _saved(self) -> dict[str, Any]:
        fitted = self._fitted.parts if self._is_trained() else ()
        return super()._saved() | {"transformations": [*map(plain.from_transformation, fitted)]}

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if parts := saved.get("transformations"):
            core = self._new_core()
            self._fitted = ListFit([plain.to_transformation(one, core) for one in parts])
            self._mark_fitted(len(self._fitted))


class SmootherAdapter(TransformerAdapter, FilteringModel):
    """Also a Darts filter."""

    def filter(self, series: TimeSeries) -> TimeSeries:
        """Smooth a series; if `fit` was not called, what is needed is learnt from it."""
        smoother = self
        if not self._is_trained():
            smoother = type(self)(**self._core_params(), columns=self.columns).fit(series)
        return smoother.transform(series)


class DecomposerAdapter(TransformerAdapter):
    """Adds access to the parts that the core split the training data into."""

    def components(self) -> TimeSeries | list[TimeSeries]:
        """The parts of each training series, named `<component>_trend` and so on."""
        self._require_fit()

        def parts(fitted: Transformation) -> Iterator[TimeSeries]:
            assert fitted.history is not None
            for number, (ticks, frame) in enumerate(fitted.components()):
                times = fitted.history.grids.index(number, ticks)
                names = map("_".join, frame.columns)
                yield TimeSeries(times, frame.to_numpy(), components=list(names))

        results = self._fitted.in_training_order(parts)
        return results[0] if len(results) == 1 else results


def adapt(core: type[Transformer]) -> type[Any]:
    """Make the core's Darts transformer."""
    if "smoother" in core.capabilities:
        return make_class(SmootherAdapter, core)
    return make_class(
        DecomposerAdapter if "components" in core.capabilities else TransformerAdapter, core
    )
