"""The networks of `chronos-forecasting`, for training."""

import copy
from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn

from tsext.nn.devices import seeded
from tsext_builtin.chronos.checkpoint import BOLT


def build_model(config: Mapping[str, Any]) -> nn.Module:
    """The makers' network of this configuration, with random weights."""
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    # The makers' classes write into their configuration.
    settings = copy.deepcopy(dict(config))
    model: nn.Module = (
        ChronosBoltModelForForecasting(T5Config(**settings))
        if config["architectures"] == [BOLT]
        else Chronos2Model(Chronos2CoreConfig(**settings))
    )
    return model


def random_weights(config: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The weights of a new network, as plain arrays."""
    with seeded(seed, torch.device("cpu")):
        return {name: one.numpy() for name, one in build_model(config).state_dict().items()}


def with_tied_weights(config: Mapping[str, Any], weights: Mapping[str, Any]) -> dict[str, Any]:
    """A file holds a shared embedding once, but the network expects it under each name."""
    parts = ("encoder", "decoder") if config["architectures"] == [BOLT] else ()
    return {f"{part}.embed_tokens.weight": weights["shared.weight"] for part in parts} | {**weights}


def training_loss(model: Any, batch: Mapping[str, Tensor]) -> Tensor:
    """The makers' quantile loss on (example, variate, time) arrays."""
    context, future, target = (
        batch[name].flatten(0, 1) for name in ("context", "future", "target")
    )
    if model.config.architectures == [BOLT]:
        return cast(Tensor, model(context, target=target.clone()).loss)
    n_examples, n_variates, _ = batch["context"].shape
    output = model(
        context,
        group_ids=torch.arange(n_examples, device=context.device).repeat_interleave(n_variates),
        future_covariates=future,
        future_target=target,
        num_output_patches=future.shape[-1] // model.chronos_config.output_patch_size,
    )
    return cast(Tensor, output.loss)
