"""The forecasting task."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._memory import check_memory
from tsext.core._params import RandomState, draw_seed
from tsext.core._record import FloatArray, IntArray, Record

Generators = Sequence[np.random.Generator]

# Paths are summarised this many values at a time.
_CELLS_PER_PART = 2**22
# So many last values tell series apart, so that each gets draws of its own.
_SEEDING_STEPS = 256


class Forecaster(Core):
    """Base of forecasters: implement `_predict`, and `_fit` if there is something to learn.

    The words for `capabilities` are:

    - ``missing_values``: takes NaN in the values; otherwise they are refused.
    - ``past_covariates``, ``future_covariates``, ``static_covariates``: uses them.
    - ``reads_dates``: the timestamps affect the forecast, and no `calendar` parameter stops that.
    - ``validation``: uses the `validation` records given to `_fit`.
    - ``pretrain``: `_fit` continues from the state of an earlier fit, if it finds one.
    - ``probabilistic``: implements `_sample`, and `_quantiles` and `_variance` if it knows them
      in closed form; see `is_probabilistic`.
    - ``components``: implements `_components`, and names them in `component_names`.
    - ``local``: fits a model to each series; see `LocalForecaster`.
    - ``curve``: a function of time that reads no new values, and so suits no other series.
    - ``multiplicative``: forecasts scale with the data, but don't shift with it.
    """

    task: ClassVar[str] = "forecast"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Forecaster", "darts": "Model"}
    #: Methods of the core that each host's class offers too.
    exposed: ClassVar[tuple[str, ...]] = ()

    @property
    def context_length(self) -> int:
        """The steps before its origin that a forecast rests on."""
        return 1

    @property
    def chunk_length(self) -> int:
        """The number of steps forecast at once, and learnt from each training sample."""
        return 1

    @property
    def min_train_length(self) -> int:
        return self.context_length

    @property
    def is_probabilistic(self) -> bool:
        """Whether, with these parameters, it gives samples, quantiles and variances."""
        return "probabilistic" in self.capabilities

    @property
    def is_normal(self) -> bool:
        """Whether each step's distribution is normal about the point forecast."""
        return False

    @property
    def component_names(self) -> tuple[str, ...]:
        """The parts that `components` gives."""
        return ()

    def min_train_length_for(self, n_channels: int, n_future: int) -> int:
        """`min_train_length`, for a model that needs more steps for more columns or covariates."""
        return self.min_train_length

    def min_history(self, record: Record) -> int:
        """The fewest steps of this record that must come before a forecast."""
        return self.context_length

    def fit(
        self,
        records: Sequence[Record],
        validation: Sequence[Record] = (),
        pretrained: Mapping[str, object] | None = None,
    ) -> Self:
        """Learn from all records.

        Parameters
        ----------
        records : sequence of Record
            The training series.
        validation : sequence of Record
            Series to stop training on, in place of a tail of `records`.
        pretrained : mapping, optional
            The `fitted_state` of an earlier fit, to continue from.
        """
        vars(self).update(self.from_state(vars(self), pretrained or {}).fitted_attributes())
        self._check_train_lengths(records, validation)
        for record in (*records, *validation):
            self._check_values(record)
            self._check_observed(record, len(record))
        if not pretrained:
            self._check_covariates_observed(records)
        self._fit(records, validation)
        return self

    def predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Forecast from many origins at once.

        Parameters
        ----------
        records : sequence of Record
            The series to continue.
        origins : sequence of ndarray
            For each record, the rows at which forecasts start. The forecast from row ``t``
            depends on ``values[:t]`` alone.
        horizon : int
            Steps in each forecast.

        Returns
        -------
        ndarray of shape (total number of origins, horizon, channel)
        """
        return self._checked(self._predict, records, origins, horizon)

    def components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Like `predict`, with a last axis of parts that add up to the forecast."""
        return self._checked(self._components, records, origins, horizon)

    def quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        """Like `predict`, with a last axis of quantiles, which never cross."""
        return self._checked(self._quantiles, records, origins, horizon, levels)

    def variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        """Like `predict`, for the variance of each step."""
        return self._checked(self._variance, records, origins, horizon)

    def sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        random_state: RandomState = None,
    ) -> FloatArray:
        """Like `predict`, with a last axis of sample paths.

        A forecast's draws follow from the seed, by default the core's own, and from the values
        before it. So they differ between series, and don't depend on the batch.
        """
        self._check_size(records, origins, horizon, n_samples)
        own = getattr(self, "random_state", None)
        seed = draw_seed(own if random_state is None else random_state)
        rngs = _generators(seed, records, origins, lambda last: last)
        return self._checked(self._sample, records, origins, horizon, n_samples, rngs)

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        """Set the fitted attributes."""

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        raise NotImplementedError(f"{type(self).__name__} must implement _predict.")

    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        raise NotImplementedError(f"{type(self).__name__} must implement _components.")

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        """Draw each origin's paths from its own generator, earlier steps first."""
        raise NotImplementedError(f"{type(self).__name__} must implement _sample.")

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        def of_paths(paths: FloatArray) -> FloatArray:
            # Order statistics keep counts whole.
            ranks = np.ceil(levels * paths.shape[-1] - 1e-9).astype(int) - 1
            return np.sort(paths, axis=-1)[..., ranks.clip(0)]

        return self._summarize(records, origins, horizon, of_paths)

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self._summarize(records, origins, horizon, lambda paths: paths.var(axis=-1))

    def _summarize(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        statistic: Callable[[FloatArray], FloatArray],
    ) -> FloatArray:
        """A statistic of sample paths. It is repeatable, and the same in any units."""
        n_paths, results = getattr(self, "n_paths", 1000), []
        self._check_size(records, [origins[0][:1]], horizon, n_paths)
        size = max(1, _CELLS_PER_PART // (n_paths * horizon * records[0].values.shape[1]))
        for some, rows in _in_parts(records, origins, size):
            rngs = _generators(0, some, rows, lambda last: np.diff(last, axis=0) > 0)
            results.append(statistic(self._sample(some, rows, horizon, n_paths, rngs)))
        return np.concatenate(results)

    def _check_covariates_observed(self, records: Sequence[Record]) -> None:
        for kind in ("past", "future"):
            if getattr(records[0], kind) is not None:
                empty = [np.isnan(getattr(one, kind)[: len(one)]).all(axis=0) for one in records]
                for column in np.flatnonzero(np.all(empty, axis=0)).tolist():
                    raise ValueError(
                        f"{self.name()} got only missing values in "
                        f"{records[0].locate(column, kind)}. Drop that column."
                    )

    def _check_train_lengths(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        for record in (*records, *validation):
            self._check_length(record, len(record), self.min_train_length, "to fit")

    def _check_size(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int, n_paths: int = 1
    ) -> None:
        count = sum(map(len, origins))
        # The host's copy is as large as ours.
        size = 2 * 8 * count * int(horizon) * records[0].values.shape[1] * int(n_paths)
        remedy = "Lower num_samples or n_paths" if n_paths > 1 else "Raise the backtest's stride"
        purpose = f"for {count * n_paths:,} forecasts of {horizon:,} steps"
        check_memory(self.name(), size, purpose, f"{remedy}, or shorten the horizon.")

    def _checked(
        self,
        method: Callable[..., FloatArray],
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        *arguments: object,
    ) -> FloatArray:
        """Call a forecasting method, with checks of what goes in and what comes out."""
        self._check_size(records, origins, horizon)
        for record, starts in zip(records, origins, strict=True):
            length, needed = int(starts.min()), self.min_history(record)
            self._check_length(record, length, needed, "to forecast")
            self._check_values(record)
            if needed:
                self._check_observed(record, length)
        forecasts = method(records, origins, horizon, *arguments)
        if not np.isfinite(forecasts).all():
            raise FloatingPointError(
                f"{self.name()} gave a forecast that is not finite. Check that the series is on "
                "the scale of the training data, or shorten the horizon."
            )
        return forecasts


def _generators(
    seed: int,
    records: Sequence[Record],
    origins: Sequence[IntArray],
    signature: Callable[[FloatArray], NDArray[Any]],
) -> Generators:
    """A generator for each origin, seeded also by a signature of the values before it."""
    return [
        np.random.default_rng(
            [seed, row, zlib.crc32(signature(record.values[:row][-_SEEDING_STEPS:]).tobytes())]
        )
        for record, rows in zip(records, origins, strict=True)
        for row in rows.tolist()
    ]


def _in_parts(
    records: Sequence[Record], origins: Sequence[IntArray], size: int
) -> Iterator[tuple[list[Record], list[IntArray]]]:
    """The same records and origins, `size` origins at a time."""
    owners = np.repeat(np.arange(len(records)), [len(rows) for rows in origins])
    rows = np.concatenate(origins)
    for start in range(0, len(rows), size):
        numbers, firsts = np.unique(owners[start : start + size], return_index=True)
        yield [records[number] for number in numbers], np.split(rows[start:][:size], firsts[1:])
