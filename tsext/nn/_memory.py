"""Refusing a network that is too large to train, before it fills the memory."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from tsext.core import check_memory
from tsext.nn._trainable import Trainable

_SIZES = ("d_model", "d_ff", "n_layers", "window", "input_chunk_length", "output_chunk_length")
# A weight also has a gradient, two moments, an average and a best value.
_COPIES_OF_A_WEIGHT = 6


def _remedy(core: Trainable, *first: str) -> str:
    names = [*first, *(name for name in _SIZES if name in core.parameter_names())]
    return f"Lower {' or '.join(names) or 'its size'}."


@contextlib.contextmanager
def weights_checked(core: Trainable) -> Iterator[None]:
    """Count the weights as layers make them, which is before they are filled in."""
    size, thread = 0, threading.get_ident()

    def count(module: nn.Module, name: str, weight: Tensor) -> None:
        nonlocal size
        if threading.get_ident() == thread:
            size += _COPIES_OF_A_WEIGHT * weight.nbytes
            check_memory(core.name(), size, "for its weights", _remedy(core))

    with nn.modules.module.register_module_parameter_registration_hook(count):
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
