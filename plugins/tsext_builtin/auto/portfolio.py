"""Which forecasters suit the data, and what to vary in each."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsext.core import Panel, has_intermittent_series, step_in_days
from tsext_builtin.auto.backtest import Backtest
from tsext_builtin.auto.problem import Choices, taken
from tsext_builtin.auto.trials import is_zero_shot

#: The quick model whose best window the slow ones start with.
SCOUT = "Linear"
# Windows, in horizons or seasons, that are tried after a model's own.
_WINDOWS = (7, 4, 2)
# ARIMA's search is slow on more values and longer seasons, and rarely wins there.
_MOST_FOR_ARIMA, _LONGEST_ARIMA_SEASON = 4000, 12
# Trees and networks learn little from fewer values.
_FEWEST_FOR_TREES, _FEWEST_FOR_NETWORKS = 300, 2000
# A recurrent network's slow steps pay only on large, seasonal data.
_FEWEST_FOR_RECURRENCE = 100_000
# Patches need a long window.
_SHORTEST_FOR_PATCHES = 500


@dataclasses.dataclass(frozen=True)
class Portfolio:
    """What is known of the data before any trial."""

    backtest: Backtest
    seasons: Sequence[int]
    country: str | None

    def first_models(self) -> list[str]:
        """The models to try before any is tuned; those that must not be missed come first."""
        panel = Panel.of(self.backtest.records)
        usual = np.median(panel.lengths)
        is_wanted = {
            "SeasonalNaive": True,
            "Chronos": True,
            "Intermittent": has_intermittent_series(panel),
            "Linear": True,
            "Theta": True,
            "AutoETS": True,
            "Boosting": panel.values.size >= _FEWEST_FOR_TREES,
            "NBEATS": panel.values.size >= _FEWEST_FOR_NETWORKS,
            "DeepAR": panel.values.size >= _FEWEST_FOR_RECURRENCE and self.backtest.season > 1,
            "AutoARIMA": panel.values.size <= _MOST_FOR_ARIMA
            and self.backtest.season <= _LONGEST_ARIMA_SEASON,
            "PatchTST": panel.values.size >= _FEWEST_FOR_NETWORKS
            and usual >= _SHORTEST_FOR_PATCHES,
        }
        return [name for name in is_wanted if is_wanted[name]]

    def space(self, model: type[Any], fixed: Choices) -> dict[str, tuple[Any, ...]]:
        """The values of each choice that is not fixed, with the first to try first."""
        offers = self._offers(model)
        return {name: values for name, values in offers.items() if values and name not in fixed}

    def _offers(self, model: type[Any]) -> dict[str, tuple[Any, ...]]:
        backtest, parameters = self.backtest, {one.name: one for one in model.parameters()}
        offers: dict[str, tuple[Any, ...]] = {"output_chunk_length": (backtest.horizon,)}
        if self.country:
            offers["country_holidays"] = (self.country,)
        if is_zero_shot(model):
            return taken(model, offers | {"calendar": (self._has_several_steps_a_day(),)})
        offers["input_chunk_length"] = self._windows()
        if "season_length" in parameters:
            seasons = filter(parameters["season_length"].accepts, self._seasons())
            offers["season_length"] = tuple(seasons)
        space = {name: one.candidates for name, one in parameters.items()} | taken(model, offers)
        if backtest.log_unit is not None:
            space["log"] = (False, True)
        return space

    def _windows(self) -> tuple[int | None, ...]:
        backtest = self.backtest
        if backtest.window:
            return (backtest.window,)
        longest = max(1, (int(np.median(backtest.training_lengths)) - backtest.horizon) // 2)
        step = max(backtest.horizon, *self.seasons, 8)
        return (None, *dict.fromkeys(min(count * step, longest) for count in _WINDOWS))

    def _seasons(self) -> list[int | None]:
        """A fold may be too short to show a season, so a lone one is named to every model."""
        longest = int(np.median(self.backtest.training_lengths)) // 2
        seasons: list[int | None] = [one for one in self.seasons if one <= longest]
        return [None, *seasons] if len(seasons) > 1 else seasons or [1]

    def _has_several_steps_a_day(self) -> bool:
        times = self.backtest.records[0].times
        return times is not None and step_in_days(times) < 1
