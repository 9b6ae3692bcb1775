"""Devices, seeds and weights: where numpy meets torch."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tsext.core import FloatArray

Weights = dict[str, NDArray[Any]]

# Layers draw from torch's one global generator, so threads take turns with it.
_GENERATOR_LOCK = threading.RLock()


def _start_afresh() -> None:
    """A forked child would wait forever for its parent's OpenMP threads, or for their lock."""
    global _GENERATOR_LOCK
    _GENERATOR_LOCK = threading.RLock()
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def choose_device(name: str) -> torch.device:
    """Resolve the `device` parameter."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise ValueError(f"device={name!r} is not available here. Use 'auto' or 'cpu'.") from error


def prediction_device(name: str) -> torch.device:
    """Resolve `device` for a fitted model, which takes the CPU if this machine lacks its GPU."""
    return choose_device(name if torch.accelerator.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for the block, and put its state back afterwards."""
    gpus = [device] if device.type == "cuda" else []
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def to_tensor(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy an array to the device, with floats as float32."""
    dtype = np.float32 if array.dtype.kind == "f" else array.dtype
    return torch.from_numpy(np.array(array, dtype=dtype, order="C")).to(device)


def get_weights(network: nn.Module) -> Weights:
    """Copy a network's state into plain arrays."""
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def set_weights(network: nn.Module, weights: Mapping[str, NDArray[Any]]) -> None:
    """Load plain arrays into a network of the same architecture."""
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except RuntimeError as error:
        raise ValueError(
            "The pretrained weights don't fit a network of this size. Give the architecture's "
            "parameters, such as d_model and n_layers, the values they were trained with."
        ) from error


def load_network(build: Callable[[], nn.Module], weights: Weights, device: str) -> nn.Module:
    """Build a trained network for prediction, on the CPU if this machine lacks its GPU."""
    with seeded(0, torch.device("cpu")):
        network = build()
    set_weights(network, weights)
    return network.to(prediction_device(device)).eval()


def run_in_batches(
    network: nn.Module, function: Callable[..., Tensor], inputs: Sequence[FloatArray], size: int
) -> FloatArray:
    """Apply a function of a network in full precision, `size` samples at a time."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        outputs = [
            function(*(to_tensor(array[start : start + size], device) for array in inputs))
            for start in range(0, len(inputs[0]), size)
        ]
    return torch.cat(outputs).cpu().numpy()
