"""N-BEATS (Oreshkin, Carpov, Chapados and Bengio, ICLR 2020)."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tsext.core import FloatArray, IntArray, Record, WindowInputs, common_period, param
from tsext.nn import NeuralForecaster, Samples

if TYPE_CHECKING:
    from torch import Tensor, nn


_TINY = {"input_chunk_length": 4, "d_model": 4, "n_blocks": 1, "n_layers": 1, "max_steps": 1}


class NBEATS(NeuralForecaster):
    """Stacked dense blocks, each of which explains part of the window and adds to the forecast.

    Columns are separate series that share the network. `predict_components` gives the trend and
    the season of the interpretable architecture.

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
        "paper. None takes the training data's dominant period, if the window holds it twice.",
        at_least=1,
    )
    n_blocks: int = param(3, "Blocks in a stack.", at_least=1, search=(3, 6))
    n_layers: int = param(4, "Dense layers in a block.", at_least=1, search=(2, 4))
    d_model: int = param(256, "Width of those layers.", at_least=1, search=(128, 256, 512))
    trend_degree: int = param(2, "The degree of the interpretable trend.", at_least=0)
    n_estimators: int = param(
        3,
        "Networks, which read the last 100%, 50% and 75% of the window in turn. The forecast is "
        "their median or, if interpretable, their mean.",
        at_least=1,
    )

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
        return NBEATSNetwork(self.shape, self._period, self.n_estimators, *sizes, degree)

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

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        if not self.is_pretrained:
            self.season_length_ = self.season_length or common_period([r.values for r in records])
        super()._fit(records, validation)

    def _error_units(self, records: Sequence[Record]) -> FloatArray:
        # The scale of MASE, the paper's loss; the floor is for series that repeat exactly.
        floor, lag = super()._error_units(records) / 100, self._period
        for number, record in enumerate(records):
            changes = np.abs(record.values[lag:] - record.values[:-lag])
            count = (~np.isnan(changes)).sum(axis=0)
            mean = np.where(count, np.nansum(changes, axis=0) / count.clip(1), 100 * floor[number])
            floor[number] = np.maximum(floor[number], mean)
        return floor

    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        if self.architecture != "interpretable" or self.likelihood_family.is_discrete:
            raise ValueError(
                "NBEATS has components only with architecture='interpretable', and not for the "
                "negative binomial, whose mean is no sum."
            )
        network: Any = self.trained_network.network if self.likelihood else self.trained_network
        chunks: dict[int, list[FloatArray]] = {}

        def advance(rows: IntArray, inputs: WindowInputs) -> FloatArray:
            values, level, scale = self._normalize(inputs.values)
            parts = self.run_network(
                values, inputs.past, inputs.future, function=network.components
            )
            chunk = parts * scale[..., None]
            chunk[..., 0] += level
            chunks.setdefault(rows[0], []).append(chunk)
            return np.asarray(chunk.sum(axis=-1))

        self.roll_out(records, origins, horizon, advance)
        parts = np.concatenate([np.concatenate(batch, axis=1) for batch in chunks.values()])
        return parts[:, :horizon]
