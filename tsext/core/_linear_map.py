"""A linear map from a window and its covariates to the horizon, solved in closed form."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from tsext.core._record import FloatArray
from tsext.core._ridge import RidgeFit, RidgeSums, best_penalty, cross_validated, pooled
from tsext.core._scaling import divide
from tsext.core._window_forecaster import WindowShape
from tsext.core._window_sums import centred_window_sums
from tsext.core._windows import TrainingWindows

# More windows than these add time, not accuracy.
_MOST_WINDOWS, _MOST_COVARIATE_CELLS, _FEWEST_WINDOWS = 2**17, 2**24, 2048
_MOST_PAST_INPUTS, _ENOUGH_ROWS = 512, 256
_N_FOLDS, _MOST_ROUNDS, _MOST_PASSES = 6, 6, 20
# Folds need a few windows each, and their cost grows with the cube of the window's length.
_FEWEST_FOLDED, _LONGEST_FOLDED = 24, 1000
# The naive start averages this many seasons, each with this share of the next one's weight.
_NAIVE_SEASONS, _DECAY = 4, 0.3
_SPARSE_SHARE = 0.01
# A robust fit weighs all windows alike whose mean error is below this many units.
_SMALL_ERROR = 0.5
# A covariate in its window's own deviation: the least deviation, and the largest value.
_LEAST_DEVIATION, _MOST_DEVIATIONS = 0.01, 5.0


class LinearParts(NamedTuple):
    """What each input adds to a (batch, step, channel) forecast; covariates on a last axis."""

    window: FloatArray
    past: FloatArray
    future: FloatArray
    static: FloatArray


class _Batch(NamedTuple):
    """Normalised inputs and targets, and the square roots of the weights of their errors."""

    values: FloatArray
    past: FloatArray
    future: FloatArray
    #: Times `gain`, and NaN where unobserved.
    target: FloatArray
    #: Of shape (batch, 1, channel).
    gain: FloatArray
    #: Each step's weight as a share of its window's highest; None if all are 1.
    shares: FloatArray | None
    fold: int


@dataclasses.dataclass
class LinearMap:
    """A regression on the future covariates, whose errors are forecast from their own window.

    Past covariates and static features then explain what is left. All inputs are those of
    `WindowForecaster._forecast`. `vars` of a map is plain data.

    Attributes
    ----------
    lags : ndarray of shape (input length, output length)
        The map of the window, which all channels share.
    effects : ndarray of shape (2, future covariate, channel)
        The effect of each covariate in its training deviation, and in its window's deviation.
    past, static : ndarray of shape (input, output length, channel)
        The maps of the past covariates' last steps, and of the static features.
    penalty : float
        The relative ridge penalty of `lags`.
    """

    lags: FloatArray
    effects: FloatArray
    past: FloatArray
    static: FloatArray
    penalty: float = 0.0

    @classmethod
    def zero(cls, shape: WindowShape, n_static: int) -> Self:
        """The map that forecasts each window's level."""
        length, horizon, n_channels, n_past, n_future = shape
        n_lags = min(length, max(1, _MOST_PAST_INPUTS // max(n_past, 1)))
        return cls(
            np.zeros((length, horizon)),
            np.zeros((2, n_future - n_static, n_channels)),
            np.zeros((n_lags * n_past, horizon, n_channels)),
            np.zeros((n_static, horizon, n_channels)),
        )

    def naive(self, period: int) -> Self:
        """A map of this size that averages the last few seasons, or values if `period` is 1."""
        (length, horizon), lags = self.lags.shape, np.zeros_like(self.lags)
        weights, steps = (
            _DECAY ** np.arange(min(_NAIVE_SEASONS, length // period)),
            np.arange(horizon),
        )
        for back, weight in enumerate(weights, 1):
            lags[length - back * period + steps % period, steps] = weight / weights.sum()
        return dataclasses.replace(self, lags=lags)

    def fitted(
        self,
        train: TrainingWindows,
        penalty: float | None = None,
        *,
        is_robust: bool = False,
        is_centred: bool = False,
    ) -> Self:
        """A new map for some windows, which ridge penalties pull towards this one.

        A robust fit then weighs each window by the inverse of its error, which brings the loss near
        the absolute one. It needs windows whose `units` are about the size of a forecast's errors.
        `is_centred` says that each window's level is its mean, which makes one series much quicker.
        """
        new = dataclasses.replace(self)
        series = train.unbroken_series() if is_centred and not self._has_effects else None
        if series is None:
            new._fit_lags(train, self, penalty)
        else:
            new._fit_lags_to_series(series, penalty)
        # Each part is fitted to what the others leave, in turn. Large data gets fewer rounds.
        affordable = _MOST_COVARIATE_CELLS // (len(train) * train.cells_per_window)
        for _ in range(np.clip(affordable, 2, _MOST_ROUNDS) if self._has_covariates else 0):
            previous = new.lags
            if self.effects.size:
                new._fit_effects(train, self)
            if self.past.size or self.static.size:
                new._fit_past_and_static(train, self)
            new._fit_lags(train, self, penalty)
            if np.abs(new.lags - previous).max() < 0.01:
                break
        if is_robust:
            new._fit_lags(train, self, penalty, dataclasses.replace(new))
        return new

    def predict(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        """The (batch, step, channel) forecast."""
        if not self._has_covariates:
            return self._of_window(values)
        before, after = self._of_covariates(past, future)
        return self._of_window(values - before) + after

    def effect_of(self, future: FloatArray) -> FloatArray:
        """The (batch, step, channel) regression on `future`, from the window's first step on."""
        return self._future_inputs(future) @ self.effects.reshape(-1, self.effects.shape[2])

    def parts(self, values: FloatArray, past: FloatArray, future: FloatArray) -> LinearParts:
        """The terms of `predict`."""
        lagged, static = self._past_inputs(past), self._static_inputs(future)
        by_lag = self.past.reshape(*lagged.shape[1:], *self.past.shape[1:])
        # The window's own effects go with the window, so that a step's are those of its covariates.
        inputs = self._future_inputs(future).reshape(*future.shape[:2], *self.effects.shape[:2])
        effects = np.einsum("bsjk,jkc->bsck", inputs, self.effects)
        before, ahead = np.split(effects, [len(self.lags)], axis=1)
        return LinearParts(
            self._of_window(values - before.sum(axis=-1)),
            np.einsum("btk,tksc->bsck", lagged, by_lag, optimize=True),
            ahead,
            np.tensordot(static, self.static, 1),
        )

    @property
    def _has_covariates(self) -> bool:
        return bool(self.effects.size or self.past.size or self.static.size)

    @property
    def _has_effects(self) -> bool:
        return bool(self.effects.any() or self.past.any() or self.static.any())

    def _of_window(self, values: FloatArray) -> FloatArray:
        forecasts = _by_channel(values) @ self.lags
        return forecasts.reshape(len(values), -1, self.lags.shape[1]).swapaxes(1, 2)

    def _of_covariates(self, past: FloatArray, future: FloatArray) -> tuple[FloatArray, FloatArray]:
        """What the covariates add to the window's steps, and to the horizon's."""
        before, after = np.split(self.effect_of(future), [len(self.lags)], axis=1)
        maps = np.concatenate([self.past, self.static])
        return before, after + np.tensordot(self._other_inputs(past, future), maps, 1)

    def _future_inputs(self, future: FloatArray) -> FloatArray:
        """The covariates less their window's mean, and the same in the window's deviation."""
        length, known = len(self.lags), future[..., : self.effects.shape[1]].astype(float)
        known -= np.full((1, length), 1 / length) @ known[:, :length]
        variance = np.einsum("btk,btk->bk", known[:, :length], known[:, :length]) / length
        scaled = known / (np.sqrt(variance[:, None]) + _LEAST_DEVIATION)
        return np.concatenate([known, scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)], axis=2)

    def _surprises(self, future: FloatArray) -> FloatArray:
        """The horizon's (batch, step, 2, covariate) inputs, less the window's forecast of them."""
        before, after = np.split(self._future_inputs(future), [len(self.lags)], axis=1)
        return np.reshape(after - self.lags.T @ before, (*after.shape[:2], *self.effects.shape[:2]))

    def _past_inputs(self, past: FloatArray) -> FloatArray:
        n_lags = len(self.past) // max(past.shape[2], 1)
        return past[:, past.shape[1] - n_lags :].astype(float)

    def _static_inputs(self, future: FloatArray) -> FloatArray:
        return future[:, 0, self.effects.shape[1] :][:, : len(self.static)]

    def _other_inputs(self, past: FloatArray, future: FloatArray) -> FloatArray:
        lagged = self._past_inputs(past).reshape(len(past), len(self.past))
        return np.hstack([lagged, self._static_inputs(future)])

    def _fit_lags(
        self, train: TrainingWindows, prior: Self, penalty: float | None, judge: Self | None = None
    ) -> None:
        has_effects, has_prior = self._has_effects, prior.lags.any()
        prior_lags, n_folds = _for_products(prior.lags), self._n_folds(len(train), penalty)
        # A missing target takes the current fit's value, and one of lower weight moves towards it.
        # Repeating this ends at the weighted fit to the observed targets alone.
        for _ in range(_MOST_PASSES):
            folds, is_exact = [RidgeSums(*self.lags.shape) for _ in range(n_folds)], True
            for batch in _batches(train, _MOST_WINDOWS, n_folds):
                batch = judge._reweighted(batch) if judge else batch
                values, target = batch.values, batch.target
                if has_effects:
                    before, after = self._of_covariates(batch.past, batch.future)
                    values, target = values - before, target - batch.gain * after
                inputs, targets = _by_channel(values * batch.gain), _by_channel(target)
                if batch.shares is not None:
                    current, is_exact = inputs @ self.lags, False
                    targets = current + _by_channel(batch.shares) * np.nan_to_num(targets - current)
                folds[batch.fold].add(
                    inputs, targets - inputs @ prior_lags if has_prior else targets
                )
            previous, (change, self.penalty) = self.lags, _solve(folds, penalty)
            self.lags = prior.lags + change
            if is_exact or np.abs(self.lags - previous).max() < 1e-4:
                return

    def _fit_lags_to_series(self, values: FloatArray, penalty: float | None) -> None:
        """`_fit_lags` for an `unbroken_series`, with this map as the prior."""
        (length, horizon), prior = self.lags.shape, _for_products(self.lags)
        count = len(values) - length - horizon + 1
        n_folds = self._n_folds(count, penalty)
        bounds = -(-np.arange(n_folds + 1) * count // n_folds)
        folds = [
            centred_window_sums(values[start : stop + length + horizon - 1], length, horizon)
            for start, stop in itertools.pairwise(bounds)
        ]
        for fold in folds:
            explained = fold.gram @ prior
            fold.total += float(np.vdot(self.lags, explained - 2 * fold.cross))
            fold.cross -= explained
        change, self.penalty = _solve(folds, penalty)
        self.lags = self.lags + change

    def _n_folds(self, n_windows: int, penalty: float | None) -> int:
        # Generalised cross-validation takes overlapping windows for independent ones.
        length = len(self.lags)
        is_foldable = length <= _LONGEST_FOLDED and n_windows >= 2 * length + _FEWEST_FOLDED
        return _N_FOLDS if penalty is None and is_foldable else 1

    def _reweighted(self, batch: _Batch) -> _Batch:
        errors = batch.target - batch.gain * self.predict(batch.values, batch.past, batch.future)
        sizes = np.nan_to_num(np.abs(errors)).mean(axis=1, keepdims=True)
        roots = np.maximum(sizes, _SMALL_ERROR) ** -0.5
        return batch._replace(target=batch.target * roots, gain=batch.gain * roots)

    def _errors(self, train: TrainingWindows) -> Iterator[tuple[_Batch, FloatArray]]:
        """Batches of a sample of windows, with the current errors times `gain`; 0 if unobserved."""
        most = max(_MOST_COVARIATE_CELLS // train.cells_per_window, _FEWEST_WINDOWS)
        for batch in _batches(train, most, _N_FOLDS):
            forecast = self.predict(batch.values, batch.past, batch.future)
            yield batch, np.nan_to_num(batch.target - batch.gain * forecast)

    def _fit_effects(self, train: TrainingWindows, prior: Self) -> None:
        change = (self.effects - prior.effects).reshape(-1, self.effects.shape[2]).T
        sums = [[RidgeSums(len(one), 1) for _ in range(_N_FOLDS)] for one in change]
        extremes = []
        for batch, errors in self._errors(train):
            ahead = batch.future[:, len(self.lags) :, : self.effects.shape[1]]
            extremes += [ahead.min(axis=(0, 1)), ahead.max(axis=(0, 1))]
            surprises = self._surprises(batch.future).reshape(*errors.shape[:2], -1)
            roots = np.ones(errors.shape) if batch.shares is None else np.sqrt(batch.shares)
            for channel, folds in enumerate(sums):
                inputs = surprises * (batch.gain * roots)[..., channel, None]
                targets = inputs @ change[channel] + errors[..., channel] * roots[..., channel]
                folds[batch.fold].add(inputs.reshape(targets.size, -1), targets.reshape(-1, 1))
        # A covariate that varies only before the first target leaves faint traces in the inputs,
        # which would be scaled up to a wild effect.
        is_used = np.tile(np.ptp(extremes, axis=0) > 0, 2)
        change = np.hstack([cross_validated(folds, is_used) for folds in sums])
        self.effects = prior.effects + change.reshape(self.effects.shape)

    def _fit_past_and_static(self, train: TrainingWindows, prior: Self) -> None:
        start = np.concatenate([prior.past, prior.static])
        change = np.concatenate([self.past, self.static]) - start
        # One channel at a time, since each has sums as large as the inputs' square.
        for channel in range(change.shape[2]):
            folds = [RidgeSums(*change.shape[:2]) for _ in range(_N_FOLDS)]
            for batch, errors in self._errors(train):
                inputs = self._other_inputs(batch.past, batch.future) * batch.gain[..., channel]
                weighted = errors if batch.shares is None else errors * batch.shares
                folds[batch.fold].add(
                    inputs, inputs @ change[..., channel] + weighted[..., channel]
                )
            change[..., channel] = cross_validated(folds)
        self.past, self.static = np.split(start + change, [len(self.past)])


def _batches(train: TrainingWindows, most: int, n_folds: int = 1) -> Iterator[_Batch]:
    """A sample of the windows, in folds that are stretches of time."""
    rows = np.arange(min(len(train), most))
    if len(train) > most:
        # One from each stretch; an even stride could meet the same phase of a season every time.
        rows = ((rows + np.random.default_rng(0).random(most)) * (len(train) / most)).astype(int)
    folds = (train.progress(rows) * n_folds).astype(int)
    # Every batch passes over all the sums, so those of a long window need large batches to pay.
    _, length, width = train[rows[:1]]["values"].shape
    fewest = min(length // (8 * width), _ENOUGH_ROWS) + 1
    for fold in range(n_folds):
        for part in train.batches(rows=rows[folds == fold], fewest=fewest):
            batch = train[part]
            target, gain, shares = batch["target"][:, -train.horizon :], batch["gain"], None
            if "weight" in batch:
                weight = np.where(np.isnan(target), 0, batch["weight"][:, -train.horizon :])
                highest = weight.max(axis=1, keepdims=True)
                shares = divide(weight, highest)
                target, gain = target * np.sqrt(highest), gain * np.sqrt(highest)
            elif (is_missing := np.isnan(target)).any():
                shares = 1.0 - is_missing
            yield _Batch(
                batch["values"], batch["past"], batch["future"], target, gain, shares, fold
            )


def _solve(folds: list[RidgeSums], penalty: float | None) -> RidgeFit:
    return pooled(folds).solve(best_penalty(folds)) if len(folds) > 1 else folds[0].solve(penalty)


def _for_products(lags: FloatArray) -> Any:
    """A map in the form that multiplies fastest. A naive one with a long window is nearly all 0."""
    if np.count_nonzero(lags) > _SPARSE_SHARE * lags.size:
        return lags
    from scipy.sparse import csc_array

    return csc_array(lags)


def _by_channel(windows: FloatArray) -> FloatArray:
    """One row for each window and channel."""
    return windows.swapaxes(1, 2).reshape(-1, windows.shape[1])
