"""The readers, on small files in the publishers' formats."""

import gzip
import json
import os

import numpy as np
import pandas as pd
import pytest

from tsext import datasets
from tsext.datasets import DataError, DataUnavailableError, load, names, read_swat

REAL = os.environ.get("TSEXT_DATA")
TIMES = pd.date_range("2016-07-01", periods=100, freq="6h", name="date")
FRAME = pd.DataFrame({"load (kW)": np.arange(100) / 4, "OT": 1000.0 - np.arange(100)}, TIMES)
TS = """# Données
@problemName Walk
@timeStamps false
@univariate false
@equalLength false
@classLabel true Slow Fast
@data
1,2,3:4,5,6:Slow
7,?:9,10:Fast
"""


@pytest.fixture(autouse=True)
def put(tmp_path, monkeypatch):
    """Write a file of the data folder. Nothing is downloaded."""
    monkeypatch.setenv("TSEXT_OFFLINE", "1")
    monkeypatch.setenv("TSEXT_DATA", str(tmp_path))
    monkeypatch.setenv("TSEXT_CACHE", str(tmp_path / "cache"))

    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    return put


def test_long_series_is_split_and_standardized_by_its_training_rows(put):
    data = load(put("mine.csv", FRAME.to_csv()))
    assert [len(data.train), len(data.validation), len(data.test)] == [70, 10, 20]
    expected = (np.arange(100) - 34.5) / np.sqrt((70**2 - 1) / 12)
    np.testing.assert_allclose(data.standardized(), np.c_[expected, -expected])
    assert data.standardized().index.freq == "6h"
    assert data.to_darts().test.start_time() == TIMES[80]


def test_ett_leaves_its_last_rows_unused_and_knows_its_size(put):
    times = pd.date_range("2016-07-01", periods=17420, freq="h", name="date")
    frame = pd.DataFrame(np.arange(17420)[:, None].repeat(7, axis=1), times)
    put("forecasting/ETT-small/ETTh1.csv.gz", frame.to_csv())
    data = load("ETTh1")
    assert [part.iloc[-1, 0] for part in (data.train, data.validation, data.test)] == [
        8639,
        11519,
        14399,
    ]
    assert (len(data.rows), data.licence) == (17420, "CC BY-ND 4.0")
    put("forecasting/ETT-small/ETTh2.csv", frame[:15000].to_csv())
    with pytest.raises(DataError, match=r"ETTh2.csv: it has \(15000, 7\).*cut off"):
        load("ETTh2")


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(lineterminator="\r\n"),
        FRAME.to_csv(lineterminator="\r"),
        FRAME.to_csv(sep=";"),
        FRAME.to_csv(sep="\t", quoting=1),
        "\ufeffExport of July\n\n" + FRAME.to_csv().replace("\n", ",\n") + ",,,\n",
        FRAME.to_csv(date_format="%Y/%m/%d %H:%M").replace("/0", "/"),
        FRAME.to_csv(date_format="%d.%m.%Y %H:%M"),
        FRAME.to_csv(date_format="%m/%d/%Y %I:%M:%S %p"),
        FRAME.to_csv(date_format="%Y-%m-%dT%H:%M:%SZ"),
    ],
    ids=range(9),
)
def test_other_spellings_give_the_same_values(put, text):
    pd.testing.assert_frame_equal(
        load(put("a.csv", text)).rows, FRAME, check_freq=False, check_index_type=False
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("<html>Not found</html>", "header with the column 'date'"),
        (FRAME.to_csv()[:-9], "line 101 has 2 of 3 cells. Is the file cut off"),
        (FRAME.to_csv().replace("990.0", "99o"), "line 12 has '99o' in column 'OT'"),
        (FRAME.to_csv().replace("990.0", "990,0"), "don't fit its columns.*line 12"),
        (FRAME[:40].to_csv(date_format="%d/%m/%Y %H:%M"), "the day or the month"),
        (FRAME.to_csv().replace("2016-07-02 06:00:00", "noon"), "line 7 has the time 'noon'"),
        (pd.concat([FRAME, FRAME[3:4] + 1]).to_csv(), "lines 5 and 102 have the same time"),
        (FRAME.astype(str).add(" kW").to_csv(), "line 2 has '0.0 kW'"),
        (FRAME.to_csv().encode("utf-16"), "not UTF-8"),
    ],
    ids=range(10),
)
def test_bad_file_is_refused_with_its_cause(put, content, message):
    with pytest.raises(DataError, match=f"a.csv: .*{message}"):
        load(put("a.csv", content))


