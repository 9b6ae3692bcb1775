"""InceptionTime (Ismail Fawaz and others, Data Mining and Knowledge Discovery 34, 2020)."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tsext.core import Cases, Classifier, FloatArray, Regressor, Settings, param
from tsext.nn import NeuralSupervised

if TYPE_CHECKING:
    from torch import nn


_TINY = {"d_model": 4, "n_layers": 1, "kernel_size": 4, "max_steps": 1, "n_estimators": 1}


class InceptionTime(NeuralSupervised):
    """The parameters and logic that the classifier and the regressor share.

    References
    ----------
    Ismail Fawaz and others, "InceptionTime: Finding AlexNet for Time Series Classification", Data
    Mining and Knowledge Discovery 34, 2020.
    """

    mixed_precision: bool | None = True
    learning_rate: float = 1e-3
    n_estimators: int = 5
    d_model: int = param(
        32, "Filters in each of a module's four branches.", at_least=1, search=(16, 32)
    )
    n_layers: int = param(
        6, "Inception modules; every third gets a shortcut.", at_least=1, search=(3, 6)
    )
    kernel_size: int = param(
        40,
        "Width of the longest filters; the others have a half and a quarter.",
        at_least=4,
        at_most=10_000,
        search=(20, 40),
    )

    exposed: ClassVar[tuple[str, ...]] = ("class_activation_maps",)
    step_range = (400, 1000)
    test_params: ClassVar[Settings] = (
        _TINY,
        {**_TINY, "d_model": 2, "n_layers": 3, "n_estimators": 2},
    )

    def build_network(self) -> "nn.Module":
        from tsext_builtin.inceptiontime.network import InceptionNetwork

        sizes = self.d_model, self.n_layers, self.kernel_size
        return InceptionNetwork(self.n_channels, self.n_outputs, *sizes)

    def class_activation_maps(self, cases: Cases) -> list[FloatArray]:
        """For each series, a (time, class) array of each step's evidence for each class.

        Its mean over time is the class's logit, averaged over the networks. A regressor has one
        column, in the standardised target's units.
        """
        maps = Cases.of(self.run_members(lambda member: member.by_step, cases).mean(axis=0))
        lengths = enumerate(cases.lengths.tolist())
        return [maps.take(np.array([number])).resampled(length)[0] for number, length in lengths]


class InceptionTimeClassifier(InceptionTime, Classifier):
    """An ensemble of deep networks that convolve at three widths in every layer."""


class InceptionTimeRegressor(InceptionTime, Regressor):
    """InceptionTime's ensemble with one output, trained on the squared error."""
