"""Products with a fixed (output, input) matrix, by the quickest kernel for each precision.

bfloat16 and int8 magnify a change in the last digit of their input. So what comes before them has
to round each row alike in a batch of any size, which a dense float32 product does not.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
from scipy.linalg import hadamard
from torch import Tensor
from torch.nn import functional

Precision = Literal["float32", "bfloat16", "int8"]
Product = Callable[[Tensor], Tensor]


def has_int8(device: torch.device) -> bool:
    """Whether oneDNN has quick kernels for 8-bit products on the device."""
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and bool(torch.backends.mkldnn.is_available())


def float_type(precision: Precision) -> torch.dtype:
    """The type that products return."""
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def product(weight: Tensor, precision: Precision) -> Product:
    """`linear` with this weight."""
    return Int8Product(weight) if precision == "int8" else dense(weight, float_type(precision))


def after_relu(weight: Tensor, precision: Precision) -> Product:
    """ReLU, which may overwrite its input, and then `linear` with this weight."""
    if weight.is_cpu and precision != "bfloat16":
        return SparseProduct(weight)
    multiply = product(weight, precision)
    return lambda x: multiply(x.relu_())


def dense(weight: Tensor, dtype: torch.dtype, bias: Tensor | None = None) -> Product:
    """`linear` in this type."""
    matrix = weight.to(dtype, copy=True)
    offset = None if bias is None else bias.to(dtype, copy=True)
    # On strided rows, torch would make many thin products.
    return lambda x: functional.linear(x.to(dtype).contiguous(), matrix, offset)


class SparseProduct:
    """The sum over the positive inputs alone, which in a trained network are about a tenth."""

    def __init__(self, weight: Tensor) -> None:
        self.rows = weight.T.clone(memory_format=torch.contiguous_format)

    def __call__(self, x: Tensor) -> Tensor:
        values, width = x.float().numpy().ravel(), x.shape[-1]
        places = np.flatnonzero(values > 0)
        starts = np.searchsorted(places, np.arange(0, len(values), width))
        columns, offsets, factors = map(torch.from_numpy, (places % width, starts, values[places]))
        sums = functional.embedding_bag(
            columns, self.rows, offsets, mode="sum", per_sample_weights=factors
        )
        return sums.view(*x.shape[:-1], -1)


class Int8Product:
    """A product of whole numbers, with a scale for each row of the input and of the weight."""

    # Without VNNI, pairs of products are added in 16 bits, which 8-bit weights would overflow.
    _LARGEST_INPUT, _LARGEST_WEIGHT, _ZERO = 127, 63, 128
    # From this width on, inputs are mixed in groups, so that no outlier sets the scale of a row.
    _MIXING_PAYS, _GROUP = 512, 64

    def __init__(self, weight: Tensor) -> None:
        # The inputs take half of each column's size, so that small columns keep their digits.
        self.balance = weight.norm(dim=0).sqrt().clamp(min=1e-12)
        weight, width, self.mixer = weight / self.balance, weight.shape[1], None
        if width >= self._MIXING_PAYS:
            self.mixer = torch.tensor(hadamard(math.gcd(width, self._GROUP)), dtype=torch.float32)
            weight = _mixed(weight, self.mixer) / len(self.mixer)
        scales = _largest(weight) / self._LARGEST_WEIGHT
        packed = torch.ops.onednn.qlinear_prepack((weight / scales).round().to(torch.int8), None)
        self.weight = packed, scales.flatten(), torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2) * self.balance
        unit = rows.new_ones(())
        if self.mixer is not None:
            # Sums of such whole numbers are exact in float32, and so the same in any order.
            unit = torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp_(min=1e-30) / 2**20
            rows = _mixed(rows.div_(unit).round_(), self.mixer)
        scales = _largest(rows) / self._LARGEST_INPUT
        whole = rows.div_(scales).add_(self._ZERO + 0.5).to(torch.uint8)
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, self._ZERO, *self.weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return sums.mul_(scales * unit).view(*x.shape[:-1], -1)


def _mixed(rows: Tensor, mixer: Tensor) -> Tensor:
    return (rows.reshape(-1, len(mixer)) @ mixer).view(rows.shape)


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(1, keepdim=True).clamp_(min=1e-30)