def test_only_weather_has_its_gap_filled(put):
    times = pd.date_range("2020-01-01", periods=52704, freq="10min", name="date")
    frame = pd.DataFrame(np.arange(52704)[:, None].repeat(21, axis=1), times)
    put(
        "forecasting/weather/weather.csv",
        pd.concat([frame[:11], frame[10:20], frame[29:]]).to_csv(),
    )
    data = load("Weather")
    np.testing.assert_array_equal(data.whole(), frame)
    assert (len(data.rows), len(data.test)) == (52696, 10539)


def test_m4_drops_padding_and_pairs_series_by_name(put):
    train = pd.DataFrame(
        {"V1": [f"W{n}" for n in range(359)]} | {f"V{n}": float(n) for n in range(2, 22)}
    )
    train.loc[1, ["V20", "V21"]] = np.nan
    test = train.iloc[:, :14].assign(V2=np.arange(359))
    put("m4/Train/Weekly-train.csv", train.to_csv(index=False, quoting=1))
    put("m4/Test/Weekly-test.csv", test.iloc[::-1, ::-1].to_csv(index=False))
    data = load("M4/Weekly")
    history, future = data.to_numpy()
    assert [len(one) for one in history[:3]] == [20, 18, 20]
    assert future[:, 0].tolist() == list(range(359))
    assert data.test.loc[1].index[0] == 18
    assert data.for_validation().to_numpy()[1][1].tolist() == list(range(7, 20))
    put("m4/Test/Weekly-test.csv", test[:300].to_csv(index=False))
    with pytest.raises(DataError, match="300 lines, but should have 359"):
        load("M4/Weekly")


def test_tsf_without_a_horizon_holds_out_a_season(put):
    text = (
        "# \u2013\r\n@attribute series_name string\r\n@frequency quarterly\r\n@equallength true\r\n"
        "@data\r\nNA:1,2,?,4,5,6\r\n007:6,5,4,3,2,1\r\n"
    )
    put("monash/beds_dataset.tsf", text.encode("cp1252"))
    data = load(*names("Monash"))
    np.testing.assert_array_equal(data.to_numpy()[1], [[np.nan, 4, 5, 6], [4, 3, 2, 1]])
    assert data.attributes["series_name"].tolist() == ["NA", "007"]
    assert [len(one) for one in data.to_darts().train] == [2, 2]
    with pytest.raises(DataError, match="cut off"):
        load(put("cut.tsf", text[:-4].encode("cp1252")))
    with pytest.raises(DataError, match="add a line break"):
        load(put("cut.tsf", text.replace("true", "false")[:-4].encode("cp1252")))


def test_monash_horizon_is_the_given_the_stated_or_the_published_one(put):
    text = "@attribute series_name string\n@frequency weekly\n@data\nA:0,1,2,3,4,5,6,7,8,9\n"
    put("monash/solar_weekly_dataset.tsf", text)
    put("monash/nn5_weekly_dataset.tsf", f"@horizon 3\n{text}")
    assert load("Monash/solar_weekly").to_numpy()[1].tolist() == [[5, 6, 7, 8, 9]]
    assert load("Monash/nn5_weekly").horizon == 3
    assert load("Monash/nn5_weekly", horizon=2).to_numpy()[1].tolist() == [[8, 9]]
    with pytest.raises(DataError, match=r"hold out 52\. Give a shorter horizon"):
        load(own := put("solar_weekly.tsf", text))
    assert load(own, horizon=4).horizon == 4
    for name, horizon, message in ((own, 0, "at least 1"), ("ILI", 2, "take a horizon")):
        with pytest.raises(ValueError, match=message):
            load(name, horizon=horizon)


