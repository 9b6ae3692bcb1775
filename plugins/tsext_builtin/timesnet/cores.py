"""TimesNet's cores."""

from typing import TYPE_CHECKING

from tsext.core import Classifier, param
from tsext.nn import Loss, NeuralCore, NeuralDetector, NeuralForecaster, NeuralSupervised, Samples

if TYPE_CHECKING:
    from torch import nn

    from tsext_builtin.timesnet.network import Backbone

TINY = {"d_model": 4, "d_ff": 2, "n_layers": 1, "n_kernels": 2, "max_steps": 1}


class TimesNetCore(NeuralCore):
    """The parameters of the backbone, which every task shares."""

    d_model: int = param(16, "Width of the hidden sequence.", at_least=2, search=(16, 32, 64))
    d_ff: int = param(32, "Width between a block's convolutions.", at_least=1, search=(16, 32))
    n_layers: int = param(2, "Number of blocks.", at_least=1, search=(1, 2))
    n_periods: int = param(5, "Periods at which each block folds.", at_least=1, search=(3, 5))
    n_kernels: int = param(6, "Kernels, of sizes 1, 3, 5..., in a convolution.", at_least=1)
    dropout: float = param(0.1, "Share of embedded cells dropped.", at_least=0, below=1)

    def _backbone(self, n_channels: int, n_marks: int) -> "Backbone":
        from tsext_builtin.timesnet.network import Backbone

        return Backbone(
            n_channels,
            n_marks,
            d_model=self.d_model,
            d_ff=self.d_ff,
            n_layers=self.n_layers,
            n_periods=self.n_periods,
            n_kernels=self.n_kernels,
            dropout=self.dropout,
        )


class TimesNetForecaster(TimesNetCore, NeuralForecaster):
    """Forecast by folding a hidden sequence at its strongest periods and convolving the images.

    References
    ----------
    Wu, Hu, Liu, Zhou, Wang and Long, "TimesNet: Temporal 2D-Variation Modeling for General Time
    Series Analysis", ICLR 2023.
    """

    loss: Loss = "huber"
    linear_skip: bool = param(
        True, "Add a linear map from each channel's window to its forecast; not in the paper."
    )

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


class TimesNetClassifier(TimesNetCore, NeuralSupervised, Classifier):
    """Classify from TimesNet's whole hidden sequence."""

    d_model: int = 32
    n_periods: int = 3
    n_kernels: int = 3
    learning_rate: float = 1e-3

    default_epochs = 30
    test_params = (TINY, {**TINY, "n_periods": 1})

    def build_network(self) -> "nn.Module":
        from tsext_builtin.timesnet.network import ClassifierNetwork

        return ClassifierNetwork(self.length_, self.n_outputs, self._backbone(self.n_channels, 0))


class TimesNetDetector(TimesNetCore, NeuralDetector):
    """Score each step by how far TimesNet's reconstruction of its window lies from it.

    Unlike the paper's, the windows are not normalised one by one, which would hide a shifted level.
    """

    d_model: int = 32
    n_layers: int = 1
    n_periods: int = 3
    n_kernels: int = 3
    dropout: float = 0.0
    learning_rate: float = 5e-3

    test_params = ({**TINY, "window": 4, "causal": True}, {**TINY, "window": 6})

    def step_budget(self, samples: Samples) -> int:
        return 400

    def build_network(self) -> "nn.Module":
        from tsext_builtin.timesnet.network import ReconstructionNetwork

        n_channels = self.shape[1]
        return ReconstructionNetwork(n_channels, self._backbone(n_channels, 0))
