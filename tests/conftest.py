import os
import shutil
import sys
import tarfile
from functools import cache
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import radlore as rl
from radlore.cli.app import main
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from support.cohorts import write_nifti_cohort
from support.missing import absent
from support.recipes import NODES, OUTCOME

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")


os.environ["RADLORE_CACHE"] = "off"  # so that a test which repeats a run really does


@pytest.fixture
def cache_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("RADLORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("RADLORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    return folder if folder.is_dir() else absent("The reference data is absent; set RADLORE_DATA to its folder.")


@pytest.fixture(scope="session")
def unpacked(data, tmp_path_factory):
    """Gives the folder of one of the reference data's archives."""

    @cache
    def unpack(name):
        folder = tmp_path_factory.mktemp("unpacked")
        with tarfile.open(data / name) as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpack


@pytest.fixture(scope="session")
def program():
    """Gives the path of a program that a test compares with."""
    return lambda name: shutil.which(name) or absent(f"{name} is not installed; Debian has it.")


@pytest.fixture(scope="session")
def lung(tmp_path_factory):
    """The table of a synthetic lung cohort."""
    return write_nifti_cohort(lung_patients(40, np.random.default_rng(1)), tmp_path_factory.mktemp("lung") / "c.csv")


@pytest.fixture(scope="session")
def neck(tmp_path_factory):
    """The table of a synthetic neck cohort."""
    return write_nifti_cohort(neck_patients(50, np.random.default_rng(2)), tmp_path_factory.mktemp("neck") / "c.csv")


@pytest.fixture(scope="session")
def outcome_run(lung, tmp_path_factory):
    run = tmp_path_factory.mktemp("outcome")
    return run, rl.train(OUTCOME, lung, run)


@pytest.fixture(scope="session")
def nodes_run(neck, tmp_path_factory):
    run = tmp_path_factory.mktemp("nodes")
    return run, rl.train(NODES, neck, run)


@pytest.fixture
def radlore(monkeypatch, capsys, tmp_path):
    """Runs the command line in a new folder, and gives its exit status and all that it said."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["radlore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
