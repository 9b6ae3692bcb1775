"""DeepAR (Salinas, Flunkert, Gasthaus and Januschowski, 2020)."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Forecaster,
    Generators,
    IntArray,
    Panel,
    Record,
    describe_static,
    divide,
    encode_static,
    has_intermittent_series,
    param,
)
from tsext.nn import LikelihoodName, NeuralWindowForecaster, Samples, linear_start_param

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tsext.nn.likelihoods import Likelihood


_TINY = {"input_chunk_length": 4, "d_model": 4, "n_layers": 1, "max_steps": 1, "n_paths": 20}
# Number of paths advanced together; their states then fit in the processor's cache.
_PATHS_AT_ONCE = 4096
# The largest lagged input, in its own scale.
_INPUT_LIMIT = 4.0


class DeepAR(NeuralWindowForecaster):
    """An LSTM that gives a distribution at each step, and is fed draws from it.

    The point forecast is the median of the sample paths, or their mean for counts and for
    intermittent series. Columns are
    separate series that share the network.

    Attributes
    ----------
    likelihood_ : str
        The likelihood that is used.
    season_length_ : int
        The season.
    input_limit_ : float
        The bound on its normalised inputs.

    References
    ----------
    Salinas, Flunkert, Gasthaus and Januschowski, "DeepAR: Probabilistic Forecasting with
    Autoregressive Recurrent Networks", International Journal of Forecasting 36, 2020.
    """

    likelihood: LikelihoodName | Literal["auto"] = param(  # type: ignore[assignment]
        "auto",
        "The distribution learnt for each step. 'auto' is 'student_t', but for intermittent series "
        "'negative_binomial' if they are counts, and otherwise 'gaussian'.",
    )
    batch_size: int = 64
    learning_rate: float = 5e-3
    season_length: int | None = param(
        None,
        "Values whole seasons back are inputs of each step. None takes the data's main "
        "season, if repeating it beats the last value.",
        at_least=1,
    )
    d_model: int = param(40, "Units in each layer.", at_least=1, search=(40, 80))
    n_layers: int = param(2, "Stacked LSTM layers.", at_least=1, search=(1, 2, 3))
    dropout: float = param(0.15, "Share of the last layer's outputs dropped.", at_least=0, below=1)
    linear_start: bool = linear_start_param()

    has_own_baseline = True
    capabilities = NeuralWindowForecaster.capabilities - {"past_covariates"}
    state_version = 2
    test_params = (
        {**_TINY, "likelihood": "gaussian"},
        {**_TINY, "output_chunk_length": 2, "season_length": 2},
    )

    #: The distribution that `likelihood` has come to mean.
    likelihood_ = "student_t"

    def upgrade_state(self, version: int) -> None:
        self.input_limit_ = np.inf

    @property
    def likelihood_family(self) -> "Likelihood":
        from tsext.nn.likelihoods import LIKELIHOODS

        return LIKELIHOODS[self.likelihood_ if self.likelihood == "auto" else self.likelihood]

    def check_values(self, record: Record) -> None:
        # Counts in training are no reason to refuse other values later.
        if self.likelihood == "auto":
            Forecaster.check_values(self, record)
        else:
            super().check_values(record)

    def step_budget(self, samples: Samples) -> int:
        return int(np.clip(20 * len(samples) // self.batch_size, 300, 2000))

    def build_network(self) -> "nn.Module":
        from tsext_builtin.deepar.network import DeepARNetwork

        counts = [len(known) for known in self.static_.values() if isinstance(known, dict)]
        return DeepARNetwork(
            self.shape._replace(n_future=self.shape.n_future - self.n_static),
            period=self._period,
            lags=self._lags,
            warm_up=self._target_overlap,
            n_categories=counts,
            n_numbers=len(self.static_) - len(counts),
            is_spread=[
                float(k == 0 or self.likelihood == "quantile")
                for k in range(self.likelihood_family.n_parameters - 1)
            ],
            d_model=self.d_model,
            n_layers=self.n_layers,
            dropout=self.dropout,
            input_limit=self.input_limit_,
            wakes_up=self.wakes_up_,
        )

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        import torch

        from tsext.nn.layers import subsample_channels

        batch = subsample_channels(batch)
        ahead = (batch["target"] / batch["gain"].clamp(min=1e-30))[:, self._target_overlap : -1]
        known = torch.cat([batch["values"], ahead], dim=1)
        if ahead.isnan().any():
            # As in the window, a gap carries the last value.
            steps = torch.arange(known.shape[1], device=known.device)[:, None]
            known = known.gather(1, torch.where(known.isnan(), 0, steps).cummax(1).values)
        model: Any = network
        raw = model.unroll(known, batch["future"], batch.get("channels"))[0]
        return self.likelihood_family.batch_loss(
            raw if network.training else raw[:, self._target_overlap :], batch
        )

    @property
    def _steps_per_call(self) -> int:
        return 1

    @property
    def _target_overlap(self) -> int:
        """The steps that the LSTM reads before a forecast. Earlier ones serve as their lags."""
        spare = (self.context_length - 2 * self._period) // 2
        return max(min(max(self.chunk_length, self._period, 16), spare), 0)

    @property
    def _period(self) -> int:
        return self.season_length_ if 2 * self.season_length_ <= self.context_length else 1

    @property
    def _lags(self) -> list[int]:
        seasons = [k * self._period for k in range(1, 8)]
        lags = {1, 2, 3, *seasons, seasons[0] + 1, max(seasons[0] - 1, 1)}
        return sorted(
            lag for lag in lags if lag + self._period <= self.context_length - self._target_overlap
        )

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        if not self.is_pretrained:
            self.input_limit_, self.likelihood_ = _INPUT_LIMIT, self.likelihood
            if self.likelihood == "auto":
                self.likelihood_ = _suited_likelihood(Panel.of(records))
        super()._fit(records, validation)

    def _find_traits(self, panel: Panel) -> None:
        super()._find_traits(panel)
        self.season_length_ = self.season_length or self.naive_lag_

    def _describe_static(self, panel: Panel) -> dict[str, Any]:
        return describe_static(panel)

    def _static_inputs(self, records: Sequence[Record]) -> FloatArray:
        return encode_static(Panel.of(records), self.static_, one_hot=False)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        first = super()._predict(records, origins, 1)
        if horizon == 1:
            return first
        if self.likelihood_family.is_discrete or self.is_intermittent_:
            later = self.summarize_paths(
                records, origins, horizon, lambda paths: paths.mean(axis=-1)
            )
        else:
            later = self._quantiles(records, origins, horizon, np.array([0.5]))[..., 0]
        return np.concatenate([first, later[:, 1:]], axis=1)

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        windows = self.make_windows(records, origins, horizon)
        paths = np.empty((len(windows), horizon, self.shape.n_channels, n_samples))
        size = max(1, _PATHS_AT_ONCE // paths[0, 0].size)
        for start in range(0, len(windows), size):
            part = slice(start, start + size)
            inputs = windows.inputs(np.arange(len(windows))[part])
            self._fill_paths(paths[part], inputs.values, inputs.future, rngs[part])
        return paths

    def _fill_paths(
        self, paths: FloatArray, values: FloatArray, future: FloatArray, rngs: Generators
    ) -> None:
        from tsext_builtin.deepar.network import Paths

        count, horizon, _, n_samples = paths.shape
        inputs, level, scale = self.normalized(values)
        scale = np.broadcast_to(scale, (count, 1, values.shape[2]))
        inputs, effects, _ = self.start_linearly(inputs, future[:, :0, :0], future)
        levels = level + scale * effects[:, -horizon:]
        walk = Paths(self.trained_network, inputs, future, n_samples)
        family, confine = self.likelihood_family, self.confinement(values, n_samples)
        for step in range(horizon):
            level = levels[:, step, None]
            parameters = family.parameters(walk.raw, level, scale)
            draws = family.sample(parameters.reshape(-1, *parameters.shape[2:]), n_samples, rngs)
            paths[:, step] = draws.reshape(count, n_samples, -1).mT
            if step + 1 < horizon:
                fed_back = confine(draws[:, None], step).reshape(count, n_samples, -1)
                walk.advance(divide(fed_back - level, scale))


def _suited_likelihood(panel: Panel) -> str:
    if not has_intermittent_series(panel):
        return "student_t"
    is_other = (panel.values < 0) | (panel.values % 1 > 0)
    return "gaussian" if is_other.any() else "negative_binomial"
