"""Transformers in sktime."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.datatypes import convert_to
from sktime.transformations.base import BaseTransformer

from tsext.adapters import timeline
from tsext.adapters.classes import unchanged_on_failure
from tsext.adapters.timeline import Track
from tsext.adapters.transform import Run, component_frame, keeps_history
from tsext.core import FloatArray, Record, Transformer
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter, sktime_class
from tsext.sktime._frames import Key


class TransformerAdapter(SktimeAdapter, BaseTransformer):
    """Runs a transformer core on each series, and keeps the history that new chunks continue."""

    _states: dict[Key, dict[str, Any]]
    _history: dict[Key, Track]
    _are_cases: bool
    _tags: ClassVar[dict[str, Any]] = {
        "X_inner_mtype": frames.FRAME_TYPES,
        "y_inner_mtype": "None",
        "scitype:instancewise": True,
        "capability:multivariate": True,
        "capability:categorical_in_X": False,
        "transform-returns-same-time-index": True,
        "fit_is_empty": False,
    }
    _example = """
        >>> from sktime.datasets import load_airline
        >>> from tsext.sktime import {name}
        >>> transformer = {call}
        >>> transformer.fit_transform(load_airline()).shape
        (144,)
    """

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return bool(self._new_core().is_causal)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from each series, for its own later values.

        A panel in an array, list or nested frame holds cases, which have no identity that carries
        over to other data. An invertible transformer then learns one map for all of them, and
        another fits each case when it transforms it.
        """
        are_cases = _are_cases(X)
        if are_cases and "invertible" in self._core_class.capabilities:
            X = convert_to(X, frames.FRAME_TYPES)
            is_stepwise = keeps_history(self._core_class)
            X = X.groupby(level=-1).mean() if is_stepwise else X.reset_index(drop=True)
        super().fit(X, y)
        self._are_cases = are_cases
        return self

    def update(self, X: Any, y: Any = None, update_params: bool = True) -> Self:
        """Add observations to the history. What was fitted stays, whatever `update_params` says.

        A later step of a pipeline holds values transformed with the present parameters, and
        would be left on another scale if they changed.
        """
        # sktime skips `_update` unless parameters are to change.
        with unchanged_on_failure(self):
            super().update(X, y, update_params=True)
        return self

    def _is_trained(self) -> bool:
        return bool(self.is_fitted)

    def _fitted_state(self) -> dict[str, Any]:
        states = vars(self).get("_states", {})
        if len(states) < 2:
            return dict(next(iter(states.values()), {}))
        by_name = {key[0] if len(key) == 1 else key: state for key, state in states.items()}
        return {name: {key: by_name[key][name] for key in by_name} for name in states[min(states)]}

    def _fit(self, X: pd.DataFrame, y: None = None) -> None:
        params = vars(self._new_core())
        self._columns, self._index_names = list(X.columns), list(X.index.names)
        tracks = frames.split(X, X.columns, "X", copy=keeps_history(self._core_class))
        if "pointwise" not in self._core_class.capabilities:
            tracks = frames.regularize(tracks)
        records = {key: self._record(key, *track) for key, track in tracks.items()}
        is_global = "global" in self._core_class.capabilities
        groups = {(): [*records.values()]} if is_global else {k: [r] for k, r in records.items()}
        self._states = {
            key: self._core_class.from_state(params, {}).fit(group).fitted_state()
            for key, group in groups.items()
        }
        is_kept = keeps_history(self._core_class) or _is_numbered(X.index)
        self._history = tracks if is_kept else {}

    def _update(self, X: pd.DataFrame, y: None = None) -> None:
        new = {}
        if not keeps_history(self._core_class):
            return
        for key, (times, values) in frames.split(X, self._columns, "X").items():
            # The history starts where training did, which fixes the phase.
            if key in self._history and (rows := times >= self._history[key][0][0]).any():
                new[key] = times[rows], values[rows]
        self._history = frames.extend_history(self._history, new)

    def _transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        return self._map(X, Run.transform, may_fit=True)

    def _inverse_transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        return self._map(X, Run.inverse, may_fit=False)

    def _map(
        self,
        X: pd.DataFrame,
        apply: Callable[[Run, pd.Index, FloatArray], FloatArray],
        may_fit: bool,
    ) -> pd.DataFrame:
        # A lone column may lose or change its name on its way through a pipeline.
        columns = list(X.columns) if len(self._columns) == X.shape[1] == 1 else self._columns
        if self._are_cases and X.shape[1] == len(columns) and set(X).isdisjoint(columns):
            columns = list(X.columns)
        tracks = regular = frames.split(X, columns, "X", copy=False)
        capabilities, params = self._core_class.capabilities, self._core_params()
        states, history, shared = self._states, self._history, None
        if "global" in capabilities or (self._are_cases and "invertible" in capabilities):
            shared = self._core_class.from_state(params, states[()])
        if self._are_cases:
            states, history = {}, dict.fromkeys(tracks, history[()]) if () in history else {}
        elif may_fit and _is_numbered(X.index):
            # sktime's classification pipelines number cases anew in every call.
            same = [
                key for key in history.keys() & tracks if not _is_other(history[key], tracks[key])
            ]
            states = {key: states[key] for key in same if key in states}
            history = {key: history[key] for key in same}
        if keeps_history(self._core_class):
            steps = {key: timeline.step_of(index) for key, (index, _) in history.items()}
            regular = frames.regularize(tracks, steps)
        else:
            history = {}
        results = []
        for key, (index, values) in regular.items():
            core = shared or self._core_class.from_state(params, states.get(key, {}))
            if not shared and key not in states:
                if not may_fit:
                    raise ValueError(
                        f"{type(self).__name__} can't invert {frames.label(key)}, which it was "
                        "not fitted on. Include it in fit."
                    )
                core.fit([self._record(key, index, values)])
            run = Run(core, history.get(key), frames.label(key), columns)
            results.append(timeline.pick(index, apply(run, index, values), tracks[key][0]))
        return frames.like(X, results, columns)

    def _record(self, key: Key, index: pd.Index, values: FloatArray) -> Record:
        times = timeline.wall_clock(index)
        return Record(values, 0, times, label=frames.label(key), columns=self._columns)


