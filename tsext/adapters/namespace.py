"""The lazy namespaces `tsext.sktime` and `tsext.darts`."""

import gc
import importlib
import importlib.util
import sys
import threading
from typing import Any

from tsext import registry
from tsext.core import Core

#: The names in each namespace that no plugin offers, and their modules.
BRIDGES = {
    "sktime": {
        "DartsForecaster": "tsext.bridges.darts_forecaster",
        "craft": "tsext.bridges.craft",
        "craft_namespace": "tsext.bridges.craft",
    },
    "darts": {"SktimeModel": "tsext.bridges.sktime_model"},
}
_SUBMODULES = {"sktime": ("adapters", "compose", "target_pipeline"), "darts": ("adapters",)}
#: What the namespaces hold besides estimators.
RESERVED = frozenset({"Any", "add_safe_globals", "namespace", "persistence"}).union(
    *BRIDGES.values(), *_SUBMODULES.values()
)

# Pickle compares classes by identity, so each is made once.
_MAKING = threading.RLock()


def require_host(host: str, user: str | None = None) -> None:
    """Raise an error with the install command if the host is not installed."""
    if importlib.util.find_spec(host) is None:
        raise ModuleNotFoundError(
            f"tsext.{user or host} needs {host}. Run: python -m pip install {host}", name=host
        )


def adapt(core: type[Core], host: str) -> Any:
    """Make a core's native class or function, by the `adapt` of the host's module for its task."""
    task = registry.installed().task(core.task)
    # A host's import makes many objects and no garbage; looking for some takes an eighth of it.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module(getattr(task, host)).adapt(core)
    finally:
        if was_collecting:
            gc.enable()


def resolve(host: str, name: str) -> Any:
    """The class or function with this public name."""
    namespace = vars(importlib.import_module(f"tsext.{host}"))
    with _MAKING:
        if name not in namespace:
            source = registry.installed().find(host, name).source
            namespace[name] = adapt(source, host) if issubclass(source, Core) else source
    return namespace[name]


def public_names(host: str) -> list[str]:
    """Serve a namespace's `__dir__`."""
    return [*registry.installed().names(host), *usable_bridges(host)]


def usable_bridges(host: str) -> list[str]:
    """The names in `BRIDGES` whose hosts are installed."""
    has_both = all(map(importlib.util.find_spec, registry.HOSTS))
    return [name for name in BRIDGES[host] if has_both or name.startswith("craft")]


def module_attribute(host: str, name: str) -> Any:
    """Serve a namespace's `__getattr__`."""
    if name in BRIDGES[host]:
        if name not in usable_bridges(host):
            for needed in registry.HOSTS:
                require_host(needed, f"{host}.{name}")
        return getattr(importlib.import_module(BRIDGES[host][name]), name)
    if name in _SUBMODULES[host]:
        return importlib.import_module(f"tsext.{host}.{name}")
    plugins = registry.installed()
    if name == "__all__":
        return usable_bridges(host) + [
            estimator.public_names[host]
            for estimator in plugins.estimators
            if estimator.available and host in estimator.public_names
        ]
    # `from ... import` would replace an AttributeError's suggestions with a bare message.
    is_import = sys._getframe(2).f_code.co_name == "_handle_fromlist"
    if name in plugins.names(host) or (is_import and not name.startswith("_")):
        return resolve(host, name)
    raise AttributeError(plugins.explain_unknown(host, name))
