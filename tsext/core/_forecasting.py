"""How a fitted core answers: by its model or the fallback, with a distribution and a floor."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsext.core._batches import SEEDING_STEPS, Batch, Predictor
from tsext.core._demand import intermittency, looks_like_demand
from tsext.core._distributions import (
    Distribution,
    ErrorDistribution,
    FlooredDistribution,
    OwnDistribution,
    RescaledDistribution,
    WalkingDistribution,
)
from tsext.core._fallback import prior_errors
from tsext.core._gaps import carry_forward
from tsext.core._optimism import LEAST_ERROR
from tsext.core._past_errors import N_EARLIER, PastErrors
from tsext.core._record import FloatArray, IntArray
from tsext.core._scaling import divide

if TYPE_CHECKING:
    from tsext.core._forecaster import Forecaster

#: The last steps that decide whether a series looks like demand.
DEMAND_STEPS = SEEDING_STEPS
# Earlier forecasts start up to this many steps before the origin, or this many chunks.
_ERROR_STEPS, _ERROR_CHUNKS = 1024, 8
# A distribution that is only rescaled needs fewer, and recent ones serve it better.
_RESCALING_STEPS = 256


def error_span(core: "Forecaster") -> int:
    """How many steps before an origin the earliest forecast behind its distribution starts."""
    if core._is_rescaled:
        return _RESCALING_STEPS
    return max(_ERROR_STEPS, _ERROR_CHUNKS * core.chunk_length)


@dataclasses.dataclass(frozen=True, eq=False)
class Forecasting:
    """One request to a core, whose input has been checked."""

    core: "Forecaster"
    batch: Batch
    is_fallback: NDArray[np.bool_]

    def points(self) -> FloatArray:
        """(origin, step, channel) point forecasts."""
        return self._floored(self._by_model_or_fallback("_predict", lambda points: points))

    def components(self) -> FloatArray:
        """The parts of the points; the first takes the fallback's forecast and the floor's lift."""
        shares = np.eye(len(self.core.component_names))[0]
        parts = self._by_model_or_fallback("_components", lambda points: points[..., None] * shares)
        total = parts.sum(axis=-1)
        return np.asarray(parts + (self._floored(total) - total)[..., None] * shares)

    def summarize(self, statistic: Callable[[Distribution, Batch], FloatArray]) -> FloatArray:
        """A statistic of each forecast's distribution."""

        def parts() -> Iterator[tuple[IntArray, FloatArray]]:
            for chosen, distribution_of in self._distribution_groups():
                batch = self.batch.take(chosen)
                distribution = distribution_of(batch)
                if (is_floored := self._is_floored(batch)).any():
                    zeros = _of_recent_values(intermittency, batch)
                    distribution = FlooredDistribution(distribution, is_floored, zeros)
                yield chosen, statistic(distribution, batch)

        return self._joined(parts())

    def _by_model_or_fallback(
        self, hook: str, from_points: Callable[[FloatArray], FloatArray]
    ) -> FloatArray:
        parts = []
        if len(served := np.flatnonzero(~self.is_fallback)):
            parts.append((served, self._ask(self.batch.take(served), hook)))
        if len(rest := np.flatnonzero(self.is_fallback)):
            parts.append((rest, from_points(self._fallback_points(self.batch.take(rest)))))
        return self._joined(parts)

    def _ask(self, batch: Batch, hook: str, *arguments: Any) -> FloatArray:
        """Call a hook of the core, between its `_preprocess` and `_postprocess`."""
        inputs = self.core._preprocess(batch.panel, batch.origins)
        answer = getattr(self.core, hook)(inputs.records, inputs.origins, batch.horizon, *arguments)
        forecasts = self.core._postprocess(answer, inputs.state)
        n_axes = 3 if hook in ("_predict", "_variance", "_expected_squares") else 4
        if np.shape(forecasts)[:3] != batch.shape or np.ndim(forecasts) != n_axes:
            raise ValueError(
                f"{type(self.core).__name__}.{hook} must return {n_axes} axes that start with "
                f"(origin, step, channel) = {batch.shape}. Got the shape {np.shape(forecasts)}."
            )
        return forecasts

    def _model_points(self, batch: Batch) -> FloatArray:
        return self._ask(batch, "_predict")

    def _fallback_points(self, batch: Batch) -> FloatArray:
        fallback = self.core._calibration.fallback(self.core)
        assert fallback is not None
        return fallback.predict(batch)

    def _distribution_groups(self) -> Iterator[tuple[IntArray, Callable[[Batch], Distribution]]]:
        """The forecasts' numbers in groups, each with what makes its distribution."""
        core = self.core
        of_model = self._own_distribution if core.is_probabilistic else self._model_distribution
        n_copies = N_EARLIER if core.reads_past_errors else 1
        for chosen in self.batch.groups(np.flatnonzero(~self.is_fallback), n_copies):
            yield chosen, of_model
        for chosen in self.batch.groups(np.flatnonzero(self.is_fallback), N_EARLIER):
            yield chosen, self._fallback_distribution

    def _own_distribution(self, batch: Batch) -> Distribution:
        past = functools.partial(self._past_errors, self._model_points, batch, self._needed)
        ask = functools.partial(self._ask, batch)
        own: Distribution = OwnDistribution(
            ask, self.core.is_normal, past if self.core._draws_independent_steps else None
        )
        if self.core._is_rescaled:
            expected = functools.partial(self._ask, hook="_expected_squares")
            squares = self._past_errors(expected, batch, self._needed).forecasts
            own = RescaledDistribution(own, past().factors(np.sqrt(squares)))
        if (is_constant := self.core._was_constant(batch.panel)[batch.origins.series]).any():
            own = WalkingDistribution(own, is_constant * _of_recent_values(_step_size, batch))
        return own

    def _model_distribution(self, batch: Batch) -> Distribution:
        calibration = self.core._calibration
        prior = prior_errors(batch, calibration.fallback(self.core))
        past = self._past_errors(self._model_points, batch, self._needed)
        if (optimism := calibration.optimism(self.core)) > 1:
            skipped = np.array([record.skipped for record in batch.panel])[batch.origins.series]
            starts = (skipped + batch.origins.rows)[:, None] - past.lags
            targets = starts[..., None, None] + np.arange(batch.horizon)[:, None]
            is_seen = targets < calibration.longest
            sizes = np.maximum(np.abs(past.errors), LEAST_ERROR * prior.size[:, None, None])
            unseen = np.where(is_seen, optimism * np.copysign(sizes, past.errors), past.errors)
            past = dataclasses.replace(past, errors=unseen)
        return ErrorDistribution(self._model_points(batch), past, prior)

    def _fallback_distribution(self, batch: Batch) -> Distribution:
        past = self._past_errors(self._fallback_points, batch, lambda batch: 1)
        prior = prior_errors(batch, self.core._calibration.fallback(self.core))
        return ErrorDistribution(self._fallback_points(batch), past, prior)

    def _past_errors(
        self, predict: Predictor, batch: Batch, needed: Callable[[Batch], IntArray | int]
    ) -> PastErrors:
        observed = batch.panel.first_observed.max(axis=1)[batch.origins.series]
        spans = batch.origins.rows - np.maximum(needed(batch), observed + 1)
        return PastErrors.of(predict, batch, spans.clip(0, error_span(self.core)))

    def _needed(self, batch: Batch) -> IntArray:
        """The steps before an earlier forecast: a whole context, or else half of the series."""
        needed = np.minimum(batch.origins.rows // 2, self.core.context_length)
        least = np.zeros(len(batch.panel), dtype=int)
        for number in np.flatnonzero(batch.origins.first // 2 < self.core.context_length):
            least[number] = self.core.min_history(batch.panel[number])
        return np.asarray(np.maximum(needed, least[batch.origins.series]))

    def _floored(self, points: FloatArray) -> FloatArray:
        """Only series with a negative forecast are looked at, so that the others cost nothing."""
        if not points.min(initial=0) < 0:
            return points
        chosen = np.flatnonzero((points < 0).any(axis=(1, 2)))
        floors = np.full((len(points), 1, points.shape[2]), -np.inf)
        floors[chosen, 0] = np.where(self._is_floored(self.batch.take(chosen)), 0, -np.inf)
        return np.asarray(np.maximum(points, floors))

    def _is_floored(self, batch: Batch) -> NDArray[np.bool_]:
        """Whether each (origin, channel) forecast must not be negative."""
        has_negatives = np.asarray(self.core._calibration.has_negatives)
        if self.core.non_negative is not None or has_negatives.all():
            return np.full((len(batch), batch.shape[2]), bool(self.core.non_negative))
        return np.asarray(_of_recent_values(looks_like_demand, batch) & ~has_negatives)

    def _joined(self, parts: Iterable[tuple[IntArray, FloatArray]]) -> FloatArray:
        """The answers for groups of forecasts, in the order of the batch."""
        joined = np.empty(0)
        for chosen, answer in parts:
            if not np.isfinite(answer).all():
                raise FloatingPointError(
                    f"{self.core.name()} gave a forecast that is not finite. Check that the series "
                    "is on the scale of the training data, or shorten the horizon."
                )
            if len(chosen) == len(self.batch):
                return answer
            joined = joined if len(joined) else np.empty((len(self.batch), *answer.shape[1:]))
            joined[chosen] = answer
        return joined


def _step_size(values: FloatArray) -> FloatArray:
    """The root mean square change of (origin, time, channel) values, from their first change on."""
    by_time = values.swapaxes(0, 1)
    filled = carry_forward(by_time.reshape(len(by_time), -1)).reshape(by_time.shape)
    squares = np.nan_to_num(np.diff(filled, axis=0)) ** 2
    return np.sqrt(divide(squares.sum(axis=0), (squares.cumsum(axis=0) > 0).sum(axis=0)))


def _of_recent_values(
    statistic: Callable[[FloatArray], NDArray[Any]], batch: Batch
) -> NDArray[Any]:
    """An (origin, channel) statistic of the values that decide whether a series is demand."""
    windows = dataclasses.replace(batch, horizon=DEMAND_STEPS)
    groups = windows.groups(np.arange(len(batch)), n_copies=4)
    return np.concatenate(
        [statistic(batch.take(one).recent_values(DEMAND_STEPS)) for one in groups]
    )
