import os

import pytest

from radlore.runtime import executor
from radlore.runtime.atomic import atomic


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
    results = executor.run_each(lambda n: (n, os.getpid()), range(9), jobs=2, description="")
    assert [n for n, _ in results] == list(range(9))
    assert results[0][1] == os.getpid() != results[-1][1]
