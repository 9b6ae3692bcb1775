"""Differencing, scaling by the mean, and rounding counts."""

from tsext import hookimpl
from tsext_builtin.simple_transforms.count_postprocessor import CountPostprocessor
from tsext_builtin.simple_transforms.differencer import Differencer
from tsext_builtin.simple_transforms.mean_normalizer import MeanNormalizer

__all__ = ["CountPostprocessor", "Differencer", "MeanNormalizer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the transformers."""
    return [Differencer, MeanNormalizer, CountPostprocessor]
