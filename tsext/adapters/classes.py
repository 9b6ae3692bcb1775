"""Making a host's class, with a real signature and docstring, from a core."""

import contextlib
import copy
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

from tsext import persistence
from tsext.core import Core, Parameter


class Adapter:
    """The part of a host's class that holds a core and saves it."""

    _host: ClassVar[str]
    _core_class: ClassVar[Any]
    #: Constructor arguments that belong to the host, not to the core.
    _host_parameters: ClassVar[Sequence[Parameter]] = ()
    #: The attributes that `_restore` and the host's own methods make anew, and that are therefore
    #: not saved. Each class names its own.
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_core", "_parent_callback_ctx"})
    #: The docstring's example; `{name}` is the class and `{call}` makes a tiny instance.
    _example: ClassVar[str]

    @classmethod
    def _host_parameters_for(cls, core: type[Core]) -> Sequence[Parameter]:
        """Those of `_host_parameters` that a core has a use for."""
        return cls._host_parameters

    def _init_host(self) -> None:
        """Call the host's constructor; the parameters are already set."""
        super().__init__()

    def _is_trained(self) -> bool:
        return False

    def _require_fit(self) -> None:
        if not self._is_trained():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(
                f"This {type(self).__name__} has not been fitted yet. Call fit first."
            )

    def _fitted_state(self) -> dict[str, Any]:
        return vars(self)["_core"].fitted_attributes() if "_core" in vars(self) else {}

    def _core_params(self) -> dict[str, Any]:
        return {p.name: vars(self)[p.name] for p in self._core_class.parameters()}

    def _all_params(self) -> dict[str, Any]:
        return self._core_params() | {p.name: vars(self)[p.name] for p in self._host_parameters}

    def _new_core(self, **overrides: Any) -> Any:
        return self._core_class(**self._core_params() | overrides)

    def __getattr__(self, name: str) -> Any:
        """Show the core's fitted attributes, such as `history_`."""
        if name.endswith("_") and not name.startswith("_") and name in self._fitted_state():
            return self._fitted_state()[name]
        return object.__getattribute__(self, name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Unlike a saved model, a copy keeps its callbacks.
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __reduce_ex__(self, protocol: Any) -> Any:
        return persistence.reduce(self) or super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        params = self._all_params()
        made = vars(self._blank(params)).keys() | {
            name for base in type(self).__mro__ for name in vars(base).get("_rebuilt", ())
        }
        # An untrained estimator keeps them, as it may be on its way to a worker.
        if self._is_trained():
            params.pop("callbacks", None)
        core = vars(self).get("_core")
        return {
            "format": persistence.FORMAT_VERSION,
            "params": params,
            "fitted": None if core is None else core.fitted_state(),
            "host": self._saved(),
            "attributes": {name: vars(self)[name] for name in vars(self).keys() - made},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = persistence.upgrade(state, type(self))
        # The core's own upgrade may rename or change parameters too.
        own = dict(state["params"])
        params = {p.name: own.pop(p.name, p.default) for p in self._host_parameters}
        core = self._core_class.from_state(own, state["fitted"] or {})
        params |= {p.name: vars(core)[p.name] for p in core.parameters()}
        vars(self).update(vars(self._blank(params)))
        if state["fitted"] is not None:
            self._core = core
        self._restore(state["host"])
        vars(self).update(state["attributes"])

    def _saved(self) -> dict[str, Any]:
        """All that `_restore` needs besides the parameters and the core, as plain data."""
        return {}

    def _restore(self, saved: dict[str, Any]) -> None:
        """Set the adapter's and the host's attributes, on an estimator that was just made."""

    @classmethod
    def _blank(cls, params: dict[str, Any]) -> Any:
        """A new instance of the public class, whose constructor sets the host's attributes."""
        return next(base for base in cls.__mro__ if "_core_class" in vars(base))(**params)


@contextlib.contextmanager
def unchanged_on_failure(estimator: object) -> Iterator[None]:
    """Put the estimator's attributes back if the block fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def make_class(base: type[Adapter], core: type[Core], **attributes: Any) -> type[Any]:
    """Derive the public class of `core` from one of a host's adapters."""
    name, host_parameters = core.public_name(base._host), base._host_parameters_for(core)
    parameters = [*core.parameters(), *host_parameters]
    signature = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *keywords(parameters)]
    )

    def __init__(self: Adapter, *args: Any, **kwargs: Any) -> None:
        check_call(__init__, self, *args, **kwargs)
        vars(self).update({p.name: p.default for p in parameters} | kwargs)
        self._init_host()

    vars(__init__)["__signature__"] = signature
    __init__.__qualname__ = f"{name}.__init__"
    settings = ", ".join(f"{key}={value!r}" for key, value in core.test_params[0].items())
    example = base._example.format(name=name, call=f"{name}({settings})")
    attributes |= {
        "__init__": __init__,
        "__module__": f"tsext.{base._host}",
        "__doc__": docstring(core, parameters, example),
        "_core_class": core,
        "_host_parameters": host_parameters,
    }
    metaclass: Any = type(base)
    made: type[Any] = metaclass(name, (base,), attributes)
    return made


