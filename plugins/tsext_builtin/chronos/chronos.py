"""Chronos: pretrained networks that forecast series they have never seen."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from tsext.core import (
    ChunkForecaster,
    FloatArray,
    Generators,
    IntArray,
    Lookback,
    Origins,
    Panel,
    Preprocessed,
    QuantileGrid,
    Record,
    divide,
    draw_seed,
    is_intermittent,
    param,
    step_in_days,
)
from tsext.nn import NeuralCore, Samples
from tsext_builtin.chronos.checkpoint import (
    BOLT,
    find_checkpoint,
    new_config,
    output_limits,
)
from tsext_builtin.chronos.examples import (
    TrainingExamples,
    kind_of_day,
    make_example,
    with_covariate,
)

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tsext_builtin.chronos.predictor import Predictor

_USUAL_CONTEXT = 2048
_LONGEST_USUAL_CHUNK = 64
# Hidden features in a batch: enough for fast matrix products, and few enough to stay in the cache.
_FEATURES_PER_BATCH = 768 * 768

_TINY = {"d_model": 8, "d_ff": 8, "d_kv": 4, "num_heads": 2, "num_layers": 1}


class Chronos(NeuralCore, ChunkForecaster):
    """Amazon's pretrained Chronos-2 or Chronos-Bolt, which needs no training on your data.

    The first `fit` downloads the model. The training settings apply only with `fine_tune`.

    Attributes
    ----------
    source_, revision_ : str
        The model's name and commit on the hub, or its folder and the SHA-256 of its weights.
    config_ : dict
        The network's configuration.
    weights_ : dict
        The network's weights if they are not those of `source_`, and otherwise empty.
    history_ : list of dict
        The losses during fine-tuning.
    input_length_, output_length_ : int
        The most steps that are read, and that are forecast at once.
    step_in_days_ : float
        The length of a step, over which holidays are counted.

    References
    ----------
    Ansari et al., "Chronos-2: From Univariate to Universal Forecasting", 2025.
    """

    model_path: str | os.PathLike[str] = param(
        "amazon/chronos-2",
        "A folder, or else a name on the Hugging Face hub, such as 'amazon/chronos-bolt-tiny'.",
    )
    revision: str | None = param(
        None, "A branch, tag or commit on the hub. None takes the cached model, or the latest."
    )
    architecture: Mapping[str, Any] | None = param(
        None,
        "Sizes such as {'d_model': 64, 'num_layers': 2}, for a new Chronos-2 network with random "
        "weights in place of a pretrained one. `fine_tune` trains it.",
    )
    input_chunk_length: int | None = param(
        None,
        "The most steps of history to read. None takes 2,048; Chronos-2 can read 8,192.",
        at_least=1,
    )
    output_chunk_length: int | None = param(
        None,
        "Steps forecast in the first pass, rounded up to whole patches. Longer horizons take "
        "further passes. None takes the `fh` given to `fit` in sktime, and otherwise 16 to 64.",
        at_least=1,
    )
    calendar: bool = param(
        False,
        "Add the kind of day as a covariate: a weekday, a Saturday, or a Sunday or holiday. It "
        "helps with steps shorter than a day, and takes as long as one more column.",
    )
    country_holidays: str | None = param(
        None, "A country's code, such as 'DE' or 'DE-BY'. Its holidays enter that covariate."
    )
    precision: Literal["auto", "float32", "bfloat16", "int8"] = param(
        "auto",
        "Of the matrix products in a forecast. 'auto' is bfloat16 if the hardware has it, else "
        "int8 on an x86 processor, else float32.",
    )
    fine_tune: bool = param(False, "Train all weights further on the data given to `fit`.")
    learning_rate: float = param(1e-5, "AdamW's highest learning rate.", above=0)
    batch_size: int = 8
    weight_averaging: float = 0.0

    capabilities = frozenset(
        {
            "missing_values",
            "past_covariates",
            "future_covariates",
            "categories",
            "probabilistic",
            "short_series",
            "any_spacing",
            "validation",
            "zero_shot",
        }
    )
    requires: ClassVar[Mapping[str, str]] = {"torch": "torch", "chronos": "chronos-forecasting"}
    length_params = ()
    starts_as_baseline = True
    test_params = (
        {"architecture": _TINY, "fine_tune": True, "max_steps": 1},
        {"architecture": _TINY, "input_chunk_length": 32, "precision": "float32"},
    )

    @property
    def context_length(self) -> int:
        return 1

    @property
    def chunk_length(self) -> int:
        return int(self.output_chunk_length or self.output_length_ or 1)

    @property
    def lookback(self) -> Lookback | None:
        return Lookback(self.input_length_)

    @property
    def min_train_length(self) -> int:
        return 3 if self.fine_tune else 1

    def with_horizon(self, horizon: int, usual_length: int) -> Self:
        return dataclasses.replace(self, output_chunk_length=max(1, horizon))

    def build_network(self) -> "nn.Module":
        from tsext_builtin.chronos.makers import build_model

        return build_model(self.config_)

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext_builtin.chronos.makers import training_loss

        loss, size = training_loss(network, batch), len(batch["context"])
        return loss * size, loss.new_tensor(size)

    def step_budget(self, samples: Samples) -> int:
        return 200

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        self.weights_, self.history_ = {}, []
        if self.architecture is None:
            checkpoint = find_checkpoint(os.fspath(self.model_path), self.revision)
            self.source_, self.revision_, self.config_, _ = checkpoint
        else:
            from tsext_builtin.chronos.makers import random_weights

            self.source_, self.revision_, self.config_ = "", "", new_config(self.architecture)
            self.weights_ = random_weights(self.config_, draw_seed(self.random_state))
        self.step_in_days_ = 0.0
        if self.calendar or self.country_holidays:
            self.step_in_days_ = step_in_days(self._times(max(records, key=len)))
        records, validation = (self._with_kind_of_day(part) for part in (records, validation))
        has_covariates = records[0].past is not None or records[0].future is not None
        if has_covariates and self.config_["architectures"] == [BOLT]:
            raise ValueError(
                f"{self.name()} got covariates, but Chronos-Bolt reads none, nor a calendar. Leave "
                "them out, or use model_path='amazon/chronos-2'."
            )
        self._choose_lengths(records, validation)
        if self.fine_tune:
            from tsext_builtin.chronos.makers import with_tied_weights

            start = self.weights_ or with_tied_weights(self.config_, checkpoint.weights())
            self.train_network(*self._training_examples(records, validation), start)
        vars(self).pop("_predictor", None)

    def _choose_lengths(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        most = self.config_["chronos_config"]["context_length"]
        self.input_length_ = self.input_chunk_length or min(_USUAL_CONTEXT, most)
        if self.input_length_ > most:
            raise ValueError(
                f"{self.name()} got input_chunk_length={self.input_length_}, but this model reads "
                f"at most {most} steps. Lower it."
            )
        usual = int(np.median(Panel.of(records).lengths))
        wanted = self.output_chunk_length or max(1, min(usual // 8, _LONGEST_USUAL_CHUNK))
        patch, longest = output_limits(self.config_)
        self.output_length_ = min(patch * math.ceil(wanted / patch), longest)

    def _preprocess(self, records: Sequence[Record], origins: Sequence[IntArray]) -> Preprocessed:
        return Preprocessed(self._with_kind_of_day(records), origins)

    def _with_kind_of_day(self, records: Sequence[Record]) -> Sequence[Record]:
        if not (self.calendar or self.country_holidays):
            return records
        settings = self.country_holidays, self.step_in_days_
        return [with_covariate(one, kind_of_day(self._times(one), *settings)) for one in records]

    def _times(self, record: Record) -> NDArray[np.datetime64]:
        if record.times is None:
            raise ValueError(
                f"{self.name()} needs dates for calendar and country_holidays, but {record.label} "
                "has none. Give it a datetime index, or leave those parameters out."
            )
        return record.times

    def _training_examples(
        self, records: Sequence[Record], validation: Sequence[Record]
    ) -> tuple[TrainingExamples, TrainingExamples | None]:
        def examples(series: Sequence[Record], origins: list[range]) -> TrainingExamples:
            return TrainingExamples(series, origins, self.input_length_, self.output_length_)

        def later_origins(record: Record) -> range:
            # The first origins have too little before them to resemble a real forecast.
            return range(max(2, min(len(record) // 2, 2 * self.chunk_length)), len(record))

        if validation:
            parts = records, validation
            train, held = (examples(part, [*map(later_origins, part)]) for part in parts)
            return train, held if self.validation_size else None
        chunk = self.chunk_length
        ends = [len(one) - self.validation_length(one, 2 * chunk + 1, chunk) for one in records]
        heads = [record.head(end) for record, end in zip(records, ends, strict=True)]
        tails = [range(end, len(one) - chunk + 1) for one, end in zip(records, ends, strict=True)]
        held = examples(records, tails)
        return examples(heads, [*map(later_origins, heads)]), held if len(held) else None

    @functools.cached_property
    def _predictor(self) -> "Predictor":
        from tsext_builtin.chronos.predictor import Predictor, pretrained_predictor

        if self.weights_:
            return Predictor(self.config_, self.weights_, self.precision, self.device)
        return pretrained_predictor(self.source_, self.revision_, self.precision, self.device)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        packed = Origins.of(origins)

        def points(grid: QuantileGrid, places: IntArray) -> FloatArray:
            medians = grid.quantiles(np.array([0.5]))[..., 0]
            contexts = [
                Record(records[number].values[:row][-self.input_length_ :])
                for number, row in zip(packed.series[places], packed.rows[places], strict=True)
            ]
            # After a rare sale the upper tail reaches far beyond all sales, and would rule a mean.
            sales = np.stack([_mean_sale(context.values) for context in contexts])
            means = grid.mean(0, np.maximum(sales[:, None], 2 * medians)[..., None])
            return np.where(is_intermittent(contexts)[:, None], means, medians)

        return self._summarize(records, packed, horizon, points)

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        return self._summarize(records, origins, horizon, lambda grid, _: grid.quantiles(levels))

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self._summarize(records, origins, horizon, lambda grid, _: grid.variance())

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        def paths(grid: QuantileGrid, places: IntArray) -> FloatArray:
            return grid.paths(n_samples, [rngs[place] for place in places])

        return self._summarize(records, origins, horizon, paths)

    def _summarize(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        statistic: Callable[[QuantileGrid, IntArray], FloatArray],
    ) -> FloatArray:
        """A statistic of each batch's distributions and places, in the order of the origins."""
        packed, order, results = Origins.of(origins), [], []
        hidden = None if self.verbose is None else not self.verbose
        with tqdm(
            total=len(packed.rows), desc=self.name(), disable=hidden, leave=False, delay=1
        ) as bar:
            for places, grid in self._distributions(records, packed, horizon):
                order.append(places)
                results.append(statistic(grid, places))
                bar.update(len(places))
        return np.concatenate(results)[np.argsort(np.concatenate(order))]

    def _distributions(
        self, records: Sequence[Record], origins: Origins, horizon: int
    ) -> Iterator[tuple[IntArray, QuantileGrid]]:
        """Batches of origins whose contexts have the same number of patches, so none is padded."""
        patch = self.config_["chronos_config"]["input_patch_size"]
        n_patches = -(-np.minimum(origins.rows, self.input_length_) // patch)
        arrays = records[0].values, records[0].past, records[0].future
        widths = [array.shape[1] for array in arrays if array is not None]
        memory = patch * math.ceil(self.input_length_ / patch)
        for count in np.unique(n_patches).tolist():
            alike = np.flatnonzero(n_patches == count)
            n_tokens = sum(widths) * (count + 1 + self.output_length_ // patch)
            size = max(1, _FEATURES_PER_BATCH // (n_tokens * max(self.config_["d_model"], 256)))
            for places in np.array_split(alike, math.ceil(len(alike) / size)):
                examples = [
                    make_example(records[number], row, self.input_length_, count * patch, horizon)
                    for number, row in zip(
                        origins.series[places], origins.rows[places], strict=True
                    )
                ]
                context, future, level, scale = map(np.stack, zip(*examples, strict=True))
                scaled = self._predictor.forecast(
                    context, future, widths[0], self.output_length_, memory
                )
                values = scaled * scale[..., None, None] + level[..., None, None]
                yield places, QuantileGrid(self._predictor.levels, values.swapaxes(1, 2))


def _mean_sale(values: FloatArray) -> FloatArray:
    """The mean of each column's positive values, or 0."""
    is_sale = values > 0
    return divide(values.sum(axis=0, where=is_sale), is_sale.sum(axis=0))