def test_constant_channel_is_only_shifted(put):
    data = load(put("mine.csv", FRAME.assign(c=[0.1] * 80 + [0.2] * 20).to_csv()))
    assert data.standardized()["c"].tolist() == [0] * 80 + [0.1] * 20


def test_row_numbers_are_no_channel(put):
    table = FRAME.reset_index()
    twice = pd.read_csv(put("once.csv", table.to_csv()))
    for saved in (table, twice, table.reset_index(), table.set_axis(table.index[::-1])):
        np.testing.assert_array_equal(load(put("mine.csv", saved.to_csv())).rows, FRAME)
    assert list(load(put("mine.csv", FRAME.assign(index=range(100)).to_csv())).rows)[2] == "index"
    with pytest.raises(DataError, match="has no name"):
        load(put("mine.csv", FRAME.rename(columns={"OT": ""}).to_csv()))


def test_ts_keeps_lengths_missing_values_and_the_case_of_labels(put):
    for part in ("TRAIN", "TEST"):
        path = put(f"uea/Walk/Walk_{part}.ts", TS)
    data = load("UEA/Walk")
    assert data.y_test.tolist() == ["Slow", "Fast"]
    np.testing.assert_array_equal(data.X_train.loc[1], [[7, 9], [np.nan, 10]])
    assert [one.shape[:2] for one in load(path).to_darts().X_test] == [(3, 2), (2, 2)]
    for cut, message in ((3, "class 'Fa' is not among"), (7, "cut off")):
        put("uea/Walk/Walk_TEST.ts", TS[:-cut])
        with pytest.raises(DataError, match=message):
            load("UEA/Walk")


def read_ts(put, header, lines):
    for part in ("TRAIN", "TEST"):
        path = put(f"A_{part}.ts", header + b"\n@data\n" + lines.encode())
    return load(path)


def test_ts_with_timestamps_and_targets(put):
    data = read_ts(
        put,
        b"@timestamps true\n@targetlabel true",
        "(2013-03-01 00:00:00,4),(2013-03-01 01:00:00,?):"
        "(2013-03-01 00:00:00,-1e2),(2013-03-01 01:00:00,.5):7.25\n"
        "(9,1),(10,2):(10,3):-1\n",
    )
    assert data.y_train.tolist() == [7.25, -1]
    np.testing.assert_array_equal(data.X_train, [[4, -100], [np.nan, 0.5], [1, np.nan], [2, 3]])


def test_ts_with_a_comment_that_is_not_utf8(put):
    data = read_ts(put, b"# 2016\x962017\n@classlabel true a A", "1,2:A\n3,4:a")
    assert data.y_test.tolist() == ["A", "a"]


def test_ts_with_channels_of_unequal_length_is_refused(put):
    with pytest.raises(DataError, match=r"A_TRAIN.ts: line 3 .* unequal lengths, \[2, 4\]"):
        read_ts(put, b"@targetlabel true", "1,2,3,4:1,2:60")


