"""Hyper-parameters, declared once as dataclass fields."""

import copy
import dataclasses
import functools
import inspect
import math
import numbers
import operator
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from tsext.core._limits import LIMITS

T = TypeVar("T")

RandomState = int | np.random.RandomState | None

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "at least": operator.ge,
    "above": operator.gt,
    "below": operator.lt,
    "at most": operator.le,
}
_ACCEPTED: dict[type, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    int: (numbers.Integral,),
    float: (numbers.Real,),
}


def param(
    default: T,
    doc: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    search: Sequence[Any] = (),
) -> T:
    """Declare a hyper-parameter of a core.

    The field's annotation gives the valid types and options. A subclass that only changes the
    default assigns a plain value and inherits the rest.

    Parameters
    ----------
    default : object
        An immutable default.
    doc : str
        The text shown in the docstring of each host's class.
    at_least, above, below, at_most : float, optional
        Bounds on numeric values. Give every size an upper one. The names that estimators share,
        such as `window` and `n_layers`, have theirs already, which this replaces.
    search : sequence, optional
        Values worth trying in a search.
    """
    limits = zip(_COMPARISONS, (at_least, above, below, at_most), strict=True)
    bounds = {word: limit for word, limit in limits if limit is not None}
    metadata = {"doc": doc, "bounds": bounds, "search": tuple(search)}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Parameter:
    """The declaration of one hyper-parameter."""

    name: str
    annotation: Any
    default: Any
    doc: str = ""
    bounds: Mapping[str, float] = dataclasses.field(default_factory=dict)
    search: tuple[Any, ...] = ()

    @property
    def allowed(self) -> str:
        """The valid values, in words."""
        limits = " and ".join(f"{word} {limit:,}" for word, limit in self.bounds.items())
        return _describe(self.annotation) + (f" ({limits})" if limits else "")

    @property
    def candidates(self) -> tuple[Any, ...]:
        """The default, then the other values to search; none if it is not worth searching."""
        return tuple(dict.fromkeys((self.default, *self.search))) if self.search else ()

    def accepts(self, value: object) -> bool:
        """Tell whether `value` has a valid type and lies within the bounds."""
        return self._accepts_default if value is self.default else self._accepts(value)

    @functools.cached_property
    def _accepts_default(self) -> bool:
        return self._accepts(self.default)

    def _accepts(self, value: object) -> bool:
        if not _is_instance(value, self.annotation):
            return False
        items = value if isinstance(value, list | tuple) else [value]
        return all(
            (isinstance(item, int) or math.isfinite(item))
            and all(_COMPARISONS[word](item, limit) for word, limit in self.bounds.items())
            for item in items
            if isinstance(item, numbers.Real)
        )


def make_dataclass(cls: Any) -> None:
    """Make `cls` a keyword-only dataclass whose defaults follow the method resolution order.

    `dataclasses` alone takes all fields from the first base, even those that it merely inherits,
    and so loses what a later base has changed.
    """
    dataclasses.dataclass(kw_only=True, eq=False)(cls)
    defaults = {
        field.name: vars(base)[field.name]
        for base in reversed(cls.__mro__)
        for field in _fields(base)
        if field.name in vars(base)
    }
    for field in dataclasses.fields(cls):
        if (default := defaults.get(field.name, field.default)) is not field.default:
            own = cls.__dataclass_fields__[field.name] = copy.copy(field)
            own.default = cls.__init__.__kwdefaults__[field.name] = default


def declared_parameters(cls: Any) -> list[Parameter]:
    """Read the parameters of a dataclass. Each is described by the first `param` that names it."""
    metadata = {
        field.name: field.metadata
        for base in reversed(cls.__mro__)
        for field in _fields(base)
        if field.metadata and field.name in inspect.get_annotations(base)
    }
    hints = typing.get_type_hints(cls)
    parameters = [
        Parameter(field.name, hints[field.name], field.default, **metadata.get(field.name, {}))
        for field in dataclasses.fields(cls)
    ]
    return list(map(_with_shared_limit, parameters))


def draw_seed(random_state: RandomState) -> int:
    """Turn a `random_state` parameter into a seed, changing neither it nor global state."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(copy.deepcopy(random_state).randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def _with_shared_limit(parameter: Parameter) -> Parameter:
    if parameter.name not in LIMITS or {"below", "at most"} & parameter.bounds.keys():
        return parameter
    bounds = {**parameter.bounds, "at most": LIMITS[parameter.name]}
    return dataclasses.replace(parameter, bounds=bounds)


def _fields(cls: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()


def _is_instance(value: object, annotation: Any) -> bool:
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return True
    if origin in (typing.Union, types.UnionType):
        return any(_is_instance(value, option) for option in args)
    if origin is Literal:
        return isinstance(value, str | int | None) and value in args
    if origin in (Sequence, tuple):
        return isinstance(value, list | tuple) and all(_is_instance(v, args[0]) for v in value)
    if isinstance(value, bool):
        return annotation in (bool, object)
    return isinstance(value, _ACCEPTED.get(annotation, origin or annotation))


def _describe(annotation: Any) -> str:
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_describe, args))
    if origin is Literal:
        return "{" + ", ".join(map(repr, args)) + "}"
    if origin in (Sequence, tuple):
        return f"sequence of {_describe(args[0])}"
    return "None" if annotation is types.NoneType else str((origin or annotation).__name__)
