"""The `python` blocks of each page run, in order, as printed."""

import doctest
import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import tsext.explore
import tsext.registry

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: code
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (code := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


def write_weather():
    """A small file with the faults of the real one."""
    index = pd.date_range("2020-01-01", periods=3000, freq="10min", name="date")
    day = np.sin(2 * np.pi * np.arange(3000) / 144)
    frame = pd.DataFrame({"T (degC)": 10 + 5 * day, "OT": 400 - day}, index)
    frame.iloc[700:705, 1] = -9999
    pd.concat([frame[:501], frame[500:900], frame[909:]]).to_csv("weather.csv.gz")


@pytest.mark.parametrize("page", PAGES)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_weather()
    names = {"__name__": __name__}
    exec("\n".join(PAGES[page]), names)
    if page == "preprocessing.md":
        expected = 400 - np.sin(2 * np.pi * np.arange(3000, 3144) / 144)
        np.testing.assert_allclose(names["forecast"]["OT"], expected, atol=0.05)
        assert names["error"] < 0.05


@pytest.mark.parametrize("module", [tsext.explore, tsext.registry])
def test_docstring_examples(module):
    results = doctest.testmod(module)
    assert results.attempted > results.failed == 0
