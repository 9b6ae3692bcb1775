"""The automatic forecaster."""

import dataclasses
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from tqdm.auto import tqdm

import tsext
from tsext.core import (
    Checkpoint,
    ChunkForecaster,
    FloatArray,
    Generators,
    IntArray,
    Lookback,
    Origins,
    Panel,
    QuantileGrid,
    Record,
    find_seasons,
    param,
)
from tsext_builtin.auto.backtest import MOST_ORIGINS, Backtest
from tsext_builtin.auto.base import AutoCore
from tsext_builtin.auto.countries import find_country
from tsext_builtin.auto.members import forecast, prepared, renumbered
from tsext_builtin.auto.portfolio import Portfolio
from tsext_builtin.auto.problem import Outcome, taken
from tsext_builtin.auto.search import Limits, Search

# The levels behind sample paths and variances.
_LEVELS = np.array([0.01, 0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975, 0.99])
_FEWEST_ORIGINS = 64
# A shorter budget, in seconds, does not repay reading every country's calendar.
_WORTH_CALENDARS = 15


class _Member(NamedTuple):
    core: Any
    weight: float
    #: The records with the member's own checkpoints and numbers.
    records: Sequence[Record]
    log_unit: FloatArray | None


class AutoForecaster(ChunkForecaster, AutoCore):
    """Blend the pretrained, statistical and learnt forecasters that do best on rolling windows.

    Each candidate is trained on the start of every series, and forecasts from many origins in the
    rest. The ensemble's points and quantiles are weighted means of its members'.

    Attributes
    ----------
    leaderboard_ : list of dict
        Each trial's model, loss, weight in the ensemble, seconds, choices and failure; best first.
    country_ : str or None
        The country whose holidays the members were given.
    input_length_, output_length_, season_length_ : int
        The longest window of a member, the horizon of the search, and the main season.
    narrowing_ : float
        The factor on the width of the blended intervals. It is below 1 as far as the members'
        errors cancelled out in validation.
    log_unit_ : ndarray
        The unit in which members with a log measure the series.
    """

    input_chunk_length: int | None = param(
        None,
        "Steps of history in a window. None tries each model's own, and 2, 4 and 7 times the "
        "horizon or the season.",
        at_least=1,
    )
    output_chunk_length: int | None = param(
        None,
        "The horizon to validate on, and to forecast at once. None takes the `fh` given to `fit` "
        "in sktime, and otherwise an eighth of the usual series length, at most 24.",
        at_least=1,
    )
    n_jobs: int | None = param(  # type: ignore[assignment]
        None,
        "Trials at once, through joblib; -1 uses all cores. None trains a network on each core if "
        "the budget is a minute or more, and leaves the other models to their own threads.",
    )
    season_length: int | None = param(None, "Steps in a season. None finds it.", at_least=1)
    loss: Literal["quantile", "mae", "mse"] = param(
        "quantile", "What candidates are compared by, in the scale of each series' MASE."
    )
    validation_size: float = param(
        0.2, "The share of each series that the folds validate on together.", above=0, below=1
    )
    n_splits: int = param(
        1, "Folds, each trained on all that comes before it.", at_least=1, at_most=1000
    )
    country_holidays: str | None = param(
        "auto",
        "A country's code, such as 'DE' or 'DE-BY', whose holidays the models get. 'auto' looks "
        "for the country whose holidays stand out in daily or finer data; None uses none.",
    )
    verbose: bool | None = param(
        None, "Show a progress bar. None shows it on a terminal or in a notebook."
    )

    capabilities = frozenset(
        {
            "missing_values",
            "past_covariates",
            "future_covariates",
            "static_covariates",
            "probabilistic",
            "search",
            "stateful",
            "local_members",
            "short_series",
            "multiplicative",
            "reads_dates",
        }
    )
    test_params = (
        {"models": ("Linear", "SeasonalNaive"), "n_trials": 3},
        {
            "models": ("HybridRNN",),
            "model_params": {"d_model": 4, "max_steps": 1},
            "input_chunk_length": 4,
            "n_trials": 2,
            "country_holidays": None,
        },
    )
    state_version = 2
    narrowing_ = 1.0

    def upgrade_state(self, version: int) -> None:
        self.country_: str | None = None

    @property
    def min_train_length(self) -> int:
        return (self.input_chunk_length or 1) + (self.output_chunk_length or 1) + self.n_splits

    @property
    def lookback(self) -> Lookback | None:
        if any(core.lookback is None for core in self._fitted):
            return None
        steps = max(core.lookback.steps + core.extra_lookback(True) for core in self._fitted)
        return Lookback(steps, math.lcm(*(core.lookback.period for core in self._fitted)))

    @property
    def checkpoint_lag(self) -> int:
        stateful = (core for core in self._fitted if "stateful" in core.capabilities)
        return max((core.checkpoint_lag for core in stateful), default=0)

    def state_at(self, record: Record, row: int) -> Any:
        return self.states_at([record], np.array([row]))[0]

    def states_at(self, records: Sequence[Record], rows: IntArray) -> Sequence[Any]:
        states = [
            core.states_at(prepared(core, own, log_unit), rows)
            if "stateful" in core.capabilities
            else [None] * len(records)
            for core, _, own, log_unit in self._members_with(records)
        ]
        return [*map(list, zip(*states, strict=True))]

    def min_history(self, record: Record) -> int:
        # Members that were fitted on a panel have a fallback for short series.
        if self.n_series_ > 1:
            return 1
        return max(int(core.min_history(record)) for core in self._fitted)

    def _suits(self, estimator: tsext.Estimator) -> bool:
        # A curve reads no new values, so an ensemble with one could continue no other series.
        return super()._suits(estimator) and "curve" not in estimator.capabilities

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        deadline, panel, models = self._deadline(), Panel.of(records), self._models()
        budget = deadline - time.perf_counter()
        journal = self._journal([panel.values, panel.bounds, panel.times, panel.past, panel.future])
        fixed = self._fixed_params(models, journal.seed)
        for name, model in models.items():
            fixed[name] = taken(model, {"non_negative": self.non_negative}) | fixed[name]
        with tqdm(
            total=round(budget) if budget < math.inf else self.n_trials,
            desc=self.name(),
            bar_format="{l_bar}{bar}| {elapsed}{postfix}",
            disable=None if self.verbose is None else not self.verbose,
            leave=False,
        ) as bar:
            portfolio = self._portfolio(panel, budget)
            limits = Limits(deadline, self.n_trials or math.inf, self.ensemble_size, self.n_jobs)
            search = Search(portfolio, models, fixed, journal, limits, bar)
            search.run()
            weights, members = search.fit_ensemble()
        absent = self._unavailable(portfolio) if self.models is None else []
        self._keep([*search.outcomes, *absent], weights, members)
        self.narrowing_, self.log_unit_ = search.error_ratio(weights), portfolio.backtest.log_unit
        self.input_length_ = max(core.context_length for core in self._fitted)

    def _portfolio(self, panel: Panel, budget: float) -> Portfolio:
        """Set the horizon, the season and the country, and pose the search."""
        room = int(panel.lengths.max()) - (self.input_chunk_length or 1) - self.n_splits
        usual = int(np.median(panel.lengths))
        self.output_length_ = self.output_chunk_length or max(1, min(24, usual // 8, room))
        seasons = [self.season_length] if self.season_length else find_seasons(panel)
        self.season_length_, self.country_ = next(iter(seasons), 1), self.country_holidays
        if self.country_holidays == "auto":
            self.country_ = find_country(panel) if budget > _WORTH_CALENDARS else None
        backtest = Backtest(
            panel,
            self.input_chunk_length,
            self.output_length_,
            self.season_length_,
            self.validation_size,
            self.n_splits,
            self.loss,
            # Each column of a forecast is evidence, and takes time.
            max(MOST_ORIGINS // panel.values.shape[1], _FEWEST_ORIGINS),
        )
        return Portfolio(backtest, seasons, self.country_)

    def _unavailable(self, portfolio: Portfolio) -> list[Outcome]:
        """For the leaderboard, why some of the portfolio's models can't take part."""
        known = {one.name: one for one in tsext.all_estimators(self.task)}
        causes = {
            name: f"It is not installed. Run: {known[name].install_command}"
            if name in known
            else "Its plugin is not loaded; see TSEXT_BLOCK and TSEXT_ALLOW."
            for name in portfolio.first_models()
            if name not in known or not known[name].available
        }
        return [Outcome(name, {}, 0.0, failure=cause) for name, cause in causes.items()]

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self._blend(records, origins, horizon, None)[..., 0]

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        asked, places = np.unique(np.r_[0.5, levels], return_inverse=True)
        blend = self._blend(records, origins, horizon, asked)
        median = blend[..., places[:1]]
        # A demand of 0 has a probability of its own, so it must stay inside the interval.
        narrowed = np.where(blend == 0, 0, median + self.narrowing_ * (blend - median))
        return np.sort(narrowed, axis=-1)[..., places[1:]]

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return QuantileGrid(_LEVELS, self._quantiles(records, origins, horizon, _LEVELS)).variance()

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        grid = QuantileGrid(_LEVELS, self._quantiles(records, origins, horizon, _LEVELS))
        return grid.paths(n_samples, rngs)

    def _blend(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray | None,
    ) -> FloatArray:
        """The weighted mean of the members' forecasts.

        A member that has no model of a series leaves it to those that have one.
        """
        members = list(self._members_with(records))
        has_model = np.array([one.core.has_model(one.records) for one in members])
        weights = np.array([[one.weight] for one in members]) * (has_model | ~has_model.any(axis=0))
        shares = (weights / weights.sum(axis=0))[:, Origins.of(origins).series, None, None, None]
        parts = (
            share * forecast(core, own, origins, horizon, log_unit, levels)
            for share, (core, _, own, log_unit) in zip(shares, members, strict=True)
        )
        return np.asarray(sum(parts))

    def _members_with(self, records: Sequence[Record]) -> Iterator[_Member]:
        for place, (member, core) in enumerate(zip(self.members_, self._fitted, strict=True)):
            # The model of a lone series serves any other.
            is_shared = self.n_series_ == 1 and "local" in core.capabilities
            own = renumbered(records, [0] * len(records)) if is_shared else records
            if "stateful" in core.capabilities:
                own = [_with_own_checkpoint(record, place) for record in own]
            yield _Member(
                core, member["weight"], own, self.log_unit_ if member.get("log") else None
            )


def _with_own_checkpoint(record: Record, place: int) -> Record:
    if (point := record.checkpoint) is None:
        return record
    state = point.state[place]
    own = None if state is None else Checkpoint(point.row, state)
    return dataclasses.replace(record, checkpoint=own)
