"""Host-neutral base classes: what a plugin subclasses and the data it is handed."""

from tsext.core._base import Core, Settings
from tsext.core._base_detector import BaseDetector, States, Verdicts
from tsext.core._batches import SEEDING_STEPS, Generators
from tsext.core._blas import linear_algebra
from tsext.core._calendar import observable_cycles
from tsext.core._cases import Cases
from tsext.core._chunk_forecaster import ChunkForecaster
from tsext.core._clusterer import Clusterer
from tsext.core._compute import compiled, in_threads, numba_pool, worker_count
from tsext.core._covariate_forecaster import CovariateWindowForecaster
from tsext.core._demand import looks_like_demand
from tsext.core._detection_metric import DetectionMetric, Flags, runs
from tsext.core._detector import Detector
from tsext.core._distance import Distance
from tsext.core._feature_detector import FeatureDetector, squared_distances
from tsext.core._forecaster import Forecaster, Lookback, Preprocessed
from tsext.core._gaps import carry_forward, end_to_end, interpolate, nan_median
from tsext.core._holidays import count_dates, holiday_inputs, step_in_days
from tsext.core._hooks import hook, published_members
from tsext.core._imputer import BaseImputer
from tsext.core._limits import check_horizon
from tsext.core._linear_map import LinearMap, LinearParts
from tsext.core._local import LocalForecaster, Model, estimation_widening
from tsext.core._memory import check_memory
from tsext.core._metric import CompositeMetric, ForecastMetric, SampleMetric
from tsext.core._panel import Origins, Panel
from tsext.core._params import Parameter, RandomState, draw_seed, param
from tsext.core._periods import common_period, dominant_periods, periodogram
from tsext.core._quantile_grid import QuantileGrid
from tsext.core._quiet import quietly
from tsext.core._ragged import batches_of, bounds_of, last_observed, ranges
from tsext.core._record import Checkpoint, FloatArray, IntArray, Record
from tsext.core._scaling import QUIET_SHARE, Normalization, Normalized, divide, moments, normalize
from tsext.core._seasons import calendar_periods, find_season, find_seasons
from tsext.core._segmenter import Segmenter
from tsext.core._sharing import share_cores
from tsext.core._sliding_windows import SlidingWindows
from tsext.core._static import describe_static, encode_static
from tsext.core._supervised import CaseLearner, Classifier, Embedder, Regressor, Supervised
from tsext.core._thresholds import ThresholdMargins
from tsext.core._traits import has_intermittent_series, is_intermittent
from tsext.core._transformer import Transformer
from tsext.core._weights import draw_by_weight
from tsext.core._window_forecaster import WindowForecaster, WindowShape
from tsext.core._windows import TrainingWindows, WindowInputs, Windows

__all__ = [
    "QUIET_SHARE",
    "SEEDING_STEPS",
    "BaseDetector",
    "BaseImputer",
    "CaseLearner",
    "Cases",
    "Checkpoint",
    "ChunkForecaster",
    "Classifier",
    "Clusterer",
    "CompositeMetric",
    "Core",
    "CovariateWindowForecaster",
    "DetectionMetric",
    "Detector",
    "Distance",
    "Embedder",
    "FeatureDetector",
    "Flags",
    "FloatArray",
    "ForecastMetric",
    "Forecaster",
    "Generators",
    "IntArray",
    "LinearMap",
    "LinearParts",
    "LocalForecaster",
    "Lookback",
    "Model",
    "Normalization",
    "Normalized",
    "Origins",
    "Panel",
    "Parameter",
    "Preprocessed",
    "QuantileGrid",
    "RandomState",
    "Record",
    "Regressor",
    "SampleMetric",
    "Segmenter",
    "Settings",
    "SlidingWindows",
    "States",
    "Supervised",
    "ThresholdMargins",
    "TrainingWindows",
    "Transformer",
    "Verdicts",
    "WindowForecaster",
    "WindowInputs",
    "WindowShape",
    "Windows",
    "batches_of",
    "bounds_of",
    "calendar_periods",
    "carry_forward",
    "check_horizon",
    "check_memory",
    "common_period",
    "compiled",
    "count_dates",
    "describe_static",
    "divide",
    "dominant_periods",
    "draw_by_weight",
    "draw_seed",
    "encode_static",
    "end_to_end",
    "estimation_widening",
    "find_season",
    "find_seasons",
    "has_intermittent_series",
    "holiday_inputs",
    "hook",
    "in_threads",
    "interpolate",
    "is_intermittent",
    "last_observed",
    "linear_algebra",
    "looks_like_demand",
    "moments",
    "nan_median",
    "normalize",
    "numba_pool",
    "observable_cycles",
    "param",
    "periodogram",
    "published_members",
    "quietly",
    "ranges",
    "runs",
    "share_cores",
    "squared_distances",
    "step_in_days",
    "worker_count",
]
