"""Both hosts hand a core the same covariates, categories and weights."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from tsext.adapters.namespace import adapt
from tsext.core import Forecaster

DAYS = pd.date_range("2024-01-01", periods=6)
Y = pd.concat({"a": pd.Series(1.0, DAYS[:4]), "b": pd.Series(2.0, DAYS[1:4])}).to_frame("y")
X = pd.concat(
    {
        key: pd.DataFrame(
            {"visits": np.arange(6.0) + shift, "offer": [7, 3, 3, 7, 9, 3], "kind": kind}, DAYS
        ).assign(weight=np.arange(6.0) / 2)
        for key, shift, kind in (("a", 0, "shop"), ("b", 10, "web"))
    }
)
WORDS = {
    "past_covariates",
    "future_covariates",
    "static_covariates",
    "sample_weight",
    "missing_values",
}


class Spy(Forecaster):
    """Keeps what it is given."""

    capabilities = frozenset(WORDS)

    def _fit(self, records, validation):
        self.records_ = list(records)

    def _predict(self, records, origins, horizon):
        ahead = [
            one.future[rows[0] :][:horizon] for one, rows in zip(records, origins, strict=True)
        ]
        return np.sum(np.stack(ahead) * [1, 10][: ahead[0].shape[1]], axis=2, keepdims=True)


class CodedSpy(Spy):
    """Takes codes."""

    capabilities = frozenset({*WORDS, "categories"})


def in_sktime(core, X=X):
    model = adapt(core, "sktime")(
        past_covariates=["visits"],
        static_covariates=["kind"],
        categorical_covariates=["offer"],
        sample_weight="weight",
        non_negative=False,
    )
    known = X.index.get_level_values(1) < DAYS[4]
    forecast = model.fit(Y, X[known]).predict([1], X.loc[~known, ["offer"]])
    return model.records_, forecast["y"].tolist()


def in_darts(core):
    def listed(frame, stop=6):
        return [TimeSeries.from_dataframe(frame.loc[key][: DAYS[stop - 1]]) for key in "ab"]

    kinds = [pd.DataFrame({"kind": [kind]}) for kind in ("shop", "web")]
    series = [*map(TimeSeries.with_static_covariates, listed(Y), kinds)]
    covariates = listed(X[["visits"]], 4), listed(X[["offer"]], 4)
    model = adapt(core, "darts")(categorical_covariates=["offer"], non_negative=False)
    model.fit(series, *covariates, sample_weight=listed(X[["weight"]]))
    forecasts = model.predict(1, series, covariates[0], listed(X[["offer"]]))
    return model.records_, [one.values().item() for one in forecasts]


@pytest.mark.parametrize("run", [in_sktime, in_darts])
def test_every_kind_reaches_the_core_on_its_series_steps(run):
    (_, record), forecasts = run(Spy)
    assert record.offset == 1
    assert record.past.tolist() == [[11], [12], [13]]
    assert record.future.tolist() == [[1, 0], [1, 0], [0, 1]]
    assert [name.split(".")[0] for name in record.covariate_columns["future"]] == [
        "offer=3",
        "offer=7",
    ]
    assert record.weights.tolist() == [[0.5], [1], [1.5]]
    assert record.static == {"kind": "web"}
    # The offer on the fifth day is one that training lacked.
    assert forecasts == [0, 0]


@pytest.mark.parametrize("run", [in_sktime, in_darts])
def test_a_core_may_take_categories_as_codes(run):
    (record, _), forecasts = run(CodedSpy)
    assert record.future[:, 0].tolist() == [1, 0, 0, 1]
    assert record.categories == {"offer": [3, 7]}
    assert forecasts == [2, 2]


@pytest.mark.parametrize("dtype", [str, object, "category"])
def test_text_is_a_category(dtype):
    (record, _), _ = in_sktime(Spy, X.astype({"offer": str}).astype({"offer": dtype}))
    assert record.future.tolist() == [[0, 1], [1, 0], [1, 0], [0, 1]]


def test_a_missing_future_value_is_refused_in_both_hosts():
    flags = pd.DataFrame({"flag": [0, np.nan, 0, 1, np.nan, np.nan]}, DAYS)
    with pytest.raises(ValueError, match="lack a value of 'flag' at 2024-01-05"):
        adapt(Spy, "sktime")().fit(Y.loc["a"], flags[:4]).predict([1, 2], flags[4:])
    series, flags = map(TimeSeries.from_dataframe, (Y.loc["a"], flags))
    with pytest.raises(ValueError, match="lack a value of 'flag' at 2024-01-05"):
        adapt(Spy, "darts")().fit(series, future_covariates=flags).predict(2)


def test_bad_weights_and_unknown_names_are_refused():
    with pytest.raises(ValueError, match=r"'weight' of X must be finite and at least 0.*-1"):
        in_sktime(Spy, X.assign(weight=-1.0))
    with pytest.raises(ValueError, match=r"static_covariates names \['kind'\]"):
        in_sktime(Spy, X.drop(columns="kind"))
