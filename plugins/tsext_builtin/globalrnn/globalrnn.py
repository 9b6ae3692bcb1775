"""GlobalRNN's core."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tsext.core import (
    FloatArray,
    IntArray,
    Lookback,
    Normalization,
    Normalized,
    Panel,
    Preprocessed,
    Record,
    carry_forward,
    find_season,
    has_intermittent_series,
    last_observed,
    normalize,
    param,
)
from tsext.nn import NeuralWindowForecaster, Optimizer, Samples, linear_start_param
from tsext_builtin.globalrnn.recipe import Recipe, known_steps, longest_history

if TYPE_CHECKING:
    from torch import Tensor, nn

_TINY = {"input_chunk_length": 3, "sequence_length": 2, "d_model": 4, "max_steps": 1}


class GlobalRNN(NeuralWindowForecaster):
    """One recurrent network for all series, on their deseasonalised logarithms.

    Forecasts are rounded if the series is whole, and clipped at 0 if it is not negative. Columns
    are separate series that share the network. Intermittent series, and counts under the negative
    binomial, are modelled as they are, without the logarithm, STL and rounding.

    Attributes
    ----------
    season_length_ : int
        The season.
    future_gain_ : float
        The weight of the future covariates among its inputs.

    References
    ----------
    Hewamalage, Bergmeir and Bandara, "Recurrent Neural Networks for Time Series Forecasting:
    Current Status and Future Directions", International Journal of Forecasting 37, 2021.
    """

    input_chunk_length: int | None = param(
        None,
        "Steps in the moving window. None is 1.25 times the longer of the horizon and the season, "
        "at least 8, or a third of the usual series length if that is less.",
        at_least=1,
    )
    normalization: Literal["trend", "mean"] = param(
        "trend",
        "'trend' takes each window's least-squares line, at its last step, out of the window and "
        "its target. 'mean' only divides the series by its mean.",
    )
    calendar: bool = False
    batch_size: int = 32
    learning_rate: float = param(0.01, "The highest rate of Adam or Adagrad.", above=0)
    weight_decay: float = param(1e-5, "The L2 penalty on the weights.", at_least=0)
    architecture: Literal["stacked", "decoder", "dense"] = param(
        "stacked",
        "Read moving windows and learn from a forecast after each ('stacked') or after the last "
        "('dense'); or read single values, and emit them from a second network ('decoder').",
        search=("stacked", "dense"),
    )
    cell: Literal["rnn", "gru", "lstm", "peephole"] = param(
        "peephole", "Elman, GRU, LSTM, or LSTM with peepholes.", search=("peephole", "gru")
    )
    optimizer: Literal["cocob", "adam", "adagrad"] = param(
        "cocob", "COCOB needs no learning rate.", search=("cocob", "adam")
    )
    stl: bool = param(True, "Remove each series' fixed season first.", search=(True, False))
    season_length: int | None = param(
        None, "Steps in a season. None finds it in the training data.", at_least=1
    )
    sequence_length: int = param(
        16, "The windows that the state runs through.", at_least=1, at_most=10_000
    )
    d_model: int = param(48, "Units in each layer.", at_least=1, search=(24, 48))
    n_layers: int = param(1, "Stacked layers.", at_least=1, search=(1, 2))
    noise: float = param(5e-4, "Deviation of the noise on training inputs.", at_least=0)
    n_estimators: int = param(
        5, "Networks from different seeds; their median counts.", at_least=1, at_most=1000
    )
    linear_start: bool = linear_start_param()

    has_own_baseline = True
    state_version = 2
    capabilities = NeuralWindowForecaster.capabilities | {"multiplicative"}
    test_params = (
        {**_TINY, "n_estimators": 1, "architecture": "decoder", "cell": "gru", "stl": False},
        {**_TINY, "n_estimators": 2, "output_chunk_length": 2, "season_length": 2},
    )

    def upgrade_state(self, version: int) -> None:
        self.future_gain_ = 1.0

    def step_budget(self, samples: Samples) -> int:
        return int(np.clip(5 * len(samples) // self.batch_size, 300, 3000))

    def build_network(self) -> "nn.Module":
        from tsext_builtin.globalrnn.network import GlobalRNNNetwork

        return GlobalRNNNetwork(
            self.shape,
            architecture=self.architecture,
            cell=self.cell,
            window=self.context_length,
            removes_trend=self.normalization == "trend" and not self.is_intermittent_,
            n_members=self.n_estimators,
            n_parameters=self.likelihood_family.n_parameters if self.likelihood else None,
            d_model=self.d_model,
            n_layers=self.n_layers,
            noise=self.noise,
            future_gain=self.future_gain_,
        )

    def build_optimizer(self, parameters: list["nn.Parameter"]) -> Optimizer:
        from torch.optim import Adagrad, Adam

        from tsext_builtin.globalrnn.cocob import COCOB

        # The loss is a mean over the members, so the penalty is too.
        decay = self.weight_decay / self.n_estimators
        if self.optimizer == "cocob":
            return COCOB(parameters, decay)
        kind = Adam if self.optimizer == "adam" else Adagrad
        return kind(parameters, self.learning_rate, weight_decay=decay)

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        import torch

        from tsext.nn.layers import subsample_channels
        from tsext.nn.losses import forecast_loss

        model: Any = network
        batch = subsample_channels(batch)
        chunk, target = self.chunk_length, batch["target"]
        # With teacher forcing, a decoder would learn the spread of one step, not of the horizon.
        is_teacher_forced = network.training and not self.likelihood
        truth = target[:, -chunk:] if is_teacher_forced else None
        raw = model.members(
            batch["values"], batch["past"], batch["future"], truth, batch.get("channels")
        )
        targets = target[:, self.context_length :].unfold(1, chunk, 1).mT
        # An earlier window counts only if it holds no padding.
        is_padded = target[:, : self.sequence_length, None].isnan()
        is_padded[:, -1] = False
        targets = targets.masked_fill(is_padded, torch.nan)[:, -raw.shape[2] :].flatten(1, 2)
        raw = raw.flatten(2, 3)
        batch = {**batch, "target": targets}
        for name in {"weight", "level"} & batch.keys():
            steps = batch[name].expand_as(target)[:, self.context_length :].unfold(1, chunk, 1).mT
            batch[name] = steps.flatten(1, 2)[:, -targets.shape[1] :]
        if self.likelihood:
            return self.likelihood_family.batch_loss(raw, batch)
        return forecast_loss(raw[..., 0], batch, "mae")

    def variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        # `_postprocess` is monotonic, so it maps quantiles rightly, but not a variance.
        levels = (np.arange(self.n_paths) + 0.5) / self.n_paths
        return np.asarray(self.quantiles(records, origins, horizon, levels).var(axis=-1))

    @property
    def lookback(self) -> Lookback | None:
        if not self._takes_logarithms:
            return super().lookback
        return Lookback(2 * self._history_length)

    @property
    def _history_length(self) -> int:
        return max(longest_history(self.season_length_), self._window_length)

    @property
    def _takes_logarithms(self) -> bool:
        return not (self.likelihood_family.is_discrete or self.is_intermittent_)

    @property
    def _window_length(self) -> int:
        return self.context_length + self.sequence_length - 1

    @property
    def _target_overlap(self) -> int:
        return self._window_length

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        if not self.is_pretrained:
            self.season_length_ = self.season_length or find_season(records)
            self.is_intermittent_ = has_intermittent_series(records)
            self.seasons_ = self._find_seasons(records)
            self._choose_lengths(records, validation)
        if self._takes_logarithms:
            tails = [0] * len(records) if validation else self._validation_lengths(records)
            records = [self._adjusted(*pair) for pair in zip(records, tails, strict=True)]
            validation = [self._adjusted(record, self.chunk_length) for record in validation]
        super()._fit(records, validation)

    def _find_seasons(self, records: Sequence[Record]) -> list[int]:
        return [self.season_length_] * (self.season_length_ > 1)

    def _find_traits(self, panel: Panel) -> None:
        super()._find_traits(panel)
        # Each covariate comes once for every step of the horizon, and would drown the window.
        self.future_gain_ = 1 / self.chunk_length

    def _choose_normalization(self, records: Sequence[Record]) -> Normalization:
        return "standard" if self.is_intermittent_ else self.normalization

    def _choose_lengths(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        super()._choose_lengths(records, validation)
        if self.input_chunk_length is None:
            wanted = math.ceil(1.25 * max(self.output_length_, self.season_length_))
            self.input_length_ = min(self.input_length_, max(wanted, 8))

    def _error_units(self, records: Sequence[Record]) -> FloatArray:
        # Errors of logarithms are relative, so all series share one unit.
        if not self._takes_logarithms:
            return super()._error_units(records)
        return np.tile(self.statistics_[1], (len(records), 1))

    def _normalize(self, values: FloatArray) -> Normalized:
        if not self._takes_logarithms:
            return super()._normalize(values)
        return normalize(values, "none", self.statistics_)

    def _margin(self, n_spans: FloatArray, span: FloatArray) -> FloatArray:
        # A bound that grew in step with time would be exponential in the data's units.
        return np.log1p(n_spans) if self._takes_logarithms else n_spans * span

    def _recipe(self, record: Record, n_held_out: int = 0) -> Recipe:
        period = self.season_length_ if self.stl else 1
        return Recipe(record, max(len(record) - n_held_out, 1), period)

    def _adjusted(self, record: Record, n_held_out: int) -> Record:
        return dataclasses.replace(record, values=self._recipe(record, n_held_out).adjusted)

    def _preprocess(self, records: Sequence[Record], origins: Sequence[IntArray]) -> Preprocessed:
        if not self._takes_logarithms:
            return Preprocessed(records, origins)
        # Each origin has its own mean and season, from the steps before it alone.
        recipes, recent = [], []
        for record, rows in zip(records, origins, strict=True):
            for row in rows.tolist():
                length = record.skipped + row
                n_later = length - known_steps(length, self.season_length_)
                first = self._first_row_read(record, row)
                recipe = self._recipe(record.rows(first, row), n_later)
                start = max(row - self._window_length, 0)
                recipe.adjusted = carry_forward(recipe.adjusted)[start - first :].copy()
                recipes.append(recipe)
                recent.append(
                    dataclasses.replace(record.rows(start, None), values=recipe.adjusted, skipped=0)
                )
        return Preprocessed(recent, [np.array([len(record)]) for record in recent], recipes)

    def _first_row_read(self, record: Record, row: int) -> int:
        """Where the steps behind a forecast start: the same for many origins, and at a value."""
        first = ((record.skipped + row) // self._history_length - 1) * self._history_length
        first = max(first - record.skipped, 0)
        return max(int(last_observed(record.values, np.array(first), np.array(0)).min()), 0)

    def _postprocess(self, forecasts: FloatArray, state: list[Recipe] | None) -> FloatArray:
        return forecasts if state is None else np.stack([*map(Recipe.reverse, state, forecasts)])
