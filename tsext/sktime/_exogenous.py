"""sktime's one `X` as the covariates of each kind, static features and weights."""

import dataclasses
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from tsext.adapters import columns as column_tools
from tsext.adapters.dataset import Covariates, Schema, check_weights
from tsext.adapters.history import History
from tsext.adapters.rows import Rows
from tsext.core import Core, Parameter
from tsext.sktime import _frames as frames
from tsext.sktime import _marks

Names = Sequence[Hashable] | None

#: The parameters that give columns of `X` a role, and the capabilities that each needs one of.
PARAMETERS = (
    Parameter(
        "past_covariates",
        Names,
        None,
        "The columns of `X` that are known only up to the present; others are known in advance.",
    ),
    Parameter("static_covariates", Names, None, "The columns of `X` that describe a whole series."),
    Parameter(
        "categorical_covariates",
        Names,
        None,
        "The columns of `X` whose numbers stand for categories. Text always does.",
    ),
    Parameter(
        "sample_weight",
        Hashable | None,
        None,
        "The column of `X` that holds each step's weight in training.",
    ),
)
#: The capabilities of a core that has a use for `X`.
CAPABILITIES = frozenset(
    {"future_covariates", "past_covariates", "static_covariates", "sample_weight"}
)

_SOURCES = dict.fromkeys(("past", "future", "weights"), "values of X for {}")


def parameters_for(core: type[Core]) -> list[Parameter]:
    """Those of `PARAMETERS` that a core has a use for."""
    words = set(core.capabilities)
    if words & {"future_covariates", "past_covariates"}:
        words.add("categorical_covariates")
    return [one for one in PARAMETERS if one.name in words - core.parameter_names()]


@dataclasses.dataclass(frozen=True)
class Exogenous:
    """The role of each column of `X`, and the categories that training had."""

    future: Sequence[Hashable] = ()
    past: Sequence[Hashable] = ()
    static: Sequence[Hashable] = ()
    weights: Sequence[Hashable] = ()
    ignored: Sequence[Hashable] = ()
    categories: column_tools.Categories = dataclasses.field(default_factory=dict)
    #: Whether categories reach the core as codes.
    as_codes: bool = False

    @classmethod
    def of(cls, X: pd.DataFrame, core: Core, options: Mapping[str, Any]) -> Self:
        """Assign the columns, by the values of `PARAMETERS` in `options`."""
        named = {one.name: _names(one.name, options.get(one.name), X) for one in PARAMETERS}
        past, static, categorical, weights = named.values()
        rest = [name for name in X if name not in (*past, *static, *weights)]
        roles = {"past": past, "static": static, "weights": weights}
        if "future_covariates" in core.capabilities:
            roles["future"] = rest
        elif "past_covariates" in core.capabilities:
            roles["past"] = past + rest
        elif rest:
            warnings.warn(f"{core.name()} can't use the columns {rest} of X.", stacklevel=2)
            roles["ignored"] = rest
        as_codes = "categories" in core.capabilities
        categories = {
            name: column_tools.categories_in(X[name], as_codes=as_codes)
            for name in (*roles.get("future", ()), *roles["past"])
            if name in categorical or not pd.api.types.is_numeric_dtype(X[name])
        }
        return cls(**roles, categories=categories, as_codes=as_codes)

    def schema(self, columns: Sequence[Any]) -> Schema:
        """What a core is told of the targets and these covariates."""
        names = {
            kind: column_tools.encoded_names(own, self.categories, as_codes=self.as_codes)
            for kind, own in (("past", self.past), ("future", self.future))
            if own
        }
        return Schema(columns, names, self.categories if self.as_codes else {}, _SOURCES)

    def read(
        self, X: pd.DataFrame, history: History, times: pd.Index | None = None
    ) -> tuple[Covariates, dict[str, Any]]:
        """The covariates of each kind that `X` holds, and each series' static features.

        `times` replaces the index of an array.
        """
        roles = {"future": self.future, "past": self.past, "weights": self.weights}
        known = [*self.future, *self.past, *self.static, *self.weights, *self.ignored]
        if _marks.note_on(X) == _marks.ARRAY and X.shape[1] == len(known) == len(self.future):
            X = X.set_axis(known, axis=1)
        if not set(self.future) <= set(X) <= set(known):
            column_tools.column_order(X.columns, known, "X")
        layout = frames.layout_of(X.index if times is None else times, role="X of series")
        series, covariates = history.look_up(layout.rows), {}
        for kind, names in roles.items():
            if set(names) & set(X):
                given = {name: X[name] if name in X else np.full(len(X), np.nan) for name in names}
                values = column_tools.encode(given, self.categories, as_codes=self.as_codes)
                if kind == "weights":
                    check_weights(values, f"The column {names[0]!r} of X")
                covariates[kind] = history.align(layout.arrange(values, ()), series)
        static = {
            str(name): _last_values(X[name], layout, series, len(history))
            for name in self.static
            if name in X
        }
        return covariates, static


def _names(parameter: str, value: Any, X: pd.DataFrame) -> list[Hashable]:
    is_one = parameter == "sample_weight" or isinstance(value, str)
    names = [] if value is None else [value] if is_one else list(value)
    if unknown := [name for name in names if not isinstance(name, Hashable) or name not in X]:
        raise ValueError(f"{parameter} names {unknown}, but X has the columns {list(X)}.")
    return names


def _last_values(column: pd.Series, layout: frames.Layout, series: Any, count: int) -> Any:
    """Each series' last value, as a number or a string; None where it has none."""
    rows: Rows = layout.rows
    column = column if layout.order is None else column.iloc[layout.order]
    places = np.where(column.notna(), np.arange(len(column)), -1)
    last = np.maximum.reduceat(places, rows.bounds[:-1])
    is_given, values = (last >= rows.bounds[:-1]) & (series >= 0), np.full(count, None)
    kind = float if pd.api.types.is_numeric_dtype(column) else str
    values[series[is_given]] = [*map(kind, column.iloc[last[is_given]].tolist())]
    return values
