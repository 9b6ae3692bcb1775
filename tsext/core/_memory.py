"""Refusing work that can't fit in memory, before it starts."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# No machine refuses less, and asking would cost more than the work.
_SURELY_FITS = 2**28
# By controller, the file that holds a control group's limit; version 2 names no controller.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


@functools.cache
def total_memory() -> int:
    """The bytes that this process may use: the machine's, or its container's if that is less."""
    import psutil

    return min([int(psutil.virtual_memory().total), *container_limits(Path("/"))])


def container_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's Linux control groups, and of those above them."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _LIMIT_FILES:
            continue
        # A container may see its own group as the top, whatever path the kernel gives.
        own, top = PurePosixPath(group.lstrip("/")), root / "sys/fs/cgroup" / controller
        for folder in (own, *own.parents):
            # A group without a limit has no such file, or the word "max" in it.
            with contextlib.suppress(OSError, ValueError):
                yield int((top / folder / _LIMIT_FILES[controller]).read_text())


def check_memory(name: str, size: float, purpose: str, remedy: str) -> None:
    """Raise a `MemoryError` if an estimator needs more bytes than the machine or container has."""
    if size > _SURELY_FITS and size > total_memory():
        raise MemoryError(
            f"{name} needs at least {size / 1e9:,.1f} GB {purpose}, but this machine or container "
            f"has {total_memory() / 1e9:,.1f} GB. {remedy}"
        )
