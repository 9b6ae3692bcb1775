"""What the forward passes of Chronos-2 and Chronos-Bolt share."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from tsext_builtin.chronos.products import Precision, Product, after_relu, dense, product


def level_and_scale(context: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the standard deviation of the known values along the last axis."""
    level = context.nanmean(-1, keepdim=True).nan_to_num()
    scale = (context - level).square().nanmean(-1, keepdim=True).sqrt().nan_to_num(1.0)
    return level, torch.where(scale == 0, 1e-5, scale)


def normalized(hidden: Tensor, epsilon: float) -> Tensor:
    """RMS normalisation without its gain, which is folded into the matrix that follows."""
    norms = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True)
    factors: Tensor = (norms.square() / hidden.shape[-1] + epsilon).rsqrt()
    return hidden * factors


def attention_mask(is_seen: Tensor, dtype: torch.dtype) -> Tensor:
    """What is added to the scores, so that no token attends to an empty patch."""
    return torch.where(is_seen, 0, torch.finfo(dtype).min).to(dtype)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Unscaled attention on (batch, position, head, feature); the result has the heads joined."""
    query, key, value = (one.transpose(1, 2) for one in (query, key, value))
    attended = functional.scaled_dot_product_attention(query, key, value, mask, scale=1.0)
    return attended.transpose(1, 2).flatten(2)


def feed_forward(
    weights: Mapping[str, Tensor], layer: str, name: str, precision: Precision
) -> Product:
    """The two matrices of a layer's part `name`, with ReLU between them, on normalised tokens."""
    gain = weights[f"{layer}.layer_norm.weight"]
    widen = product(weights[f"{layer}.{name}.wi.weight"] * gain, precision)
    narrow = after_relu(weights[f"{layer}.{name}.wo.weight"], precision)
    return lambda x: narrow(widen(x))


def input_embedding(weights: Mapping[str, Tensor], precision: Precision) -> Product:
    """From patches to tokens."""
    # The values themselves pass through the outer layers, and bfloat16 keeps only three digits.
    # float32 would round differently in each batch size.
    widest = torch.float32 if weights["shared.weight"].is_mps else torch.float64
    return _residual_block(weights, "input_patch_embedding", widest, precision)


def output_embedding(weights: Mapping[str, Tensor]) -> Product:
    """From tokens to the quantiles of their steps."""
    return _residual_block(weights, "output_patch_embedding", torch.float32, "float32")


def _residual_block(
    weights: Mapping[str, Tensor], name: str, outer: torch.dtype, inner: Precision
) -> Product:
    hidden, residual = (
        dense(weights[f"{layer}.weight"], outer, weights[f"{layer}.bias"])
        for layer in (f"{name}.hidden_layer", f"{name}.residual_layer")
    )
    output = after_relu(weights[f"{name}.output_layer.weight"], inner)
    bias = weights[f"{name}.output_layer.bias"].clone()
    return lambda x: residual(x).float().add_(output(hidden(x))).add_(bias)
