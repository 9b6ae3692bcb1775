import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from matplotlib import pyplot

import tsext.darts
import tsext.sktime
from helpers import sine
from tsext import explore, plotting

matplotlib.use("Agg")
Y = (sine(96) + np.random.default_rng(0).normal(0, 0.1, 96)).rename(r"cost_$\nonsense$")
either_form = pytest.mark.parametrize("wrap", [pd.Series.to_period, TimeSeries.from_series])


@pytest.fixture(autouse=True)
def every_figure_renders():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO(), dpi=20)
    pyplot.close("all")


def drawn(panel, number=0):
    return np.asarray(panel.lines[number].get_ydata())


def title(panel):
    return panel.get_title(loc="left")


@either_form
def test_exploration(wrap):
    acf, pacf = plotting.plot_correlations(wrap(Y), n_lags=15).axes
    np.testing.assert_allclose(
        [drawn(acf), drawn(pacf)], explore.correlations(Y, 15)[["acf", "pacf"]][1:].T
    )
    assert title(plotting.plot_periods(wrap(Y)).axes[0]) == f"{Y.name}: dominant periods: 12"
    assert "KPSS: stationary; suggested d = 0" in title(plotting.plot_stationarity(wrap(Y)).axes[0])


@pytest.mark.parametrize(
    ("host", "data"), [(tsext.sktime, Y), (tsext.darts, TimeSeries.from_series(Y))]
)
def test_components(host, data):
    axes = plotting.plot_components(host.STLTransformer(season_length=(4, 12)).fit(data)).axes
    kinds = ["trend", "season of 4", "season of 12", "residual"]
    assert list(map(title, axes)) == [f"{Y.name}: {kind}" for kind in kinds]
    np.testing.assert_allclose(sum(map(drawn, axes)), Y)


@either_form
def test_before_and_after(wrap):
    (shared,) = plotting.plot_before_after(wrap(Y.mask(Y > 11)), wrap(Y)).axes
    np.testing.assert_allclose(drawn(shared, 2), Y[Y > 11])
    before, after = plotting.plot_before_after(wrap(Y), wrap(np.log(Y))).axes
    np.testing.assert_allclose(np.log(drawn(before)), drawn(after))


def test_forecast_intervals_in_each_hosts_form():
    future = Y[90:]
    bounds = {(Y.name, 0.9, "lower"): future - 0.9, (Y.name, 0.9, "upper"): future + 0.9}
    samples = TimeSeries(
        future.index, np.add.outer(future.to_numpy(), np.linspace(-1, 1, 21))[:, None]
    )
    for arguments in [
        (future, pd.concat(bounds, axis=1)),
        (samples,),
        (future, samples.quantile([0.05, 0.5, 0.95])),
    ]:
        (panel,) = plotting.plot_forecast(Y, *arguments).axes
        heights = panel.collections[0].get_paths()[0].vertices[:, 1]
        assert panel.collections[0].get_label() == "90% interval"
        np.testing.assert_allclose(
            [heights.min(), heights.max()], [future.min() - 0.9, future.max() + 0.9]
        )
        np.testing.assert_allclose(drawn(panel, 1), future)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="at most 12 columns, but got 300"):
        plotting.plot_correlations(np.ones((50, 300)))


def test_warping():
    x, y = [0, 0, 1, 0], [0, 1, 0]
    route = plotting.plot_warping(x, y, tsext.sktime.DTWDistance().path(x, y)).axes[1]
    assert route.lines[1].get_xydata().tolist() == [[0, 0], [0, 1], [1, 2], [2, 3]]


def test_temporal_importance():
    X = np.random.default_rng(0).normal(size=(20, 1, 3))
    forest = tsext.sktime.TSForestClassifier(n_estimators=5).fit(X, np.arange(20) % 2)
    (panel,) = plotting.plot_temporal_importance(forest).axes
    np.testing.assert_allclose(
        drawn(panel), forest.temporal_importance_["mean"][:, 0] * 10 / [9, 12, 9]
    )


def spans(collection):
    return [tuple(path.vertices[:, 0][[1, 2]]) for path in collection.get_paths()]


@pytest.mark.parametrize("wrap", [pd.Series, TimeSeries.from_series])
def test_anomalies(wrap):
    y, steps = Y.reset_index(drop=True), np.arange(96)
    scores, truth = pd.Series(1.0 * np.isin(steps, [20, 50, 51])), (steps >= 48) & (steps < 55)
    top, bottom = plotting.plot_anomalies(wrap(y), wrap(scores[5:]), 0.5, truth).axes
    np.testing.assert_array_equal(drawn(bottom)[5:], scores[5:])
    assert [*map(spans, top.collections)] == [[(48, 55)], [(20, 21), (50, 52)]]
    with pytest.raises(ValueError, match="each of the series' 96 steps"):
        plotting.plot_anomalies(y, np.zeros(90))


def test_segments():
    y, profile = Y.reset_index(drop=True), np.linspace(0, 1, 96)
    top, bottom = plotting.plot_segments(y, pd.DataFrame({"ilocs": [30, 60]}), profile, [31]).axes
    assert [line.get_xdata()[0] for line in top.lines[1:]] == [30, 60, 31]
    assert spans(top.collections[0]) == [(30, 60)]
    np.testing.assert_array_equal(drawn(bottom), profile)
    assert len(plotting.plot_segments(TimeSeries.from_series(Y), []).axes) == 1


def test_clusters_show_their_series_and_centres():
    X = np.array([0, 1, 2, 50.0])[:, None, None] + np.zeros((4, 2, 5)) + [[0], [100]]
    clusterer = tsext.sktime.KMedoidsClusterer(n_clusters=2, random_state=0).fit(X)
    low, high = plotting.plot_clusters(clusterer, X, channel=1).axes
    assert low.get_title("left") == "cluster 0: 3 series"
    assert [line.get_ydata()[0] for line in low.lines] == [100, 101, 102, 101]
    assert [line.get_ydata()[0] for line in high.lines] == [150, 150]
    with pytest.raises(ValueError, match="from 0 to 1"):
        plotting.plot_clusters(clusterer, X, channel=2)


def test_anomalies_of_many_columns_show_the_most_blamed():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 38))).add_prefix("c")
    frame.iloc[200:203, 17], scores = 30, 1.0 * np.isin(np.arange(300), [200, 201, 202])
    titles = [one.get_title("left") for one in plotting.plot_anomalies(frame, scores, 0.5).axes]
    assert (len(titles), titles[0]) == (7, "c17")
    blame = 0 * frame + np.arange(38)
    assert (
        plotting.plot_anomalies(frame, scores, channel_scores=blame).axes[0].get_title("left")
        == "c37"
    )


@pytest.mark.parametrize("is_darts", [False, True])
def test_incident(is_darts):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 20))).add_prefix("c")
    fleet = {"a": 0 * frame, "b": frame}
    data = (
        {key: TimeSeries.from_dataframe(fleet[key]) for key in fleet}
        if is_darts
        else pd.concat(fleet)
    )
    incident = pd.Series(
        {"series": "b", "kind": "anomaly", "start": 500, "end": 509, "columns": ("c7", "c2")}
    )
    first, second, last = plotting.plot_incident(data, incident, np.arange(900.0), 1).axes
    assert [one.get_title("left") for one in (first, second)] == ["c7", "c2"]
    np.testing.assert_array_equal(drawn(first), frame["c7"][400:610])
    np.testing.assert_array_equal(drawn(last), np.arange(400, 610))
    assert (first.patches[0].get_x(), first.patches[0].get_width()) == (500, 9)
