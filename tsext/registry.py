"""Finding the installed plugins and their estimators and tasks."""

import dataclasses
import difflib
import functools
import importlib.metadata
import inspect
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pluggy

from tsext import hookspecs
from tsext.core import Core
from tsext.tasks import BUILT_IN_TASKS, Task

HOSTS = ("sktime", "darts")
#: The task of a ready-made host class, which needs no adapter.
NATIVE = "native"
_SEE_ALL = "Run `tsext list` to see all."


class PluginError(ImportError):
    """An estimator can't be provided: it is unknown, ambiguous or lacks a dependency."""


class PluginWarning(UserWarning):
    """A plugin is broken or clashes with another."""


@dataclasses.dataclass(frozen=True)
class Estimator:
    """One registered algorithm.

    Attributes
    ----------
    name, task : str
        The algorithm's name and what it does. A ready-made host class has the task "native".
    plugin, package : str
        The entry point that offers it, and the distribution that holds that.
    public_names : mapping
        For each host, the name to import from `tsext.sktime` or `tsext.darts`.
    capabilities : tuple of str
        The words defined by the task's base class.
    missing : tuple of str
        Packages to install before use.
    source : type
        The core, or the ready-made class.
    """

    name: str
    task: str
    plugin: str
    package: str
    public_names: Mapping[str, str]
    capabilities: tuple[str, ...]
    missing: tuple[str, ...]
    source: type[Any]

    @property
    def available(self) -> bool:
        """Whether its own dependencies are installed."""
        return not self.missing

    @property
    def install_command(self) -> str | None:
        """The command that installs what is missing."""
        return f"python -m pip install {' '.join(self.missing)}" if self.missing else None

    @property
    def origin(self) -> str:
        """Where it comes from, for messages."""
        return _origin(self.plugin, self.package)


class _Plugin(NamedTuple):
    """What the hooks of one entry point returned."""

    name: str
    package: str
    tasks: list[Task]
    estimators: list[Estimator]


class Registry:
    """The estimators and tasks of some entry points, and the problems met in loading them."""

    def __init__(self, entry_points: Iterable[importlib.metadata.EntryPoint]) -> None:
        self.estimators: list[Estimator] = []
        self.tasks = {task.name: task for task in BUILT_IN_TASKS}
        #: The distribution that offers each task.
        self.task_packages = dict.fromkeys(self.tasks, "tsext")
        self.problems: list[str] = []
        plugins = []
        for entry_point in sorted(entry_points):
            try:
                plugins.append(_load(entry_point))
            except (Exception, SystemExit) as error:
                self.problems.append(
                    f"The {_origin(entry_point.name, _package(entry_point))} "
                    f"could not be loaded: {type(error).__name__}: {error}"
                )
        # Tasks come first, because one plugin may offer cores for another's task.
        for plugin in plugins:
            for task in plugin.tasks:
                self._add_task(task, plugin)
        for plugin in plugins:
            for estimator in plugin.estimators:
                self._add_estimator(estimator)
        self._by_name: dict[str, dict[str, list[Estimator]]] = {host: {} for host in HOSTS}
        for estimator in self.estimators:
            for host, name in estimator.public_names.items():
                self._by_name[host].setdefault(name, []).append(estimator)
        for names in self._by_name.values():
            self.problems += [_clash(name, same) for name, same in names.items() if len(same) > 1]

    def task(self, name: str) -> Task:
        """The task with this name, or else a ValueError."""
        if name not in self.tasks:
            raise ValueError(
                f"Unknown task {name!r}. The tasks are: {', '.join(sorted(self.tasks))}. "
                + did_you_mean(name, self.tasks, "A plugin can add one with register_tasks.")
            )
        return self.tasks[name]

    def names(self, host: str) -> list[str]:
        """The public names in one host."""
        return sorted(self._by_name[host])

    def find(self, host: str, name: str) -> Estimator:
        """The one usable estimator with this public name, or else a `PluginError`."""
        found = self._by_name[host].get(name, [])
        if not found:
            raise PluginError(self.explain_unknown(host, name))
        if len(found) > 1:
            raise PluginError(_clash(name, found))
        if found[0].missing:
            raise PluginError(
                f"{name} needs {' and '.join(found[0].missing)}. Run: {found[0].install_command}"
            )
        return found[0]

    def explain_unknown(self, host: str, name: str) -> str:
        """Say that a name is unknown, and what may have been meant."""
        meant = [
            estimator.public_names[host]
            for estimator in self.estimators
            if host in estimator.public_names
            and name in (estimator.name, *estimator.public_names.values())
        ]
        hint = _hint(meant) if meant else did_you_mean(name, self.names(host))
        return " ".join([f"tsext.{host} has no estimator {name!r}.", hint, *self.problems])

    def _add_task(self, task: Task, plugin: _Plugin) -> None:
        if task.name not in self.tasks and task.name != NATIVE:
            self.tasks[task.name], self.task_packages[task.name] = task, plugin.package
        elif task != self.tasks.get(task.name):
            self.problems.append(
                f"The task {task.name!r} of the {_origin(plugin.name, plugin.package)} is left "
                f"out: the package {self.task_packages.get(task.name, 'tsext')!r} has taken that "
                "name. Rename the task, or name a plugin in TSEXT_BLOCK."
            )

    def _add_estimator(self, estimator: Estimator) -> None:
        try:
            base = self.task(estimator.task).base if issubclass(estimator.source, Core) else object
            if not issubclass(estimator.source, base):
                raise ValueError(f"The task {estimator.task!r} needs a subclass of {base!r}.")
        except ValueError as error:
            self.problems.append(f"{estimator.name} of the {estimator.origin} is left out. {error}")
        else:
            self.estimators.append(estimator)


