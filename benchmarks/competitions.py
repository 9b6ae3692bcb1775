"""The M4 and Monash sets, as lists of series with the horizon held out."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from protocol import data_path


class Competition(NamedTuple):
    """Each series' history and future, and the lag that scales MASE."""

    train: list[np.ndarray]
    test: np.ndarray
    season_length: int

    def for_validation(self) -> "Competition":
        """The same task, one horizon earlier."""
        horizon = self.test.shape[1]
        held = np.stack([values[-horizon:] for values in self.train])
        return Competition([values[:-horizon] for values in self.train], held, self.season_length)


def load(name: str) -> Competition:
    """'Hourly' or 'Weekly' of M4, or 'tourism_monthly', 'tourism_quarterly' or 'hospital'."""
    if name in ("Hourly", "Weekly"):
        train, test = (
            pd.read_csv(data_path("m4", part, f"{name}-{part.lower()}.csv"), index_col=0).to_numpy()
            for part in ("Train", "Test")
        )
        return Competition(
            [row[~np.isnan(row)] for row in train], test, 24 if name == "Hourly" else 1
        )
    from sktime.datasets import load_tsf_to_dataframe

    path = data_path("monash", f"{name}_dataset.tsf")
    table, about = load_tsf_to_dataframe(str(path), return_type="default_tsf")
    series = [np.asarray(values, dtype=float) for values in table["series_value"]]
    horizon, season = about["forecast_horizon"] or 12, 4 if "quarterly" in name else 12
    return Competition(series, np.empty((0, horizon)), season).for_validation()


def as_panel(series: list[np.ndarray], starts: list[int] | None = None) -> pd.DataFrame:
    starts = starts or [0] * len(series)
    parts = {
        number: pd.DataFrame({"y": values}, pd.RangeIndex(start, start + len(values)))
        for number, (values, start) in enumerate(zip(series, starts, strict=True))
    }
    return pd.concat(parts, names=["series", "step"])


def smape(actual: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Each series' sMAPE, in percent."""
    sizes = np.abs(actual) + np.abs(forecasts)
    return 200 * (np.abs(actual - forecasts) / np.where(sizes > 0, sizes, 1)).mean(axis=1)