def test_tsv_arff_and_regression_files(put):
    arff = "@attribute x relational\n@attribute target {a,b}\n@data\n'1,2\\n3,4',b\n"
    numbers = TS.replace("@classLabel true Slow Fast", "@targetlabel true")
    for part in ("TRAIN", "TEST"):
        put(f"ucr/A/A_{part}.tsv", "-1\t1\t2\t3\n  \n1\t4\tNaN\tNaN\n")
        put(f"ucr/B/B_{part}.tsv", "0\t1\tNaN\t3\n1\t4\t5\tNaN\n")
        put(f"uea/C/C_{part}.arff", arff)
        put(f"regression/D/D_{part}.ts", numbers.replace("Slow", "0.1").replace("Fast", "-2"))
    padded, gapped = map(load, names("UCR"))
    assert padded.y_train.tolist() == [-1, 1]
    assert padded.X_train["dim_0"].tolist() == [1, 2, 3, 4]
    assert gapped.to_numpy().X_test.shape == (2, 1, 3)
    assert load("UEA/C").to_numpy().X_train.tolist() == [[[1, 2], [3, 4]]]
    assert load("Regression/D").y_test.tolist() == [0.1, -2]


def test_smd(put):
    folder, rows = "anomaly/ServerMachineDataset", (",".join(["0.5"] * 38) + "\n") * 4
    put(f"{folder}/train/machine-1-6.txt.gz", rows)
    put(f"{folder}/test/machine-1-6.txt", rows)
    put(f"{folder}/test_label/machine-1-6.txt", "0\n1\n1\n0\n")
    put(f"{folder}/interpretation_label/machine-1-6.txt", "1-3:1,38\n")
    data = load(*names("SMD"))
    assert data.labels.to_dict() == {4: 0, 5: 1, 6: 1, 7: 0}
    assert data.details["channels"][4:].tolist() == [(), (0, 37), (0, 37), ()]
    assert data.to_darts().test.start_time() == 4
    put(f"{folder}/test_label/machine-1-6.txt", "0\n1\n")
    with pytest.raises(DataError, match="2 labels for 4 test rows"):
        load("SMD/machine-1-6")


def test_telemanom_joins_repeated_rows_and_includes_both_ends(put, tmp_path):
    put(
        "anomaly/telemanom/labeled_anomalies.csv",
        'chan_id,spacecraft,anomaly_sequences,num_values\nP-2,SMAP,"[[6, 6], [0, 1]]",8\n'
        'P-2,SMAP,"[[1, 3]]",8\nC-1,MSL,"[[1, 2]]",8\n',
    )
    for part in ("train", "test"):
        np.save(put(f"anomaly/telemanom/data/{part}/P-2.npy", ""), np.ones((8, 25)))
    assert load(*names("SMAP")).labels.tolist() == [1, 1, 1, 1, 0, 0, 1, 0]
    with pytest.raises(ValueError, match="MSL has no data set 'P-2'"):
        load("MSL/P-2")


def test_nab_keeps_rows_whose_times_repeat_or_go_back(put):
    times = TIMES[[*range(10), 9, 5, *range(12, 20)]].rename("timestamp")
    put("anomaly/NAB/data/real/a.csv", pd.DataFrame({"value": range(20)}, times).to_csv())
    windows = {"real/a.csv": [[f"{TIMES[9]}.000000", str(TIMES[12])]]}
    put("anomaly/NAB/labels/combined_windows.json", json.dumps(windows))
    put("anomaly/NAB/labels/combined_labels.json", json.dumps({"real/a.csv": [str(TIMES[12])]}))
    data = load("NAB/real/a")
    assert data.details["point"].argmax() == 12
    assert data.test["value"].tolist() == list(range(3, 20))
    assert data.labels[data.labels == 1].index.tolist() == [9, 10, 12]
    assert data.details["time"].tolist() == times.tolist()


def test_ucr_anomaly_and_skab(put):
    put("anomaly/ucr_anomaly/1_A_2_3_4.txt", "   1e+00\n" * 6)
    assert load(*names("UCRAnomaly")).labels.tolist() == [0, 1, 1, 0]
    times = pd.date_range("2020-03-01", periods=403, freq="s", name="datetime")
    run = pd.DataFrame(np.ones((403, 8)), times)
    put("changepoint/SKAB/data/anomaly-free/anomaly-free.csv", run.to_csv(sep=";"))
    run = run.assign(
        anomaly=1.0 * (np.arange(403) > 400), changepoint=1.0 * (np.arange(403) == 401)
    )
    put("changepoint/SKAB/data/valve1/0.csv", run.to_csv(sep=";"))
    data = load(*names("SKAB"))
    assert (data.train.shape, data.labels.tolist()) == ((400, 8), [0, 1, 1])
    assert data.details["changepoint"].argmax() == 401
    assert load("SKAB/anomaly-free/anomaly-free").labels.tolist() == [0, 0, 0]


