"""N-BEATS (Oreshkin, Carpov, Chapados and Bengio, ICLR 2020)."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tsext.core import FloatArray, IntArray, Panel, Record, param
from tsext.nn import NeuralForecaster, Samples, linear_start_param

if TYPE_CHECKING:
    from torch import Tensor, nn


_TINY = {"input_chunk_length": 4, "d_model": 4, "n_blocks": 1, "n_layers": 1, "max_steps": 1}


class NBEATS(NeuralForecaster):
    """Stacked dense blocks, each of which explains part of the window and adds to the forecast.

    Columns are separate series that share the network. `predict_components` gives the trend and
    the season of the interpretable architecture.

    Attributes
    ----------
    season_length_ : int
        The season.

    References
    ----------
    Oreshkin, Carpov, Chapados and Bengio, "N-BEATS: Neural Basis Expansion Analysis for
    Interpretable Time Series Forecasting", ICLR 2020.
    """

    batch_size: int = 256
    learning_rate: float = 2e-3
    mixed_precision: bool | None = True
    architecture: Literal["generic", "interpretable"] = param(
        "generic",
        "Free blocks, or a polynomial trend block and then a Fourier season block, each used "
        "`n_blocks` times.",
        search=("generic", "interpretable"),
    )
    season_length: int | None = param(
        None,
        "Forecasts start from the last season of this many steps; 1 is the last value, as in the "
        "paper. None takes the data's main season, if repeating it beats the last value and the "
        "window holds it twice.",
        at_least=1,
    )
    n_blocks: int = param(3, "Blocks in a stack.", at_least=1, at_most=1000, search=(3, 6))
    n_layers: int = param(4, "Dense layers in a block.", at_least=1, search=(2, 4))
    d_model: int = param(256, "Width of those layers.", at_least=1, search=(128, 256, 512))
    trend_degree: int = param(2, "The degree of the interpretable trend.", at_least=0, at_most=100)
    n_estimators: int = param(
        3,
        "Networks, which read the last 100%, 50% and 75% of the window in turn. The forecast is "
        "their median or, if interpretable, their mean.",
        at_least=1,
        at_most=1000,
    )
    linear_start: bool = linear_start_param()

    has_own_baseline = True
    capabilities = NeuralForecaster.capabilities | {"components"}
    test_params = (
        {**_TINY, "n_estimators": 1, "architecture": "interpretable"},
        {**_TINY, "n_estimators": 2, "output_chunk_length": 2, "likelihood": "quantile"},
    )

    def step_budget(self, samples: Samples) -> int:
        return int(np.clip(30 * len(samples) // self.batch_size, 200, 3000))

    def build_network(self) -> "nn.Module":
        from tsext_builtin.nbeats.network import NBEATSNetwork

        sizes = self.n_blocks, self.n_layers, self.d_model
        degree = self.trend_degree if self.architecture == "interpretable" else None
        return NBEATSNetwork(
            self.shape, self._period, self.n_estimators, *sizes, degree, wakes_up=self.wakes_up_
        )

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.layers import subsample_channels

        return super().batch_loss(network, subsample_channels(batch))

    @property
    def component_names(self) -> tuple[str, ...]:
        return ("trend", "season", "covariates")

    @property
    def _period(self) -> int:
        return self.season_length_ if 2 * self.season_length_ <= self.context_length else 1

    def _find_traits(self, panel: Panel) -> None:
        super()._find_traits(panel)
        self.season_length_ = self.season_length or self.naive_lag_

    def _error_units(self, records: Sequence[Record]) -> FloatArray:
        # MASE is the paper's loss.
        units = super()._error_units(records)
        return (
            units
            if self.is_intermittent_ or self.likelihood_family.is_discrete
            else self.naive_units(records)
        )

    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        if self.architecture != "interpretable" or self.likelihood_family.is_discrete:
            raise ValueError(
                "NBEATS has components only with architecture='interpretable', and not for the "
                "negative binomial, whose mean is no sum."
            )
        network: Any = self.trained_network.network if self.likelihood else self.trained_network

        def explain(values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
            values, effect, _ = self.start_linearly(values, past, future)
            parts = self.run_network(values, past, future, function=network.components).astype(
                float
            )
            parts[..., -1] += effect[:, -self.chunk_length :]
            return parts

        return self.roll_out_parts(records, origins, horizon, explain)
