"""The hooks through which a plugin offers estimators and tasks, and their version."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

import pluggy

from tsext.tasks import Task

#: Raised when a hook or a base class changes in a way that a plugin can notice.
API_VERSION = 2
#: The oldest version whose plugins still work.
OLDEST_API_VERSION = 1

Hook = TypeVar("Hook", bound=Callable[..., object])

hookspec = pluggy.HookspecMarker("tsext")
_mark = pluggy.HookimplMarker("tsext")


@hookspec
def register_estimators() -> Iterable[type]:
    """Return subclasses of `tsext.core.Core`, or ready-made sktime or Darts classes.

    This runs whenever estimators are listed, so import heavy libraries on first use.
    """
    return ()


@hookspec
def register_tasks() -> Iterable[Task]:
    """Return new kinds of estimator, for which this plugin and others may then offer cores."""
    return ()


@overload
def hookimpl(function: Hook, *, api_version: int = 1, **options: Any) -> Hook: ...
@overload
def hookimpl(*, api_version: int = 1, **options: Any) -> Callable[[Hook], Hook]: ...
def hookimpl(function: Any = None, *, api_version: int = 1, **options: Any) -> Any:
    """Mark a plugin's hook, or raise an ImportError if this tsext can't serve it.

    Parameters
    ----------
    function : callable, optional
        The hook, when the decorator is used without brackets.
    api_version : int
        The `tsext.API_VERSION` that the plugin was written for. Plugins from before there were
        versions declare none, so the default stays 1.
    **options
        Those of `pluggy.HookimplMarker`.
    """
    if type(api_version) is not int:
        raise TypeError(f"api_version must be a whole number such as 1. Got {api_version!r}.")
    if not OLDEST_API_VERSION <= api_version <= API_VERSION:
        served = " to ".join(map(str, sorted({OLDEST_API_VERSION, API_VERSION})))
        raise ImportError(
            f"it was written for version {api_version} of the plugin API, but this tsext serves "
            f"version {served}. Upgrade {'tsext' if api_version > API_VERSION else 'the plugin'}."
        )
    return _mark(function, **options)
