import logging
import os
import pickle
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread
from xxhash import xxh3_128

import radlore as rl
from radlore.io.dicom import folders
from radlore.radiomics import engine
from radlore.runtime import cache, digests
from radlore.runtime.digests import digest
from radlore.synthetic.dicom import write_files
from support.dicom import CT, box, ct_files, write_patient, write_structures
from support.phantoms import save
from support.recipes import NODES, OUTCOME, editable


@pytest.fixture
def computed(monkeypatch, cache_folder):
    """Gives a cohort's features, and how many lesions that took computing."""
    calls, extract = [], engine.extract
    monkeypatch.setattr(engine, "extract", lambda *given: calls.append(1) or extract(*given))

    def features(cohort, **options):
        calls.clear()
        return rl.cohort_features(cohort, jobs=1, **options), len(calls)

    return features


def nodes(second=12):
    return [(f"LN{n}", [box((i, 5), (i + 4, 9), 6)]) for n, i in enumerate((3, second, 20))]


def test_one_changed_contour_of_a_structure_set_recomputes_one_lesion(computed, tmp_path):
    write_patient(export := tmp_path / "export", structures=nodes())
    first, count = computed(rl.index(export).cohort)
    again, none = computed(rl.index(shutil.copytree(export, tmp_path / "moved")).cohort)
    pd.testing.assert_frame_equal(again, first)
    write_structures(export / "RS.dcm", export / "CT", nodes(second=13))
    changed, one = computed(rl.index(export).cohort)
    assert (count, none, one) == (3, 0, 1) and (changed["stat_mean"] != first["stat_mean"]).tolist() == [0, 1, 0]


def test_a_changed_voxel_setting_or_engine_is_never_answered_from_the_cache(computed, monkeypatch, tmp_path):
    write_patient(tmp_path / "export")
    cohort = rl.index(tmp_path / "export").cohort
    first = computed(cohort)[0]["stat_mean"].item()
    for path in tmp_path.glob("export/CT/*"):
        before, image = path.stat(), dcmread(path)
        image.PixelData = (image.pixel_array + 1).tobytes()
        image.save_as(path)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert computed(cohort)[0]["stat_mean"].item() == pytest.approx(first + 1, abs=0.01)
    assert [computed(cohort, **options)[1] for options in ({}, {"margin_mm": 1})] == [0, 1]
    monkeypatch.setattr(cache, "of_engine", lambda: "a later version")
    assert computed(cohort)[1] == 1


@pytest.mark.parametrize("name", ["ct.nii", "ct.nii.gz", "ct.mhd", "ct.nhdr"])
def test_a_file_is_known_by_its_voxels_and_warnings_are_kept(name, computed, tmp_path):
    speck = np.zeros(CT.grid.shape, np.uint8)
    speck[9, 9, 5] = 1
    row = {
        "patient": "p",
        "ct": save(CT, tmp_path / name),
        "mask": save(rl.Volume.from_array(speck, CT.grid), tmp_path / "m.nii"),
    }
    (first, _), (again, count) = (computed(pd.DataFrame([row]), settings="ibsi-native") for _ in range(2))
    assert count == 0 and "undefined" in again["warnings"].item() == first["warnings"].item()
    save(rl.Volume.from_array(CT.array + 7, CT.grid), tmp_path / name)
    assert computed(pd.DataFrame([row]), settings="ibsi-native")[0]["stat_mean"].item() == first["stat_mean"].item() + 7


