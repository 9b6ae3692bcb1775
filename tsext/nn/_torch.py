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

from tsext.core import FloatArray, quietly, share_cores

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
    """Resolve the `device` parameter.

    "auto" passes over a Mac's GPU, which lacks double precision and has to be asked for.
    """
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ValueError(f"device={name!r} is not available here. Use 'auto' or 'cpu'.") from error


def prediction_device(name: str) -> torch.device:
    """Resolve `device` for a fitted model, which takes the CPU if this machine lacks its GPU."""
    try:
        return choose_device(name)
    except ValueError:
        return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # The processor's flags alone would overlook a limit that ATEN_CPU_CAPABILITY sets.
    is_wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_wide and bool(torch.cpu._is_avx512_bf16_supported())


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for the block, and put its state back afterwards."""
    gpus = [] if device.type == "cpu" else [device]
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=gpus, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            state = torch.Generator(gpu).manual_seed(seed).get_state()
            torch.get_device_module(gpu).set_rng_state(state, gpu)
        yield


@contextlib.contextmanager
def deterministic(device: torch.device) -> Iterator[None]:
    """Use kernels that add in a fixed order for the block, then put torch's settings back.

    Otherwise threads race in the gradients of indexing, on the CPU too, and in a GPU's scatters.
    """
    settings: Any = torch.utils.deterministic
    with _GENERATOR_LOCK, contextlib.ExitStack() as stack:
        mode, fills = torch.get_deterministic_debug_mode(), settings.fill_uninitialized_memory
        stack.callback(torch.set_deterministic_debug_mode, mode)
        stack.callback(setattr, settings, "fill_uninitialized_memory", fills)
        if not mode:
            # The strict mode would refuse a GPU's cumulative sums, of which this one only warns.
            torch.set_deterministic_debug_mode("warn")
            settings.fill_uninitialized_memory = False
            if device.type != "cpu":
                stack.enter_context(quietly())
        yield


def to_tensor(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy an array to the device, with floats as float32.

    Every batch passes through here, so this is also where torch's threads make way for others.
    """
    share_cores(torch.get_num_threads())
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
    # On the CPU only gradients race, so threads need not take turns to predict.
    order = contextlib.nullcontext() if device.type == "cpu" else deterministic(device)
    with torch.inference_mode(), order:
        outputs = [
            function(*(to_tensor(array[start : start + size], device) for array in inputs))
            for start in range(0, len(inputs[0]), size)
        ]
    return torch.cat(outputs).cpu().numpy()
