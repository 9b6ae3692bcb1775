"""The `tsext` command."""

from tsext.cli._app import app

__all__ = ["app"]