@functools.cache
def installed() -> Registry:
    """The registry of the installed plugins that TSEXT_ALLOW and TSEXT_BLOCK let through."""
    allowed, blocked = _names_in("TSEXT_ALLOW"), _names_in("TSEXT_BLOCK") or set()

    def is_wanted(entry_point: importlib.metadata.EntryPoint) -> bool:
        names = {_canonical(entry_point.name), _canonical(_package(entry_point))}
        return not names & blocked and (allowed is None or bool(names & allowed))

    registry = Registry(filter(is_wanted, importlib.metadata.entry_points(group="tsext")))
    for problem in registry.problems:
        warnings.warn(problem, PluginWarning, stacklevel=2)
    return registry


def all_estimators(task: str | None = None) -> list[Estimator]:
    """List the registered estimators, without importing a host or any heavy library.

    Parameters
    ----------
    task : str, optional
        List only this task, such as "forecast" or "forecast_metric".

    Examples
    --------
    >>> "Autoformer" in [estimator.name for estimator in all_estimators("forecast")]
    True
    """
    if task is not None and task != NATIVE:
        installed().task(task)  # Refuses an unknown one.
    chosen = [estimator for estimator in installed().estimators if task in (None, estimator.task)]
    return sorted(chosen, key=lambda estimator: (estimator.task, estimator.name))


def all_tasks() -> list[Task]:
    """List the built-in tasks, and then those that plugins add.

    Examples
    --------
    >>> all_tasks()[0].name
    'forecast'
    """
    return list(installed().tasks.values())


