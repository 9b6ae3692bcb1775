"""Time-series algorithms written once, native in both sktime and Darts."""

from tsext.hookspecs import API_VERSION, hookimpl
from tsext.registry import Estimator, PluginError, PluginWarning, all_estimators, all_tasks
from tsext.tasks import Task

__all__ = [
    "API_VERSION",
    "Estimator",
    "PluginError",
    "PluginWarning",
    "Task",
    "all_estimators",
    "all_tasks",
    "hookimpl",
]
