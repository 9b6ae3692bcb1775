"""What TimesNet's tasks share."""

from typing import TYPE_CHECKING

from tsext.core import param
from tsext.nn import NeuralCore

if TYPE_CHECKING:
    from tsext_builtin.timesnet.network import Backbone


TINY = {"d_model": 4, "d_ff": 2, "n_layers": 1, "n_kernels": 2, "max_steps": 1}


class TimesNetCore(NeuralCore):
    """The parameters of the backbone, which every task shares.

    References
    ----------
    Wu, Hu, Liu, Zhou, Wang and Long, "TimesNet: Temporal 2D-Variation Modeling for General Time
    Series Analysis", ICLR 2023.
    """

    d_model: int = param(16, "Width of the hidden sequence.", at_least=2, search=(16, 32, 64))
    d_ff: int = param(32, "Width between a block's convolutions.", at_least=1, search=(16, 32))
    n_layers: int = param(2, "Number of blocks.", at_least=1, search=(1, 2))
    n_periods: int = param(
        5, "Periods at which each block folds.", at_least=1, at_most=1000, search=(3, 5)
    )
    n_kernels: int = param(
        6, "Kernels, of sizes 1, 3, 5..., in a convolution.", at_least=1, at_most=100
    )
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
