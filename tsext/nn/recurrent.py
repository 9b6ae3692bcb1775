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
    """torch's GRU, made quick on the CPU. It starts from a state of zero."""

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        if not (x.is_cpu and self.batch_first and self.bias and not self.bidirectional):
            return super().forward(x)
        x, lasts = x.transpose(0, 1), list[Tensor]()
        for weights in self.all_weights:
            x = functional.dropout(x, self.dropout, self.training) if lasts else x
            x, last = _Recurrence.apply(x, *_for_sigmoids(*weights))  # type: ignore[no-untyped-call]
            lasts.append(last)
        return x.transpose(0, 1), torch.stack(lasts)


def _for_sigmoids(
    of_inputs: Tensor, of_state: Tensor, input_bias: Tensor, state_bias: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """A layer's weights for the state (h + 1) / 2, which turns its tanh into a quicker sigmoid.

    There are four gates: the new state's part from the inputs, reset, keep, and the new state's
    part from the old one. The inputs feed the first three, and the state the last three.
    """
    width = of_state.shape[1]
    gain = functional.pad(of_state.new_ones(2 * width), (0, width), value=2)
    input_bias, state_bias = gain * input_bias, gain * (state_bias - of_state.sum(1))
    bias = torch.cat(
        [input_bias[-width:], input_bias[:-width] + state_bias[:-width], state_bias[-width:]]
    )
    return (gain[:, None] * of_inputs).roll(width, 0), 2 * gain[:, None] * of_state, bias


class _Recurrence(torch.autograd.Function):
    """From (time, batch, feature) inputs and `_for_sigmoids` weights to all states, and the last.

    Autograd would take some thirty operations for each step. Here, all that does not depend on
    the step before is done for all steps at once, which leaves five forward and three backward.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, of_inputs: Tensor, of_state: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        (length, batch, _), width, rows = x.shape, of_state.shape[1], x.flatten(0, 1)
        gates = bias.repeat(length, batch, 1)
        gates.flatten(0, 1)[:, :-width].addmm_(rows, of_inputs.T)
        states, transposed = x.new_empty(length + 1, batch, width), of_state.T.contiguous()
        before, switches = states[0].fill_(0.5), gates[..., width:-width]
        steps = gates[..., width:], switches, *gates.chunk(4, dim=2), states[1:]
        for fed, switch, new, reset, keep, recalled, state in zip(*steps, strict=True):
            fed.addmm_(before, transposed)
            switch.sigmoid_()
            before = torch.lerp(new.addcmul_(reset, recalled).sigmoid_(), before, keep, out=state)
        ctx.save_for_backward(rows, of_inputs, of_state, gates, states)
        ctx.set_materialize_grads(False)
        outputs = torch.add(x.new_full((), -1), states[1:], alpha=2)
        return outputs, outputs[-1].clone()

    @staticmethod
    def backward(
        ctx: Any, of_outputs: Tensor | None, of_last: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        rows, of_inputs, of_state, gates, states = ctx.saved_tensors
        (new, reset, keep, recalled), aten = gates.chunk(4, dim=2), torch.ops.aten
        # How each gate's input moves the state; the loop multiplies this by the state's gradient.
        slopes, width = torch.empty_like(gates), of_state.shape[1]
        by_new, by_reset, by_keep, by_recalled = slopes.chunk(4, dim=2)
        aten.sigmoid_backward(1 - keep, new, grad_input=by_new)
        aten.sigmoid_backward(by_new * recalled, reset, grad_input=by_reset)
        aten.sigmoid_backward(states[:-1] - new, keep, grad_input=by_keep)
        torch.mul(by_new, reset, out=by_recalled)
        totals = torch.zeros_like(states)
        for total, gradient in ((totals[1:], of_outputs), (totals[-1], of_last)):
            if gradient is not None:
                total.add_(gradient, alpha=2)
        steps = slopes.unflatten(2, (4, -1)), slopes[..., width:], keep, totals[1:, :, None]
        after = totals[-1]
        for by_gate, fed, kept, factor, total in reversed([*zip(*steps, totals[:-1], strict=True)]):
            by_gate.mul_(factor)
            after = total.addcmul_(after, kept).addmm_(fed, of_state)
        slopes = slopes.flatten(0, 1)
        by_inputs, by_state = slopes[:, :-width], slopes[:, width:]
        of_x = (by_inputs @ of_inputs).view(*new.shape[:2], -1) if ctx.needs_input_grad[0] else None
        # MKL is several times slower with few inputs on the right.
        return of_x, (rows.T @ by_inputs).T, by_state.T @ states[:-1].flatten(0, 1), slopes.sum(0)
