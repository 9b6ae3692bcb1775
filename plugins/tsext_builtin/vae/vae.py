"""A convolutional variational autoencoder for anomaly detection."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tsext.core import param
from tsext.nn import NeuralDetector, Samples

if TYPE_CHECKING:
    from torch import Tensor, nn


_TINY = {"d_model": 4, "d_latent": 2, "max_steps": 1}


class VAE(NeuralDetector):
    """Score each step by how far a variational autoencoder's reconstruction lies from it.

    Scoring decodes the mean of the code, so scores are repeatable.

    References
    ----------
    Kingma and Welling, "Auto-Encoding Variational Bayes", ICLR 2014.
    """

    batch_size: int = 64
    learning_rate: float = 3e-3
    d_model: int = param(64, "Filters of each convolution.", at_least=1, search=(16, 32, 64))
    d_latent: int = param(
        16, "Numbers in a window's code.", at_least=1, at_most=100_000, search=(8, 16, 32)
    )
    beta: float = param(
        0.1, "Weight of the KL term, beside the window's summed squares.", at_least=0
    )

    test_params = ({**_TINY, "window": 4, "causal": True}, {**_TINY, "window": 6})

    def step_budget(self, samples: Samples) -> int:
        return 1000

    def build_network(self) -> "nn.Module":
        from tsext_builtin.vae.network import VAENetwork

        return VAENetwork(*self.shape, self.d_model, self.d_latent)

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from torch.nn.functional import mse_loss

        model: Any = network
        values = batch["values"]
        rebuilt, divergence = model.rebuild(values)
        total = mse_loss(rebuilt.float(), values, reduction="sum").add(divergence, alpha=self.beta)
        return total, total.new_tensor(values.numel())
