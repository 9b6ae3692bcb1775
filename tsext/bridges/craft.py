"""tsext's classes in sktime's specification strings."""

import re
from collections.abc import Iterable
from typing import Any

from sktime.registry import craft as sktime_craft

import tsext.sktime
from tsext.adapters import namespace

_PREFIX = "Tsext"


def craft(spec: str, safe: bool = False) -> Any:
    """Build an estimator from a string, as `sktime.registry.craft` does, with tsext's classes too.

    A name that sktime or scikit-learn has stays theirs; ours is then prefixed, as `TsextImputer`.

    Parameters
    ----------
    spec : str
        Such as ``"TsextImputer() * LinearForecaster(input_chunk_length=24)"``.
    safe : bool, default=False
        Allow only constructor calls and operators. Otherwise `spec` is run as Python code.
    """
    return sktime_craft(spec, safe=safe, namespace_plugin=craft_namespace(re.findall(r"\w+", spec)))


def craft_namespace(names: Iterable[str] | None = None) -> dict[str, Any]:
    """The `namespace_plugin` for `sktime.registry.craft`, which shadows none of its own names.

    Parameters
    ----------
    names : iterable of str, optional
        Offer only those among these names, and so make no other class.
    """
    ours = [
        name
        for name in namespace.module_attribute("sktime", "__all__")
        if not name.startswith("craft")
    ]
    spellings = {prefix + name: name for prefix in (_PREFIX, "") for name in ours}
    wanted = spellings.keys() if names is None else spellings.keys() & set(names)
    return {name: getattr(tsext.sktime, spellings[name]) for name in wanted if not _is_taken(name)}


def _is_taken(name: str) -> bool:
    """Ask sktime itself, since it knows shorthands and scikit-learn's names as well."""
    try:
        sktime_craft(name, safe=True)
    except ValueError:
        return False
    return True
