"""A user's own CSV files, as pandas and spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest

from tsext.datasets import DataError, LongHorizon, load

DAYS = pd.date_range("2024-01-20", periods=12, name="date")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return load(path, **options)

    return read


def sales(cells, separator=";"):
    rows = [f"{day:%d.%m.%Y}{separator}{cell}" for day, cell in zip(DAYS, cells * 6, strict=True)]
    return "\n".join([f"date{separator}sales", *rows, ""])


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.285", "990,5"], ";", [1285, 990.5]),
        (["1.285", "1.000.000"], ";", [1285, 1e6]),
        (["1.285", "0.990"], ";", [1.285, 0.99]),
        (["1,285", "0,990"], "\t", [1.285, 0.99]),
        (["1\u202f285,5 €", "\u22122"], ";", [1285.5, -2]),
        (["(1,285.5)", "2-"], ";", [-1285.5, -2]),
        (["1'285.5", "25%"], ";", [1285.5, 0.25]),
        (["1.285", "990"], ",", [1.285, 990]),
        (['"1.285"', '"990"'], ",", [1.285, 990]),
        (['"$1,285.50"', "9.5"], ",", [1285.5, 9.5]),
        (["1.285", '"9,5"'], ",", [1285, 9.5]),
    ],
)
def test_cells_decide_the_decimal_mark(read, cells, separator, expected):
    assert read(sales(cells, separator)).rows["sales"].tolist() == expected * 6


@pytest.mark.parametrize(
    ("cell", "separator", "with_point", "with_comma"),
    [("1.285", ";", 1.285, 1285), ("1.285", "\t", 1.285, 1285), ('"1,285"', ",", 1285, 1.285)],
)
def test_ambiguous_numbers_need_the_decimal_mark(read, cell, separator, with_point, with_comma):
    text = sales([cell, "990"], separator)
    with pytest.raises(DataError, match=f"is {with_point} with a decimal point and {with_comma}"):
        read(text)
    for mark, expected in ((".", with_point), (",", with_comma)):
        assert read(text, decimal=mark).rows["sales"][:2].tolist() == [expected, 990]


def test_two_decimal_marks_are_refused(read):
    with pytest.raises(DataError, match="line 3 has '2,5'"):
        read(sales(["1.5", "2,5"]))


def test_ambiguous_dates_need_their_order(read):
    text = "date,y\n" + "".join(f"01/{number:02}/24,1\n" for number in range(1, 13))
    with pytest.raises(DataError, match="day or the month"):
        read(text)
    assert read(text, day_first=True).train.index.freq == "MS"
    assert read(text, day_first=False).test.index[-1] == pd.Timestamp("2024-01-12")


@pytest.mark.parametrize("start", [100, 800])
def test_gaps_stay_gaps(read, start):
    frame = pd.DataFrame({"y": np.arange(1000.0)}, pd.date_range("2020", periods=1000, name="date"))
    frame.iloc[[5, *range(start, start + 150)]] = np.nan
    data = read(frame.drop(frame.index[start : start + 150]).to_csv())
    np.testing.assert_array_equal(data.whole(), frame)
    assert data.mean["y"] == pytest.approx(data.train["y"].mean())


def test_names_may_hold_other_separators(read):
    frame = pd.DataFrame({"Load, kW": 1.5, "a, b, c": 2.0}, DAYS)
    data = read("Date;20.01.2024\n\n" + frame.to_csv(sep=";", decimal=","))
    assert data.rows.iloc[0].to_dict() == {"Load, kW": 1.5, "a, b, c": 2}


@pytest.mark.parametrize("step", ["15min", "h", "6h", "D"])
@pytest.mark.parametrize(
    ("start", "zone"), [("2024-03-30 22:00", "Europe/Berlin"), ("2024-11-02", "America/St_Johns")]
)
def test_zoned_times_cross_a_clock_change(read, start, zone, step):
    times = pd.date_range(start, periods=200, freq=step, tz=zone)
    whole = read(pd.DataFrame({"y": range(200)}, times).to_csv()).whole()
    assert whole["y"].tolist() == list(range(200))
    assert whole.index.equals(pd.date_range(start, periods=200, freq=step))


def test_columns_of_text_are_notes(read):
    remarks = [None, 'meter "2", new;\nreset', "7", "checked"] + [None] * 8
    frame = pd.DataFrame({"a": range(12), "Remarks": remarks, "Empty": None, "id": 5}, DAYS)
    data = read(frame[::-1].to_csv())
    assert data.rows.to_numpy().tolist() == [[number, 5] for number in range(12)]
    assert (list(data.notes), data.notes.iat[1, 0]) == (["Remarks", "Empty"], remarks[1])
    with pytest.raises(DataError, match="line 8 has 'x'"):
        read(frame.to_csv().replace("25,5,", "25,x,"))


def test_time_of_day_may_have_its_own_column_or_be_left_out_at_midnight(read):
    times = pd.date_range("2024-01-31", periods=30, freq="h")
    apart = pd.DataFrame({"Date": times.date, "Time": times.time, "y": 1}).to_csv(index=False)
    short = pd.DataFrame({"date": times.strftime("%m/%d/%Y %H:%M"), "y": 1}).to_csv(index=False)
    for text in (apart, short.replace(" 00:00", "")):
        assert isinstance(data := read(text), LongHorizon)
        assert data.whole().index.equals(times)


LONG = """id,time,y,price,region,weather,promo
NA,2024-01-03,3,1.5,north,rain,
007,2024-01-02,10,2,south,sun,1
NA,2024-01-01,1,1.25,north,sun,1
007,2024-01-03,,2,south,sun,
007,2024-01-03,,2,south,sun,
NA,2024-01-04,4,1.5,north,rain,1
"""


def test_long_table(read):
    data = read(LONG)
    np.testing.assert_array_equal(data.y.loc["NA", "y"], [1, np.nan, 3, 4])
    assert data.static.to_dict() == {"region": {"007": "south", "NA": "north"}}
    assert list(data.X) == ["price", "weather", "promo"]
    darts = data.to_darts()
    assert [one.start_time().day for one in darts.y] == [2, 1]
    assert darts.y[1].static_covariates.iloc[0].to_dict() == {"region=north": 1, "region=south": 0}
    assert darts.X[1]["weather=rain"].values()[:, 0].tolist() == [0, 0, 1, 1]


def test_free_text_gives_a_bounded_number_of_columns(read):
    rows = [f"a,{step},1,{'usual' if step >= 300 else f'remark {step}'}\n" for step in range(310)]
    (X,) = read("id,time,y,remark\n" + "".join(rows)).to_darts().X
    assert (X.n_components, X["remark=usual"].values().sum()) == (100, 10)


def test_long_table_may_be_sparse(read):
    days = {"a": [1, 3, 5, 8], "b": [2, 4, 6, 7]}
    rows = [f"{name},2024-01-0{day},1\n" for name in days for day in days[name]]
    y = read("id,time,y\n" + "".join(rows)).y["y"]
    assert y["a"].fillna(0).tolist() == [1, 0, 1, 0, 1, 0, 0, 1]


def test_long_table_with_other_names_and_steps(read):
    data = read("shop;week;sold\n1;7;1,5\n1;8;2\n2;8;3\n", id="shop", time="Week")
    assert data.y["sold"].to_dict() == {("1", 7): 1.5, ("1", 8): 2, ("2", 8): 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG.replace("id,time,y", "id,time,sold"), "holds their values. Pass target="),
        (LONG.replace("NA,2024-01-04", "NA,2024-01-03"), "lines 2 and 7 have the same time"),
        (LONG.replace("NA,2024-01-04", ",2024-01-04"), "line 7 has no id"),
        (LONG.replace(",10,", ",ten,"), "line 3 has 'ten' in column 'y'"),
        (
            "id,time,y\n" + "".join(f"{day % 2},2024-01-0{day},1\n" for day in range(1, 9)),
            "don't share their times",
        ),
    ],
    ids=range(5),
)
def test_bad_long_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)
