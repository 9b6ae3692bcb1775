"""Models in the middle of their work, as they are saved, and what each is asked once it is loaded.

The files in `saved_models/format_*/scenarios` were made by `write_scenarios` under the release
that wrote that format. Never change a scenario; add one.
"""

import json
import pickle

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.dataprocessing import Pipeline
from darts.dataprocessing.transformers import Scaler

import tsext.darts as dt
import tsext.sktime as sk

SCENARIOS = {}
LENGTHS = {"input_chunk_length": 6, "output_chunk_length": 3}
TINY = {**LENGTHS, "d_model": 4, "max_steps": 1, "random_state": 0}


def scenario(make):
    """`make` gives a function that builds a model, and one that uses it."""
    SCENARIOS[make.__name__] = make
    return make


def wave(index, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.3, len(index))
    return pd.Series(10 + 3 * seed + np.sin(np.arange(len(index))) + noise, index, name="y")


DAYS = pd.date_range("2021-01-01", periods=60, name="day")
Y = wave(DAYS)
PANEL = pd.concat(
    {("n", "b"): wave(DAYS, 1), ("n", "a"): wave(DAYS, 2), ("s", "c"): wave(DAYS[7:], 3)},
    names=["region", "shop"],
).to_frame()
SERIES = [TimeSeries.from_series(wave(DAYS[start:], start)) for start in (0, 5, 0)]


def days(frame, start, stop):
    return frame[frame.index.isin(DAYS[start:stop], level="day")]


def values(series):
    return np.concatenate([one.values() for one in series])


@scenario
def hierarchy_pipeline():
    steps = sk.Imputer() * sk.LogTransformer() * sk.STLTransformer(season_length=6)
    model = steps * sk.Differencer() * sk.LinearForecaster(**LENGTHS)
    return (
        lambda: model.fit(days(PANEL, 0, 40), fh=[1, 2]).update(days(PANEL, 40, 45), None, False),
        lambda model: model.update(days(PANEL, 45, 50), update_params=False).predict(),
    )


@scenario
def panel_with_covariates():
    y, X = PANEL.droplevel("region"), np.cos(PANEL.droplevel("region")).rename(columns={"y": "x"})
    return (
        lambda: sk.ARIMAForecaster(order=(1, 0, 0)).fit(days(y, 0, 40), days(X, 0, 44), [1, 3]),
        lambda model: model.update(days(y, 40, 43), update_params=False).predict(X=days(X, 44, 46)),
    )


@scenario
def zoned_hours_with_absolute_horizon():
    y = wave(pd.date_range(end="2022-10-30 05:00", periods=40, freq="h", tz="Europe/Berlin"))
    return (
        lambda: sk.HoltWintersForecaster(season_length=6).fit(y[:30].rename(None), fh=y.index[37:]),
        lambda model: model.predict().loc[y.index[37:]],
    )


@scenario
def periods_after_a_moved_cutoff():
    y = wave(pd.period_range("2001Q1", periods=40, freq="Q-NOV"))
    return (
        lambda: sk.SeasonalNaiveForecaster(season_length=4).fit(y).update(y[20:22], None, False),
        lambda model: model.predict([1, 2]).loc[y.index[22:24]],
    )


@scenario
def array():
    z = Y.to_numpy()
    return (
        lambda: sk.LinearForecaster(**LENGTHS).fit(z[:40]),
        lambda model: model.update(z[40:], update_params=False).predict([1, 2])[:, 0],
    )


@scenario
def pretrained():
    return (
        lambda: sk.LinearForecaster(**LENGTHS).pretrain(PANEL),
        lambda model: model.clone().pretrained_state_["coef_"],
    )


@scenario
def auto():
    model = sk.AutoForecaster(models=("Linear", "SeasonalNaive"), n_trials=4, random_state=0)
    return (
        lambda: model.fit(days(PANEL, 0, 50), fh=[1, 2]),
        lambda model: model.update(days(PANEL, 50, 60), update_params=False).predict(),
    )


@scenario
def numbered_panel():
    y = pd.concat(dict(enumerate([Y, 5 * Y, Y**2]))).to_frame()
    return (
        lambda: (sk.MeanNormalizer() * sk.MovingAverageSmoother()).fit(days(y, 0, 40)),
        lambda model: pd.concat([model.transform(days(y, 40, 60)), model.transform(y)]),
    )


@scenario
def cases_pipeline():
    X = np.random.default_rng(0).gamma(2, size=(14, 2, 12))
    model = sk.BoxCoxTransformer() * sk.KNeighborsClassifier(n_neighbors=3)
    return (
        lambda: model.fit(X[:8], np.array(list("abababab"))),
        lambda model: np.c_[model.predict_proba(X[8:]), model.predict(X[8:]) == "a"],
    )


@scenario
def several_targets():
    X = np.random.default_rng(0).normal(size=(12, 1, 10))
    targets = pd.DataFrame({"u": X[:8, 0, 0], "v": X[:8, 0, 1]})
    return (
        lambda: sk.KNeighborsRegressor().fit(X[:8], targets),
        lambda model: model.predict(X[8:])[["v", "u"]],
    )


@scenario
def half_read_stream():
    model = sk.Differencer() * sk.MahalanobisDetector(causal=True, window=4)
    return (
        lambda: model.fit(Y[:40]).update(Y[40:47]),
        lambda model: model.update_scores(Y[47:]),
    )


@scenario
def darts_half_read_stream():
    return (
        lambda: (
            dt.MahalanobisScorer(causal=True, window=4).fit(SERIES[0][:40]).update(SERIES[0][40:47])
        ),
        lambda model: model.update_scores(SERIES[0][47:]).values(),
    )


@scenario
def darts_list_pipeline():
    def build():
        pipeline = Pipeline(
            [dt.LogTransformer(), dt.STLTransformer(season_length=6), dt.Differencer()]
        )
        pipeline.fit([one[:-10] for one in SERIES])
        return list(pipeline)

    def use(steps):
        later = Pipeline(steps).transform([one[-10:] for one in SERIES])
        return values(later + Pipeline(steps).inverse_transform([2 * one for one in later]))

    return build, use


@scenario
def darts_encoders_on_a_list():
    encoders = {"datetime_attribute": {"future": ["day"]}, "transformer": Scaler()}
    return (
        lambda: dt.HybridRNNModel(**TINY, add_encoders=encoders).fit([one[:20] for one in SERIES]),
        lambda model: values(model.predict(3, SERIES)),
    )


@scenario
def darts_stored_covariates():
    series = SERIES[0][:40].with_static_covariates(pd.DataFrame({"kind": ["shop"], "size": [2]}))
    return (
        lambda: dt.ARIMAModel(order=(1, 0, 0)).fit(series, future_covariates=SERIES[2] ** 2),
        lambda model: (
            (forecast := model.predict(3)).values() * forecast.static_covariates["size"].item()
        ),
    )


def write_scenarios(folder):
    """Add the files that the folder lacks."""
    folder.mkdir(exist_ok=True)
    for name, make in SCENARIOS.items():
        if not (path := folder / f"{name}.pkl").exists():
            build, use = make()
            path.write_bytes(pickle.dumps(build()))
            result = np.asarray(use(pickle.loads(path.read_bytes())), dtype=float).round(7)
            path.with_suffix(".json").write_text(json.dumps(result.tolist()) + "\n")
