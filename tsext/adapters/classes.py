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
    #: The docstring's example; `{name}` is the class and `{call}` makes a tiny instance.
    _example: ClassVar[str]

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
        params, host = self._core_params(), dict(vars(self))
        core = host.pop("_core", None)
        # An untrained estimator keeps them, as it may be on its way to a worker.
        if self._is_trained():
            params.pop("callbacks", None)
        return {
            "format": persistence.FORMAT_VERSION,
            "params": params,
            "fitted": None if core is None else core.fitted_state(),
            "host": {name: host[name] for name in host if name not in self._core_params()},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = persistence.upgrade(state, type(self).__name__)
        vars(self).update({p.name: p.default for p in self._core_class.parameters()})
        vars(self).update(state["params"], **state["host"])
        if state["fitted"] is not None:
            self._core = self._core_class.from_state(self._core_params(), state["fitted"])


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
    name, parameters = core.public_name(base._host), [*core.parameters(), *base._host_parameters]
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


def docstring(core: type[Core], parameters: Sequence[Parameter], example: str) -> str:
    """The core's docstring, with sections for the parameters and an example."""
    text = inspect.cleandoc(core.__doc__ or core.name())
    summary, *sections = re.split(r"\n\n(?=[A-Z][A-Za-z ]+\n-{3,}\n)", text)
    entries = [
        f"{p.name} : {p.allowed}, default={p.default!r}\n"
        + textwrap.indent(textwrap.fill(p.doc, 84), "    ")
        for p in parameters
    ]
    table = ["Parameters\n----------\n" + "\n".join(entries)] if entries else []
    examples = "Examples\n--------\n" + inspect.cleandoc(example)
    return "\n\n".join([summary, *table, *sections, examples]) + "\n"
