"""Built-in plugins use only what the base classes publish, as an outside author must."""

import ast
import inspect
import sys
import textwrap

import pytest

import tsext
import tsext.core
import tsext.nn
from tsext.core import Core, Forecaster, published_members

EXPORTED = [*vars(tsext.core).values(), *vars(tsext.nn).values()]
BASES = [one for one in EXPORTED if isinstance(one, type) and issubclass(one, Core)]
BUILT_IN = {
    cls
    for estimator in tsext.all_estimators()
    for cls in estimator.source.__mro__
    if cls.__module__.startswith("tsext_builtin.")
}


def unpublished(bases):
    """The names that the bases define for themselves."""
    names = {name for base in bases for name in vars(base) if not name.endswith("__")}
    published = {name for base in bases for name in published_members(base)}
    return {name for name in names - published if name.startswith("_")}


def nodes(source):
    return ast.walk(ast.parse(textwrap.dedent(inspect.getsource(source))))


def trespasses(cls, bases):
    """The unpublished members that a class overrides, reads or calls."""
    used = {node.attr for node in nodes(cls) if isinstance(node, ast.Attribute)}
    return (used | set(vars(cls))) & unpublished(bases)


def test_built_in_classes_use_only_published_members():
    # A mixin meets further bases in the classes that use it.
    found = {
        (cls.__name__, name)
        for user in BUILT_IN
        for cls in BUILT_IN.intersection(user.__mro__)
        for name in trespasses(cls, [base for base in user.__mro__ if base in BASES])
    }
    assert len(BUILT_IN) > 80
    assert found == set()


def test_built_in_modules_reach_into_no_other_core():
    hidden = unpublished(BASES)
    found = {
        (module, node.attr)
        for module in list(sys.modules)
        if module.startswith("tsext_builtin.")
        for node in nodes(sys.modules[module])
        if isinstance(node, ast.Attribute) and node.attr in hidden
        if ast.unparse(node.value) not in ("self", "super()")
    }
    assert found == set()


class Trespasser(Forecaster):
    def _check_size(self, *arguments):
        pass

    def _fit(self, records, validation):
        self._check_train_lengths(records, validation)
        self.check_values(records[0])


def test_an_unpublished_member_is_noticed():
    assert trespasses(Trespasser, [Core, Forecaster]) == {"_check_size", "_check_train_lengths"}


@pytest.mark.parametrize("base", BASES, ids=lambda base: base.__name__)
def test_every_published_member_has_a_docstring(base):
    published = [published_members(one) for one in base.__mro__ if one in BASES]
    described = {name for members in published for name in members if members[name].__doc__}
    bare = [name for name in published_members(base) if name not in described]
    assert bare == []
