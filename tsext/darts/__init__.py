"""Every registered estimator as a native Darts class, made on first access."""

from typing import Any

from tsext import persistence
from tsext.adapters import namespace

namespace.require_host("darts")

from darts.utils.serialization import add_safe_globals  # noqa: E402

# `restore` makes only registered estimators, so Darts' restricted load may call it.
add_safe_globals([persistence.restore])


def __getattr__(name: str) -> Any:
    return namespace.module_attribute("darts", name)


def __dir__() -> list[str]:
    return namespace.public_names("darts")