def test_change_points(put):
    put("changepoint/TSSB/desc.txt", "A,10,2\r\nB,20\r\nC,10,7\r\n")
    put("changepoint/TSSB/properties.txt", "A,true,0,4,0,2\nB,true,0,1,0\nC,true,0,1,0,1\n")
    for name in "ABC":
        put(f"changepoint/TSSB/{name}.txt", "1\n2\n3\n")
    assert [load(one).annotations for one in names("TSSB")[:2]] == [{"truth": [2]}, {"truth": []}]
    assert (load("TSSB/A").window, load("TSSB/A").classes) == (10, ["0", "2"])
    with pytest.raises(DataError, match="3 steps, but a change point at 7"):
        load("TSSB/C")
    put("changepoint/TCPD/annotations.json", '{"coal": {"6": [1], "7": []}}')
    content = {"n_obs": 2, "time": {"raw": ["1913", "1914"]}, "series": [{"raw": [1, None]}]}
    put("changepoint/TCPD/datasets/coal/coal.json", json.dumps(content))
    data = load(*names("TCPD"))
    np.testing.assert_array_equal(data.values, [[1], [np.nan]])
    assert (data.annotations, data.times) == ({"6": [1], "7": []}, ["1913", "1914"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("has_title", [False, True])
def test_swat(put, suffix, has_title):
    def write(name, day, labels):
        header = [" Timestamp", *(" " * (n % 2) + f"P{n}" for n in range(51)), "Normal/Attack"]
        rows = [[f" {day} 1:00:0{n} PM", *range(n, n + 51), one] for n, one in enumerate(labels)]
        table = pd.DataFrame([[None, "P1"]] * has_title + [header, *rows])
        path = put(f"anomaly/SWaT/SWaT_Dataset_{name}.{suffix}", "")
        (table.to_csv if suffix == "csv" else table.to_excel)(path, header=False, index=False)
        return path

    normal = write("Normal_v1", "28/12/2015", ["Normal", "Normal"])
    attack = write("Attack_v0", "2/1/2016", ["Normal", "Attack", "A ttack"])
    data = load("SWaT")
    assert data.labels.tolist() == [0, 1, 1]
    assert data.test["P1"].tolist() == [1, 2, 3]
    assert data.details["time"][4] == pd.Timestamp("2016-01-02 13:00:02")
    with pytest.raises(DataError, match="normal run comes first"):
        read_swat(attack, normal)
    write("Attack_v0", "2/1/2016", ["Normal", "Odd"])
    with pytest.raises(DataError, match=f"line {3 + has_title} has the label 'Odd'"):
        load("SWaT")


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("etth1", ValueError, "Did you mean ETTh1"),
        ("M4/hourly", ValueError, "Did you mean Hourly"),
        ("UCR", ValueError, "is a collection"),
        ("UCR/../../a", ValueError, "not a path within"),
        ("SWaT", DataUnavailableError, "only on request"),
        ("nowhere.csv", DataUnavailableError, "There is no file"),
    ],
)
def test_bad_name(name, error, message):
    with pytest.raises(error, match=message):
        load(name)


@pytest.mark.skipif(not REAL, reason="TSEXT_DATA names no folder of real data")
@pytest.mark.parametrize("collection", datasets.COLLECTIONS)
def test_real_collection_loads(collection):
    try:
        data = load(names(collection, REAL)[0], REAL)
    except DataUnavailableError:
        pytest.skip("not in the folder")
    assert data.name.startswith(collection)
