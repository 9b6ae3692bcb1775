"""Each built-in's docstring has its fitted attributes and a reference, in both hosts."""

import ast
import functools
import inspect
import re

import pytest

import tsext
from tsext.adapters.namespace import resolve

BUILT_IN = [one for one in tsext.all_estimators() if one.package == "tsext"]


@functools.cache
def assigned_in(cls):
    return {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(cls)))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and re.fullmatch(r"self\.[a-z]\w*_", ast.unparse(node))
    }


@pytest.mark.parametrize("estimator", BUILT_IN, ids=lambda one: one.public_names["sktime"])
def test_docstring_has_the_fitted_attributes_and_a_reference(estimator):
    bases = [cls for cls in estimator.source.__mro__ if cls.__module__.startswith("tsext")]
    fitted = set().union(*map(assigned_in, bases))
    for host, name in estimator.public_names.items():
        text = resolve(host, name).__doc__
        listed = re.findall(r"^(\w+_(?:, \w+_)*) : ", text, re.MULTILINE)
        assert fitted - set(", ".join(listed).split(", ")) == set()
        assert re.search(r"\nReferences\n-+\n\w", text)
