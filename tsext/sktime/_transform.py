"""Transformers in sktime."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.transformations.base import BaseTransformer

from tsext.adapters import plain
from tsext.adapters.cases import is_array_list
from tsext.adapters.classes import unchanged_on_failure
from tsext.adapters.columns import column_order, reorder
from tsext.adapters.packed import NEVER
from tsext.adapters.rows import Rows
from tsext.adapters.transform import Transformation
from tsext.core import FloatArray, Transformer, ranges
from tsext.sktime import _frames as frames
from tsext.sktime import _marks
from tsext.sktime._base import SktimeAdapter, sktime_class
from tsext.sktime._cases import as_arrays
from tsext.sktime._panels import PANEL_FRAMES, stand_in


class FittableAdapter(SktimeAdapter, BaseTransformer):
    """What transformers and embeddings share: `update` only extends their history."""

    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_is_vectorized"})

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return bool(self._new_core().is_causal)

    def __mul__(self, other: Any) -> Any:
        from sktime.forecasting.base import BaseForecaster

        if not isinstance(other, BaseForecaster):
            return super().__mul__(other)
        from tsext.sktime.target_pipeline import TargetPipeline

        return TargetPipeline.adopt(other.__rmul__(self))

    def update(self, X: Any, y: Any = None, update_params: bool = True) -> Self:
        """Add observations to the history. What was fitted stays, whatever `update_params` says.

        A later step of a pipeline holds values transformed with the present parameters, and
        would be left on another scale if they changed.
        """
        # sktime skips `_update` unless parameters are to change.
        with unchanged_on_failure(self):
            super().update(X, y, update_params=True)
        return self

    def _check_X_y(self, X: Any = None, y: Any = None, return_metadata: bool = False) -> Any:
        """Note on the frame that sktime makes of the input what kind of input that was."""
        X = [pd.DataFrame(array) for array in as_arrays(X)] if is_array_list(X) else X
        inner, *rest = super()._check_X_y(checked := stand_in(X), y, return_metadata)
        if checked is not X:
            inner = X
        elif isinstance(inner, pd.DataFrame) and inner is not X:
            note = _marks.ARRAY if frames.is_array(X) else _marks.note_on(X)
            _marks.mark(inner, _marks.UNNAMED if _are_cases(X) else note)
            _marks.mark_in_sample(inner, _marks.n_in_sample(X))
        return inner, *rest

    def _convert_output(self, X: Any, metadata: Any, inverse: bool = False) -> Any:
        is_panel = metadata and metadata["_X_mtype_last_seen"] in PANEL_FRAMES
        if is_panel and self.get_tag("scitype:transform-output") == "Series":
            return X
        return super()._convert_output(X, metadata, inverse)

    def _is_trained(self) -> bool:
        return bool(self.is_fitted)

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if self.is_fitted:
            self._is_vectorized = False


class TransformerAdapter(FittableAdapter):
    """Runs a transformer core, and keeps the history that new chunks continue."""

    _fitted: Transformation
    _index_names: list[Any]
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_fitted", "_index_names"})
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
    def needs_history(self) -> bool:
        """Whether the inverse of a step depends on the steps before it."""
        return "needs_history" in self._core_class.capabilities

    def transform(self, X: Any, y: Any = None) -> Any:
        """Transform a series or a panel."""
        # sktime's two conversions would change nothing, in time quadratic in the columns.
        if self.is_fitted and y is None and frames.is_plain(X):
            return self._transform(X)
        return super().transform(X, y)

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        """Bring transformed values, or forecasts of them, back to the data's units."""
        note, result = _marks.note_on(X), super().inverse_transform(X, y)
        _marks.mark(result, None if note == _marks.CASES else note)
        return _marks.mark_in_sample(result, _marks.n_in_sample(X))

    def _update_transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Add rows, and transform them together with the later rows that a correction affects."""
        before, rows = self._fitted.history, self._read(X)[0]
        self._update(X)
        if before is None or (history := self._fitted.history) is None:
            return self._transform_by_key(X)
        chunk = before.place(rows, before.look_up(rows))
        if (is_corrected := before.first_changes(chunk) != NEVER).any():
            series, starts = history.look_up(rows), chunk.values.starts
            stops = np.where(is_corrected, history.values.stops[series], chunk.values.stops)
            # The history leaves out rows that come before training.
            values = history.values.merged(series, chunk.values).take(series, starts, stops)
            ticks = ranges(starts, stops - starts)
            index = history.index(series.repeat(stops - starts), ticks, list(X.index.names))
            X = pd.DataFrame(values, index, list(rows.columns))[X.columns]
        return self._transform_by_key(X)

    def _transform_by_key(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._map(X, lambda rows: self._fitted.transform(rows, self._fitted.look_up(rows)))

    def _knows(self, X: pd.DataFrame) -> bool:
        """Whether every series of X has its fit already."""
        return bool((self._fitted.look_up(self._read(X)[0]) >= 0).all())

    def _inverse_paths(
        self, frame: pd.DataFrame, paths: FloatArray, n_in_sample: int
    ) -> FloatArray:
        """Invert (row, column, path) forecasts of a frame's rows and columns."""
        layout, (_, width, n_paths) = frames.layout_of(frame.index), paths.shape
        order = column_order(frame.columns, self._columns_of(frame), "the forecast")
        paths = reorder(
            np.moveaxis(paths if layout.order is None else paths[layout.order], 2, 0), order
        )
        owners = np.tile(np.arange(len(layout.rows)), n_paths)
        rows = layout.rows.take(owners).with_values(paths.reshape(-1, width), self._fitted.columns)
        series = self._fitted.look_up(layout.rows)[owners]
        values = self._fitted.inverse(rows, series, n_in_sample=n_in_sample)
        values = reorder(values.reshape(paths.shape), order, undo=True)
        return np.asarray(layout.restore(np.moveaxis(values, 0, 2)))

    def _fitted_state(self) -> dict[str, Any]:
        if "_fitted" not in vars(self):
            return {}
        known, states = (
            self._fitted.known,
            [core.fitted_attributes() for core in self._fitted.each_core()],
        )
        if known is None or known.keys is None or self._fitted.is_shared:
            return dict(states[0])
        return {
            name: dict(zip(known.keys, (state[name] for state in states), strict=True))
            for name in states[0]
        }

    def _fit(self, X: pd.DataFrame, y: None = None) -> None:
        # Cases have no identity that carries over to other data. An invertible transformer learns
        # one map for all of them, and another fits each case when it transforms it.
        cases = _marks.note_on(X) == _marks.UNNAMED
        pooled = cases and "invertible" in self._core_class.capabilities
        rows = frames.read(X, X.columns, "X")[0]
        rows = rows.counted() if pooled else rows
        self._fitted = Transformation.fit(self._new_core(), rows, pooled=pooled, cases=cases)
        self._index_names = list(X.index.names)

    def _update(self, X: pd.DataFrame, y: None = None) -> None:
        self._fitted = self._fitted.extended(self._read(X)[0])

    def _transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        fitted, has_cases = self._fitted, False

        def transform(rows: Rows) -> FloatArray:
            nonlocal has_cases
            series, namesakes = fitted.identify(rows), fitted.look_up(rows)
            has_cases = bool(((series != namesakes) & (namesakes >= 0)).any())
            return fitted.transform(rows, series)

        result = self._map(X, transform)
        is_lost = has_cases and not fitted.is_shared and "invertible" in fitted.core.capabilities
        return _marks.mark(result, _marks.CASES if is_lost else None)

    def _inverse_transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        fitted, note = self._fitted, _marks.note_on(X)

        def invert(rows: Rows) -> FloatArray:
            has_later_steps = len(rows.values) > len(rows)
            if self.needs_history and (
                note == _marks.QUANTILES or (has_later_steps and _marks.is_inverting_quantiles())
            ):
                raise ValueError(
                    f"{type(self).__name__} can't invert quantiles, since those of a sum are not "
                    "the sum of the quantiles. Build the pipeline with * and a forecaster of "
                    "tsext, as in transformer * forecaster, which inverts whole sample paths."
                )
            series = np.full(len(rows), -1) if note == _marks.CASES else fitted.look_up(rows)
            return fitted.inverse(rows, series, n_in_sample=_marks.n_in_sample(X))

        return self._map(X, invert)

    def _map(self, X: pd.DataFrame, apply: Callable[[Rows], FloatArray]) -> pd.DataFrame:
        rows, layout = self._read(X)
        values = layout.restore(apply(rows))
        values = reorder(values, column_order(X.columns, rows.columns, "X"), undo=True)
        # What came back unchanged may still be the user's own array.
        is_lent = np.may_share_memory(values, rows.values) or not values.flags.writeable
        return pd.DataFrame(values, X.index, X.columns, copy=is_lent)

    def _read(self, X: pd.DataFrame) -> tuple[Rows, frames.Layout]:
        is_array = _marks.note_on(X) == _marks.ARRAY
        rows, layout = frames.read(X, self._columns_of(X), "X", is_array=is_array)
        is_counted = self._fitted.known is None and self._fitted.is_shared
        return dataclasses.replace(rows.counted(), is_array=False) if is_counted else rows, layout

    def _columns_of(self, X: pd.DataFrame) -> Any:
        """The columns of training, which may lose or change their names within a pipeline."""
        columns = self._fitted.columns
        is_renamed = X.shape[1] == len(columns) and set(X).isdisjoint(columns)
        is_nameless = self._fitted.known is None or _marks.note_on(X) == _marks.ARRAY
        return list(X) if is_renamed and (is_nameless or X.shape[1] == 1) else columns

    def _saved(self) -> dict[str, Any]:
        if "_fitted" not in vars(self):
            return super()._saved()
        fitted = plain.from_transformation(self._fitted)
        return super()._saved() | {"transformation": fitted, "index_names": self._index_names}

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if "transformation" in saved:
            self._fitted = plain.to_transformation(saved["transformation"], self._new_core())
            self._index_names = saved["index_names"]


class DecomposerAdapter(TransformerAdapter):
    """Adds access to the parts that the core split the training data into."""

    def components(self) -> pd.DataFrame:
        """The parts of the training data, with (column, component) labels."""
        self.check_is_fitted()
        ticks, parts = zip(*self._fitted.components(), strict=True)
        frame, history = pd.concat(parts, ignore_index=True), self._fitted.history
        if history is None:
            return frame
        series = np.arange(len(ticks)).repeat([*map(len, ticks)])
        return frame.set_axis(history.index(series, np.concatenate(ticks), self._index_names))


def _are_cases(X: Any) -> bool:
    """Whether it is a panel in an array, a list or a nested frame."""
    if isinstance(X, pd.DataFrame):
        return bool(X.size) and isinstance(X.iat[0, 0], pd.Series | np.ndarray)
    return isinstance(X, list) or np.ndim(X) == 3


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
