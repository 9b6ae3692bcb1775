"""Every network of the registry, with each kind of cell, likelihood and loss that it offers."""

import itertools
import typing

import pytest

from selection import FITTED_TASKS, drivers, name_of
from tsext_builtin.nas.architecture import OPERATIONS, READOUTS, STEMS

KINDS = ("cell", "likelihood", "loss", "architecture")
_NODES = "".join(
    f"x{number + 1} = {name}(x{number}{', 3' * len(sizes)}) + identity(x0)\n"
    for number, (name, sizes) in enumerate(OPERATIONS.items())
)
# Each has every operation of NAS's space, and together they have every stem and readout.
_ARCHITECTURES = {
    readout: f"stem {stem}\nattention\nblock\n{_NODES}readout {readout}"
    for stem, readout in zip(itertools.cycle(STEMS), READOUTS)
}


def _options(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return typing.get_args(annotation)
    return [option for part in typing.get_args(annotation) for option in _options(part)]


def variants(kinds=KINDS):
    """(driver, settings) cases: the tiny settings, and one change to them at a time."""
    cases = []
    for driver in drivers(*FITTED_TASKS, takes="mixed_precision"):
        trains = {"fine_tune": True, "max_steps": 1} if driver.can("zero_shot") else {}
        cases.append(pytest.param(driver, trains, id=name_of(driver)))
        if driver.estimator.name == "NAS" and "architecture" in kinds:
            cases += [
                pytest.param(driver, {"architecture": text}, id=f"{name_of(driver)}-{name}")
                for name, text in _ARCHITECTURES.items()
            ]
        cases += [
            pytest.param(driver, {parameter.name: option}, id=f"{name_of(driver)}-{option}")
            for parameter in driver.core.parameters()
            if parameter.name in kinds
            for option in _options(parameter.annotation)
            if option != driver.params().get(parameter.name, parameter.default)
        ]
    return cases


def sample_for(driver, settings):
    """The driver's data, as counts if the likelihood needs them."""
    is_counts = settings.get("likelihood") == "negative_binomial"
    return driver.sample().round() if is_counts else driver.sample()
