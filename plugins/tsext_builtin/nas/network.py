"""The network of a cell architecture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import WindowShape
from tsext.nn.layers import CovariateEffect, Dense, Dropout, as_image, as_sequence, zeroed
from tsext.nn.recurrent import GRU, LSTM
from tsext_builtin.nas.architecture import OPERATIONS, Architecture, Block, Branch

_WIDTH = 64
_STEM_KERNEL = 7
# The readout 'segments' keeps this many features of each of this many stretches of time.
_SEGMENT_WIDTH, _N_SEGMENTS = 16, 24


class _Recurrent(nn.Module):
    def __init__(self, cell: type[GRU | LSTM], n_inputs: int, units: int) -> None:
        super().__init__()
        self.cells = cell(n_inputs, units, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        states: Tensor = self.cells(x)[0]
        return states


class _Convolution(nn.Module):
    def __init__(self, n_inputs: int, units: int, kernel: int, *, is_separable: bool) -> None:
        super().__init__()
        outputs, groups = (n_inputs, n_inputs) if is_separable else (units, 1)
        self.filters = nn.Conv2d(n_inputs, outputs, (1, kernel), padding="same", groups=groups)
        self.mix = Dense(n_inputs, units) if is_separable else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        mixed: Tensor = self.mix(as_sequence(self.filters(as_image(x))))
        return mixed.relu()


def _operation(branch: Branch, n_inputs: int) -> nn.Module:
    match branch.operation, branch.sizes:
        case "gru" | "lstm", (units,):
            return _Recurrent(GRU if branch.operation == "gru" else LSTM, n_inputs, units)
        case _, (units, kernel):
            return _Convolution(n_inputs, units, kernel, is_separable=branch.operation != "conv")
    return nn.Identity()


class _Cell(nn.Module):
    """A block's input and nodes side by side. A node is as wide as its widest branch."""

    def __init__(self, block: Block) -> None:
        super().__init__()
        self.block, self.widths, self.operations = block, [_WIDTH], nn.ModuleList()
        for node in block:
            self.operations += [_operation(one, self.widths[one.source]) for one in node]
            self.widths.append(max((*one.sizes, self.widths[one.source])[0] for one in node))

    def forward(self, x: Tensor) -> Tensor:
        outputs, operations = [x], iter(self.operations)
        for node, width in zip(self.block, self.widths[1:], strict=True):
            terms = [next(operations)(outputs[branch.source]) for branch in node]
            first, *rest = (functional.pad(term, (0, width - term.shape[2])) for term in terms)
            outputs.append(sum(rest, first))
        return torch.cat(outputs, dim=2)


class _Readout(nn.Module):
    """Reduce (batch, time, width) features to (batch, `n_outputs`)."""

    def __init__(self, kind: str, width: int) -> None:
        super().__init__()
        self.kind, self.n_outputs = kind, width
        if kind == "segments":
            self.narrow, self.n_outputs = Dense(width, _SEGMENT_WIDTH), _SEGMENT_WIDTH * _N_SEGMENTS

    def forward(self, x: Tensor) -> Tensor:
        match self.kind:
            case "mean":
                return x.mean(dim=1)
            case "max":
                return x.amax(dim=1)
            case "last":
                return x[:, -1]
        # A step counts in every segment that it overlaps, so that none is empty.
        length = x.shape[1]
        steps = torch.arange(length, device=x.device) * _N_SEGMENTS
        starts = torch.arange(_N_SEGMENTS, device=x.device)[:, None] * length
        overlaps = ((steps < starts + length) & (steps + _N_SEGMENTS > starts)).to(x.dtype)
        narrow: Tensor = self.narrow(x).relu()
        return (overlaps / overlaps.sum(dim=1, keepdim=True) @ narrow).flatten(1)


class CellNetwork(nn.Module):
    """Map a (batch, time, input) sequence to any number of outputs."""

    def __init__(self, architecture: Architecture, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        sizes = (_WIDTH, _STEM_KERNEL)[: len(OPERATIONS[architecture.stem])]
        stem = _operation(Branch(architecture.stem, 0, sizes), n_inputs)
        self.stem = nn.Sequential(stem, nn.LayerNorm(_WIDTH))
        self.attention = None
        if architecture.has_attention:
            self.attention = nn.MultiheadAttention(_WIDTH, 4, batch_first=True)
        self.cells, width = nn.Sequential(), _WIDTH
        for block in architecture.blocks:
            if width != _WIDTH:
                self.cells.extend([Dense(width, _WIDTH), nn.LayerNorm(_WIDTH)])
            self.cells.append(cell := _Cell(block))
            width = sum(cell.widths)
        self.readout = _Readout(architecture.readout, width)
        self.dropout, self.head = Dropout(0.1), nn.Linear(self.readout.n_outputs, n_outputs)

    def forward(self, values: Tensor) -> Tensor:
        x = self.stem(values)
        if self.attention is not None:
            x = x + self.attention(x, x, x, need_weights=False)[0]
        outputs: Tensor = self.head(self.dropout(self.readout(self.cells(x).relu())))
        return outputs


class ForecastNetwork(nn.Module):
    """The cells' chunk, plus a linear map of the window, whose phase pooling would lose."""

    def __init__(self, architecture: Architecture, shape: WindowShape) -> None:
        super().__init__()
        length, horizon, n_channels, n_past, n_future = shape
        self.cells = CellNetwork(architecture, n_channels + n_past + n_future, horizon * n_channels)
        zeroed(self.cells.head)
        self.skip = zeroed(Dense(length, horizon))
        self.effect = CovariateEffect(n_future, n_channels)

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        before, after = future.tensor_split([values.shape[1]], dim=1)
        linear: Tensor = self.skip(values.mT).mT + self.effect(after)
        deep: Tensor = self.cells(torch.cat([values, past, before], dim=2))
        return linear + deep.view(linear.shape)
