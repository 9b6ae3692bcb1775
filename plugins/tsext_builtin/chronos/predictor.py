"""Forecasts of any horizon, from a network whose output has a limited length."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from tsext.core import FloatArray, QuantileGrid
from tsext.nn.devices import has_bfloat16, prediction_device, to_tensor
from tsext_builtin.chronos.bolt import BoltNetwork
from tsext_builtin.chronos.checkpoint import BOLT, find_checkpoint, output_limits
from tsext_builtin.chronos.network import Chronos2Network
from tsext_builtin.chronos.products import Precision, has_int8

# Each pass forecasts this many times as far as the one before.
_GROWTH = 4
# Beyond the longest output, the forecast goes on from the paths of these quantiles.
_FED_BACK = (np.arange(9) + 0.5) / 9
_POOLED = (np.arange(50) + 0.5) / 50


class Predictor:
    """A network on its device, between numpy arrays."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Any], precision: str, device: str
    ) -> None:
        self.device = prediction_device(device)
        # A saved model's arrays may be read-only, which torch can't share.
        arrays = {name: np.require(array, requirements="W") for name, array in weights.items()}
        family = BoltNetwork if config["architectures"] == [BOLT] else Chronos2Network
        self.network: Callable[[Tensor, Tensor, int], Tensor] = family(
            config,
            {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()},
            _choose_precision(precision, self.device),
        )
        self.levels = np.array(config["chronos_config"]["quantiles"])
        self.longest_output = output_limits(config)[1]

    def forecast(
        self, context: FloatArray, future: FloatArray, n_channels: int, chunk: int, memory: int
    ) -> FloatArray:
        """(series, channel, step, level) quantiles for the steps of `future`.

        The network's steps attend to each other, so a longer output changes the first ones. To
        keep those as they are at any horizon, later steps come from further, longer passes.
        """
        horizon, length, done, parts = future.shape[-1], chunk, 0, []
        while done < min(horizon, self.longest_output):
            parts.append(self._run(context, future, n_channels, length)[:, :, done:])
            done, length = length, min(_GROWTH * length, self.longest_output)
        latest = np.concatenate(parts, axis=2)
        contexts, futures = (np.repeat(one[None], len(_FED_BACK), 0) for one in (context, future))
        for _ in range(done, horizon, done):
            paths = np.moveaxis(QuantileGrid(self.levels, latest).quantiles(_FED_BACK), -1, 0)
            futures[:, :, :n_channels, :done] = paths
            contexts = np.concatenate([contexts, futures[..., :done]], axis=-1)[..., -memory:]
            futures = futures[..., done:]
            parts.append(latest := self._pooled(contexts, futures, n_channels))
        return np.concatenate(parts, axis=2)[:, :, :horizon]

    def _pooled(self, contexts: FloatArray, futures: FloatArray, n_channels: int) -> FloatArray:
        """The quantiles of the mixture of the forecasts from several contexts of each series."""
        draws = [
            QuantileGrid(self.levels, self._run(context, future, n_channels, self.longest_output))
            for context, future in zip(contexts, futures, strict=True)
        ]
        mixture = np.concatenate([grid.quantiles(_POOLED) for grid in draws], axis=-1)
        return np.moveaxis(np.quantile(mixture, self.levels, axis=-1), 0, -1)

    @torch.inference_mode()
    def _run(
        self, context: FloatArray, future: FloatArray, n_channels: int, length: int
    ) -> FloatArray:
        known = np.full((*future.shape[:2], length), np.nan, dtype=np.float32)
        known[..., : future.shape[-1]] = future[..., :length]
        inputs = (to_tensor(array, self.device) for array in (context, known))
        quantiles = self.network(next(inputs), next(inputs), n_channels)
        return np.sort(quantiles.cpu().numpy().astype(np.float64))


def _choose_precision(name: str, device: torch.device) -> Precision:
    if name == "auto":
        return "bfloat16" if has_bfloat16(device) else "int8" if has_int8(device) else "float32"
    if name == "int8" and not has_int8(device):
        raise ValueError(
            f"Chronos got precision='int8', which needs an x86 processor with AVX2, but this "
            f"{device.type} device is none. Use precision='auto'."
        )
    return cast(Precision, name)


@functools.lru_cache(maxsize=1)
def pretrained_predictor(source: str, revision: str, precision: str, device: str) -> Predictor:
    """The latest is kept, so that the many copies in a backtest or a search load it once."""
    checkpoint = find_checkpoint(source, revision)
    return Predictor(checkpoint.config, checkpoint.weights(), precision, device)
