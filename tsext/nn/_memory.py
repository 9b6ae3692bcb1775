"""Refusing a network that is too large to train, before it fills the memory."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from tsext.core import check_memory
from tsext.nn._trainable import Trainable

_SIZES = ("d_model", "d_ff", "n_layers", "window", "input_chunk_length", "output_chunk_length")
# A weight also has a gradient, two moments, an average and a best value.
_COPIES_OF_A_WEIGHT = 6


def _remedy(core: Trainable, *first: str) -> str:
    names = [*first, *(name for name in _SIZES if name in core.parameter_names())]
    return f"Lower {' or '.join(names) or 'its size'}."


class _CheckedTensors(TorchFunctionMode):
    """Check each new tensor's size first: one layer alone can be more than the system grants."""

    def __init__(self, check: Callable[[int], None]) -> None:
        self.check = check

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn):
            shape = args or [kwargs["size"]]
            self.check(torch.empty(*shape, dtype=kwargs.get("dtype"), device="meta").nbytes)
        return func(*args, **kwargs)


@contextlib.contextmanager
def weights_checked(core: Trainable) -> Iterator[None]:
    """Count the weights as layers make them, which is before they are filled in."""
    size, thread, remedy = 0, threading.get_ident(), _remedy(core)

    def check(more: int) -> None:
        check_memory(core.name(), _COPIES_OF_A_WEIGHT * (size + more), "for its weights", remedy)

    def count(module: nn.Module, name: str, weight: Tensor) -> None:
        nonlocal size
        if threading.get_ident() == thread:
            size += weight.nbytes
            check(0)

    counting = nn.modules.module.register_module_parameter_registration_hook(count)
    with counting, _CheckedTensors(check):
        yield


def check_batch(core: Trainable, step: Callable[[int], object], batch_size: int) -> None:
    """Measure what `step` keeps for the gradients of two samples and of four, and extrapolate."""

    def kept(n_samples: int) -> int:
        sizes: dict[int, int] = {}

        def count(tensor: Tensor) -> Tensor:
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            step(n_samples)
        return sum(sizes.values())

    with torch.random.fork_rng(devices=[]):
        size = (kept(4) - kept(2)) / 2 * batch_size
    check_memory(core.name(), size, "for a training step", _remedy(core, "batch_size"))
