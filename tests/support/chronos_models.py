"""Tiny Chronos models with random weights, saved as the makers save theirs."""

import torch

from tsext_builtin.chronos.checkpoint import BOLT, new_config
from tsext_builtin.chronos.makers import build_model

SIZES = {"d_model": 16, "d_ff": 24, "d_kv": 4, "num_heads": 3, "num_layers": 2}
COMMIT = "a" * 40


def save_model(folder, family="2", seed=0):
    config = new_config(SIZES)
    config["chronos_config"]["max_output_patches"] = 6
    if family == "bolt":
        settings = {
            "context_length": 2048,
            "prediction_length": 8,
            "input_patch_size": 16,
            "input_patch_stride": 16,
            "quantiles": [step / 10 for step in range(1, 10)],
            "use_reg_token": True,
        }
        config = SIZES | {"architectures": [BOLT], "chronos_config": settings}
        config |= {"chronos_pipeline_class": "ChronosBoltPipeline", "decoder_start_token_id": 0}
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        model = build_model(config)
        # The makers start with equal gains, no biases and little attention, which hide mistakes.
        for name, weight in model.named_parameters():
            if weight.ndim == 1 or ".q." in name:
                weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return folder


def cache_model(cache, name="amazon/chronos-2"):
    """Put a model into a cache of the hub, as if it had been downloaded."""
    home = cache / f"models--{name.replace('/', '--')}"
    save_model(home / "snapshots" / COMMIT)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(COMMIT)
    return home
