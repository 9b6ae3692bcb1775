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
_INTERVAL = 0.1
# Less than this much of a core is no work: of other programs, or of this one.
_TOLERATED = 0.3
# The watch goes on for this many seconds after the last step of work.
_LINGER = 1.0


class Usage(NamedTuple):
    """A clock, and the seconds so far that the allowed cores were idle or ran this process."""

    clock: float
    idle: float
    own: float

    def free_cores_since(self, earlier: "Usage") -> float:
        """How many cores other programs have left over, on average."""
        return (self.idle - earlier.idle + self.own - earlier.own) / (self.clock - earlier.clock)

    def has_worked_since(self, earlier: "Usage") -> bool:
        """Whether this process was computing, and not waiting."""
        return self.own - earlier.own > _TOLERATED * (self.clock - earlier.clock)


def _usage() -> Usage:
    import psutil

    cores, times = _allowed_cores(), enumerate(psutil.cpu_times(percpu=True))
    idle = sum(one.idle + getattr(one, "iowait", 0) for core, one in times if core in cores)
    return Usage(time.monotonic(), idle, time.process_time())


def _allowed_cores() -> list[int]:
    import psutil

    return list(psutil.Process().cpu_affinity())


class _Watch:
    """Measures the load in a thread, since one step of work can take seconds while it spins."""

    def __init__(self) -> None:
        self.lock, self.n_threads, self.until = threading.Lock(), 1, 0.0
        self.last: Usage | None = None
        self.thread: threading.Thread | None = None

    def look(self, n_threads: int) -> None:
        self.n_threads, self.until = n_threads, time.monotonic() + _LINGER
        if not (self.thread and self.thread.is_alive()):
            import joblib

            # joblib knows a container's share of the cores.
            quota, self.last = joblib.cpu_count(), self.last or _usage()
            self.thread = threading.Thread(target=self._watch, args=[quota], daemon=True)
            self.thread.start()

    def _watch(self, quota: int) -> None:
        release: threading.Event | None = None
        while self.last:
            earlier, self.last = self.last, _usage()
            # Until the load is known, sleeping costs little and spinning may cost much.
            is_known = self.last.clock - earlier.clock >= _INTERVAL
            free = self.last.free_cores_since(earlier) + _TOLERATED if is_known else 0
            is_short = self.n_threads > min(free, quota)
            # A library's long call goes on without a new look.
            is_needed = is_short and self.last.has_worked_since(earlier)
            is_over = self.last.clock > self.until and not is_needed
            if release and (is_over or not is_short):
                release.set()
                release = None
            if is_over:
                return
            if is_short and not release:
                size = max(len(_allowed_cores()) - self.n_threads, 0) + 2
                release = threading.Event()
                threading.Thread(target=_keep_team, args=[size, release], daemon=True).start()
            time.sleep(_INTERVAL)


def _keep_team(size: int, release: threading.Event) -> None:
    """Start a team in each copy of the library. It sleeps until this thread ends."""
    mapped = Path("/proc/self/maps").read_bytes()
    for path in set(re.findall(rb"/.*/libgomp[^/\s]*$", mapped, re.MULTILINE)):
        library = ctypes.CDLL(os.fsdecode(path))
        library.GOMP_parallel(library.omp_get_thread_num, None, size, 0)
    release.wait()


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
