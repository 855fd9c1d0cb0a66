import os
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.io.lesions import map_lesions
from radlore.runtime import executor
from radlore.runtime.atomic import atomic
from radlore.runtime.pools import Processes
from support.processes import die_on


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(ZeroDivisionError), atomic(tmp_path / "a.txt") as draft:
        draft.write_text("half")
        _ = 1 / 0
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_long_work_moves_to_other_processes_and_keeps_its_order(monkeypatch):
    clock = iter(range(0, 10_000, 10))
    monkeypatch.setattr(executor, "cpu_count", lambda: 2)
    monkeypatch.setattr(executor, "monotonic", lambda: next(clock))
    results = list(executor.stream(lambda n: (n, os.getpid()), range(9), 9, jobs=2, description=""))
    assert [n for n, _ in results] == list(range(9))
    assert results[0][1] == os.getpid() != results[-1][1]


def test_a_worker_that_dies_costs_one_lesion_of_one_patient(monkeypatch):
    monkeypatch.setattr(executor, "cpu_count", lambda: 2)
    rows = pd.DataFrame({"patient": np.repeat(range(70), 2), "lesion": ["a", "b"] * 70, "ct": "x", "mask": "y"})
    outcomes = map_lesions(partial(die_on, ("0", "b")), rl.read_cohort(rows).lesions, jobs=2, description="")
    assert [outcome.value for outcome in outcomes] == [1, None, *range(3, 141)]
    assert outcomes[1].status.startswith("Patient 0, lesion b: The process that worked on it died")


@pytest.mark.parametrize(("free_gb", "workers"), [(0.5, 1), (5, 2), (500, 8)])
def test_workers_are_limited_by_memory_as_well_as_cores(free_gb, workers, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_gb * 1e9))
    assert Processes(8).size == workers


def test_only_a_few_items_are_taken_ahead_of_the_results():
    taken = []
    results = executor.in_workers(abs, (taken.append(n) or n for n in range(10_000)), jobs=1)
    assert [next(results) for _ in range(3)] == [0, 1, 2] and len(taken) < 10
    results.close()
