"""The runner and the `tsext bench` command."""

import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from helpers import DRIFT_PLUGIN
from tsext import bench
from tsext.bench import _models, _plan, report
from tsext.cli import app

RAMP = pd.DataFrame(
    {"y": np.arange(100.0)}, pd.date_range("2020-01-01", periods=100, freq="D", name="date")
)
VARIANCE = (70**2 - 1) / 12


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TSEXT_OFFLINE", "1")
    monkeypatch.setenv("TSEXT_DATA", str(tmp_path))
    monkeypatch.setenv("TSEXT_CACHE", str(tmp_path / "cache"))
    RAMP.to_csv("ramp.csv")
    return tmp_path


@pytest.fixture
def scored(monkeypatch):
    """The calls of the cells that were scored, rather than read from the store."""
    calls, score = [], _plan.Cell.score
    monkeypatch.setattr(
        _plan.Cell, "score", lambda cell: calls.append(cell.about["call"]) or score(cell)
    )
    return calls


def command(line):
    return CliRunner().invoke(app, ["bench", *line.split()])


def test_command_prints_and_writes_the_results(folder):
    result = command("Linear darts.models.NaiveDrift -d ramp.csv -H 1,2 -s input_chunk_length=5")
    assert result.exit_code == 0, result.output
    table = pd.read_csv("tsext-bench/results.csv").set_index(["model", "horizon"])
    assert table["MSE"]["SeasonalNaive"].to_dict() == pytest.approx(
        {1: 1 / VARIANCE, 2: 2.5 / VARIANCE}
    )
    assert table["MSE"]["darts.models.NaiveDrift"].max() < 1e-20
    assert (
        table["call"]["Linear(input_chunk_length=5)", 2]
        == "Linear(input_chunk_length=5, output_chunk_length=2, random_state=0)"
    )
    assert f"| {2.5 / VARIANCE:.4f} |" in result.output
    assert (folder / "tsext-bench/results.png").read_bytes().startswith(b"\x89PNG")


def test_horizons_split_a_tsf_file(folder):
    (folder / "a.tsf").write_text("@attribute name string\n@horizon 9\n@data\nA:1,2,3,4,5,6,7\n")
    result = command("SeasonalNaive -d a.tsf -H 1,3 --no-baseline")
    assert result.exit_code == 0, result.output
    table = pd.read_csv("tsext-bench/results.csv").set_index("horizon")
    assert table["MASE"].to_dict() == pytest.approx({1: 1, 3: 2})


def test_results_are_kept_by_parameters_split_and_values(scored):
    def run(model="Linear(input_chunk_length=5)", **options):
        scored.clear()
        bench.run(model, "ramp.csv", horizons=[2], output="out", **options)
        return len(scored)

    assert [run(), run(), run("Linear", params={"input_chunk_length": 5})] == [2, 0, 0]
    assert [run("Linear(input_chunk_length=None)"), run(validation=True)] == [1, 2]
    assert [run(host="sktime"), run(again=True)] == [2, 2]
    (RAMP**2).to_csv("ramp.csv")
    assert run() == 2
    assert len(pd.read_csv("out/results.csv")) == 9


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file names")
def test_names_stay_text(folder):
    for name in ("=1+1.csv", "a|b.csv", "<b>_c_.csv"):
        RAMP.to_csv(name)
    output = command("SeasonalNaive -d =1+1.csv,a|b.csv,<b>_c_.csv -H 1").output
    assert pd.read_csv("tsext-bench/results.csv")["data"].tolist()[:2] == ["'=1+1.csv", "a|b.csv"]
    assert r"| a\|b.csv " in output
    assert r"| \<b>\_c\_.csv " in output


def test_an_edited_model_is_scored_again(install_plugin):
    errors = []
    for source in (DRIFT_PLUGIN, DRIFT_PLUGIN.replace("steps *", "0 *")):
        install_plugin("drift", source)
        _models._source_digest.cache_clear()  # As in a new process.
        results = bench.run("Drift", "ramp.csv", horizons=[1], baseline=False, output="out")
        errors += results["MSE"].tolist()
    assert errors == pytest.approx([0, 1 / VARIANCE])
    assert report.summarize(pd.read_csv("out/results.csv"))["MSE"].tolist() == pytest.approx(errors)


def test_rows_of_an_edited_file_can_be_told_apart():
    for power in (1, 2):
        (RAMP**power).to_csv("ramp.csv")
        bench.run("SeasonalNaive", "ramp.csv", horizons=[1], output="out")
    table = pd.read_csv("out/results.csv")
    assert table["data version"].nunique() == 2
    assert table["scored at"].is_monotonic_increasing
    summary = report.summarize(table)
    assert summary["data"].tolist() == [f"ramp.csv ({one})" for one in table["data version"]]
    assert summary["MSE"].tolist() == table["MSE"].tolist()


@pytest.mark.parametrize("content", ["{}", "[1]", "3", "{", '{"protocol": "rolling", "MASE": "1"}'])
def test_damaged_cell_is_named_and_scored_again(folder, content):
    first = bench.run("SeasonalNaive", "ramp.csv", horizons=[1], output="out")
    (path := folder / f"out/cells/{first['cell'][0]}.json").write_text(content)
    with pytest.warns(UserWarning, match=f"{path.name} is damaged"):
        again = bench.run("SeasonalNaive", "ramp.csv", horizons=[1], output="out")
    assert again["MSE"].tolist() == first["MSE"].tolist()


