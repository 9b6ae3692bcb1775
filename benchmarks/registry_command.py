"""Run the `tsext` command, then print its CPU seconds and peak memory."""

import atexit
import os
import re
import signal
from pathlib import Path

from tsext.cli import main

#: The CPU seconds after which the command is stopped.
PATIENCE = 15


@atexit.register
def report() -> None:
    # `getrusage` would count the memory of the process that started this one.
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(f"{sum(os.times()[:4]):.1f} s, {int(kilobytes) / 1024:,.0f} MB")


signal.setitimer(signal.ITIMER_PROF, PATIENCE)
main()
