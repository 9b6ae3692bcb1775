"""Forecasts of demand that is zero in many steps."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from tsext.core import (
    FloatArray,
    Forecaster,
    Generators,
    IntArray,
    Lookback,
    Origins,
    Panel,
    Record,
    param,
)
from tsext_builtin.intermittent.distribution import Demand

Method = Literal["croston", "sba", "tsb", "adida", "imapa"]

# Older steps would slow each forecast, and smoothing has long forgotten them.
_MOST_STEPS = 4096
# Whole numbers beyond this are drawn as amounts, as a Poisson draw would overflow.
_LARGEST_COUNT = 1e12


class Intermittent(Forecaster):
    """A flat rate of demand, by Croston's method or one of its successors.

    The rate is a mean, so it can be summed. Sample paths hold zeros and demands, which are whole
    numbers if the series' are. Each forecast is made afresh from the last 4,096 steps.

    References
    ----------
    Croston, "Forecasting and stock control for intermittent demands", Operational Research
    Quarterly 23, 1972.

    Syntetos and Boylan, "The accuracy of intermittent demand estimates", 2005.

    Teunter, Syntetos and Babai, "Intermittent demand: linking forecasting to inventory
    obsolescence", 2011.

    Nikolopoulos and others, "An aggregate-disaggregate intermittent demand approach (ADIDA) to
    forecasting", 2011.

    Petropoulos and Kourentzes, "Forecast combinations for intermittent demand", 2015.
    """

    method: Method = param(
        "imapa",
        "Croston smooths the demands' sizes and intervals, and SBA corrects its bias. TSB smooths "
        "the chance of demand in place of the interval. ADIDA smooths sums over the mean "
        "interval, and IMAPA averages that over all shorter sums.",
        search=("sba", "tsb", "adida"),
    )
    alpha: float = param(
        0.1, "The weight of a new size or interval, in Croston, SBA and TSB.", above=0, at_most=1
    )
    probability_alpha: float = param(
        0.1, "The weight of a new step in TSB's chance of demand.", above=0, at_most=1
    )

    capabilities = frozenset({"probabilistic", "missing_values", "multiplicative", "any_spacing"})
    requires = {"numba": "numba"}  # noqa: RUF012
    test_params = ({}, {"method": "tsb"})

    @property
    def lookback(self) -> Lookback:
        return Lookback(_MOST_STEPS)

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        if (is_negative := record.values < 0).any():
            row, channel = np.argwhere(is_negative)[0]
            raise ValueError(
                f"Intermittent forecasts demand, which can't be negative, but "
                f"{record.locate(channel)} has {record.values[row, channel]:g} at "
                f"{record.moment(row)}. Set returns to 0, or use another forecaster."
            )

    def _summaries(self, records: Sequence[Record], origins: Sequence[IntArray]) -> FloatArray:
        """A row of `summarize_demand` for each origin and channel."""
        from tsext_builtin.intermittent.rates import summarize_demand

        panel, packed = Panel.of(records), Origins.of(origins)
        length, width = panel.values.shape
        firsts = panel.bounds[packed.series, None] + length * np.arange(width)
        stops = firsts + packed.rows[:, None]
        summaries = summarize_demand(
            panel.values.T.flatten(),
            np.maximum(firsts, stops - _MOST_STEPS).ravel(),
            stops.ravel(),
            get_args(Method).index(self.method),
            float(self.alpha),
            float(self.probability_alpha),
        )
        summaries[summaries[:, 1] > _LARGEST_COUNT, 3] = 0
        return summaries

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return _at_each_step(self._summaries(records, origins)[:, 0], origins, horizon)

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        demand = Demand.of(self._summaries(records, origins))
        return _at_each_step(demand.variance(), origins, horizon)

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        demand = Demand.of(self._summaries(records, origins))
        return _at_each_step(demand.quantiles(levels), origins, horizon)

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        demand = Demand.of(self._summaries(records, origins))
        width = len(demand.chance) // len(rngs)
        paths = np.empty((len(rngs), horizon, width, n_samples))
        for row, (origin, channel) in enumerate(np.ndindex(len(rngs), width)):
            paths[origin, :, channel] = demand.paths(row, horizon, n_samples, rngs[origin])
        return paths


def _at_each_step(flat: FloatArray, origins: Sequence[IntArray], horizon: int) -> FloatArray:
    """Turn (origin and channel, ...) into (origin, step, channel, ...)."""
    return flat.reshape(len(Origins.of(origins).rows), 1, -1, *flat.shape[1:]).repeat(horizon, 1)