def named(name: str, task: str | None = None) -> list[Estimator]:
    """The usable estimators of a package, or with this name or plugin; else a `PluginError`.

    Case, hyphens and underscores don't matter, and a package's "tsext-" may be left out.
    """
    estimators, wanted = all_estimators(task), _letters(name)
    aliases: dict[str, list[Estimator]] = {}
    for one in estimators:
        for alias in dict.fromkeys([one.name, *one.public_names.values(), one.plugin]):
            aliases.setdefault(alias, []).append(one)
    # An author's own package comes before a built-in of the same name.
    found = (
        [one for one in estimators if _letters(one.package) in (wanted, f"tsext{wanted}")]
        or aliases.get(name)
        or next((same for alias, same in aliases.items() if _letters(alias) == wanted), None)
    )
    if not found:
        hint = did_you_mean(name, aliases)
        kind = f"{task} estimator" if task else "estimator"
        message = f"No installed {kind}, plugin or package is named {name!r}. {hint}"
        raise PluginError("\n".join([message, *installed().problems]))
    for one in found:
        for host, public_name in one.public_names.items():
            installed().find(host, public_name)
    return found


def describe(source: type[Any], plugin: str, package: str) -> Estimator:
    """Make the registry's entry for a core or a ready-made host class."""
    if inspect.isclass(source) and issubclass(source, Core):
        if not hasattr(source, "task"):
            raise TypeError(
                f"{source.__name__} has no task. Derive it from a task's base class, such as "
                "tsext.core.Forecaster or tsext.core.Classifier."
            )
        names = {host: source.public_name(host) for host in HOSTS}
        capabilities, missing = sorted(source.capabilities), source.missing_dependencies()
        return Estimator(
            source.name(),
            source.task,
            plugin,
            package,
            names,
            (*capabilities,),
            (*missing,),
            source,
        )
    roots = {base.__module__.partition(".")[0] for base in getattr(source, "__mro__", ())}
    if names := {host: source.__name__ for host in HOSTS if host in roots}:
        return Estimator(source.__name__, NATIVE, plugin, package, names, (), (), source)
    raise TypeError(f"{source!r} is not a subclass of a tsext core or of an sktime or Darts class.")


def did_you_mean(name: str, known: Iterable[str], otherwise: str = _SEE_ALL) -> str:
    """A sentence with the known names that resemble a mistyped one, in any case."""
    # Of names that differ only in case, the first is offered.
    lower = {one.lower(): one for one in reversed(list(known))}
    close = [lower[one] for one in difflib.get_close_matches(name.lower(), lower)]
    return _hint(close) if close else otherwise


def _hint(names: Iterable[str]) -> str:
    return f"Did you mean {' or '.join(names)}?"


def _load(entry_point: importlib.metadata.EntryPoint) -> _Plugin:
    # A manager for each plugin keeps one's failure from hiding the others' results.
    manager = pluggy.PluginManager("tsext")
    manager.add_hookspecs(hookspecs)
    manager.register(entry_point.load())
    manager.check_pending()
    # Each hook call gives a list with the plugin's answer, or an empty one.
    sources, tasks = manager.hook.register_estimators(), manager.hook.register_tasks()
    if not sources and not tasks:
        raise TypeError("it needs a register_estimators function marked with @tsext.hookimpl.")
    tasks = list(itertools.chain(*tasks))
    if not all(isinstance(task, Task) for task in tasks):
        raise TypeError(f"register_tasks must return instances of tsext.Task. Got {tasks!r}.")
    name, package = entry_point.name, _package(entry_point)
    estimators = [describe(source, name, package) for source in itertools.chain(*sources)]
    return _Plugin(name, package, tasks, estimators)


def _origin(plugin: str, package: str) -> str:
    return f"plugin {plugin!r} of the package {package!r}"


def _clash(name: str, estimators: list[Estimator]) -> str:
    origins = " and by the ".join(estimator.origin for estimator in estimators)
    return f"{name} is offered by the {origins}. Uninstall one, or name it in TSEXT_BLOCK."


def _package(entry_point: importlib.metadata.EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else entry_point.module


def _names_in(variable: str) -> set[str] | None:
    text = os.environ.get(variable)
    return None if text is None else set(map(_canonical, text.replace(",", " ").split()))


def _letters(name: str) -> str:
    return _canonical(name).replace("-", "")


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
