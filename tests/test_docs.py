"""The `python` blocks of each page run, in order, as printed.

With TSEXT_REDRAW=1, the pictures that the examples draw replace those in the manual.
"""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import tsext.core
import tsext.explore
import tsext.registry
from chronos_models import cache_model

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): code
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if (code := re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL))
}


def write_weather():
    """A small file with the faults of the real one."""
    index = pd.date_range("2020-01-01", periods=3000, freq="10min", name="date")
    day = np.sin(2 * np.pi * np.arange(3000) / 144)
    frame = pd.DataFrame({"T (degC)": 10 + 5 * day, "OT": 400 - day}, index)
    frame.iloc[700:705, 1] = -9999
    pd.concat([frame[:501], frame[500:900], frame[909:]]).to_csv("weather.csv.gz")


def write_benchmarks():
    """Files with the shapes of ETTh1 and of one machine of SMD."""
    hours = pd.date_range("2016-07-01", periods=17420, freq="h", name="date")
    machine = (",".join(["0.5"] * 38) + "\n") * 2
    files = {
        "forecasting/ETT-small/ETTh1.csv": pd.DataFrame(1, hours, list("abcdefg")).to_csv(),
        "anomaly/ServerMachineDataset/train/machine-1-1.txt": machine,
        "anomaly/ServerMachineDataset/test/machine-1-1.txt": machine,
        "anomaly/ServerMachineDataset/test_label/machine-1-1.txt": "0\n1\n",
        "anomaly/ServerMachineDataset/interpretation_label/machine-1-1.txt": "1-2:1\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def check_pipelines(forecast, error, **_):
    expected = 400 - np.sin(2 * np.pi * np.arange(3000, 3144) / 144)
    np.testing.assert_allclose(forecast["OT"], expected, atol=0.05)
    assert error < 0.05


def check_demand(errors, forecaster, coherent, chain, **_):
    assert list(errors.values()) == pytest.approx([1.9, 2.8, 2.3], abs=0.15)
    assert forecaster.fallback_series_ == [("store 4", "MM")]
    assert coherent["units"].min() >= 0
    np.testing.assert_allclose(coherent.drop("__total", level="brand").groupby("week").sum(), chain)


def check_load(error, baseline, **_):
    assert (error, baseline) == pytest.approx((3.1, 5.6), abs=0.3)


def check_activity(predicted, y_test, agreement, **_):
    assert (predicted == y_test).mean() >= 0.95
    assert agreement == pytest.approx(0.72, abs=0.05)


def check_fleet(pages, **_):
    assert pages["start"].tolist() == [pd.Timestamp("2013-06-28")] * 3


def check_segmentation(covering, points, best, truth, **_):
    assert covering > 0.9
    assert len(points) == 1
    assert best["ilocs"].tolist() == [points["ilocs"][0]] == pytest.approx(truth, abs=50)


CLAIMS = {
    "docs/pipelines.md": check_pipelines,
    "docs/examples/demand.md": check_demand,
    "docs/examples/load.md": check_load,
    "docs/examples/activity.md": check_activity,
    "docs/examples/fleet.md": check_fleet,
    "docs/examples/segmentation.md": check_segmentation,
}


@pytest.mark.parametrize("page", sorted({*PAGES, *CLAIMS}))
def test_page_runs(page, tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    code, names = "\n".join(PAGES[page]), {"__name__": __name__}
    if "weather.csv.gz" in code:
        write_weather()
    if "ETTh1" in code:
        monkeypatch.setenv("TSEXT_DATA", str(tmp_path))
        monkeypatch.setenv("TSEXT_OFFLINE", "1")
        write_benchmarks()
    if "Chronos" in code:
        cache_model(hub)
    exec(code, names)
    pyplot.close("all")
    if page.startswith("docs/examples/"):
        for picture in re.findall(r"\]\((.*\.png)\)", (ROOT / page).read_text("utf-8")):
            assert Path(picture).is_file()
            if os.environ.get("TSEXT_REDRAW"):
                shutil.copy(picture, (ROOT / page).parent)
    if page in CLAIMS:
        CLAIMS[page](**names)


@pytest.mark.parametrize("module", [tsext.explore, tsext.registry])
def test_docstring_examples(module):
    results = doctest.testmod(module)
    assert results.attempted > results.failed == 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/models/*.md")), ids=lambda path: path.stem)
def test_model_page_has_an_example_and_limits(path):
    assert re.search(r"\n## Example\n.*```python\n.*\n## Limits\n", path.read_text("utf-8"), re.S)


def test_manual_lists_every_estimator_and_fetches_nothing(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    pages = {
        path.relative_to(tmp_path).as_posix(): path.read_text("utf-8")
        for path in tmp_path.rglob("*.html")
    }
    for one in tsext.all_estimators():
        if one.package == "tsext":
            # A detector and a clusterer are both named KMeans.
            homes = re.findall(rf'<td><a href="(.*?)">{one.name}</a>', pages["models.html"])
            if homes != ["metrics.html"]:
                title = f"<code>{one.public_names['sktime']}</code>"
                (home,) = {home for home in homes if title in pages[home]}
                words = [*one.public_names.values(), *(p.name for p in one.source.parameters())]
                assert [word for word in words if f"<code>{word}</code>" not in pages[home]] == []
    assert "NeurIPS 2021" in pages["models/autoformer.html"]
    assert "<code>architecture_</code>" in pages["models/nas.html"]
    reference = pages["base-classes.html"]
    for base in (getattr(tsext.core, name) for name in tsext.core.__all__):
        if isinstance(base, type) and issubclass(base, tsext.core.Core):
            words = [*tsext.core.published_members(base), *base.known_capabilities()]
            assert [word for word in words if not re.search(f"<code>{word}[(<]", reference)] == []
    assert "_check_size" not in reference
    for page in ROOT.glob("docs/api/*.md"):
        module = importlib.import_module(f"tsext.{page.stem}")
        for name in module.__all__:
            if getattr(getattr(module, name), "__module__", "").startswith("tsext."):
                assert f'id="{module.__name__}.{name}"' in pages[f"api/{page.stem}.html"]
    assert 'id="tsext.nn.layers.Dense"' in pages["api/nn.html"]
    assert "<code>forecast_metric</code>" in pages["plugins.html"]
    for name in ("input_length", "input_chunk_length=None"):
        assert f"<code>{name}</code>" in pages["base-classes.html"]
    remote = re.compile(r'<(?:link|script|img)\b[^>]*(?:href|src)="(?:https?:)?//')
    assert [name for name, page in pages.items() if remote.search(page)] == []
