"""Exponential smoothing whose form is chosen by AICc."""

import itertools
from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core import FloatArray, IntArray, Record, param
from tsext_builtin.ets.columns import Columns
from tsext_builtin.ets.family import ETSForecaster, Form
from tsext_builtin.ets.outlook import Models, Outlook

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

    def _estimate(
        self, columns: Columns, seasons: Sequence[Sequence[int]], chosen: IntArray
    ) -> Models:
        from tsext_builtin.ets.long_seasons import long_season

        takes_ratios = self.seasonality != "additive" or self.error == "multiplicative"
        is_ratio = (columns.reduce(np.fmin) > 0) & takes_ratios
        periods = sorted({period for own in seasons for period in sorted(own)[1:]})
        patterns = {}
        for period in periods:
            if 2 * period > (columns.bounds[1:] - columns.starts).max():
                continue
            pattern = patterns[f"pattern_{period}"] = np.zeros((len(seasons), period))
            adjusted = self._adjusted(columns, patterns | {"has_ratio_patterns": is_ratio})
            for column in chosen.tolist():
                values = adjusted.observed(column)
                if period in sorted(seasons[column])[1:] and len(values) >= 2 * period:
                    own = long_season(np.log(values) if is_ratio[column] else values, period)
                    pattern[column] = np.roll(
                        own, columns.bounds[column + 1] + columns.shifts[column]
                    )
        patterns["has_ratio_patterns"] = is_ratio
        shortest = [[min(own)] for own in seasons]
        return patterns | super()._estimate(self._adjusted(columns, patterns), shortest, chosen)

    def _adjusted(self, columns: Columns, models: Models) -> Columns:
        if not any(name.startswith("pattern_") for name in models):
            return columns
        owners = columns.repeat(np.arange(len(columns.starts)))
        sums = _pattern_sums(models, owners, np.arange(len(owners)) + columns.shifts[owners])
        is_ratio = models["has_ratio_patterns"][owners]
        values = np.where(is_ratio, columns.values / np.exp(sums * is_ratio), columns.values - sums)
        return columns._replace(values=values)

    def _readjusted(self, outlook: Outlook, numbers: IntArray, steps: IntArray) -> Outlook:
        sums = _pattern_sums(self.models_, numbers[:, None], steps)
        if not np.any(sums):
            return outlook
        is_ratio, models = outlook.models["has_ratio_patterns"], outlook.models
        ratios = np.exp(sums * is_ratio)
        season = outlook.season + np.where(is_ratio, outlook.means * (ratios - 1), sums)
        return outlook._replace(
            season=season, factor=outlook.factor * ratios, models=models | {"unit": ratios}
        )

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


def _pattern_sums(models: Models, numbers: IntArray, steps: IntArray) -> FloatArray:
    """The sum of some models' long seasons, or of their logarithms, at some steps."""
    patterns = [array for name, array in models.items() if name.startswith("pattern_")]
    return np.asarray(sum(pattern[numbers, steps % pattern.shape[1]] for pattern in patterns))
