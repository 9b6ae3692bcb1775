from matplotlib.image import imread
from typer.testing import CliRunner

from tsext.cli import _demo, app


def test_demo_agrees_between_hosts_and_beats_the_baseline(tmp_path, monkeypatch):
    monkeypatch.setitem(_demo._SETTINGS, "max_steps", 60)
    monkeypatch.setitem(_demo._AUTO, "n_trials", 6)
    result = CliRunner().invoke(app, ["demo", "--output", str(tmp_path / "demo.png")])
    rows = {row[0]: row[1:] for row in map(str.split, result.stdout.splitlines()) if row}
    _, auto, naive, covered, *_ = rows["airline"]
    assert float(auto) < 0.8 * float(naive)
    assert int(covered) >= 9
    assert all(rows[name][0] == rows[name][1] for name in _demo._SHOWN)
    assert float(rows["TimesNet"][0]) < float(rows["SeasonalNaive"][0])
    assert imread(tmp_path / "demo.png").std() > 0.05


def test_missing_folder_is_refused_before_training(tmp_path):
    result = CliRunner().invoke(app, ["demo", "--output", str(tmp_path / "absent" / "demo.png")])
    assert (result.exit_code, "Weekly" in result.stdout) == (2, False)
