"""Real processes, to interrupt."""

import os
import subprocess
import sys
import time
from pathlib import Path


def start(*arguments, module="radlore", before="", **options):
    """The command in a process group of its own, after the Python statements `before`."""
    code = f"import runpy\n{before}\nrunpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | options.pop("env", {})
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)], env=environment, start_new_session=True, **options
    )


def wait_until(condition, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def die_on(victim, scans):
    """Work for a lesion that takes its process with it, as a crash in a decoder would."""
    if (scans.lesion.patient, scans.lesion.name) == victim:
        os.kill(os.getpid(), 9)
    return scans.lesion.row
