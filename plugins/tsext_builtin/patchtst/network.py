"""The PatchTST network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import WindowShape
from tsext.nn.layers import CovariateEffect, Dense, Dropout, pick, zeroed


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward layer, each followed by batch normalisation."""

    def __init__(self, d_model: int, d_ff: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        self.n_heads, self.dropout = n_heads, Dropout(dropout)
        self.project, self.join = Dense(d_model, 3 * d_model), Dense(d_model, d_model)
        self.widen, self.narrow = Dense(d_model, d_ff), Dense(d_ff, d_model)
        self.norms = nn.ModuleList(nn.BatchNorm1d(d_model) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        # As plain matrices, the layers' inputs need no views, each of which costs a backward step.
        (batch, length, width), rows = tokens.shape, tokens.flatten(0, 1)
        heads = self.project(rows).view(batch, length, 3, width).permute(2, 0, 3, 1)
        # With heads this narrow, products along the patches beat the fused attention kernel.
        query, key, value = heads.reshape(3, batch * self.n_heads, -1, length).contiguous()
        scale, nothing = query.shape[1] ** -0.5, query.new_zeros(())
        scores = torch.baddbmm(nothing, key.mT, query, beta=0, alpha=scale)
        joined = value.bmm(scores.softmax(dim=1)).view(batch, width, length).mT.reshape(-1, width)
        rows = self.norms[0](rows + self.dropout(self.join(joined)))
        inner = self.dropout(functional.gelu(self.widen(rows)))
        encoded: Tensor = self.norms[1](rows + self.dropout(self.narrow(inner)))
        return encoded.view(tokens.shape)


class PatchTSTNetwork(nn.Module):
    """One encoder for all channels, on what the covariates leave unexplained."""

    def __init__(
        self,
        shape: WindowShape,
        patch_length: int,
        stride: int,
        d_model: int,
        dropout: float,
        layers: Sequence[EncoderLayer],
    ) -> None:
        super().__init__()
        self.patch_length, self.stride = patch_length, stride
        n_patches = (shape.input_length - patch_length) // stride + 2
        self.embedding = nn.Linear(patch_length, d_model)
        self.positions = nn.Parameter(torch.empty(n_patches, d_model).uniform_(-0.02, 0.02))
        self.encoder = nn.Sequential(Dropout(dropout), *layers)
        self.head = Dense(n_patches * d_model, shape.output_length)
        self.effect = CovariateEffect(shape.n_future, shape.n_channels)
        self.lagged = None
        if shape.n_past:
            n_inputs = shape.input_length * shape.n_past
            self.lagged = zeroed(nn.Linear(n_inputs, shape.output_length * shape.n_channels))

    def forward(
        self, values: Tensor, past: Tensor, future: Tensor, channels: Tensor | None = None
    ) -> Tensor:
        before, after = self.effect(future).float().tensor_split([values.shape[1]], dim=1)
        if self.lagged is not None:
            after = after + self.lagged(past.flatten(1)).view(after.shape)
        windows = (values - pick(before, channels)).mT
        padded = functional.pad(windows, (0, self.stride), mode="replicate").flatten(0, 1)
        tokens = self.embedding(padded.unfold(1, self.patch_length, self.stride)) + self.positions
        chunks: Tensor = self.head(self.encoder(tokens).flatten(1))
        return chunks.view(*windows.shape[:2], -1).mT + pick(after, channels)
