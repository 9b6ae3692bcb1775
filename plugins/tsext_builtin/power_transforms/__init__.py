"""Power transforms, which steady the variance."""

from tsext import hookimpl
from tsext_builtin.power_transforms.box_cox import BoxCoxTransformer
from tsext_builtin.power_transforms.log import LogTransformer
from tsext_builtin.power_transforms.yeo_johnson import YeoJohnsonTransformer

__all__ = ["BoxCoxTransformer", "LogTransformer", "YeoJohnsonTransformer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the transformers."""
    return [LogTransformer, BoxCoxTransformer, YeoJohnsonTransformer]
