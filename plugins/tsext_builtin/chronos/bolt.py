"""Chronos-Bolt's forward pass, rearranged for prediction. The makers' is its test oracle."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext_builtin.chronos import layers
from tsext_builtin.chronos.products import Precision, dense, float_type, product

Weights = Mapping[str, Tensor]


class BoltNetwork(nn.Module):
    """Called as `Chronos2Network` is. Each channel is a series of its own."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, precision: Precision) -> None:
        super().__init__()
        # The defaults are T5's.
        self.epsilon = config.get("layer_norm_epsilon", 1e-6)
        self.farthest = config.get("relative_attention_max_distance", 128)
        self.settings, self.dtype = config["chronos_config"], float_type(precision)
        self.start, self.register = weights["shared.weight"].clone()
        table = weights["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        self.by_distance, n_heads = table.T.to(self.dtype, copy=True), config["num_heads"]
        self.to_tokens = layers.input_embedding(weights, precision)
        self.to_quantiles = layers.output_embedding(weights)
        self.encoder = [
            _EncoderBlock(weights, f"encoder.block.{number}.layer", precision, self.epsilon)
            for number in range(config["num_layers"])
        ]
        self.decoder = [
            _DecoderBlock(weights, f"decoder.block.{number}.layer", n_heads, self.epsilon)
            for number in range(config.get("num_decoder_layers") or config["num_layers"])
        ]
        self.final_gain = weights["decoder.final_layer_norm.weight"].clone()

    def forward(self, context: Tensor, future: Tensor, n_channels: int) -> Tensor:
        level, scale = layers.level_and_scale(context)
        scaled, size = ((context - level) / scale).flatten(0, 1), self.settings["input_patch_size"]
        padded = functional.pad(scaled, (-scaled.shape[1] % size, 0), value=torch.nan)
        patches = padded.unflatten(1, (-1, size))
        is_known = ~patches.isnan()
        tokens = self.to_tokens(torch.cat([patches.nan_to_num(), is_known], dim=2))
        tokens = torch.cat([tokens, self.register.expand(len(tokens), 1, -1)], dim=1)
        is_seen = functional.pad(is_known.any(2), (0, 1), value=True)
        mask = layers.attention_mask(is_seen, self.dtype)[:, None]
        bias = mask[:, None] + self._position_bias(tokens.shape[1])
        for encode in self.encoder:
            encode(tokens, bias)
        tokens, hidden = layers.normalized(tokens, self.epsilon), self.start.repeat(len(tokens), 1)
        for decode in self.decoder:
            decode(hidden, tokens, mask)
        quantiles = self.to_quantiles(layers.normalized(hidden, self.epsilon) * self.final_gain)
        quantiles = quantiles.view(*context.shape[:2], len(self.settings["quantiles"]), -1).mT
        return quantiles * scale[..., None] + level[..., None]

    def _position_bias(self, length: int) -> Tensor:
        """(head, query, key) scores. Near distances have a bucket each, and far ones share."""
        positions = torch.arange(length, device=self.by_distance.device)
        ahead, each_way = positions - positions[:, None], self.by_distance.shape[1] // 2
        distances, near = ahead.abs(), each_way // 2
        share = (distances.clamp(min=near) / near).log() / math.log(self.farthest / near)
        buckets = distances.clamp(max=near) + (share * (each_way - near)).long()
        return self.by_distance[:, buckets.clamp(max=each_way - 1) + each_way * (ahead > 0)]


class _EncoderBlock:
    def __init__(self, weights: Weights, name: str, precision: Precision, epsilon: float) -> None:
        query, key, value, output = _attention(weights, f"{name}.0.SelfAttention")
        joined = torch.cat([query, key, value]) * weights[f"{name}.0.layer_norm.weight"]
        self.project, self.join = product(joined, precision), product(output, precision)
        self.feed_forward = layers.feed_forward(weights, f"{name}.1", "DenseReluDense", precision)
        self.epsilon = epsilon

    def __call__(self, tokens: Tensor, bias: Tensor) -> None:
        heads = self.project(layers.normalized(tokens, self.epsilon))
        query, key, value = heads.unflatten(2, (3, bias.shape[1], -1)).unbind(2)
        tokens += self.join(layers.attend(query, key, value, bias))
        tokens += self.feed_forward(layers.normalized(tokens, self.epsilon))


class _DecoderBlock:
    """The decoder has one token. So it applies the keys' and values' matrices on its own side."""

    def __init__(self, weights: Weights, name: str, n_heads: int, epsilon: float) -> None:
        own_gain, gain = (weights[f"{name}.{layer}.layer_norm.weight"] for layer in range(2))
        *_, value, output = _attention(weights, f"{name}.0.SelfAttention")
        self.alone = dense(output @ value * own_gain, torch.float32)
        query, key, value, output = _attention(weights, f"{name}.1.EncDecAttention")
        self.query, self.join = dense(query * gain, torch.float32), dense(output, torch.float32)
        self.keys, self.values = (
            one.unflatten(0, (n_heads, -1)) * weights["encoder.final_layer_norm.weight"]
            for one in (key, value)
        )
        self.feed_forward = layers.feed_forward(weights, f"{name}.2", "DenseReluDense", "float32")
        self.epsilon = epsilon

    def __call__(self, hidden: Tensor, tokens: Tensor, mask: Tensor) -> None:
        hidden += self.alone(layers.normalized(hidden, self.epsilon))
        query = self.query(layers.normalized(hidden, self.epsilon))
        probes = torch.einsum("bhk,hkd->bhd", query.unflatten(1, (len(self.keys), -1)), self.keys)
        attended = (probes @ tokens.mT + mask).softmax(2) @ tokens
        hidden += self.join(torch.einsum("bhd,hkd->bhk", attended, self.values).flatten(1))
        hidden += self.feed_forward(layers.normalized(hidden, self.epsilon))


def _attention(weights: Weights, name: str) -> list[Tensor]:
    return [weights[f"{name}.{one}.weight"] for one in "qkvo"]
