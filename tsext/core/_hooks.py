"""Which members of a base class a plugin may rely on."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def hook(method: Method) -> Method:
    """Publish a method that subclasses may override, although its name starts with an underscore.

    On a property, it goes below ``@property``.
    """
    vars(method)["is_hook"] = True
    return method


def published_members(base: type) -> dict[str, Any]:
    """The methods and properties that `base` itself offers: its hooks and its public names."""
    functions = {name: _function(member) for name, member in vars(base).items()}
    return {
        name: function
        for name, function in functions.items()
        if inspect.isfunction(function)
        and (not name.startswith("_") or "is_hook" in vars(function))
    }


def _function(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    if isinstance(member, functools.cached_property):
        return member.func
    if isinstance(member, classmethod):
        return inspect.unwrap(member.__func__)
    return member
