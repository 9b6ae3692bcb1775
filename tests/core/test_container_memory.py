"""The memory check takes the lowest limit of the process's control groups."""

import pytest

from tsext.core import _memory, check_memory


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": "500\n"}, [500]),
        ("0::/", {"memory.max": "max\n"}, []),
        ("0::/jobs/7", {"jobs/7/memory.max": "max", "jobs/memory.max": "300"}, [300]),
        ("0::/jobs/7", {"jobs/7/memory.max": "200", "jobs/8/memory.max": "100"}, [200]),
        ("5:cpu:/a\n4:memory:/docker/a\n0::/", {"memory/memory.limit_in_bytes": "400"}, [400]),
        (None, {}, []),
    ],
    ids=["container", "no limit", "parent's limit", "own limit", "version 1", "not Linux"],
)
def test_limits_are_read(membership, files, expected, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": membership} if membership else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(_memory.container_limits(tmp_path)) == expected


def test_the_lowest_limit_refuses_work(monkeypatch):
    monkeypatch.setattr(_memory, "container_limits", lambda root: [2**62, 5 * 10**8])
    monkeypatch.setattr(_memory, "total_memory", _memory.total_memory.__wrapped__)
    check_memory("Model", 4e8, "to fit", "Lower it.")
    with pytest.raises(MemoryError, match=r"0.6 GB to fit, but this machine or container has 0.5"):
        check_memory("Model", 6e8, "to fit", "Lower it.")
