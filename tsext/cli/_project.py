"""Writing a new plugin project from a template."""

import dataclasses
import importlib
import importlib.metadata
import json
import keyword
import re
from pathlib import Path

from tsext import API_VERSION, registry
from tsext.adapters import namespace

_PLACEHOLDER = "YourName"
_NETWORK_TEMPLATE = "tsext.cli.templates.network.forecaster"

_PYPROJECT = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "{package}"
version = "0.1.0"
description = "{name} for sktime and Darts."
readme = "README.md"
requires-python = ">=3.11"
dependencies = {dependencies}

[project.optional-dependencies]
test = ["tsext[testing]"]

[project.entry-points.tsext]
{plugin} = "{module}"
"""

_README = """\
# {package}

{name} for sktime and Darts, as a tsext plugin. The code is in `src/{module}`.

```sh
python -m pip install --editable ".[test]"
tsext check {package}   # or: pytest
tsext stubs {package}   # optional: types for editors and mypy
```

```python
from tsext.darts import {darts}
from tsext.sktime import {sktime}
```
"""

_INIT = '''\
"""{name} for sktime and Darts."""

import tsext

from .{file} import {core}

__all__ = ["{core}"]


@tsext.hookimpl(api_version={api_version})
def register_estimators() -> list[type]:
    """Offer the estimator to tsext."""
    return [{core}]
'''

_TEST = '''\
"""{name} keeps tsext's ten promises in each installed host."""

from tsext.testing import parametrize_with_checks


@parametrize_with_checks("{package}")
def test_promises(check):
    check()
'''


@dataclasses.dataclass(frozen=True)
class Project:
    """The names and the files of a new plugin."""

    package: str
    public_names: dict[str, str]
    files: dict[str, str]

    def write(self, folder: Path) -> None:
        """Make the folder, which must not exist, and fill it."""
        folder.mkdir()
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")


def plan(name: str, task: str, *, network: bool = False) -> Project:
    """The project for a name as typed, such as "RecentMean" or "recent-mean"; else a ValueError."""
    plugins = registry.installed()
    if (template := plugins.task(task).template) is None:
        raise ValueError(f"The package {plugins.task_packages[task]} has no template for {task}.")
    if network and task != "forecast":
        raise ValueError(f"--network needs --task forecast, but the task is {task}.")
    words, source = (
        _words(name),
        importlib.import_module(_NETWORK_TEMPLATE if network else template),
    )
    class_name = "".join(word[0].upper() + word[1:] for word in words)
    core = type(class_name, (getattr(source, _PLACEHOLDER),), {})
    entry = registry.describe(core, "_".join(words).lower(), "-".join(["tsext", *words]).lower())
    if not entry.name or (class_name in vars(source) and class_name != _PLACEHOLDER):
        raise ValueError(f"The plugin's code imports a {class_name} already. Choose another name.")
    _check_free(entry)

    module = entry.package.replace("-", "_")
    is_taken = keyword.iskeyword(entry.plugin) or entry.plugin in ("network", *registry.HOSTS)
    dependencies = [f"tsext{'[torch]' if network else ''}>={importlib.metadata.version('tsext')}"]
    dependencies += {plugins.task_packages[task]} - {"tsext"}
    fields = {
        "name": entry.name,
        "package": entry.package,
        "plugin": entry.plugin,
        "module": module,
        "file": f"{entry.plugin}_core" if is_taken else entry.plugin,
        "core": class_name,
        "dependencies": json.dumps(dependencies),
        "api_version": API_VERSION,
        **entry.public_names,
    }
    files = {
        "pyproject.toml": _PYPROJECT.format(**fields),
        "README.md": _README.format(**fields),
        f"src/{module}/__init__.py": _INIT.format(**fields),
        f"tests/test_{entry.plugin}.py": _TEST.format(**fields),
    }
    main = Path(str(source.__file__))
    paths = {f"{fields['file']}.py": main}
    if network:
        paths["network.py"] = main.with_name("network.py")
    for file, path in paths.items():
        code = path.read_text(encoding="utf-8")
        files[f"src/{module}/{file}"] = code.replace(_PLACEHOLDER, class_name)
    return Project(entry.package, dict(entry.public_names), files)


def _words(name: str) -> list[str]:
    # The name goes into code, TOML and paths, so nothing but these characters may pass.
    bare = re.sub("^tsext[-_]", "", name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", bare) or len(name) > 60:
        raise ValueError(
            f"{name!r} can't name a plugin. Start with a letter, and use at most 60 ASCII letters, "
            "digits, hyphens and underscores, as in RecentMean or recent-mean."
        )
    return re.split("[-_]|(?<=[a-z])(?=[A-Z])", bare)


def _check_free(entry: registry.Estimator) -> None:
    """Refuse names that Python, tsext or an installed plugin has taken."""
    for name in (entry.source.__name__, *entry.public_names.values()):
        if keyword.iskeyword(name) or name in namespace.RESERVED:
            raise ValueError(f"The name {name!r} is reserved. Choose another.")
    for other in registry.installed().estimators:
        if shared := entry.public_names.items() & other.public_names.items():
            _, name = min(shared)
            raise ValueError(f"{name} is offered by the {other.origin}. Choose another name.")
    if any(importlib.metadata.distributions(name=entry.package)) or entry.plugin == "builtin":
        raise ValueError(f"A package named {entry.package} is installed. Choose another name.")