@pytest.mark.parametrize(("recipe", "table", "run"), [(OUTCOME, "lung", "outcome_run"), (NODES, "neck", "nodes_run")])
def test_a_model_is_the_same_without_the_cache_with_it_from_it_and_with_it_damaged(
    recipe, table, run, request, monkeypatch, caplog, tmp_path
):
    expected = (request.getfixturevalue(run)[0] / "model/model.json").read_bytes()
    monkeypatch.setenv("RADLORE_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "radlore")
    for attempt in range(3):
        for path in sorted(tmp_path.glob("cache/*/*"))[::3] * (attempt == 2):
            path.write_bytes(path.read_bytes()[:-1] + b"?")
        caplog.clear()
        recipe.fit(request.getfixturevalue(table), jobs=1).save(tmp_path / "model", overwrite=True)
        assert (tmp_path / "model/model.json").read_bytes() == expected
        assert attempt == 2 or ("epochs in the cache" in caplog.text) == (attempt == 1)


def test_another_outcome_is_never_answered_with_a_cached_network(lung, cache_folder, caplog):
    recipe, rows = replace(OUTCOME, folds=1), editable(lung)
    recipe.fit(rows)
    caplog.set_level(logging.INFO, "radlore")
    recipe.fit(rows.assign(days=rows["days"][::-1].to_numpy()))
    assert "in the cache" not in caplog.text


def test_large_arrays_stay_on_disk_and_clearing_them_midway_is_a_clear_error(tmp_path):
    shelf, array = cache.Cache(tmp_path), np.arange(10_000.0)
    shelf.put(name := digest(1), {"small": array[:3], "large": array}, shelving=True)
    found = shelf.get(name)
    assert isinstance(found["small"], np.ndarray) and not isinstance(found["large"], np.ndarray)
    assert (np.asarray(found["large"]) == array).all() and digest(found["large"]) == digest(array)
    shelf.clear()
    with pytest.raises(rl.DataError, match="cleared during the run"):
        np.asarray(found["large"])


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_an_entry_that_would_call_a_function_is_ignored(tmp_path):
    shelf, data = cache.Cache(tmp_path), pickle.dumps(Trap(tmp_path / "sprung"))
    shelf.put(name := digest(1), 1)
    next(shelf.entries()).write_bytes(xxh3_128(data).digest() + data)
    assert shelf.get(name) is None and not (tmp_path / "sprung").exists()


def test_the_command_shows_and_clears_only_its_own_files_and_old_ones_go_by_themselves(radlore, cache_folder):
    shelf = cache.Cache.chosen()
    for key in range(3):
        shelf.put(digest(key), bytes(400_000))
    (thesis := next(shelf.entries()).with_name("thesis.docx")).touch()
    os.utime(next(shelf.entries()), (0, 0))
    shelf.tidy()
    assert radlore("cache") == (0, f"3 entries, 0.8 MB: {cache_folder}\n")
    assert radlore("cache", "--clear")[0] == 0 and rl.cache().entries == 0 and thesis.exists()


def test_a_cache_that_cannot_be_written_costs_only_a_warning(lung, cache_folder, caplog):
    cache_folder.touch()
    assert (rl.cohort_features(editable(lung)[:2])["status"] == "ok").all()
    assert caplog.text.count("Nothing can be cached") == 1


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_digests_are_equal_just_when_values_are(a, b):
    assert (digest(partial(digest, np.array(a))) == digest(partial(digest, np.array(b)[::-1].copy()[::-1]))) == (a == b)
    assert len({digest(np.array(a)), digest(np.array([a])), digest(np.array(a, float))}) == 3


def test_a_process_whose_source_has_changed_under_it_shares_nothing(monkeypatch):
    monkeypatch.setattr(digests, "IMPORTED_AT", 0)
    assert digests.of_engine.__wrapped__() != digests.of_engine.__wrapped__()


def test_a_folder_that_patients_share_is_listed_once_and_again_for_the_next_run(monkeypatch, tmp_path):
    for patient in "ABC":
        series = write_files(ct_files(patient=patient), tmp_path / "flat" / patient)
        write_structures(tmp_path / "flat" / f"{patient}.dcm", series)
    rows = rl.index(tmp_path / "flat").table.assign(ct=str(tmp_path / "flat"))
    listed, walk = [], folders.walk
    monkeypatch.setattr(folders, "walk", lambda path: listed.append(path) or walk(path))
    for runs in (1, 2):
        assert (rl.cohort_features(rows, jobs=1)["status"] == "ok").all() and len(listed) == runs
