"""Autoformer: decomposition and auto-correlation."""

from typing import TYPE_CHECKING

from tsext.core import param
from tsext.nn import NeuralForecaster, linear_start_param

if TYPE_CHECKING:
    from torch import nn


_TINY = {"input_chunk_length": 4, "d_model": 4, "d_ff": 4, "max_steps": 1, "encoder_layers": 1}


class Autoformer(NeuralForecaster):
    """An encoder and decoder that split trend from season and attend by auto-correlation.

    References
    ----------
    Wu, Xu, Wang and Long, "Autoformer: Decomposition Transformers with Auto-Correlation for
    Long-Term Series Forecasting", NeurIPS 2021.
    """

    learning_rate: float = 3e-3
    d_model: int = param(32, "Width of the hidden sequence.", at_least=2, search=(16, 32, 64))
    d_ff: int = param(64, "Width inside the feed-forward layers.", at_least=1, search=(64, 128))
    encoder_layers: int = param(
        2, "Layers in the encoder.", at_least=1, at_most=1000, search=(1, 2)
    )
    decoder_layers: int = param(1, "Layers in the decoder.", at_least=1, at_most=1000)
    window: int = param(25, "Width of the moving average that gives the trend; odd.", at_least=3)
    factor: float = param(3.0, "A sequence of T steps keeps factor * ln T delays.", above=0)
    dropout: float = param(0.05, "Share of cells dropped in training.", at_least=0, below=1)
    linear_start: bool = linear_start_param()

    test_params = (
        _TINY,
        {**_TINY, "output_chunk_length": 2, "window": 3, "normalization": "standard"},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window % 2 == 0:
            raise ValueError(
                f"The parameter 'window' of Autoformer must be odd. Got {self.window}."
            )

    def build_network(self) -> "nn.Module":
        from tsext_builtin.autoformer.network import AutoformerNetwork

        return AutoformerNetwork(
            self.shape,
            d_model=self.d_model,
            d_ff=self.d_ff,
            encoder_layers=self.encoder_layers,
            decoder_layers=self.decoder_layers,
            window=self.window,
            factor=self.factor,
            dropout=self.dropout,
        )
