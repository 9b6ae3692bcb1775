"""An outside plugin renames a fitted attribute, and still opens the models that it saved."""

import pandas as pd
import pytest
from darts import TimeSeries
from darts.models.forecasting.forecasting_model import ForecastingModel
from sktime.base import load

import tsext.darts
import tsext.sktime

FIRST_RELEASE = '''
import numpy as np
import tsext
from tsext.core import Forecaster


class Level(Forecaster):
    """Forecast the training mean."""

    def _fit(self, records, validation):
        self.mean_ = records[0].values.mean(axis=0)

    def _predict(self, records, origins, horizon):
        return np.tile(self.mean_, (sum(map(len, origins)), horizon, 1))


@tsext.hookimpl
def register_estimators():
    return [Level]
'''
SECOND_RELEASE = FIRST_RELEASE.replace("self.mean_", "self.level_").replace(
    "    def _fit",
    """    state_version = 2

    def upgrade_state(self, version):
        self.level_ = vars(self).pop("mean_")

    def _fit""",
)
Y = pd.Series([1.0, 2.0, 9.0], name="y")


def save(host, path):
    if host == "sktime":
        tsext.sktime.LevelForecaster().fit(Y).save(path).close()
    else:
        tsext.darts.LevelModel().fit(TimeSeries.from_series(Y)).save(str(path))


def open_model(host, path):
    return (load if host == "sktime" else ForecastingModel.load)(str(path))


@pytest.mark.parametrize("host", ["sktime", "darts"])
def test_renamed_attribute_opens_through_the_plugins_hook(install_plugin, tmp_path, host):
    install_plugin("tsext-level", FIRST_RELEASE)
    save(host, tmp_path / "old")

    install_plugin("tsext-level", SECOND_RELEASE)
    save(host, tmp_path / "new")
    for name in ("old", "new"):
        model = open_model(host, tmp_path / name)
        forecast = model.predict(1) if host == "sktime" else model.predict(1).to_series()
        assert forecast.to_dict() == {3: 4.0}
        assert model.level_.tolist() == [4.0]
        assert not hasattr(model, "mean_")

    install_plugin("tsext-level", FIRST_RELEASE)
    with pytest.raises(Exception, match="saved by a newer release of tsext_level"):
        open_model(host, tmp_path / "new")
