"""Host-neutral base classes: what a plugin subclasses and the data it is handed."""

from tsext.core._base import Core
from tsext.core._calendar import observable_cycles
from tsext.core._forecaster import Forecaster
from tsext.core._metric import ForecastMetric
from tsext.core._params import Parameter, RandomState, draw_seed, param
from tsext.core._record import FloatArray, IntArray, Record, carry_forward
from tsext.core._scaling import Normalization
from tsext.core._window_forecaster import WindowForecaster, WindowShape
from tsext.core._windows import TrainingWindows

__all__ = [
    "Core",
    "FloatArray",
    "ForecastMetric",
    "Forecaster",
    "IntArray",
    "Normalization",
    "Parameter",
    "RandomState",
    "Record",
    "TrainingWindows",
    "WindowForecaster",
    "WindowShape",
    "carry_forward",
    "draw_seed",
    "observable_cycles",
    "param",
]
