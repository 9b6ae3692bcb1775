"""Chronos-2's forward pass, rearranged for prediction. The makers' network is its test oracle.

A batch holds series of one length, as (series, variate, time), so attention across variates
never spans two series. Each normalisation's gain is folded into the matrix that follows it.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext_builtin.chronos import layers
from tsext_builtin.chronos.products import Precision, Product, float_type, product


class Chronos2Network(nn.Module):
    """Maps contexts and the known future to (series, channel, step, level) quantiles."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], precision: Precision
    ) -> None:
        super().__init__()
        self.settings, self.dtype = config["chronos_config"], float_type(precision)
        self.head_size, self.epsilon = config["d_kv"], config["layer_norm_epsilon"]
        self.n_heads = config["num_heads"]
        self.patch_size = self.settings["input_patch_size"]
        self.register = weights["shared.weight"][1:].clone()
        exponents = torch.arange(0, self.head_size, 2, device=self.register.device) / self.head_size
        self.frequencies = config["rope_theta"] ** -exponents
        self.final_gain = weights["encoder.final_layer_norm.weight"].clone()
        self.to_tokens = layers.input_embedding(weights, precision)
        self.to_quantiles = layers.output_embedding(weights)
        self.blocks = [
            _block(weights, f"encoder.block.{number}.layer", self.head_size, precision)
            for number in range(config["num_layers"])
        ]

    def forward(self, context: Tensor, future: Tensor, n_channels: int) -> Tensor:
        """Both lengths are whole patches, NaN is unknown, and the channels come first."""
        level, scale = layers.level_and_scale(context)
        scaled = (torch.cat([context, future], -1) - level) / scale
        tokens, is_seen = self._embed(scaled, context.shape[-1])
        n_outputs = future.shape[-1] // self.patch_size
        hidden = self._encode(tokens, is_seen, n_outputs)[:, :n_channels]
        hidden = functional.rms_norm(hidden, hidden.shape[-1:], self.final_gain, self.epsilon)
        patches = self.to_quantiles(hidden).unflatten(-1, (-1, self.patch_size))
        quantiles: Tensor = patches.mT.flatten(2, 3)
        quantiles = quantiles.sinh() if self.settings["use_arcsinh"] else quantiles
        return quantiles * scale[:, :n_channels, None] + level[:, :n_channels, None]

    def _embed(self, scaled: Tensor, n_past: int) -> tuple[Tensor, Tensor]:
        """A token for each patch, and whether others may attend to it."""
        scaled = scaled.asinh() if self.settings["use_arcsinh"] else scaled
        steps = torch.arange(scaled.shape[-1], device=scaled.device) - n_past
        unit = self.settings.get("time_encoding_scale") or self.settings["context_length"]
        features = (steps / unit).expand_as(scaled), scaled.nan_to_num(), (~scaled.isnan()).float()
        patches = [one.unflatten(-1, (-1, self.patch_size)) for one in features]
        tokens = self.to_tokens(torch.cat(patches, -1))
        split = n_past // self.patch_size
        register = self.register.expand(*tokens.shape[:2], -1, -1)
        tokens = torch.cat([tokens[:, :, :split], register, tokens[:, :, split:]], dim=2)
        is_seen = patches[2][:, :, :split].any(-1)
        return tokens, functional.pad(is_seen, (0, tokens.shape[2] - split), value=True)

    def _encode(self, hidden: Tensor, is_seen: Tensor, n_outputs: int) -> Tensor:
        angles = torch.arange(hidden.shape[2], device=hidden.device)[:, None] * self.frequencies
        rotations = torch.polar(torch.ones_like(angles), angles)[:, None, None]
        # A product is far quicker over long rows than over one head's features at a time.
        rotations = rotations.repeat(1, 2, self.n_heads, 1)
        mask = layers.attention_mask(is_seen, self.dtype)
        for block in self.blocks:
            # Nothing reads what the last block makes of the context.
            kept = slice(-n_outputs if block is self.blocks[-1] else 0, None)
            attended = self._across_time(block, hidden, mask, rotations, kept)
            hidden = hidden[:, :, kept].add_(attended)
            hidden += self._across_variates(block, hidden, mask[:, :, kept])
            hidden += block["feed_forward"](layers.normalized(hidden, self.epsilon))
        return hidden

    def _across_time(
        self,
        block: dict[str, Product],
        hidden: Tensor,
        mask: Tensor,
        rotations: Tensor,
        kept: slice,
    ) -> Tensor:
        projected = self._project(hidden, block["time_in"]).flatten(0, 1)
        pairs = torch.view_as_complex(projected[:, :, :2].float().unflatten(-1, (-1, 2)))
        query, key = torch.view_as_real(pairs * rotations).flatten(-2).to(self.dtype).unbind(2)
        attended = _attend(query[:, kept], key, projected[:, :, 2], mask.flatten(0, 1))
        return block["time_out"](attended.unflatten(0, hidden.shape[:2]))

    def _across_variates(self, block: dict[str, Product], hidden: Tensor, mask: Tensor) -> Tensor:
        if hidden.shape[1] == 1:
            return block["alone"](layers.normalized(hidden, self.epsilon))
        by_time = hidden.transpose(1, 2)
        query, key, value = self._project(by_time, block["group_in"]).flatten(0, 1).unbind(2)
        attended = _attend(query, key, value, mask.mT.flatten(0, 1))
        mixed = block["group_out"](attended.unflatten(0, by_time.shape[:2]))
        return mixed.transpose(1, 2)

    def _project(self, hidden: Tensor, multiply: Product) -> Tensor:
        """Queries, keys and values, on last axes of (3, head, feature)."""
        projected = multiply(layers.normalized(hidden, self.epsilon))
        return projected.view(*hidden.shape[:-1], 3, self.n_heads, self.head_size)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    return layers.attend(query, key, value, mask.contiguous()[:, None, None])


def _block(
    weights: Mapping[str, Tensor], name: str, head_size: int, precision: Precision
) -> dict[str, Product]:
    """The products of one encoder block."""

    def weight(layer: int, part: str) -> Tensor:
        return weights[f"{name}.{layer}.{part}.weight"]

    time, group = ([weight(layer, f"self_attention.{one}") for one in "qkvo"] for layer in (0, 1))
    time_gain, group_gain = (weight(layer, "layer_norm") for layer in (0, 1))
    # Rotary embedding turns feature i with feature i + half; side by side they are one complex.
    paired = [
        one.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2) for one in time[:2]
    ]
    matrices = {
        "time_in": torch.cat([*paired, time[2]]) * time_gain,
        "time_out": time[3],
        "group_in": torch.cat(group[:3]) * group_gain,
        "group_out": group[3],
        # A lone variate attends to itself alone, so its values go straight to the output.
        "alone": group[3] @ group[2] * group_gain,
    }
    products = {part: product(matrix, precision) for part, matrix in matrices.items()}
    return products | {"feed_forward": layers.feed_forward(weights, f"{name}.2", "mlp", precision)}
