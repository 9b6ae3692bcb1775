"""What the searches of all tasks record of a trial, and ask about a model."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

from tsext.core import FloatArray
from tsext.nn import NeuralCore

#: Parameters of a model, and any preprocessing that its search knows.
Choices = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """One trial: errors if it succeeded, and otherwise why not."""

    model: str
    choices: Choices
    seconds: float
    errors: FloatArray | None = None
    failure: str = ""
    loss: float = math.nan

    def failed(self, error: Exception) -> Self:
        """The same trial, ruled out by an error."""
        failure = f"{type(error).__name__}: {error}"
        return dataclasses.replace(self, errors=None, failure=failure, loss=math.nan)


def taken(model: type[Any], offers: Mapping[str, Any]) -> Choices:
    """Those of some settings for which a model has a parameter."""
    names = model.parameter_names()
    return {name: value for name, value in offers.items() if name in names}


def is_timed(model: type[Any]) -> bool:
    """Whether a model can be told how long to train."""
    return issubclass(model, NeuralCore)
