"""First runs: side by side, and where nothing can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

import radlore as rl
from support.phantoms import phantom

PROGRAM = """
import numpy as np, radlore as rl
grid = rl.Grid.axial((4, 4, 4), 1)
voxels = np.arange(64.0).reshape(grid.shape)
settings = rl.preset("features", "ibsi-native").changed(families=["stat", "szm"])
image, mask = rl.Volume.from_array(voxels, grid), rl.Mask.from_array(voxels, grid)
print(rl.features(image, mask, settings, modality="image")["stat_mean"])
"""


def start(folder, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PROGRAM], cwd=folder, env=os.environ | environment, **pipes)


def test_first_runs_side_by_side_say_that_they_compile_and_a_later_one_need_not(tmp_path):
    first = [start(tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    outputs, messages = zip(*(run.communicate() for run in first), strict=True)
    assert outputs == ("32.0\n", "32.0\n") and "Compiling" in "".join(messages)
    assert start(tmp_path, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == ("32.0\n", "")


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_an_installation_that_cannot_be_written_works(home_is_writable, tmp_path):
    # A file in the place of each folder stops even an administrator.
    copy = shutil.copytree(Path(rl.__file__).parent, tmp_path / "radlore", ignore=shutil.ignore_patterns("__pycache__"))
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if home_is_writable else home.touch()
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    output, message = start(tmp_path, **places).communicate()
    assert output == "32.0\n"
    assert any(home.rglob("*.nbi")) if home_is_writable else "Set NUMBA_CACHE_DIR" in message


@pytest.mark.filterwarnings("ignore::radlore.DataWarning")
def test_no_kernel_is_compiled_for_two_sets_of_types():
    ct, mask = phantom()
    for dtype in ("int16", "float32", ">f8"):
        voxels = ct.array.astype(dtype, order="F")
        voxels.flags.writeable = False
        for preset in ("ibsi", "ibsi-native", "ibsi-a", "pyradiomics", "deep-profiler", "nodes"):
            rl.features(rl.Volume.from_array(voxels, ct.grid), mask, preset)
    modules = [module for name, module in sys.modules.items() if name.startswith(("radlore.radiomics", "radlore.core"))]
    kernels = {item for module in modules for item in vars(module).values() if isinstance(item, Dispatcher)}
    assert len(kernels) > 30
    assert {kernel.__name__: kernel.signatures for kernel in kernels if len(kernel.signatures) > 1} == {}
