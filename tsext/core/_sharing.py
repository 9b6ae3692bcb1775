"""Keeping OpenMP's threads fast on a machine whose cores other programs use too.

GNU OpenMP, which torch and LightGBM use on Linux, has its threads spin for milliseconds while they
wait for each other. That is quickest on idle cores, and several times slower once a thread has to
share one. The wait policy can't be changed after the library has loaded, but the library itself
stops spinning while it owns more threads than there are cores. So on a busy machine a spare team
of threads is kept asleep. The working team keeps its size, and so results keep their last digit.
"""

import ctypes
import os
import re
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

# The kernel counts idle time in hundredths of a second, so shorter intervals are mostly noise.
_INTERVAL = 0.2
# Other programs may take this much of a core before the threads make way.
_TOLERATED = 0.25
# The spare team ends this many seconds after the last busy interval.
_LINGER = 1.0


class Usage(NamedTuple):
    """A clock, and the seconds so far that the allowed cores were idle or ran this process."""

    clock: float
    idle: float
    own: float

    def free_cores_since(self, earlier: "Usage") -> float:
        """How many cores other programs have left over, on average."""
        return (self.idle - earlier.idle + self.own - earlier.own) / (self.clock - earlier.clock)


def _usage() -> Usage:
    import psutil

    cores, times = _allowed_cores(), enumerate(psutil.cpu_times(percpu=True))
    idle = sum(one.idle + getattr(one, "iowait", 0) for core, one in times if core in cores)
    return Usage(time.monotonic(), idle, time.process_time())


def _allowed_cores() -> list[int]:
    import psutil

    return list(psutil.Process().cpu_affinity())


class _Watch:
    def __init__(self) -> None:
        self.lock, self.busy_until = threading.Lock(), 0.0
        self.last: Usage | None = None
        self.keeper: threading.Thread | None = None

    def look(self, n_threads: int) -> None:
        import joblib

        if self.last and time.monotonic() < self.last.clock + _INTERVAL:
            return
        earlier, self.last = self.last, _usage()
        if earlier is None:
            return
        # joblib knows a container's share of the cores.
        if n_threads > min(self.last.free_cores_since(earlier) + _TOLERATED, joblib.cpu_count()):
            self.busy_until = self.last.clock + _LINGER
            if not (self.keeper and self.keeper.is_alive()):
                size = max(len(_allowed_cores()) - n_threads, 0) + 2
                self.keeper = threading.Thread(target=self._keep_team, args=[size], daemon=True)
                self.keeper.start()

    def _keep_team(self, size: int) -> None:
        """Start a team in each copy of the library. It sleeps until this thread ends."""
        mapped = Path("/proc/self/maps").read_bytes()
        for path in set(re.findall(rb"/.*/libgomp[^/\s]*$", mapped, re.MULTILINE)):
            library = ctypes.CDLL(os.fsdecode(path))
            library.GOMP_parallel(library.omp_get_thread_num, None, size, 0)
        while (remaining := self.busy_until - time.monotonic()) > 0:
            time.sleep(remaining)


_WATCH = _Watch()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_WATCH).update(vars(_Watch())))


def share_cores(n_threads: int) -> None:
    """Call this before each step of work on `n_threads` OpenMP threads; it takes microseconds.

    While other programs use those cores, the threads then sleep instead of spinning when they
    wait. No setting and no result changes. It acts on Linux only.
    """
    if n_threads > 1 and sys.platform == "linux":
        with _WATCH.lock:
            _WATCH.look(n_threads)
