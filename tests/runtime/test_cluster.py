"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
import socket
import subprocess
import threading
from functools import partial

import pandas as pd
import psutil
import pytest

import radlore as rl
from radlore.io.lesions import map_lesions
from radlore.runtime.cluster import client
from support.dicom import write_patient
from support.processes import die_on, start, wait_until
from support.recipes import NODES, OUTCOME, editable


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    quietly = {"module": "dask", "stdout": subprocess.DEVNULL, "cwd": folder}
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "at.json",
    ]
    running = [
        start("scheduler", *local, "--port", 0, env={"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}, **quietly)
    ]
    try:
        running += [start("worker", *local, "--nthreads", threads, **quietly) for threads in (1, 2)]
        wait_until(lambda: (folder / "at.json").exists() and (folder / "at.json").read_text().endswith("}"))
        with rl.cluster(found := json.loads((folder / "at.json").read_text())["address"]):
            client.get().wait_for_workers(2, timeout=60)
        yield found
    finally:
        for process in running:
            os.killpg(process.pid, signal.SIGKILL)


def tasks_done():
    return sum(client.get().run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(("recipe", "table", "run"), [(OUTCOME, "lung", "outcome_run"), (NODES, "neck", "nodes_run")])
def test_a_model_equals_the_local_one(address, recipe, table, run, request, monkeypatch, tmp_path):
    local = request.getfixturevalue(run)[0]
    monkeypatch.setenv("RADLORE_CACHE", str(tmp_path / "cache"))
    with rl.cluster(address):
        before = tasks_done()
        rl.train(recipe, request.getfixturevalue(table), tmp_path / "run")
        # A task for each patient and each fold; for nodes, a search and a CNN of each of three models.
        assert tasks_done() - before == (40 + 3 if recipe is OUTCOME else 50 + 2 * 3 * 2)
    for name in ("model/model.json", "predictions.csv", "metrics.json"):
        assert (tmp_path / "run" / name).read_bytes() == (local / name).read_bytes()


def test_the_commands_index_and_check_on_it(address, radlore, tmp_path):
    for patient in "AB":
        write_patient(tmp_path / "export" / patient, patient)
    assert radlore("index", "export", "-o", "here.csv")[0] == 0
    assert radlore("index", "export", "-o", "there.csv", "--scheduler", address)[0] == 0
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    assert radlore("check", "there.csv", "-o", "review", "--scheduler", address)[0] == 0
    assert len(list(tmp_path.glob("review/pictures/*"))) == 2


def test_features_equal_the_local_ones_when_a_worker_is_killed(address, neck, monkeypatch, tmp_path):
    rows = editable(neck)[:80]
    expected = rl.cohort_features(rows, jobs=1)
    monkeypatch.setenv("RADLORE_CACHE", str(tmp_path))
    with rl.cluster(address):
        victim = psutil.Process(min(client.get().run(os.getpid).values()))
        threading.Thread(target=lambda: wait_until(lambda: rl.cache().entries > 10) and victim.kill()).start()
        pd.testing.assert_frame_equal(rl.cohort_features(rows), expected, check_exact=True)
    assert not victim.is_running()


def test_a_lesion_that_kills_every_worker_costs_only_itself(address, lung):
    lesions = rl.read_cohort(lung).lesions[:3]
    with rl.cluster(address):
        outcomes = map_lesions(partial(die_on, (lesions[1].patient, "GTV")), lesions, jobs=None, description="")
    assert [outcome.value for outcome in outcomes] == [1, None, 3] and "died" in outcomes[1].status


def test_a_scheduler_that_is_not_there_is_refused(radlore, lung, monkeypatch):
    monkeypatch.setattr("radlore.runtime.cluster._CONNECT_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        status, said = radlore(
            "features", lung, "-o", "f.csv", "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
    assert status == 2 and "No Dask scheduler answers" in said
