"""Every registered estimator as a native sktime class, made on first access."""

from typing import Any

from tsext.adapters import namespace

namespace.require_host("sktime")


def __getattr__(name: str) -> Any:
    return namespace.module_attribute("sktime", name)


def __dir__() -> list[str]:
    return namespace.public_names("sktime")
