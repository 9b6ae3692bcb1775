"""The wheel holds all that the package needs, and neither archive holds benchmark data."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GENERATED = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
#: What a working clone gathers.
STRAYS = (
    "benchmarks/results.csv",
    "benchmarks/data/ETTh1.csv",
    "data/GunPoint/GunPoint_TRAIN.ts",
    "plugins/example/build/lib/module.py",
    "tsext/__pycache__/search.nbi",
    "tsext-demo.png",
)
DATA = {".arff", ".csv", ".gz", ".npy", ".npz", ".parquet", ".ts", ".tsf", ".xlsx", ".zip"}


def build(kind, source, folder):
    code = f"from setuptools import build_meta; build_meta.build_{kind}({str(folder)!r})"
    subprocess.run([sys.executable, "-c", code], cwd=source, check=True)
    (archive,) = folder.iterdir()
    return archive


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The files of the source, of the sdist, and of the wheel made from that sdist."""
    work = tmp_path_factory.mktemp("packaging")
    source = shutil.copytree(ROOT, work / "source", ignore=GENERATED)
    clean = files(source)
    for stray in STRAYS:
        (source / stray).parent.mkdir(parents=True, exist_ok=True)
        (source / stray).write_text("1,2\n")
    with tarfile.open(build("sdist", source, work / "sdist")) as archive:
        archive.extractall(work / "unpacked", filter="data")
    (unpacked,) = (work / "unpacked").iterdir()
    sdist = files(unpacked)
    with zipfile.ZipFile(build("wheel", unpacked, work / "wheel")) as archive:
        wheel = {name for name in archive.namelist() if ".dist-info/" not in name}
    return {"source": clean, "sdist": sdist, "wheel": wheel}


def test_wheel_holds_exactly_the_two_packages(built):
    packages = ("tsext/", "plugins/tsext_builtin/")
    wanted = {
        name.removeprefix("plugins/") for name in built["source"] if name.startswith(packages)
    }
    assert built["wheel"] == wanted
    assert wanted > {
        "tsext/py.typed",
        "tsext_builtin/py.typed",
        "tsext/sktime/__init__.pyi",
        "tsext/darts/__init__.pyi",
    }
    assert any(name.startswith("tsext/cli/templates/") for name in wanted)


def test_sdist_holds_the_tests_and_the_manual(built):
    wanted = {name for name in built["source"] if name.startswith(("tests/", "docs/"))}
    assert built["sdist"] > wanted | {"LICENSE", "mkdocs.yml", "tox.ini"}


@pytest.mark.parametrize("archive", ["sdist", "wheel"])
def test_no_data_is_shipped(built, archive):
    assert [name for name in built[archive] if name in STRAYS or Path(name).suffix in DATA] == []
