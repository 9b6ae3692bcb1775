"""Refusing work that can't fit in memory, before it starts."""

import functools

# No machine refuses less, and asking would cost more than the work.
_SURELY_FITS = 2**28


@functools.cache
def total_memory() -> int:
    """The machine's memory in bytes."""
    import psutil

    return int(psutil.virtual_memory().total)


def check_memory(name: str, size: float, purpose: str, remedy: str) -> None:
    """Raise a `MemoryError` if an estimator needs more bytes than the machine has."""
    if size > _SURELY_FITS and size > total_memory():
        raise MemoryError(
            f"{name} needs at least {size / 1e9:,.1f} GB {purpose}, but this machine has "
            f"{total_memory() / 1e9:,.1f} GB. {remedy}"
        )
