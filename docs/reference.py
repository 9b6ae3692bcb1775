"""A MkDocs hook that writes the plugin authors' reference from the classes and their docstrings."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from mkdocs.structure.pages import Page

import tsext.core
import tsext.nn
from tsext.core import Core, published_members
from tsext.nn.likelihoods import Likelihood

EXPORTED = [vars(package)[name] for package in (tsext.core, tsext.nn) for name in package.__all__]
CLASSES = [one for one in EXPORTED if inspect.isclass(one) and one.__module__.startswith("tsext.")]


def on_page_markdown(markdown: str, *, page: Page, **_: object) -> str:
    """Add the generated parts to the reference page."""
    if page.file.src_uri != "base-classes.md":
        return markdown
    bases = [cls for cls in CLASSES if issubclass(cls, Core)]
    # This order puts each class after its first base, and next to its siblings.
    bases.sort(key=lambda base: [cls.__name__ for cls in reversed(base.__mro__)])
    data = [cls for cls in (*CLASSES, Likelihood) if cls not in bases]
    functions = [_entry(one.__name__, one) for one in EXPORTED if inspect.isfunction(one)]
    parts = ["## Base classes", *map(_section, bases), "## Data", *map(_section, data)]
    return "\n\n".join([markdown, *parts, "## Functions", *functions])


def _section(cls: type) -> str:
    package = ".".join(part for part in cls.__module__.split(".") if not part.startswith("_"))
    parents = [
        f"[{one.__name__}](#{one.__name__.lower()})" for one in cls.__bases__ if one in CLASSES
    ]
    origin = f"`{package}.{cls.__name__}`" + (f" extends {' and '.join(parents)}" * bool(parents))
    # An override without a docstring is described in its base.
    members = {name: one for name, one in published_members(cls).items() if one.__doc__}
    entries = {name: _entry(name, one, vars(cls)[name]) for name, one in members.items()}
    words = vars(cls).get("capability_words", {})
    return "\n\n".join(
        [
            f"### {cls.__name__}",
            f"{origin}.",
            _markdown(cls.__doc__ or ""),
            *_titled("Fields", _fields(cls)),
            *_titled("Parameters", _new_parameters(cls)),
            *_titled("Capabilities", (f"- `{word}`: {text}" for word, text in words.items())),
            *_titled("Declarations", _commented_attributes(cls)),
            *_titled("Hooks", (entries[name] for name in entries if name.startswith("_"))),
            *_titled("Public members", (entries[name] for name in entries if name[0] != "_")),
        ]
    )


def _entry(name: str, function: Callable[..., Any], member: object = None) -> str:
    """A list item with the signature, or a property's bare name, and the docstring."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    is_called = member is None or callable(member) or isinstance(member, classmethod)
    head = f"{name}{inspect.Signature(parameters)}" if is_called else name
    return f"- `{head}`: {textwrap.indent(_markdown(function.__doc__ or ''), '    ').lstrip()}"


def _fields(cls: type) -> list[str]:
    """A named tuple's fields, in order."""
    return [", ".join(f"`{name}`" for name in cls._fields)] if hasattr(cls, "_fields") else []


def _new_parameters(cls: type) -> list[str]:
    """The parameters that a base class adds to those of its own bases."""
    if not issubclass(cls, Core):
        return []
    bases = [base for base in cls.__bases__ if issubclass(base, Core)]
    inherited = {name for base in bases for name in base.parameter_names()}
    return [
        f"- `{one.name}={one.default!r}`: {one.doc}"
        for one in cls.parameters()
        if one.name not in inherited
    ]


def _commented_attributes(cls: type) -> list[str]:
    """The attributes that follow a ``#:`` comment."""
    found = re.findall(
        r"((?:^    #: .*\n)+)((?:^    \w+ ?[:=].*\n)+)", inspect.getsource(cls), re.M
    )
    return [
        "- `{}`: {}".format(
            "`, `".join(re.findall(r"^    (\w+)", lines, re.M)),
            " ".join(comment.replace("#:", "").split()),
        )
        for comment, lines in found
    ]


def _markdown(docstring: str) -> str:
    """A NumPy docstring with bold headings, and a list item for each entry under them."""
    opening, *sections = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.cleandoc(docstring))
    parts = [opening]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n .*)*)", body, re.M)
        parts += _titled(
            title,
            (
                f"- `{name}`"
                + f" ({kind})" * bool(kind)
                + f": {' '.join(text.split())}" * bool(text)
                for name, kind, text in entries
            ),
        )
    return "\n\n".join(parts)


def _titled(title: str, items: Iterable[str]) -> list[str]:
    listed = list(items)
    return [f"**{title}**", *listed] if listed else []
