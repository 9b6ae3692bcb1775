"""TimesNet for forecasting."""

from typing import TYPE_CHECKING

from tsext.core import param
from tsext.nn import NeuralForecaster, Samples, linear_start_param
from tsext_builtin.timesnet.base import TINY, TimesNetCore

if TYPE_CHECKING:
    from torch import nn


class TimesNetForecaster(TimesNetCore, NeuralForecaster):
    """Forecast by folding a hidden sequence at its strongest periods and convolving the images."""

    linear_start: bool = linear_start_param()
    linear_skip: bool = param(
        True, "Add a linear map from each channel's window to its forecast; not in the paper."
    )

    default_loss = "huber"
    test_params = (
        {**TINY, "input_chunk_length": 4, "linear_skip": False},
        {**TINY, "input_chunk_length": 4, "output_chunk_length": 2},
    )

    def step_budget(self, samples: Samples) -> int:
        return 600

    def build_network(self) -> "nn.Module":
        from tsext_builtin.timesnet.network import ForecastNetwork

        shape = self.shape
        backbone = self._backbone(shape.n_channels, shape.n_past + shape.n_future)
        return ForecastNetwork(shape, backbone, linear_skip=self.linear_skip)
