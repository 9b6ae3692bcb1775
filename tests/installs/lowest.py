"""Install the project with some extras, and each dependency at its lower bound.

Usage: python tests/installs/lowest.py EXTRA,EXTRA
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[2]


def pins():
    """Each package at its lower bound, or at the highest one if the extras name several."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    matches = (re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", one) for one in chain(*groups))
    bounds = [match.groups() for match in matches if match]
    bounds.sort(key=lambda bound: [int(part) for part in bound[1].split(".")])
    return [f"{name}=={version}" for name, version in dict(bounds).items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "lowest.txt")
        constraints.write_text("\n".join(pins()))
        wanted = ["--constraint", constraints, f"{ROOT}[{sys.argv[1]}]", "pytest"]
        sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", *wanted]))
