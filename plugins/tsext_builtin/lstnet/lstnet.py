"""LSTNet (Lai, Chang, Yang and Liu, SIGIR 2018)."""

from typing import TYPE_CHECKING, ClassVar

from tsext.core import Classifier, Regressor, Settings, param
from tsext.nn import NeuralCore, NeuralForecaster, NeuralSupervised, linear_start_param

if TYPE_CHECKING:
    from torch import nn

    from tsext_builtin.lstnet.network import Encoder


_TINY = {"d_model": 4, "max_steps": 1}


class LSTNetCore(NeuralCore):
    """The parameters of the network, which every task shares.

    References
    ----------
    Lai, Chang, Yang and Liu, "Modeling Long- and Short-Term Temporal Patterns with Deep Neural
    Networks", SIGIR 2018.
    """

    d_model: int = param(
        64, "Filters of the convolution, and units of the GRU.", at_least=1, search=(32, 64, 100)
    )
    kernel_size: int = param(
        6, "Width of the convolution.", at_least=1, at_most=10_000, search=(3, 6)
    )
    season_length: int | None = param(
        None,
        "The skip path's period. None is a forecaster's main season, if it finds one, and "
        "otherwise 24, or a third of the sequence if that is less.",
        at_least=1,
    )
    d_skip: int = param(5, "Units of the skip path's GRU.", at_least=1, at_most=100_000)
    window: int = param(24, "Last steps in the autoregressive term.", at_least=1)
    dropout: float = param(0.2, "Share of features dropped.", at_least=0, below=1)

    def _encoder(self, n_inputs: int, length: int, season: int | None = None) -> "Encoder":
        from tsext_builtin.lstnet.network import Encoder

        kernel_size = min(self.kernel_size, length)
        n_steps = length - kernel_size + 1
        period = self.season_length or season or max(1, min(24, n_steps // 3))
        if period > n_steps:
            raise ValueError(
                f"{self.name()} has {n_steps} steps after its convolution, fewer than the "
                f"season_length of {period}. Lower season_length or kernel_size."
            )
        return Encoder(n_inputs, self.d_model, kernel_size, period, self.d_skip, self.dropout)


class LSTNet(LSTNetCore, NeuralSupervised):
    """What the classifier and the regressor share."""

    learning_rate: float = 1e-3
    batch_size: int = 32
    validation_size: int | float = 0.1

    test_params: ClassVar[Settings] = (_TINY, {**_TINY, "kernel_size": 2, "window": 3})

    def build_network(self) -> "nn.Module":
        from tsext_builtin.lstnet.network import SeriesNetwork

        encoder = self._encoder(self.n_channels, self.length_)
        return SeriesNetwork(
            encoder, self.n_channels, min(self.window, self.length_), self.n_outputs
        )


class LSTNetClassifier(LSTNet, Classifier):
    """Classify by a convolution, a GRU, a GRU that skips whole periods, and a linear term."""


class LSTNetRegressor(LSTNet, Regressor):
    """Regress by a convolution, a GRU, a GRU that skips whole periods, and a linear term."""


class LSTNetForecaster(LSTNetCore, NeuralForecaster):
    """Forecast by a convolution, a GRU, a GRU that skips whole periods, and a linear term."""

    learning_rate: float = 2e-3
    window: int = param(
        168, "Last steps in the autoregressive term, or all if there are fewer.", at_least=1
    )
    linear_start: bool = linear_start_param()

    test_params = (
        {**_TINY, "input_chunk_length": 4, "kernel_size": 2, "window": 3, "likelihood": "gaussian"},
        {**_TINY, "input_chunk_length": 4, "output_chunk_length": 2, "validation_size": 0},
    )

    @property
    def starts_as_baseline(self) -> bool:
        return True

    def build_network(self) -> "nn.Module":
        from tsext_builtin.lstnet.network import ForecastNetwork

        length, _, n_channels, n_past, n_future = self.shape
        season = next((one for one in self.seasons_ if 2 * one + self.kernel_size <= length), None)
        encoder = self._encoder(n_channels + n_past + n_future, length, season)
        window = min(self.window, length)
        return ForecastNetwork(self.shape, encoder, window, from_last_value=not self.linear_map_)
