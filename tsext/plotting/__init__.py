"""Plots of pandas objects and Darts series. Each function returns a matplotlib figure."""

from tsext.plotting._cases import plot_clusters, plot_temporal_importance, plot_warping
from tsext.plotting._detection import plot_anomalies, plot_incident, plot_segments
from tsext.plotting._explanations import plot_forecast_components, plot_importance
from tsext.plotting._explore import plot_correlations, plot_periods, plot_stationarity
from tsext.plotting._search import plot_leaderboard
from tsext.plotting._series import plot_before_after, plot_components, plot_forecast

__all__ = [
    "plot_anomalies",
    "plot_before_after",
    "plot_clusters",
    "plot_components",
    "plot_correlations",
    "plot_forecast",
    "plot_forecast_components",
    "plot_importance",
    "plot_incident",
    "plot_leaderboard",
    "plot_periods",
    "plot_segments",
    "plot_stationarity",
    "plot_temporal_importance",
    "plot_warping",
]
