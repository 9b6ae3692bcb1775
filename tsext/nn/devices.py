"""Devices and seeds, for a plugin that builds or runs a network outside the shared loop."""

from tsext.nn._torch import has_bfloat16, prediction_device, seeded, to_tensor

__all__ = ["has_bfloat16", "prediction_device", "seeded", "to_tensor"]
