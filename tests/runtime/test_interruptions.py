"""After a real kill, Ctrl-C or a disk that takes no more, the same command gives the same result."""

import hashlib
import os
import signal
from dataclasses import replace

import pandas as pd
import pytest

import radlore as rl
from radlore.io.settings_files import to_toml
from radlore.runtime.cache import Cache
from support.processes import start, wait_until
from support.recipes import TINY_OUTCOME

SETTINGS = TINY_OUTCOME.changed(training={"epochs": 30})


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def no_file_over(size):
    """The system then refuses to write more, as it does on a full disk."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


def test_training_survives_ctrl_c_a_kill_and_a_full_disk_in_turn(lung, tmp_path, monkeypatch):
    inputs, run = contents(lung.parent), tmp_path / "run"
    rl.train(rl.DeepProfiler("days", "failed", folds=2, settings=SETTINGS), lung, tmp_path / "undisturbed", jobs=1)
    monkeypatch.setenv("RADLORE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "s.toml").write_text(to_toml(SETTINGS))
    command = ["train", "outcome", lung, "--time", "days", "--event", "failed", "--folds", 2, "-o", run]
    command += ["--settings", tmp_path / "s.toml"]
    shelf = Cache.chosen()

    def epochs():
        large = (shelf.get(path.stem) for path in shelf.entries() if path.suffix == ".radlore")
        return [len(entry.history) for entry in large if hasattr(entry, "history")]

    # As at a terminal. A job in the background starts with Ctrl-C ignored.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    wait_until(lambda: len(list(shelf.entries())) > 10, first := start(*command, before=listening))
    os.killpg(first.pid, signal.SIGINT)
    said = first.communicate()[0]
    assert first.returncode == 130 and "same command" in said and "Traceback" not in said

    wait_until(epochs, second := start(*command, before="import radlore.models.fitting as f; f._SAVED_EVERY_S = 0"))
    os.killpg(second.pid, signal.SIGKILL)
    second.communicate()
    (reached,) = epochs()
    assert reached < 30 and not any(run.iterdir())

    said = (third := start(*command, before=no_file_over(300_000))).communicate()[0]
    assert f"Found {reached} of a network's 30 epochs" in said
    assert third.returncode == 2 and "free space" in said and "Traceback" not in said and (run / "model").exists()

    said = (fourth := start(*command)).communicate()[0]
    assert fourth.returncode == 0 and said.count("Found 30 of") == 2
    assert contents(run) == contents(tmp_path / "undisturbed") and contents(lung.parent) == inputs
    with pytest.raises(rl.DataError, match="already holds"):
        rl.train(replace(rl.DeepProfiler("days", "failed"), settings=SETTINGS), lung, run)


def test_a_killed_conversion_and_one_out_of_room_are_finished_by_the_same_command(neck, tmp_path):
    rl.convert(neck, tmp_path / "undisturbed", jobs=1)
    command = ["convert", neck, "-o", (folder := tmp_path / "nifti")]
    full = start(*command, before=no_file_over(2000))
    assert "free space" in full.communicate()[0] and full.returncode == 2 and not (folder / "cohort.csv").exists()
    wait_until(lambda: len(list(folder.glob("masks/0*"))) > 5, killed := start(*command))
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    rl.convert(neck, folder, jobs=1)
    assert contents(folder) == contents(tmp_path / "undisturbed")


def test_two_runs_share_a_cache_at_once(lung, cache_folder, tmp_path):
    runs = [start("features", lung, "-o", tmp_path / f"{n}.csv") for n in range(2)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / f"{n}.csv") for n in range(2)))
    assert rl.cache().entries == 40 + 1  # and the mark of the day's tidying


def test_no_command_needs_a_utf_8_locale_or_symbolic_links(outcome_run, lung, tmp_path):
    table = pd.read_csv(lung, nrows=1).assign(patient="Bj\u00f6rk \u60a3")
    table[["ct", "mask"]] = str(lung.parent) + "/" + table[["ct", "mask"]]
    table.to_csv(tmp_path / "new.csv", index=False)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONWARNDEFAULTENCODING": "1"}
    run = start(
        "predict",
        outcome_run[0],
        "new.csv",
        "-o",
        ".",
        before="import os; del os.symlink, os.fork",
        cwd=tmp_path,
        env=ascii_only,
    )
    said = run.communicate()[0]
    assert run.returncode == 0 and "radlore/" not in said.replace("site-packages", "\n")
    assert pd.read_csv(tmp_path / "predictions.csv")["patient"].item() == table["patient"].item()
    assert table["patient"].item() in next(tmp_path.glob("pages/*")).read_text(encoding="utf-8")


def test_input_and_another_commands_files_are_never_replaced(outcome_run, lung, tmp_path):
    for name in ("cohort.csv", "UNFINISHED-predict.txt"):
        (tmp_path / name).touch()
    with pytest.raises(rl.DataError, match="already holds cohort"):
        rl.convert(lung, tmp_path)
    with pytest.raises(rl.DataError, match="holds the model to start from"):
        rl.train(rl.DeepProfiler("days", "failed", start_from=outcome_run[0]), lung, outcome_run[0], overwrite=True)
    (settings := tmp_path / "f.settings.toml").write_text(text := 'families = ["stat"]  # mine')
    one = rl.read_cohort(lung).select([True] + [False] * 39)
    rl.cohort_features(one, tmp_path / "f.csv", settings=settings)
    with pytest.raises(rl.DataError, match="would replace"):
        rl.cohort_features(one, tmp_path / "f.csv", settings=settings, margin_mm=2)
    assert settings.read_text() == text
