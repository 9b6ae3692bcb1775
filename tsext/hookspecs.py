"""The hook through which a plugin offers its estimators."""

from collections.abc import Iterable

import pluggy

hookspec = pluggy.HookspecMarker("tsext")
hookimpl = pluggy.HookimplMarker("tsext")


@hookspec
def register_estimators() -> Iterable[type]:
    """Return subclasses of `tsext.core.Core`, or ready-made sktime or Darts classes.

    This runs whenever estimators are listed, so import heavy libraries on first use.
    """
    return ()
