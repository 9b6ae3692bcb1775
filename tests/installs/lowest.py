"""Install the project with some extras, and each dependency at its lower bound.

Usage: python tests/installs/lowest.py EXTRA,EXTRA
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in group:
            if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
                yield "==".join(bound.groups())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "lowest.txt")
        constraints.write_text("\n".join(pins()))
        wanted = ["--constraint", constraints, f"{ROOT}[{sys.argv[1]}]", "pytest"]
        sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", *wanted]))
