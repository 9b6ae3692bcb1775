import gc
import os
import shutil
import sys
import tempfile
import textwrap
import warnings

import pytest

import tsext.darts
import tsext.sktime
from tsext import registry

# Tests and their child processes reach neither the Hugging Face hub nor the user's cache of it.
_EMPTY_CACHE = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=_EMPTY_CACHE.name)
# Tests call tslearn as an oracle, and numba's pool would then reset the count for torch too.
if "OMP_NUM_THREADS" in os.environ:
    os.environ.setdefault("NUMBA_NUM_THREADS", os.environ["OMP_NUM_THREADS"])


def pytest_collection_finish():
    """Spare every later garbage collection the walk through all imported libraries."""
    gc.freeze()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty cache of the hub, for this test alone."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Install throwaway distributions, visible to this process and to its children.

    The source is that of one module, or a mapping from a package's file names to theirs.
    Installing a package again replaces it.
    """
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    modules, loaded = [], []

    def forget(module):
        """Drop a package's modules, and the host classes that were made from its cores."""
        built_in = [one for one in loaded if not one.plugin.endswith("_plugin")]
        outside = [one for one in loaded if one.plugin == f"{module}_plugin"]
        for estimator in outside:
            for host, name in estimator.public_names.items():
                if not any(name in one.public_names.values() for one in built_in):
                    vars(getattr(tsext, host)).pop(name, None)
        for name in [name for name in sys.modules if name.partition(".")[0] == module]:
            del sys.modules[name]

    def install(package, source):
        module = package.replace("-", "_")
        if module in modules:
            forget(module)
            shutil.rmtree(site / module)
        modules.append(module)
        (site / module).mkdir()
        for name, code in ({"__init__.py": source} if isinstance(source, str) else source).items():
            (site / module / name).write_text(textwrap.dedent(code))
        info = site / f"{module}-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[tsext]\n{module}_plugin = {module}\n")
        monkeypatch.syspath_prepend(site)  # Also empties the import system's caches.
        registry.installed.cache_clear()
        with warnings.catch_warnings(action="ignore"):
            loaded[:] = registry.installed().estimators
        return registry.installed()

    yield install
    for module in modules:
        forget(module)
    registry.installed.cache_clear()
