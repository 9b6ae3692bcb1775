"""Parameters and capabilities are inherited and checked as they are written."""

import dataclasses
import inspect

import pytest

import tsext
from tsext.core import Core, Forecaster, LocalForecaster, Transformer, param

CORES = [one.source for one in tsext.all_estimators() if issubclass(one.source, Core)]


class Base(Core):
    size: int = param(1, "The base's.", at_least=1)


class Mixin(Base):
    other: int = param(0, "Another.")


class Task(Base):
    size: int = param(2, "The task's.", at_least=2)


class Both(Mixin, Task):
    pass


def test_a_mixin_does_not_hide_what_a_later_base_declares():
    size = Both.parameters()[0]
    assert (size.name, size.default, size.doc, Both().size) == ("size", 2, "The task's.", 2)
    assert (Base().size, Mixin().size) == (1, 1)
    assert dataclasses.replace(Both(size=5), other=1).size == 5
    with pytest.raises(ValueError, match="at least 2"):
        Both(size=1)


def test_a_plain_value_changes_the_default_alone():
    class Plain(Both):
        size = 3

    size = Plain.parameters()[0]
    assert (Plain().size, size.default, size.doc) == (3, 3, "The task's.")


@pytest.mark.parametrize("core", CORES, ids=lambda core: core.__name__)
def test_each_field_comes_from_the_first_class_that_declares_it(core):
    signature = inspect.signature(core).parameters
    for parameter in core.parameters():
        declared = [
            base.__dataclass_fields__[parameter.name]
            for base in core.__mro__
            if parameter.name in inspect.get_annotations(base)
        ]
        assert parameter.default == signature[parameter.name].default == declared[0].default
        assert parameter.doc == next(field.metadata["doc"] for field in declared if field.metadata)


def test_a_misspelt_capability_fails_with_a_suggestion():
    with pytest.raises(ValueError, match=r"Mine.*'invertable'. Did you mean 'invertible'\?"):

        class Mine(Transformer):
            capabilities = frozenset({"causal", "invertable"})


def test_a_word_belongs_to_the_base_that_lists_it():
    class Joint(Core):
        capabilities = frozenset({"joint"})

    class Local(Joint, LocalForecaster):
        pass

    assert Local.known_capabilities()["joint"] == "One model covers all columns of a series."
    with pytest.raises(ValueError, match="unknown capability 'joint'"):

        class Global(Joint, Forecaster):
            pass