class DecomposerAdapter(TransformerAdapter):
    """Adds access to the parts that the core split the training data into."""

    def components(self) -> pd.DataFrame:
        """The parts of the training data, with (column, component) labels."""
        self.check_is_fitted()
        parts = [
            component_frame(
                self._core_class.from_state(self._core_params(), state),
                self._history[key][0],
                self._columns,
            )
            for key, state in self._states.items()
        ]
        index = frames.join_index(self._states, [part.index for part in parts], self._index_names)
        return pd.concat(parts, ignore_index=True).set_axis(index)


def _are_cases(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return bool(X.size) and isinstance(X.iat[0, 0], pd.Series | np.ndarray)
    return isinstance(X, list) or np.ndim(X) == 3


def _is_numbered(index: pd.Index) -> bool:
    """Whether a panel has only numbers for its series and its times."""
    return index.nlevels == 2 and all(level.dtype.kind in "iu" for level in index.levels)


def _is_other(known: Track, new: Track) -> bool:
    """Whether a series starts with the training series of its number, but with other values."""
    shared = min(len(known[1]), len(new[1]))
    return (
        bool(known[0][0] == new[0][0]) and known[1][:shared].tobytes() != new[1][:shared].tobytes()
    )


def adapt(core: type[Transformer]) -> type[Any]:
    """Make the core's sktime transformer."""
    tags = {
        "capability:missing_values": "missing_values" in core.capabilities,
        "capability:missing_values:removes": "imputer" in core.capabilities,
        "capability:inverse_transform": True,
        "capability:inverse_transform:exact": "lossy" not in core.capabilities,
        "skip-inverse-transform": "invertible" not in core.capabilities,
    }
    base = DecomposerAdapter if hasattr(core, "components") else TransformerAdapter
    return sktime_class(base, core, tags)
