"""Metrics of sampled forecasts in Darts, which take the same road as those of points."""

from tsext.darts._forecast_metric import adapt

__all__ = ["adapt"]
