"""The saved format. Saved files refer to `restore` by name, so it must stay where it is."""

from collections.abc import Callable
from typing import Any

from tsext import registry
from tsext.adapters import namespace

FORMAT_VERSION = 2


def restore(host: str, name: str, package: str) -> Any:
    """Make an empty instance of a registered class, for pickle to fill."""
    if host not in registry.HOSTS or name not in registry.installed().names(host):
        raise registry.PluginError(
            f"This saved model is a {name} from the package {package!r}, which is not installed "
            "here, or is broken or blocked. Run `tsext list` to see the plugins."
        )
    return object.__new__(namespace.resolve(host, name))


def reduce(estimator: Any) -> tuple[Callable[..., Any], tuple[str, ...], Any] | None:
    """Tell pickle to go through `restore`; None for a subclass, which pickles as usual."""
    cls = type(estimator)
    if cls.__module__ != f"tsext.{cls._host}":
        return None
    package = registry.installed().find(cls._host, cls.__name__).package
    return restore, (cls._host, cls.__name__, package), estimator.__getstate__()


def upgrade(state: dict[str, Any], cls: Any) -> dict[str, Any]:
    """Bring an adapter's saved state to the current format."""
    if state["format"] > FORMAT_VERSION:
        raise ValueError(
            f"This {cls.__name__} was saved in format {state['format']}, but this release of "
            f"tsext reads up to format {FORMAT_VERSION}. Upgrade tsext."
        )
    if state["format"] == 1:
        from tsext.adapters import format_1

        state = format_1.upgrade(state, cls._host, cls._core_class)
    return state
