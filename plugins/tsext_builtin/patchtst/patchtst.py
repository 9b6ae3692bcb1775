"""PatchTST: a Transformer over patches of each channel."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tsext.core import Normalization, param
from tsext.nn import NeuralForecaster, linear_start_param

if TYPE_CHECKING:
    from torch import Tensor, nn

_TINY = {"input_chunk_length": 4, "d_model": 4, "d_ff": 4, "n_heads": 2, "max_steps": 1}


class PatchTST(NeuralForecaster):
    """A Transformer encoder whose tokens are short stretches of one channel's window.

    References
    ----------
    Nie, Nguyen, Sinthong and Kalagnanam, "A Time Series is Worth 64 Words: Long-term Forecasting
    with Transformers", ICLR 2023.
    """

    normalization: Normalization = "standard"
    learning_rate: float = 3e-3
    patch_length: int = param(
        16,
        "Steps in a patch; at most half of the window is taken.",
        at_least=1,
        at_most=1_000_000,
        search=(8, 16),
    )
    stride: int | None = param(
        None,
        "Steps from one patch to the next. None takes half a patch.",
        at_least=1,
        at_most=1_000_000,
    )
    d_model: int = param(16, "Width of a token.", at_least=1, search=(16, 64))
    d_ff: int = param(128, "Width inside the feed-forward layers.", at_least=1)
    n_heads: int = param(
        4, "Attention heads; they must divide `d_model`.", at_least=1, at_most=1000
    )
    n_layers: int = param(3, "Layers in the encoder.", at_least=1, search=(1, 3))
    dropout: float = param(
        0.3, "Share of cells dropped in training.", at_least=0, below=1, search=(0.1, 0.3)
    )
    linear_start: bool = linear_start_param()

    test_params = (
        {**_TINY, "n_layers": 2, "patch_length": 1},
        {**_TINY, "n_layers": 1, "output_chunk_length": 2},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.d_model % self.n_heads:
            raise ValueError(
                f"The parameter 'n_heads' of {self.name()} must divide d_model={self.d_model}. "
                f"Got {self.n_heads}."
            )

    def build_network(self) -> "nn.Module":
        from tsext_builtin.patchtst.network import EncoderLayer, PatchTSTNetwork

        sizes = self.d_model, self.d_ff, self.n_heads, self.dropout
        layers = [EncoderLayer(*sizes) for _ in range(self.n_layers)]
        length = max(1, min(self.patch_length, self.shape.input_length // 2))
        stride = min(self.stride or max(1, length // 2), length)
        return PatchTSTNetwork(self.shape, length, stride, self.d_model, self.dropout, layers)

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.layers import subsample_channels

        return super().batch_loss(network, subsample_channels(batch))
