"""What the benchmarks share: where the data is, and timing a whole process."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path

import psutil

DATA = Path(os.environ.get("RADLORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
os.environ["RADLORE_CACHE"] = "off"  # a repeat must do the work again, unless a benchmark says otherwise


def describe():
    return f"{psutil.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def radlore(*arguments):
    """Run a command; return its seconds, and the peak GB of it and its workers together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "radlore", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.1) not in (0, 1):
                raise SystemExit(f"radlore {arguments[0]} failed")
            return time.perf_counter() - started, peak / 1e9
        except psutil.TimeoutExpired:
            peak = max(peak, sum(map(resident_bytes, [process, *process.children(recursive=True)])))


def resident_bytes(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
