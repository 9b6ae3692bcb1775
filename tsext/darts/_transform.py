"""Transformers in Darts."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.dataprocessing.transformers import InvertibleDataTransformer
from darts.models.filtering.filtering_model import FilteringModel
from darts.utils.ts_utils import series2seq
from sklearn.base import BaseEstimator, clone

from tsext.adapters import plain
from tsext.adapters.classes import Adapter, make_class
from tsext.adapters.transform import Transformation
from tsext.core import IntArray, Parameter, Transformer, batches_of
from tsext.darts import _series
from tsext.darts._components import Selection
from tsext.darts._private import Fittable

#: In a series' metadata, the start of a case that was transformed by a fit that was not kept.
_CASE = "tsext_case"
# Each forecast is inverted after its own copy of the series before it.
_STEPS_PER_BATCH = 2**21


class FittableAdapter(Adapter, Fittable, BaseEstimator):
    """What transformers and embeddings share.

    They take a whole list at once, where Darts' own go series by series through the `ts_` methods.
    They are also steps for scikit-learn's pipelines, which pass a `y` that they ignore.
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


class TransformerAdapter(FittableAdapter, InvertibleDataTransformer):
    """Runs a transformer core as a Darts data transformer.

    All are invertible, smoothers and imputers by changing nothing: a `Pipeline` with one step
    that is not would silently skip the inverse of every step.
    """

    #: The fit of the training series of each width.
    _fitted: dict[int, Transformation]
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
        many, core, fitted = self._as_list(series), self._new_core(), {}
        mask = self._mask(many[0], component_mask)
        for places in _by_width(many):
            some = [many[place] for place in places]
            for place, one in zip(places, some, strict=True):
                _series.check_deterministic(
                    one, f"series {place}" if len(many) > 1 else "the series"
                )
            names = some[0].components if mask is None else some[0].components[mask]
            keys = pd.Index(places) if len(many) > 1 else None
            rows = Selection(some, names.tolist(), mask).rows(keys)
            fitted[len(names)] = Transformation.fit(core, rows, pooled=self.global_fit)
        self._fitted = fitted
        self._mark_fitted(sum(len(one.fits.blocks) for one in self._fitted.values()))
        return self

    def transform(self, series: Any, *, component_mask: Any = None, series_idx: Any = None) -> Any:
        """Transform a series, or each of several.

        One that is, or goes on from, the training series in its place in the list gets that
        series' fit, and any other is fitted on its own. `series_idx` names the places outright.
        """
        self._require_fit()
        many, results = self._as_list(series), dict[int, TimeSeries]()
        for fitted, places, selection, keys in self._parts(many, component_mask, series_idx):
            rows = selection.rows(keys)
            known = fitted.identify(rows) if series_idx is None else fitted.look_up(rows)
            owners, rows = selection.samples(rows)
            outputs = selection.series_with(fitted.transform(rows, known[owners]))
            if "invertible" in fitted.core.capabilities and fitted.known is not None:
                for number in np.flatnonzero(known < 0) if _needs_own_fit(fitted) else ():
                    start = str(outputs[number].start_time())
                    outputs[number] = outputs[number].with_metadata(
                        (outputs[number].metadata or {}) | {_CASE: start}
                    )
            results.update(zip(places, outputs, strict=True))
        return (
            results[0] if isinstance(series, TimeSeries) else [results[n] for n in range(len(many))]
        )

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
        groups = [
            series2seq(one) for one in ([series] if isinstance(series, TimeSeries) else series)
        ]
        sizes = np.array([*map(len, groups)])
        many = self._as_list([one for group in groups for one in group])
        owners = np.arange(len(groups)).repeat(sizes)
        numbers = owners if series_idx is None else _places(series_idx, len(groups))[owners]
        earlier = None
        if insample is not None and "needs_history" in self._core_class.capabilities:
            if len(before := series2seq(insample)) != len(groups):
                raise ValueError(f"There are {len(before)} insample series for {len(groups)}.")
            earlier = [before[owner] for owner in owners]
        steps = np.array(
            [len(one) * own.n_samples for one, own in zip(earlier or many, many, strict=True)]
        )
        results: list[TimeSeries] = []
        for batch in batches_of(steps, _STEPS_PER_BATCH):
            results += self._invert(
                many[batch], component_mask, numbers[batch], earlier and earlier[batch]
            )
        if isinstance(series, TimeSeries) or isinstance(series[0], TimeSeries):
            return results[0] if isinstance(series, TimeSeries) else results
        return [
            results[stop - size : stop] for stop, size in zip(sizes.cumsum(), sizes, strict=True)
        ]

    def _invert(
        self, many: Sequence[TimeSeries], component_mask: Any, numbers: IntArray, earlier: Any
    ) -> list[TimeSeries]:
        results: dict[int, TimeSeries] = {}
        for fitted, places, selection, keys in self._parts(many, component_mask, numbers):
            rows = selection.rows(keys)
            starts = [(many[place].metadata or {}).get(_CASE) for place in places]
            is_case = np.array([start is not None for start in starts]) & _needs_own_fit(fitted)
            known = np.where(is_case, -1, fitted.look_up(rows) if keys is not None else 0 * is_case)
            owners, rows = selection.samples(rows)
            before = None
            if earlier:
                own = [_with_components(earlier[place], many[place]) for place in places]
                before = dataclasses.replace(selection, series=own).rows(keys).take(owners)
            elif fitted.is_shared:
                for number in np.flatnonzero(is_case).tolist():
                    if starts[number] != str(selection.series[number].start_time()):
                        raise ValueError(
                            f"{type(self).__name__} has not seen the values before this forecast. "
                            "Pass the transformed series that it goes on from as insample."
                        )
            outputs = selection.series_with(fitted.inverse(rows, known[owners], before))
            for number in np.flatnonzero(is_case):
                metadata = {k: v for k, v in outputs[number].metadata.items() if k != _CASE}
                outputs[number] = outputs[number].with_metadata(metadata or None)
            results.update(zip(places, outputs, strict=True))
        return [results[place] for place in range(len(many))]

    def _parts(
        self, many: Sequence[TimeSeries], component_mask: Any, series_idx: Any
    ) -> Iterator[tuple[Transformation, list[int], Selection, pd.Index | None]]:
        """For the series of each width: their fit, their places, their values and their keys."""
        mask = self._mask(many[0], component_mask)
        numbers = np.arange(len(many)) if series_idx is None else _places(series_idx, len(many))
        for places in _by_width(many):
            width = many[places[0]].width if mask is None else int(mask.sum())
            fitted = self._fitted.get(width) or next(iter(self._fitted.values()))
            is_lone = fitted.known is not None and fitted.known.keys is None and not numbers.any()
            keys = None if is_lone else pd.Index(numbers[places])
            yield fitted, places, Selection([many[n] for n in places], fitted.columns, mask), keys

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

    def _in_training_order(self, describe: Callable[[Transformation], Any]) -> list[Any]:
        """What `describe` yields for each series, over the fits of all widths."""
        pairs: list[tuple[int, Any]] = []
        for fitted in vars(self).get("_fitted", {}).values():
            keys = None if fitted.known is None else fitted.known.keys
            pairs += zip([0] if keys is None else keys, describe(fitted), strict=False)
        return [item for _, item in sorted(pairs, key=lambda pair: pair[0])]

    def _fitted_state(self) -> dict[str, Any]:
        states = [
            core.fitted_attributes() for core in self._in_training_order(Transformation.each_core)
        ]
        if len(states) < 2:
            return dict(*states)
        return {name: [state[name] for state in states] for name in states[0]}

    def _saved(self) -> dict[str, Any]:
        fitted = vars(self).get("_fitted", {}).values()
        return super()._saved() | {"transformations": [*map(plain.from_transformation, fitted)]}

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if parts := saved.get("transformations"):
            core = self._new_core()
            self._fitted = {
                len(one["columns"]): plain.to_transformation(one, core) for one in parts
            }
            self._mark_fitted(sum(len(one.fits.blocks) for one in self._fitted.values()))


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
                times, names = (
                    fitted.history.grids.index(number, ticks),
                    map("_".join, frame.columns),
                )
                yield TimeSeries(times, frame.to_numpy(), components=list(names))

        results = self._in_training_order(parts)
        return results[0] if len(results) == 1 else results


def _needs_own_fit(fitted: Transformation) -> bool:
    """Whether the inverse of a new series needs more than `fit` has kept."""
    return not fitted.is_shared or "needs_history" in fitted.core.capabilities


def _by_width(many: Sequence[TimeSeries]) -> list[list[int]]:
    places: dict[int, list[int]] = {}
    for place, one in enumerate(many):
        places.setdefault(one.width, []).append(place)
    return list(places.values())


def _places(series_idx: Any, count: int) -> IntArray:
    places = np.atleast_1d(series_idx)
    if len(places) != count:
        raise ValueError(f"series_idx names {len(places)} places for {count} series.")
    return places


def _with_components(series: TimeSeries, like: TimeSeries) -> TimeSeries:
    return series[list(like.components)] if series.width > like.width else series


def adapt(core: type[Transformer]) -> type[Any]:
    """Make the core's Darts transformer."""
    if "smoother" in core.capabilities:
        return make_class(SmootherAdapter, core)
    return make_class(
        DecomposerAdapter if "components" in core.capabilities else TransformerAdapter, core
    )
