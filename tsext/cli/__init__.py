"""The `tsext` command."""

from tsext.cli._app import app, main

__all__ = ["app", "main"]
