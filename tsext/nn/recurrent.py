"""torch's recurrent layers, kept in float32 under autocast.

cuDNN would run them in float16 whatever type autocast is asked for, and then they can diverge.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _FullPrecision(nn.RNNBase):
    def __call__(self, x: Tensor) -> Any:
        with torch.autocast(x.device.type, enabled=False):
            return super().__call__(x.to(self.all_weights[0][0].dtype))


class RNN(_FullPrecision, nn.RNN):
    """torch's Elman network. It starts from a state of zero."""


class LSTM(_FullPrecision, nn.LSTM):
    """torch's LSTM. It starts from a state of zero."""


class GRU(_FullPrecision, nn.GRU):
    """torch's GRU, made quick to train on the CPU. It starts from a state of zero."""

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        is_plain = self.batch_first and self.bias and not self.bidirectional
        if not (is_plain and x.is_cpu and torch.is_grad_enabled()):
            return super().forward(x)
        x, lasts = x.transpose(0, 1), list[Tensor]()
        for of_inputs, weight, input_bias, bias in self.all_weights:
            x = functional.dropout(x, self.dropout, self.training) if lasts else x
            inputs = functional.linear(x, of_inputs, input_bias)
            x = _Recurrence.apply(inputs, weight, bias)  # type: ignore[no-untyped-call]
            lasts.append(x[-1])
        return x.transpose(0, 1), torch.stack(lasts)


class _Recurrence(torch.autograd.Function):
    """From (time, batch, 3 * width) inputs of the reset, keep and new gates to the states.

    Autograd would take some thirty operations for each step. Here, all that does not depend on
    the step before is done for all steps at once, which leaves five forward and three backward.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        length, batch, width = *inputs.shape[:2], weight.shape[1]
        # The last third holds only the state's part of the new gate, which the reset gate scales.
        gates, new = inputs + bias, inputs[..., 2 * width :].clone()
        gates[..., 2 * width :] = bias[2 * width :]
        states, transposed = inputs.new_zeros(length + 1, batch, width), weight.T.contiguous()
        before = states[0]
        steps = gates, gates[..., : 2 * width], *gates.chunk(3, dim=2), new, states[1:]
        for gate, switches, reset, keep, recalled, proposal, state in zip(*steps, strict=True):
            gate.addmm_(before, transposed)
            switches.sigmoid_()
            before = torch.lerp(proposal.addcmul_(reset, recalled).tanh_(), before, keep, out=state)
        ctx.save_for_backward(gates, new, states, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        gates, new, states, weight = ctx.saved_tensors
        (reset, keep, recalled), aten = gates.chunk(3, dim=2), torch.ops.aten
        # How each gate's input moves the state; the loop multiplies this by the state's gradient.
        through_new, slopes = aten.tanh_backward(1 - keep, new), torch.empty_like(gates)
        of_reset, of_keep, of_recalled = slopes.chunk(3, dim=2)
        aten.sigmoid_backward(through_new * recalled, reset, grad_input=of_reset)
        aten.sigmoid_backward(states[:-1] - new, keep, grad_input=of_keep)
        torch.mul(through_new, reset, out=of_recalled)
        totals = functional.pad(gradient, (0, 0, 0, 0, 1, 0)).contiguous()
        steps = slopes.unflatten(2, (3, -1)), slopes, keep, totals[1:, :, None], totals[:-1]
        after = totals[-1]
        for by_gate, slope, kept, factor, total in reversed([*zip(*steps, strict=True)]):
            by_gate.mul_(factor)
            after = total.addcmul_(after, kept).addmm_(slope, weight)
        of_weight, of_bias = slopes.flatten(0, 1).T @ states[:-1].flatten(0, 1), slopes.sum((0, 1))
        torch.mul(through_new, totals[1:], out=of_recalled)
        return slopes, of_weight, of_bias
