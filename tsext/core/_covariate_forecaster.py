"""Windowed forecasters that read covariates, holidays and static features."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from tsext.core._holidays import holiday_inputs, step_in_days
from tsext.core._hooks import hook
from tsext.core._panel import Panel
from tsext.core._params import param
from tsext.core._record import FloatArray, Record
from tsext.core._static import describe_static, encode_static
from tsext.core._window_forecaster import WindowForecaster, WindowShape
from tsext.core._windows import Covariates, Stretches

_MOST_CATEGORIES = 64
# A holiday's column is this high, so that it weighs about as much as a standardised covariate.
_HOLIDAY_HEIGHT = 3.0


class CovariateWindowForecaster(WindowForecaster):
    """A windowed forecaster whose `_forecast` reads `past` and `future`.

    The columns of `future` are the future covariates, the holidays, the calendar inputs and the
    static features, in that order. Each static category has a column of 0 and 1.

    Attributes
    ----------
    holidays_ : list of str
        The names of the holidays' columns. The first stands for any holiday.
    static_ : dict
        The static features' scaling and categories.
    country_ : str or None
        The country whose holidays are inputs.
    step_in_days_ : float
        The length of a step, over which holidays are counted.
    """

    country_holidays: str | None = param(
        None, "A country's code, such as 'DE' or 'DE-BY', whose holidays become inputs."
    )
    use_static_covariates: bool = param(True, "Read each series' static features.")

    capabilities: ClassVar[frozenset[str]] = WindowForecaster.capabilities | {
        "past_covariates",
        "future_covariates",
        "static_covariates",
    }
    state_version = 2

    def upgrade_state(self, version: int) -> None:
        vars(self).setdefault("static_", {})
        vars(self).setdefault("holidays_", [])

    @property
    def uses_static_covariates(self) -> bool:
        return self.use_static_covariates

    @property
    def n_static(self) -> int:
        """The last columns of `future`, which are the same at every step."""
        return sum(len(one) if isinstance(one, dict) else 1 for one in self.static_.values())

    @property
    def shape(self) -> WindowShape:
        shape = super().shape
        return shape._replace(n_future=shape.n_future + len(self.holidays_) + self.n_static)

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        if not self.is_pretrained:
            panel = Panel.of(records)
            is_used = self.use_static_covariates
            self.static_ = self._describe_static(panel) if is_used else {}
            self.holidays_: list[str] = []
            if self.country_holidays:
                times = self._timestamps(panel, "holidays", "country_holidays=None")
                number = int(panel.lengths.argmax())
                self.step_in_days_ = step_in_days(
                    times[slice(*panel.covariate_bounds[number:][:2])]
                )
                self.country_ = self.country_holidays
                days = np.unique(times.astype("M8[D]"))
                self.holidays_ = ["any", *holiday_inputs(days, self.country_, self.step_in_days_)]
        super()._fit(records, validation)

    @hook
    def _describe_static(self, panel: Panel) -> dict[str, Any]:
        """The value of `static_`. A feature that all series share says nothing."""
        features = describe_static(panel, _MOST_CATEGORIES)
        return {
            name: one
            for name, one in features.items()
            if (panel.static[name] != panel.static[name][0]).any()
        }

    def _static_inputs(self, records: Sequence[Record]) -> FloatArray:
        return encode_static(Panel.of(records), self.static_, one_hot=True)

    def _covariates(self, panel: Panel, stretches: Stretches) -> Covariates:
        past, future = super()._covariates(panel, stretches)
        if not self.holidays_:
            return Covariates(past, future)
        times = self._timestamps(panel, "holidays", "country_holidays=None")
        days, places = np.unique(
            times[stretches.rows(panel.covariate_bounds)].astype("M8[D]"), return_inverse=True
        )
        found = holiday_inputs(days, self.country_, self.step_in_days_)
        none = np.zeros(len(days), dtype=np.float32)
        # A holiday that training never saw still counts as one.
        found["any"] = sum(found.values(), none).clip(max=1)
        table = _HOLIDAY_HEIGHT * np.column_stack(
            [found.get(name, none) for name in self.holidays_]
        )
        known, calendar = np.split(future, [self.future_moments_.shape[1]], axis=1)
        return Covariates(past, np.hstack([known, table[places], calendar]))
