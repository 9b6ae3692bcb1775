"""An LSTM with peepholes for all members at once, with its gradient written out.

Autograd would take twice the operations, each with a new tensor. Series lie along the last axis,
which keeps each gate in one piece of memory.
"""

from typing import Any

import torch
from torch import Tensor

State = tuple[Tensor, Tensor]


def run_lstm(x: Tensor, weight: Tensor, peepholes: Tensor, state: State) -> tuple[Tensor, State]:
    """The outputs and the last state for (member, step, series, feature) inputs.

    `weight` is (member, feature + unit, gate * unit), for the gates write, keep, new and show.
    `peepholes` is (3, member, 1, unit).
    """
    with torch.autocast(x.device.type, enabled=False):
        inputs = x.to(weight.dtype).permute(1, 0, 3, 2), weight, peepholes.permute(1, 0, 3, 2)
        outputs, memory = _Recurrence.apply(*inputs, *(part.mT for part in state))  # type: ignore[no-untyped-call]
    return outputs.permute(1, 0, 3, 2), (outputs[-1].mT, memory.mT)


class _Recurrence(torch.autograd.Function):
    """`run_lstm` on (step, member, feature, series) inputs."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, peepholes: Tensor, hidden: Tensor, memory: Tensor
    ) -> State:
        length, n_members, n_inputs, n_series = x.shape
        # A step reads its inputs and the last output in one product.
        read = x.new_empty(length + 1, n_members, weight.shape[1], n_series)
        memories, squashed = (x.new_empty(n, *memory.shape) for n in (length + 1, length))
        read[:-1, :, :n_inputs], read[0, :, n_inputs:], memories[0] = x, hidden, memory
        gates = x.new_empty(length, n_members, 4, *memory.shape[1:])
        peepholes = peepholes.expand(-1, -1, -1, n_series).contiguous()
        to_write, to_keep, to_show = peepholes.unbind(1)
        minus_one, before = x.new_full((), -1), memories[0]

        def tanh(x: Tensor, out: Tensor) -> Tensor:
            # 2 sigmoid(2x) - 1 takes half the time of torch's own.
            return torch.add(minus_one, torch.add(x, x, out=out).sigmoid_(), alpha=2, out=out)

        outputs, joined = read[1:, :, n_inputs:], gates.flatten(2, 3)
        steps = read[:-1], joined, *gates.unbind(2), memories[1:], squashed, outputs
        for inputs, gate, write, keep, new, show, after, shown, output in zip(*steps, strict=True):
            torch.bmm(weight.mT, inputs, out=gate)
            write.addcmul_(to_write, before).sigmoid_()
            keep.addcmul_(to_keep, before).sigmoid_()
            before = torch.mul(keep, before, out=after).addcmul_(write, tanh(new, new))
            torch.mul(show.addcmul_(to_show, after).sigmoid_(), tanh(after, shown), out=output)
        ctx.save_for_backward(weight, peepholes, read, gates, memories, squashed)
        return outputs, memories[-1]

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor, of_memory: Tensor) -> tuple[Tensor | None, ...]:
        weight, peepholes, read, gates, memories, squashed = ctx.saved_tensors
        aten, n_inputs = torch.ops.aten, weight.shape[1] - of_memory.shape[1]
        through_sigmoid, through_tanh = aten.sigmoid_backward.grad_input, aten.tanh_backward
        slopes, of_weight = torch.empty_like(gates[0]), torch.zeros_like(weight)
        (by_write, by_keep, by_new, by_show), joined = slopes.unbind(1), slopes.flatten(1, 2)
        of_peepholes = torch.zeros_like(peepholes)
        to_write, to_keep, to_show = peepholes.unbind(1)
        of_to_write, of_to_keep, of_to_show = of_peepholes.unbind(1)
        of_memory = of_memory.clone(memory_format=torch.contiguous_format)
        of_hidden, of_inputs = torch.zeros_like(of_memory), []
        needed = weight if ctx.needs_input_grad[0] else weight[:, n_inputs:]
        steps = read[:-1], *gates.unbind(2), memories[:-1], memories[1:], squashed, of_outputs
        backwards = reversed([*zip(*steps, strict=True)])
        for inputs, write, keep, new, show, before, after, shown, of_output in backwards:
            of_hidden = of_hidden + of_output
            through_sigmoid(of_hidden * shown, show, grad_input=by_show)
            of_memory.addcmul_(through_tanh(of_hidden, shown), show).addcmul_(by_show, to_show)
            through_sigmoid(of_memory * new, write, grad_input=by_write)
            through_sigmoid(of_memory * before, keep, grad_input=by_keep)
            through_tanh.grad_input(of_memory * write, new, grad_input=by_new)
            of_memory.mul_(keep).addcmul_(by_write, to_write).addcmul_(by_keep, to_keep)
            of_to_write.addcmul_(by_write, before)
            of_to_keep.addcmul_(by_keep, before)
            of_to_show.addcmul_(by_show, after)
            of_weight.baddbmm_(inputs, joined.mT)
            of_read = needed.bmm(joined)
            of_hidden = of_read[:, -of_memory.shape[1] :]
            of_inputs.append(of_read[:, :n_inputs])
        of_x = torch.stack(of_inputs[::-1]) if ctx.needs_input_grad[0] else None
        return of_x, of_weight, of_peepholes.sum(-1, keepdim=True), of_hidden, of_memory
