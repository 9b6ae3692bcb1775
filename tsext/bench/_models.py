"""Models as text: `Linear`, `Linear(alpha=1.0)` or `darts.models.Theta(theta=2)`."""

import ast
import dataclasses
import functools
import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from tsext import registry
from tsext.adapters.namespace import resolve
from tsext.core import Forecaster


@dataclasses.dataclass(frozen=True)
class Model:
    """A class, and the arguments that the user gave it, as source text."""

    name: str
    source: Any
    arguments: Mapping[str, str]

    @classmethod
    def parse(cls, text: str, task: str, host: str) -> Self:
        """Read a plugin's name or a class's import path, with or without arguments."""
        node = _expression(text)
        call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
        name = ast.unparse(call.func)
        source = _find(name, task, host)
        places = [one.name for one in _signature(source) if one.kind is one.POSITIONAL_OR_KEYWORD]
        if len(call.args) > len(places):
            raise ValueError(
                f"{name} got {len(call.args)} of its arguments by position, but takes "
                f"{len(places)}. Give them by name, as in {name}(NAME=VALUE)."
            )
        arguments = dict(zip(places, call.args, strict=False))
        arguments |= {str(keyword.arg): keyword.value for keyword in call.keywords}
        model = cls(name, source, {key: ast.unparse(one) for key, one in arguments.items()})
        for key, value in arguments.items():
            if key not in model.parameters and not model._takes_any_keyword:
                known = ", ".join(model.parameters)
                raise ValueError(f"{name} has no parameter {key!r}. It has: {known}.")
            _evaluate(value, host)
        return model

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's parameters with their defaults."""
        named = {
            one.name: one.default
            for one in _signature(self.source)
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        }
        # Darts' networks pass their common settings on as **kwargs.
        bases = [base.__name__ for base in getattr(self.source, "__mro__", ())]
        if "TorchForecastingModel" in bases:
            return {"random_state": None, "n_epochs": None, "batch_size": None} | named
        return named

    @property
    def is_random(self) -> bool:
        """Whether it has an open `random_state` that does more than seed a forecaster's samples."""
        bases = getattr(self.source, "_core_class", object).__mro__
        declaring = [base for base in bases if "random_state" in inspect.get_annotations(base)]
        is_open = "random_state" in self.parameters.keys() - self.arguments.keys()
        return is_open and declaring != [Forecaster]

    @property
    def version(self) -> str:
        """A digest of the source of tsext, and of the package that holds the algorithm."""
        module = getattr(self.source, "_core_class", self.source).__module__
        sources = _source_digest("tsext") + _source_digest(module.partition(".")[0])
        return f"v{hashlib.sha256(sources).hexdigest()[:8]}"

    @property
    def label(self) -> str:
        """The name, with the user's arguments."""
        listed = ", ".join(f"{key}={value}" for key, value in self.arguments.items())
        return f"{self.name}({listed})" if listed else self.name

    @property
    def _takes_any_keyword(self) -> bool:
        return any(p.kind is p.VAR_KEYWORD for p in _signature(self.source))

    def with_params(self, params: Mapping[str, Any]) -> Self:
        """Add those of some values that the class takes; its own arguments come first."""
        taken = {key: repr(value) for key, value in params.items() if key in self.parameters}
        return dataclasses.replace(self, arguments={**taken, **self.arguments})

    def build(self, host: str) -> Any:
        """A new estimator."""
        arguments = self.arguments.items()
        return self.source(**{key: _evaluate(_expression(text), host) for key, text in arguments})


@functools.cache
def _source_digest(package: str) -> bytes:
    # A notebook's own classes have no file.
    file = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    paths = file.parent.rglob("*.py") if file.stem == "__init__" else filter(Path.is_file, [file])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()


def _signature(source: Any) -> list[inspect.Parameter]:
    if not inspect.isclass(source):
        return list(inspect.signature(source).parameters.values())
    # Darts' metaclass hides the constructor's signature from that of the class.
    return list(inspect.signature(source.__init__).parameters.values())[1:]


def _expression(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError as error:
        raise ValueError(
            f"Can't read {text!r}: {error.msg}. Write a model like Linear or 'Linear(alpha=1.0)'."
        ) from None


def _evaluate(node: ast.expr, host: str) -> Any:
    """Literals, and calls of classes by their import path."""
    if isinstance(node, ast.Call):
        keywords = {str(one.arg): _evaluate(one.value, host) for one in node.keywords}
        source = _find(ast.unparse(node.func), None, host)
        return source(*(_evaluate(one, host) for one in node.args), **keywords)
    if isinstance(node, ast.List | ast.Tuple):
        items = [_evaluate(one, host) for one in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    if isinstance(node, ast.Attribute):
        return _find(ast.unparse(node), None, host)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"Can't read the value {ast.unparse(node)}. Put text in quotes.") from None


def _find(name: str, task: str | None, host: str) -> Any:
    if "." in name:
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"Can't import {name}: {error}") from error
    plugins: dict[str, tuple[str, str]] = {}
    for one in registry.all_estimators():
        if task in (None, one.task) or one.task == "native":
            plugins |= {public: (own, public) for own, public in one.public_names.items()}
            if host in one.public_names:
                plugins[one.name] = host, one.public_names[host]
    if name not in plugins:
        hint = registry.did_you_mean(name, plugins)
        raise ValueError(
            f"There is no model {name!r} for the task {task or 'given'}. {hint} Name a host's own "
            "class by its path, such as darts.models.Theta."
        )
    return resolve(*plugins[name])