def test_table_that_cannot_be_written_is_named(folder):
    (folder / "tsext-bench/results.csv").mkdir(parents=True)
    assert "results.csv: " in command("SeasonalNaive -d ramp.csv -H 1").output
    assert not list(folder.rglob("*.part"))


def test_table_says_how_much_of_a_collection_it_scored(folder):
    (folder / "anomaly/ucr_anomaly").mkdir(parents=True)
    np.savetxt("anomaly/ucr_anomaly/1_A_60_80_84.txt", np.sin(np.arange(100)))
    assert "| 1 of 250 |" in command("Mahalanobis -d UCRAnomaly").output


def test_stopped_run_resumes(scored, monkeypatch):
    score = _plan.Cell.score

    def stop_at_two(cell):
        if cell.about["horizon"] == 2:
            raise KeyboardInterrupt
        return score(cell)

    with monkeypatch.context() as patch:
        patch.setattr(_plan.Cell, "score", stop_at_two)
        with pytest.raises(KeyboardInterrupt):
            bench.run("SeasonalNaive", "ramp.csv", horizons=[1, 2], output="out")
    assert pd.read_csv("out/results.csv")["horizon"].tolist() == [1]
    results = bench.run("SeasonalNaive", "ramp.csv", horizons=[1, 2], output="out")
    assert (results["windows"].tolist(), len(scored)) == ([20, 19], 2)


def test_failed_cell_ends_no_other_and_is_tried_again(scored):
    for _ in range(2):
        result = command("Linear SeasonalNaive(season_length=2) -d ramp.csv -H 2")
        assert result.exit_code == 1
        assert "random_state=0) failed on ramp.csv: ValueError: Linear" in result.output
    assert len(scored) == 4
    assert pd.read_csv("tsext-bench/results.csv")["error"].isna().tolist() == [True, True, False]


def test_only_random_models_run_for_each_seed(folder):
    (folder / "anomaly/ucr_anomaly").mkdir(parents=True)
    np.savetxt("anomaly/ucr_anomaly/1_A_60_80_84.txt", np.sin(np.arange(100)))
    nested = "darts.ad.PyODScorer(pyod.models.knn.KNN(n_neighbors=2), window=3)"
    results = bench.run(["Mahalanobis", nested], "UCRAnomaly", seeds=2)
    assert "error" not in results
    assert results["seed"].tolist() == [0, 1, 0, 0]
    random = report.summarize(results).iloc[0]
    assert [random["AUC-PR"], random["sd"]] == pytest.approx(
        results["AUC-PR"][:2].agg(["mean", "std"]).tolist()
    )


def test_published_figure_stands_beside_test_scores_alone(folder):
    (folder / "forecasting/illness").mkdir(parents=True)
    times = pd.date_range("2002-01-01", periods=966, freq="7D", name="date")
    pd.DataFrame(np.ones((966, 7)), times).to_csv("forecasting/illness/national_illness.csv")
    assert "0.0000 (6.587) | 0.0000 (1.701) | 170" in command("SeasonalNaive -d ILI -H 24").output
    for line in ("SeasonalNaive --validation", "SeasonalNaive(season_length=52) --no-baseline"):
        output = command(f"{line} -d ILI -H 24").output
        assert "0.0000" in output
        assert "6.587" not in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Linaer -d ramp.csv", "Did you mean Linear?"),
        ("Linear(1) -d ramp.csv", "got 1 of its arguments by position, but takes 0"),
        ("darts.models.NaiveSeasonal(1,2) -d ramp.csv", "by position, but takes 1"),
        ("TSForest -d ramp.csv", "no model 'TSForest' for the task forecast"),
        ("Linear(alhpa=1) -d ramp.csv", "Linear has no parameter 'alhpa'"),
        ("Linear(normalization=mean) -d ramp.csv", "Put text in quotes"),
        ("Linear(alpha=1 -d ramp.csv", "Can't read"),
        ("darts.models.Nothing -d ramp.csv", "Can't import darts.models.Nothing"),
        ("Linear -d ramp.csv -s season_length=2", "None of the models has a parameter"),
        ("Linear -d ramp.csv -s alpha", "NAME=VALUE"),
        ("Linear -d ramp.csv -H 9x", "96,192"),
        ("Linear -d ramp.csv --protocol anomalies", "takes the protocol long-horizon or"),
        ("Linear -d ramp.csv --windows 2", "Only long tables take"),
        ("Linear -d ramp.csv --target sales", "it has no column 'sales'"),
        ("Linear -d ramp.csv --host both", "sktime or darts"),
        ("Linear -d ramp.csv,ETTh1", "Could not download forecasting/ETT-small/ETTh1.csv"),
    ],
)
def test_mistake_is_named_before_any_fit(line, message, scored):
    result = command(line)
    assert result.exit_code != 0
    assert message in result.output
    assert not scored
