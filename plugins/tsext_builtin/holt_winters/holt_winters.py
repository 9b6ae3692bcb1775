"""Holt-Winters exponential smoothing."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from tsext.core import FloatArray, Record, param
from tsext_builtin.ets import ETSForecaster, Form

# A constant column's model, in the layout of version 1.
_LAST_VALUE: dict[str, Any] = {
    "params": {"alpha": 1.0, "beta": 0.0, "gamma": 0.0, "phi": 1.0},
    "period": 1,
    "span": (0, 0),
    "initial": np.zeros(3),
    "final": np.zeros(3),
    "first_value": np.nan,
    "level": [0.0],
    "scale": [0.0],
    "variance": 0.0,
}


class HoltWinters(ETSForecaster):
    """A level, a trend and a season, each smoothed at a rate fitted by maximum likelihood.

    Attributes
    ----------
    params_ : dict
        alpha, beta, gamma and phi of the error-correction form; listed by series and then by
        varying column where there are several.
    season_length_ : int
        The shortest season's length, listed likewise.
    """

    trend: Literal["damped", "linear", "none"] = param(
        "damped", "The trend's form.", search=("damped", "linear", "none")
    )
    season_length: int | Sequence[int] | None = param(
        None, "Steps in a season, or in each of several; 1 is none. None finds them.", at_least=1
    )
    seasonality: Literal["additive", "multiplicative"] = param(
        "additive", "Multiplicative needs positive data."
    )

    test_params = ({"trend": "none", "season_length": 1}, {"trend": "none", "season_length": 2})
    state_version = 2

    def forms(self, period: int) -> list[Form]:
        return [Form("additive", self.trend, self.seasonality if period > 1 else "none")]

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        if self.seasonality == "multiplicative":
            self.check_positive(record, "season")

    def upgrade_state(self, version: int) -> None:
        # Version 1 had a dict for each varying column, and none for the others.
        by_series: Any = self.models_
        places = [(n, one["channels"][0]) for n, own in enumerate(by_series) for one in own]
        width = 2 + max((channel for _, channel in places), default=0)
        self.model_rows_ = np.full((len(by_series), width), len(places))
        for row, place in enumerate(places):
            self.model_rows_[place] = row
        old = [*(one for own in by_series for one in own), _LAST_VALUE]
        longest, is_ratio = max(one["period"] for one in old), self.seasonality == "multiplicative"
        rows = [_upgraded(one, longest, is_ratio and one is not _LAST_VALUE) for one in old]
        self.models_ = {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _upgraded(model: Mapping[str, Any], n_phases: int, is_ratio: bool) -> dict[str, Any]:
    """A row of `models_`, from a model in standard units whose season ran from newest to oldest."""
    (level,), (scale,) = model["level"], model["scale"]

    def state(old: FloatArray) -> FloatArray:
        season = np.resize(old[:1:-1], n_phases) * (1 if is_ratio else scale)
        return np.hstack([old[0] * scale + level, old[1] * scale, np.inf, season])

    return dict(model["params"]) | {
        "period": model["period"],
        "span": model["span"],
        "initial": state(model["initial"]),
        "final": state(model["final"]),
        "first_value": model["first_value"] * scale + level,
        "deviation": scale,
        "variance": model["variance"] * scale**2,
        "is_multiplicative": is_ratio,
        "is_relative": False,
        "has_trend": True,
        "trend_variance": 0.0,
        "restart_count": np.inf,
    }
