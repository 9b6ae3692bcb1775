"""Finding a pretrained model's files, in a folder or on the Hugging Face hub."""

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Neither file can hold code, and no other is fetched or read.
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"

CHRONOS_2, BOLT = "Chronos2Model", "ChronosBoltModelForForecasting"


class Checkpoint(NamedTuple):
    """A model's files on this machine."""

    #: The name on the hub, or the folder's absolute path.
    source: str
    #: The commit on the hub, or the SHA-256 of a folder's weights.
    revision: str
    config: dict[str, Any]
    weights_file: Path

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """The network's weights by name, as views of the file where it holds float32."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        try:
            tensors = load_file(self.weights_file)
        except SafetensorError as error:
            raise OSError(
                f"Chronos can't read {self.weights_file} ({error}). Delete the file, and download "
                "or copy it again."
            ) from error
        return {name: tensor.float().numpy() for name, tensor in tensors.items()}


def output_limits(config: Mapping[str, Any]) -> tuple[int, int]:
    """The length of which each output of a network is a multiple, and the longest output."""
    settings = config["chronos_config"]
    if config["architectures"] == [BOLT]:
        return settings["prediction_length"], settings["prediction_length"]
    patch = settings["output_patch_size"]
    return patch, patch * settings.get("max_output_patches", 1)


def new_config(sizes: Mapping[str, Any]) -> dict[str, Any]:
    """The configuration of a Chronos-2 network, with these sizes in place of the released ones."""
    usual = {"d_model": 768, "d_ff": 3072, "d_kv": 64, "num_heads": 12, "num_layers": 12}
    for name, size in sizes.items():
        if (
            name not in usual
            or not isinstance(size, int)
            or size < 1
            or (name == "d_kv" and size % 2)
        ):
            raise ValueError(
                f"Chronos got {name}={size!r} in architecture, which takes positive whole numbers "
                f"for {', '.join(usual)}; d_kv must be even."
            )
    patches = dict.fromkeys(("input_patch_size", "input_patch_stride", "output_patch_size"), 16)
    settings = {
        "context_length": 8192,
        "max_output_patches": 64,
        "quantiles": [0.01, *(step / 20 for step in range(1, 20)), 0.99],
        "use_arcsinh": True,
        "use_reg_token": True,
    }
    return {
        "architectures": [CHRONOS_2],
        "chronos_config": patches | settings,
        "initializer_factor": 0.5,
        "layer_norm_epsilon": 1e-6,
        "rope_theta": 10000.0,
        **usual,
        **sizes,
    }


def find_checkpoint(name: str, revision: str | None) -> Checkpoint:
    """The model in a folder of this name or else on the hub, downloaded if it is not cached."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        name, config = str(folder.resolve()), _read_config(folder, name)
        status = (folder / _WEIGHTS).stat()
        found = _digest(Path(name, _WEIGHTS), status.st_mtime_ns, status.st_size)
        if revision not in (None, found):
            raise OSError(
                f"Chronos needs the weights with the SHA-256 {revision}, but those in {name} have "
                f"{found}. Put the earlier weights back, or fit again without a revision."
            )
        return Checkpoint(name, found, config, Path(name, _WEIGHTS))
    folder = _download(name, revision)
    return Checkpoint(name, folder.name, _read_config(folder, name), folder / _WEIGHTS)


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    files = [_CONFIG, _WEIGHTS]
    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in files]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    # The hub's client and its HTTP library each have errors of their own.
    except Exception as error:
        raise OSError(
            f"Chronos can't get the model {name!r}: it is not a folder, and could not be "
            f"downloaded from the Hugging Face hub ({type(error).__name__}). Check the name and "
            f"the network. Or run `hf download {name} --local-dir FOLDER` on a machine with a "
            "network, copy the folder here, and give it as model_path."
        ) from error


def _read_config(folder: Path, name: str) -> dict[str, Any]:
    if absent := [file for file in (_CONFIG, _WEIGHTS) if not (folder / file).is_file()]:
        raise OSError(
            f"Chronos found no {absent[0]} in {name}. It needs {_CONFIG} and {_WEIGHTS}, and "
            "loads weights in no other format, since those can run code."
        )
    try:
        config: dict[str, Any] = json.loads((folder / _CONFIG).read_bytes())
    except ValueError as error:
        raise OSError(f"Chronos can't read the {_CONFIG} of {name}: {error}") from error
    if config.get("architectures") not in ([CHRONOS_2], [BOLT]):
        raise ValueError(
            f"Chronos runs Chronos-2 and Chronos-Bolt models, but {name} holds "
            f"{config.get('architectures')}. Use 'amazon/chronos-2', for example."
        )
    if (activation := config.get("feed_forward_proj", "relu")) != "relu":
        raise ValueError(f"Chronos runs networks with ReLU, but {name} has {activation!r}.")
    return config


@functools.cache
def _digest(file: Path, modified: int, size: int) -> str:
    """A file's SHA-256; the other arguments tell the cache when it has changed."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
