from matplotlib.image import imread
from typer.testing import CliRunner

from tsext.cli import _demo, app


def test_demo_agrees_between_hosts_and_beats_the_baseline(tmp_path, monkeypatch):
    monkeypatch.setitem(_demo._SETTINGS, "max_steps", 60)
    result = CliRunner().invoke(app, ["demo", "--output", str(tmp_path / "demo.png")])
    rows = [line.split() for line in result.stdout.splitlines()]
    errors = {row[0]: row[1:3] for row in rows if row[0] in _demo._SHOWN}
    assert len(errors) == 4
    assert all(sktime == darts for sktime, darts in errors.values())
    assert float(errors["TimesNet"][0]) < float(errors["SeasonalNaive"][0])
    assert imread(tmp_path / "demo.png").std() > 0.05


def test_missing_folder_is_refused_before_training(tmp_path):
    result = CliRunner().invoke(app, ["demo", "--output", str(tmp_path / "absent" / "demo.png")])
    assert (result.exit_code, "Weekly" in result.stdout) == (2, False)
