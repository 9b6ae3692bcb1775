"""The lazy namespaces `tsext.sktime` and `tsext.darts`."""

import importlib
import importlib.util
import sys
import threading
from typing import Any

from tsext import registry
from tsext.core import Core

# Pickle compares classes by identity, so each is made once.
_MAKING = threading.RLock()


def require_host(host: str) -> None:
    """Raise an error with the install command if the host is not installed."""
    if importlib.util.find_spec(host) is None:
        raise ModuleNotFoundError(
            f"tsext.{host} needs {host}. Run: python -m pip install {host}", name=host
        )


def adapt(core: type[Core], host: str) -> Any:
    """Make a core's native class or function, by the `adapt` of the host's module for its task."""
    return importlib.import_module(f"tsext.{host}._{core.task}").adapt(core)


def resolve(host: str, name: str) -> Any:
    """The class or function with this public name."""
    namespace = vars(importlib.import_module(f"tsext.{host}"))
    with _MAKING:
        if name not in namespace:
            source = registry.installed().find(host, name).source
            namespace[name] = adapt(source, host) if issubclass(source, Core) else source
    return namespace[name]


def module_attribute(host: str, name: str) -> Any:
    """Serve a namespace's `__getattr__`."""
    plugins = registry.installed()
    if name == "__all__":
        return [
            estimator.public_names[host]
            for estimator in plugins.estimators
            if estimator.available and host in estimator.public_names
        ]
    # `from ... import` would replace an AttributeError's suggestions with a bare message.
    is_import = sys._getframe(2).f_code.co_name == "_handle_fromlist"
    if name in plugins.names(host) or (is_import and not name.startswith("_")):
        return resolve(host, name)
    raise AttributeError(plugins.explain_unknown(host, name))
