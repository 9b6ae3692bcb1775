"""Training on several processes, under torchrun."""

import atexit
import functools
import gc
import os
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from tsext.core import IntArray

T = TypeVar("T")
BatchLoss = Callable[[nn.Module, Mapping[str, Tensor]], tuple[Tensor, Tensor]]


class Objective(nn.Module):
    """A network with its loss, since DistributedDataParallel sees only calls of `forward`."""

    def __init__(self, network: nn.Module, batch_loss: BatchLoss) -> None:
        super().__init__()
        self.network, self.batch_loss = network, batch_loss

    def forward(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        return self.batch_loss(self.network, batch)


class Ranks:
    """The processes that share each batch; outside torchrun, this one alone."""

    def __init__(self, *, is_wanted: bool) -> None:
        is_possible = is_wanted and distributed.is_available()
        is_launched = is_possible and distributed.is_torchelastic_launched()
        if is_launched and not distributed.is_initialized():
            _join()
        is_joined = is_possible and distributed.is_initialized()
        self.count = distributed.get_world_size() if is_joined else 1
        self.own = distributed.get_rank() if is_joined else 0

    def gather(self, value: T) -> list[T]:
        """Each rank's value, so that all can take the same decision."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def wrap(self, objective: Objective) -> nn.Module:
        """Make the backward pass average the ranks' gradients."""
        if self.count == 1:
            return objective
        parameters = [one for one in objective.parameters() if one.requires_grad]
        for one in parameters:
            one.register_hook(functools.partial(_with_strides, one.stride()))
        # A network may skip parameters in some steps, and DDP warns if its search finds none.
        objective.never_used = nn.Parameter(parameters[0].new_zeros(1))
        return nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)

    def share(self, rows: IntArray) -> IntArray:
        """The part of a batch for this rank; all of it if some rank would get none."""
        return rows[self.own :: self.count] if len(rows) >= self.count else rows

    def mean_loss(self, total: Tensor, count: Tensor) -> Tensor:
        """A loss whose average over the ranks is the whole batch's mean."""
        if self.count == 1:
            return total / count.clamp(min=1)
        count = count.to(total.device, torch.float32, copy=True)
        distributed.all_reduce(count)
        return total * self.count / count.clamp(min=1)


def _with_strides(strides: tuple[int, ...], gradient: Tensor) -> Tensor:
    """Lay a gradient out as its parameter: DDP warns even of another stride on an axis of one."""
    if gradient.is_sparse or gradient.stride() == strides:
        return gradient
    return gradient.new_empty_strided(gradient.shape, strides).copy_(gradient)


def _join() -> None:
    has_cuda = torch.cuda.is_available()
    if has_cuda:
        # Ranks that train on the CPU may outnumber the GPUs.
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    # By default, a machine with an accelerator gets no backend for tensors on the CPU.
    has_nccl = has_cuda and distributed.is_nccl_available()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
    atexit.register(_leave)


def _leave() -> None:
    # gloo's threads abort the process if they free a tensor while Python shuts down. So they get
    # the GIL now, and no dead network may keep their group alive.
    time.sleep(0.1)
    gc.collect()
    if distributed.is_initialized():
        distributed.destroy_process_group()
