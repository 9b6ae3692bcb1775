"""Transformers in Darts."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from darts import TimeSeries
from darts.dataprocessing.transformers import InvertibleDataTransformer
from darts.models.filtering.filtering_model import FilteringModel
from darts.utils.ts_utils import series2seq

from tsext.adapters import timeline
from tsext.adapters.classes import Adapter, make_class, unchanged_on_failure
from tsext.adapters.transform import Run, component_frame, keeps_history
from tsext.core import FloatArray, Parameter, Record, Transformer
from tsext.darts import _series
from tsext.darts._private import Fittable, time_axis, with_values

Params = Mapping[str, Any]


class FittableAdapter(Adapter, Fittable):
    """What transformers and embeddings share: Darts keeps a plain state for each series."""

    _host: ClassVar[str] = "darts"

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return bool(self._new_core().is_causal)

    def fit(self, series: TimeSeries | Sequence[TimeSeries], *args: Any, **kwargs: Any) -> Self:
        """Learn from each series; later calls take the series in the same order."""
        with unchanged_on_failure(self):
            super().fit(series, *args, **kwargs)
        return self

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        self._save_params(state["host"], state["params"])
        return state

    def _init_host(self) -> None:
        Fittable.__init__(self, vars(self._new_core()), global_fit=True)

    def _is_trained(self) -> bool:
        return bool(self._fitted_series)

    def _fitted_state(self) -> dict[str, Any]:
        states = [fitted["state"] for fitted in self._fitted_series]
        if len(states) < 2:
            return dict(*states)
        return {name: [state[name] for state in states] for name in states[0]}

    @classmethod
    def _fitted_core(cls, params: Params) -> Any:
        return cls._core_class.from_state(params.get("fixed", {}), params["fitted"]["state"])


class TransformerAdapter(FittableAdapter, InvertibleDataTransformer):
    """Runs a transformer core as a Darts data transformer.

    All are invertible, smoothers and imputers by changing nothing: a `Pipeline` with one step
    that is not would silently skip the inverse of every step.
    """

    _host_parameters: ClassVar[Sequence[Parameter]] = (
        Parameter("columns", str | list[str] | None, None, "Transform only these components."),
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

    def transform(self, series: Any, *args: Any, **kwargs: Any) -> Any:
        """Transform a series, or each of several."""
        is_whole = self.columns is None and not args and not kwargs
        if is_whole and isinstance(series, TimeSeries) and len(self._fitted_series) == 1:
            # Darts' set-up for many series takes longer than most transforms of one.
            return self.ts_transform(series, self._first_params())
        return super().transform(series, *args, **kwargs)

    @classmethod
    def ts_fit(cls, series: TimeSeries | Sequence[TimeSeries], params: Params) -> dict[str, Any]:
        """Return the plain state of a core fitted on one series, or on all if it is global."""
        many, records = series2seq(series), []
        columns = many[0].components.tolist()
        for number, one in enumerate(many):
            label, times = _series.label(number, len(many)), timeline.wall_clock(time_axis(one))
            values = _series.floats(one, columns, label)
            records.append(Record(values, 0, times, label=label, columns=columns))
        core = cls._core_class.from_state((params or {}).get("fixed", {}), {}).fit(records)
        history = None
        if keeps_history(cls._core_class) and len(many) == 1:
            history = time_axis(many[0]), records[0].values.copy()
        return {"state": core.fitted_state(), "history": history, "columns": columns}

    @classmethod
    def ts_transform(cls, series: TimeSeries, params: Params) -> TimeSeries:
        """Transform one series, sample by sample."""
        return _map_samples(cls._run(params), Run.transform, series)

    @classmethod
    def ts_inverse_transform(
        cls, series: TimeSeries, params: Params, insample: TimeSeries | None = None
    ) -> TimeSeries:
        """Invert one series, sample by sample; `insample` holds transformed values before it."""
        if "invertible" not in cls._core_class.capabilities:
            return series
        run, earlier = cls._run(params), None
        if insample is not None:
            if insample.width > series.width:
                insample = insample[list(series.components)]
            earlier = time_axis(insample), _series.floats(insample, run.columns, "insample")

        return _map_samples(run, functools.partial(Run.inverse, earlier=earlier), series)

    def _init_host(self) -> None:
        capabilities = self._core_class.capabilities
        Fittable.__init__(
            self,
            vars(self._new_core()),
            columns=self.columns,
            global_fit="global" in capabilities,
            uses_insample="needs_history" in capabilities,
        )

    @classmethod
    def _run(cls, params: Params) -> Run:
        fitted = params["fitted"]
        return Run(cls._fitted_core(params), fitted["history"], "the series", fitted["columns"])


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
        results = []
        for fitted in self._fitted_series:
            core = self._core_class.from_state(self._core_params(), fitted["state"])
            frame = component_frame(core, fitted["history"][0], fitted["columns"])
            names = list(map("_".join, frame.columns))
            results.append(TimeSeries(frame.index, np.asarray(frame), components=names))
        return results[0] if len(results) == 1 else results


def _map_samples(run: Run, apply: Callable[..., FloatArray], series: TimeSeries) -> TimeSeries:
    """Apply a method of `Run` to each sample, on the steps and in the order of training."""
    index = whole = time_axis(series)
    if run.history is not None and index is not run.history[0]:
        whole = timeline.on_grid(index, timeline.step_of(run.history[0]), run.label)
    order = _series.component_order(series, run.columns, run.label)
    samples, results = series.all_values(copy=False), []
    for number in range(series.n_samples):
        values = np.ascontiguousarray(timeline.reorder(samples[..., number], order), dtype=float)
        result = timeline.pick(
            whole, apply(run, whole, timeline.place(index, values, whole)), index
        )
        results.append(timeline.reorder(result, order, undo=True))
    result = results[0][..., None] if len(results) == 1 else np.stack(results, axis=2)
    result = result.astype(samples.dtype, copy=np.may_share_memory(result, samples))
    return with_values(series, result)


def adapt(core: type[Transformer]) -> type[Any]:
    """Make the core's Darts transformer."""
    if "smoother" in core.capabilities:
        return make_class(SmootherAdapter, core)
    return make_class(
        DecomposerAdapter if "components" in core.capabilities else TransformerAdapter, core
    )
