"""A convolutional variational autoencoder for anomaly detection."""

from tsext import hookimpl
from tsext_builtin.vae.vae import VAE

__all__ = ["VAE"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the VAE."""
    return [VAE]