def publish_function(
    function: Callable[..., Any],
    core: type[Core],
    inputs: Sequence[str],
    host_parameters: Sequence[Parameter],
    example: str,
) -> Callable[..., Any]:
    """Wrap a function of `inputs` and keywords as the core's public one in Darts."""
    parameters, kind = (
        [*core.parameters(), *host_parameters],
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
    )

    def public(*args: Any, **kwargs: Any) -> Any:
        call = check_call(public, *args, **kwargs)
        return function(*call.args, **call.kwargs)

    positional = [inspect.Parameter(name, kind) for name in inputs]
    vars(public)["__signature__"] = inspect.Signature([*positional, *keywords(parameters)])
    public.__name__ = public.__qualname__ = core.public_name("darts")
    public.__module__ = "tsext.darts"
    public.__doc__ = docstring(core, parameters, example.format(name=public.__name__))
    return public


def check_call(function: Any, /, *args: Any, **kwargs: Any) -> inspect.BoundArguments:
    """Bind arguments to a generated signature, or say which keywords there are."""
    try:
        call: inspect.BoundArguments = function.__signature__.bind(*args, **kwargs)
    except TypeError as error:
        known = [
            p.name for p in function.__signature__.parameters.values() if p.kind is p.KEYWORD_ONLY
        ]
        raise TypeError(
            f"{function.__qualname__}: {error}. It takes these keywords: {', '.join(known)}."
        ) from None
    return call


def keywords(parameters: Sequence[Parameter]) -> list[inspect.Parameter]:
    """Keyword-only arguments for a signature."""
    kind = inspect.Parameter.KEYWORD_ONLY
    return [
        inspect.Parameter(p.name, kind, default=p.default, annotation=p.annotation)
        for p in parameters
    ]


def doc_sections(core: type[Core]) -> dict[str, str]:
    """A core's docstring by heading; the opening has none.

    It inherits the fitted attributes of all its bases, and the nearest one's references.
    """
    own, *inherited = (_split(cls.__doc__ or core.name()) for cls in core.__mro__)
    attributes: dict[str, str] = {}
    for sections in (own, *inherited):
        for entry in re.findall(r"^\S.*_ : .*(?:\n .*)+", sections.get("Attributes", ""), re.M):
            attributes.setdefault(entry.partition(" : ")[0], entry)
    references = next((one["References"] for one in (own, *inherited) if "References" in one), "")
    merged = own | {"Attributes": "\n".join(attributes.values()), "References": references}
    return {heading: merged[heading] for heading in sorted(merged) if merged[heading]}


def _split(docstring: str) -> dict[str, str]:
    parts = ["", *re.split(r"\n\n([A-Z][A-Za-z ]+)\n-{3,}\n", inspect.cleandoc(docstring))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def docstring(core: type[Core], parameters: Sequence[Parameter], example: str) -> str:
    """The core's docstring, with sections for the parameters and an example."""
    own = doc_sections(core)
    entries = [
        f"{p.name} : {p.allowed}, default={p.default!r}\n"
        + textwrap.indent(textwrap.fill(p.doc, 84), "    ")
        for p in parameters
    ]
    summary = own.pop("")
    sections = {"Parameters": "\n".join(entries), **own, "Examples": inspect.cleandoc(example)}
    headed = [f"{name}\n{'-' * len(name)}\n{text}" for name, text in sections.items() if text]
    return "\n\n".join([summary, *headed]) + "\n"
