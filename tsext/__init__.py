"""Time-series algorithms written once, native in both sktime and Darts."""

from tsext.hookspecs import hookimpl
from tsext.registry import Estimator, PluginError, PluginWarning, all_estimators

__all__ = ["Estimator", "PluginError", "PluginWarning", "all_estimators", "hookimpl"]
