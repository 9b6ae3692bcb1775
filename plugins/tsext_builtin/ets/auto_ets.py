"""Exponential smoothing whose form is chosen by AICc."""

import itertools
from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core import Record, param
from tsext_builtin.ets.family import ETSForecaster, Form

# With a season this long, steps are short, and an error tends to last some of them and then fade.
_SHORTEST_REVERTING = 24
_KINDS = "additive", "multiplicative"


class AutoETS(ETSForecaster):
    """The best of the error, trend and season models, by AICc, for each series and column.

    The shortest season is smoothed. Longer ones are taken out first, as a fixed pattern.

    Attributes
    ----------
    form_ : str
        The chosen error, trend and season, such as "M,Ad,M"; R is a reverting trend. Like the next
        two, it is listed by series and then by varying column where there are several.
    params_ : dict
        alpha, beta, gamma and phi of the error-correction form.
    season_length_ : int
        The length of the smoothed season; 1 if the chosen form has none.
    """

    season_length: int | Sequence[int] | None = param(
        None, "Steps in a season, or in each of several; 1 is none. None finds them.", at_least=1
    )
    error: Literal["auto", "additive", "multiplicative"] = param(
        "auto", "Multiplicative errors grow with the forecast, and need positive data."
    )
    trend: Literal["auto", "damped", "linear", "reverting", "none"] = param(
        "auto",
        "The trend's form. A reverting one takes back recent changes of the level.",
        search=("damped", "none"),
    )
    seasonality: Literal["auto", "additive", "multiplicative"] = param(
        "auto", "The season's form; auto may also leave it out.", search=("additive",)
    )

    capabilities = ETSForecaster.capabilities | {"multiplicative"}
    requires = {"numba": "numba"}  # noqa: RUF012
    test_params = ({"season_length": 1}, {"season_length": (2, 4), "trend": "none"})
    # Searching longer initial seasons fits noise, and hides a season's drift.
    longest_fitted_season = 6

    def forms(self, period: int) -> list[Form]:
        errors = _KINDS if self.error == "auto" else [self.error]
        usual = ["none", "damped", "linear"] + ["reverting"] * (period >= _SHORTEST_REVERTING)
        trends = usual if self.trend == "auto" else [self.trend]
        seasons = ("none", *_KINDS) if self.seasonality == "auto" else [self.seasonality]
        forms = itertools.starmap(
            Form, itertools.product(errors, trends, seasons if period > 1 else ["none"])
        )
        if self.error != "auto" or self.seasonality != "auto":
            return list(forms)
        # Additive errors under a multiplicative season have no finite variance.
        return [form for form in forms if (form.error, form.seasonality) != _KINDS]

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        if self.seasonality == "multiplicative":
            self.check_positive(record, "season")
        if self.error == "multiplicative":
            self.check_positive(record, "error")

    @property
    def _takes_ratios(self) -> bool:
        return self.seasonality != "additive" or self.error == "multiplicative"

    def _describe(self) -> None:
        super()._describe()
        models = self.models_
        errors = np.where(models["is_relative"], "M", "A")
        trends = np.select(
            [models["beta"] < 0, models["phi"] < 1, models["has_trend"]],
            [",R,", ",Ad,", ",A,"],
            ",N,",
        )
        seasons = np.select([models["is_multiplicative"], models["period"] > 1], ["M", "A"], "N")
        self.form_ = self._listed((errors + trends + seasons).tolist())
