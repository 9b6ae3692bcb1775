"""A transformer's fit of a list of Darts' series, which may differ in width and kind of index."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from darts import TimeSeries

from tsext.adapters.rows import label_of
from tsext.adapters.transform import Transformation
from tsext.core import IntArray, Transformer
from tsext.darts import _series
from tsext.darts._components import Selection

#: In a series' metadata, the start of a case that was not transformed by the fit of its place.
_CASE = "tsext_case"


@dataclasses.dataclass(frozen=True, eq=False)
class ListFit:
    """A fit for each group of series that can share arrays. `mask` chooses their components."""

    parts: Sequence[Transformation]

    @classmethod
    def of(cls, core: Transformer, many: Sequence[TimeSeries], mask: Any, *, pooled: bool) -> Self:
        """Fit each series, or all of them together."""
        keys, parts = pd.RangeIndex(len(many)) if len(many) > 1 else None, []
        for place in (place for place, one in enumerate(many) if one.is_stochastic):
            _series.check_deterministic(many[place], label_of(keys, place))
        for places in _groups(many, by_index=not pooled):
            some = [many[place] for place in places]
            names = some[0].components if mask is None else some[0].components[mask]
            rows = Selection(some, names.tolist(), mask).rows(
                None if keys is None else keys[places]
            )
            parts.append(Transformation.fit(core, rows, pooled=pooled))
        return cls(parts)

    def __len__(self) -> int:
        return sum(len(part.fits.blocks) for part in self.parts)

    def transform(
        self, many: Sequence[TimeSeries], mask: Any, numbers: IntArray | None
    ) -> list[TimeSeries]:
        """Transform some series; `numbers` names their places in training outright."""
        results, own = list(many), np.arange(len(many)) if numbers is None else numbers
        for fitted, places, selection, keys in self._split(many, mask, own):
            rows = selection.rows(keys)
            namesakes = fitted.look_up(rows)
            known = fitted.identify(rows) if numbers is None else namesakes
            owners, rows = selection.samples(rows)
            outputs = selection.series_with(fitted.transform(rows, known[owners]))
            is_invertible = "invertible" in fitted.core.capabilities and fitted.known is not None
            # The inverse goes by places, so it must not take one whose fit was another.
            is_case = ((known < 0) | (known != namesakes)) & is_invertible & _needs_own_fit(fitted)
            for place, output, is_marked in zip(places, outputs, is_case, strict=True):
                results[place] = _marked(output) if is_marked else output
        return results

    def invert(
        self,
        many: Sequence[TimeSeries],
        mask: Any,
        numbers: IntArray,
        earlier: Sequence[TimeSeries] | None,
    ) -> list[TimeSeries]:
        """Invert the series of some places, each after its transformed series in `earlier`."""
        results = list(many)
        for fitted, places, selection, keys in self._split(many, mask, numbers):
            rows = selection.rows(keys)
            is_case = np.array([_CASE in (many[place].metadata or ()) for place in places])
            is_case &= _needs_own_fit(fitted)
            known = np.where(is_case, -1, 0 if keys is None else fitted.look_up(rows))
            (owners, rows), before = selection.samples(rows), None
            if earlier:
                own = [_with_components(earlier[place], many[place]) for place in places]
                before = dataclasses.replace(selection, series=own).rows(keys).take(owners)
            elif fitted.is_shared and any(_goes_on(many[place]) for place in places[is_case]):
                raise ValueError(
                    f"{fitted.core.name()} has not seen the values before this forecast. Pass the "
                    "transformed series that it goes on from as insample."
                )
            outputs = selection.series_with(fitted.inverse(rows, known[owners], before))
            for place, output, is_marked in zip(places, outputs, is_case, strict=True):
                results[place] = _unmarked(output) if is_marked else output
        return results

    def in_training_order(self, describe: Callable[[Transformation], Any]) -> list[Any]:
        """What `describe` yields for each series."""
        pairs: list[tuple[int, Any]] = []
        for fitted in self.parts:
            keys = None if fitted.known is None else fitted.known.keys
            pairs += zip([0] if keys is None else keys, describe(fitted), strict=False)
        return [item for _, item in sorted(pairs, key=lambda pair: pair[0])]

    def _split(
        self, many: Sequence[TimeSeries], mask: Any, numbers: IntArray
    ) -> Iterator[tuple[Transformation, IntArray, Selection, pd.Index | None]]:
        """For each group of series: their fit, their places, their values and their keys."""
        for places in _groups(many, by_index=True):
            first = many[places[0]]
            width = first.width if mask is None else int(mask.sum())
            fitted = max(self.parts, key=lambda part: _likeness(part, width, first))
            is_lone = fitted.known is not None and fitted.known.keys is None and not numbers.any()
            keys = None if is_lone else pd.Index(numbers[places])
            yield fitted, places, Selection([many[n] for n in places], fitted.columns, mask), keys


def _groups(many: Sequence[TimeSeries], *, by_index: bool) -> list[IntArray]:
    """The places of the series of each width and, if asked, each kind of index."""
    places: dict[tuple[int, bool], list[int]] = {}
    for place, one in enumerate(many):
        places.setdefault((one.width, by_index and one.has_range_index), []).append(place)
    return [*map(np.array, places.values())]


def _likeness(fitted: Transformation, width: int, series: TimeSeries) -> tuple[bool, bool]:
    """Whether a fit is of series with this width, and with this one's kind of index."""
    sketch = fitted.known.sketch if fitted.known else None
    is_counted = sketch is not None and sketch.clock.kind == "integers"
    return len(fitted.columns) == width, is_counted == series.has_range_index


def _needs_own_fit(fitted: Transformation) -> bool:
    """Whether the inverse of a new series needs more than `fit` has kept."""
    return not fitted.is_shared or "needs_history" in fitted.core.capabilities


def _marked(case: TimeSeries) -> TimeSeries:
    return case.with_metadata((case.metadata or {}) | {_CASE: str(case.start_time())})


def _unmarked(case: TimeSeries) -> TimeSeries:
    return case.with_metadata({k: v for k, v in case.metadata.items() if k != _CASE} or None)


def _goes_on(series: TimeSeries) -> bool:
    """Whether a marked series is not the case itself, but a forecast or a part of it."""
    return bool(series.metadata[_CASE] != str(series.start_time()))


def _with_components(series: TimeSeries, like: TimeSeries) -> TimeSeries:
    return series[list(like.components)] if series.width > like.width else series
