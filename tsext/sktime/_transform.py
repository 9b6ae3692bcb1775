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
from tsext.sktime import _blocks
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter, sktime_class
from tsext.sktime._blocks import Block, Fit, naming_the_series, part_of


class FittableAdapter(SktimeAdapter, BaseTransformer):
    """What transformers and embeddings share: `update` only extends their history."""

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return bool(self._new_core().is_causal)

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


class TransformerAdapter(FittableAdapter):
    """Runs a transformer core on each block, and keeps the history that new chunks continue."""

    _fits: list[Fit]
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from each series, for its own later values.

        A panel in an array, list or nested frame holds cases, which have no identity that carries
        over to other data. An invertible transformer then learns one map for all of them, and
        another fits each case when it transforms it.
        """
        are_cases = _are_cases(X)
        if are_cases and "invertible" in self._core_class.capabilities:
            X = convert_to(X, frames.FRAME_TYPES)
            steps = X.groupby(level=0).cumcount().to_numpy()
            is_stepwise = keeps_history(self._core_class)
            X = X.groupby(steps).mean() if is_stepwise else X.reset_index(drop=True)
        super().fit(X, y)
        self._are_cases = are_cases
        return self

    def transform(self, X: Any, y: Any = None) -> Any:
        """Transform a series or a panel."""
        # sktime's two conversions would change nothing, in time quadratic in the columns.
        if self.is_fitted and y is None and frames.is_plain(X):
            return self._transform(X)
        return super().transform(X, y)

    def _fitted_state(self) -> dict[str, Any]:
        fits = vars(self).get("_fits", [])
        if not fits or fits[0][0] == [()] or self._is_global():
            return dict(fits[0][1]) if fits else {}
        states = {
            key[0] if len(key) == 1 else key: part_of(fit, [member])[1]
            for fit in fits
            for member, key in enumerate(fit[0])
        }
        return {name: {key: states[key][name] for key in states} for name in fits[0][1]}

    def _is_global(self) -> bool:
        return "global" in self._core_class.capabilities

    def _fit(self, X: pd.DataFrame, y: None = None) -> None:
        self._columns, self._index_names = list(X.columns), list(X.index.names)
        is_kept = keeps_history(self._core_class) or _is_numbered(X.index)
        blocks = self._split(X, self._columns, copy=is_kept)
        tracks = self._regular(blocks)
        if self._is_global():
            records = [*map(self._record, blocks, tracks)]
            states = [self._new_core().fit(records).fitted_state()] * len(blocks)
        else:
            states = [*map(self._fit_block, blocks, tracks)]
        self._fits = [
            (block.keys, state, track if is_kept else None)
            for block, state, track in zip(blocks, states, tracks, strict=True)
        ]

    def _update(self, X: pd.DataFrame, y: None = None) -> None:
        if self._are_cases or self._fits[0][2] is None:
            return
        extend = frames.extend_history if keeps_history(self._core_class) else frames.merge
        fits: list[Fit] = []
        for block, fit in self._with_fits(self._split(X, self._columns)):
            # The history starts where training did, which fixes the phase.
            if fit and fit[2] and (rows := block.times >= fit[2][0][0]).any():
                key, new = block.keys[0], (block.times[rows], block.values[rows])
                fits.append((*fit[:2], extend({key: fit[2]}, {key: new})[key]))
        updated = {key for keys, _, _ in fits for key in keys}
        for fit in self._fits:
            if others := [member for member, key in enumerate(fit[0]) if key not in updated]:
                fits.append(part_of(fit, others))
        self._fits = fits

    def _transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        return self._map(X, Run.transform)

    def _inverse_transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        return self._map(X, Run.inverse)

    def _map(self, X: pd.DataFrame, apply: Callable[..., FloatArray]) -> pd.DataFrame:
        # Columns may lose or change their names on their way through a pipeline.
        is_renamed = X.shape[1] == len(self._columns) and set(X).isdisjoint(self._columns)
        columns = list(X) if is_renamed and (self._are_cases or X.shape[1] == 1) else self._columns
        values, pairs = (
            np.empty(X.shape),
            self._with_fits(self._split(X, columns), apply is Run.transform),
        )
        params, grids = self._core_params(), dict[tuple[int, int], pd.Index]()

        def run(block: Block, fit: Fit | None) -> FloatArray:
            history = fit[2] if fit and keeps_history(self._core_class) else None
            if history is None:
                index, regular = self._regular([block])[0]
            else:
                if (index := grids.get(pair := (id(block.times), id(history[0])))) is None:
                    step = timeline.step_of(history[0])
                    index = grids[pair] = timeline.on_grid(block.times, step, block.label)
                regular = timeline.place(block.times, block.values, index)
            if fit is None and apply is not Run.transform:
                raise ValueError(
                    f"{type(self).__name__} can't invert {block.label}, which it was not fitted "
                    "on. Include it in fit."
                )
            state = fit[1] if fit else self._fit_block(block, (index, regular))
            core = self._core_class.from_state(params, state)
            result = apply(
                Run(core, history, block.label, columns * len(block.keys)), index, regular
            )
            return timeline.pick(index, result, block.times)

        for block, fit in pairs:
            result = naming_the_series(run, block, fit)
            if block.rows is None:
                # What came back unchanged may still be the user's own array.
                is_lent = np.may_share_memory(result, block.values) or not result.flags.writeable
                values = result.copy() if is_lent else result
            else:
                values[block.rows] = result.reshape(*block.rows.shape, -1)
        values = timeline.reorder(values, timeline.column_order(X.columns, columns, "X"), undo=True)
        return pd.DataFrame(values, X.index, X.columns, copy=False)

    def _split(self, X: pd.DataFrame, columns: list[Any], *, copy: bool = False) -> list[Block]:
        order = timeline.column_order(X.columns, columns, "X")
        values = timeline.reorder(frames.floats(X, copy=copy and X.index.nlevels == 1), order)
        return _blocks.split(X.index, values, together=self._new_core().is_columnwise)

    def _regular(self, blocks: list[Block]) -> list[Track]:
        tracks = {block.keys[0]: (block.times, block.values) for block in blocks}
        if keeps_history(self._core_class):
            tracks = frames.regularize(tracks)
        return list(tracks.values())

    def _with_fits(
        self, blocks: list[Block], may_be_new: bool = False
    ) -> list[tuple[Block, Fit | None]]:
        if self._are_cases and "invertible" in self._core_class.capabilities:
            singles = (one for block in blocks for one in block.singles())
            return [
                (one._replace(times=pd.RangeIndex(len(one.times))), self._fits[0])
                for one in singles
            ]
        shared: Fit | None = ([()], self._fits[0][1], None) if self._is_global() else None
        if self._are_cases:
            return [(block, shared) for block in blocks]
        pairs = _blocks.match(blocks, self._fits, may_be_new)
        return [(block, fit or shared) for block, fit in pairs]

    def _fit_block(self, block: Block, track: Track) -> dict[str, Any]:
        def fit(part: Block, _: object) -> dict[str, Any]:
            core: Transformer = self._core_class.from_state(self._core_params(), {})
            return core.fit([self._record(part, (part.times, part.values))]).fitted_state()

        return naming_the_series(fit, block._replace(times=track[0], values=track[1]), None)

    def _record(self, block: Block, track: Track) -> Record:
        columns, times = self._columns * len(block.keys), timeline.wall_clock(track[0])
        return Record(track[1], 0, times, label=block.label, columns=columns)


class DecomposerAdapter(TransformerAdapter):
    """Adds access to the parts that the core split the training data into."""

    def components(self) -> pd.DataFrame:
        """The parts of the training data, with (column, component) labels."""
        self.check_is_fitted()
        parts = {}
        for fit in self._fits:
            for member, key in enumerate(fit[0]):
                core = self._core_class.from_state(self._core_params(), part_of(fit, [member])[1])
                parts[key] = component_frame(core, fit[2] and fit[2][0], self._columns)
        index = frames.join_index(parts, [part.index for part in parts.values()], self._index_names)
        return pd.concat(parts.values(), ignore_index=True).set_axis(index)


def _are_cases(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return bool(X.size) and isinstance(X.iat[0, 0], pd.Series | np.ndarray)
    return isinstance(X, list) or np.ndim(X) == 3


def _is_numbered(index: pd.Index) -> bool:
    """Whether a panel's series have numbers, and no names."""
    return index.nlevels == 2 and index.levels[0].dtype.kind in "iu"


def adapt(core: type[Transformer]) -> type[Any]:
    """Make the core's sktime transformer."""
    tags = {
        "capability:missing_values": "missing_values" in core.capabilities,
        "capability:missing_values:removes": "imputer" in core.capabilities,
        "capability:inverse_transform": True,
        "capability:inverse_transform:exact": "lossy" not in core.capabilities,
        "skip-inverse-transform": "invertible" not in core.capabilities,
    }
    base = DecomposerAdapter if "components" in core.capabilities else TransformerAdapter
    return sktime_class(base, core, tags)
