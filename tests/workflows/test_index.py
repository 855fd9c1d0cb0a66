import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.io.dicom.writing import item, save
from radlore.runtime import executor
from radlore.synthetic.dicom import registration_file, write_files
from support.dicom import box, break_uids, ct_files, outline, pet_files, with_values, write_patient, write_structures

A, B = [box((2, 2), (6, 6), k) for k in (3, 4)], [box((12, 12), (18, 18), k) for k in (4, 5, 6)]


def status_of(table):
    return rl.cohort_features(table)["status"].tolist()


@pytest.mark.parametrize("name", ["cohort.csv", "cohort.xlsx"])
def test_a_written_cohort_works_from_where_it_lies_and_every_file_is_accounted_for(name, tmp_path):
    export = tmp_path / "export"
    point = outline([(0, 50, -120)], "POINT")
    write_patient(export / "a", "007", [("GTV", A), ("gtv 1/=x", B), ("GTV", B), ("GTV_iso", [point]), ("Body", B)])
    write_files(pet_files("007"), export / "elsewhere")
    write_files(with_values(pet_files("007", series="NAC"), CorrectedImage=["DECY"]), export / "elsewhere")
    shutil.copytree(export / "a", export / "copy")
    write_patient(tmp_path / "b", "008", [("Lung", A)])
    shutil.make_archive(export / "b", "zip", tmp_path / "b")
    (export / "notes.txt").write_text("hello")

    found = rl.index(export, tmp_path / "out" / name, roi="gtv*")
    assert found.table["lesion"].tolist() == ["GTV #1", "gtv 1/=x", "GTV #3", "GTV_iso", ""]
    assert "no structure matches 'gtv*', of Lung" in found.table["status"][4]
    assert found.table.loc[0, ["ct", "matched_by", "pet_uptake_min"]].tolist() == ["../export/a/CT", "image", "60.0"]
    assert found.structures.set_index("name").loc["GTV"].tolist() == [1, 2, True, 0]
    assert found.skipped["reason"].value_counts().to_dict() == {
        "a copy of another file": 15,
        "PET without attenuation correction": 14,
        "CT that no matching structure needs": 14,
        "holds no matching structure": 1,
        "not DICOM": 1,
    }
    assert found.files - len(found.skipped) == 14 + 14 + 1
    table = rl.cohort_features(tmp_path / "out" / name)
    assert (table["status"] == "ok").tolist() == [True] * 6 + [False] * 3 and table["patient"].iloc[0] == "007"


def test_a_zip_is_read_in_place_and_workers_give_the_same_table(tmp_path, monkeypatch):
    for number in range(6):
        write_patient(tmp_path / "e" / str(number), f"P{number}")
    shutil.make_archive(tmp_path / "e", "zip", tmp_path / "e")
    alone = rl.index(tmp_path / "e.zip", jobs=1)
    clock = iter(range(0, 100_000, 10))
    monkeypatch.setattr(executor, "monotonic", lambda: next(clock))
    monkeypatch.setattr("radlore.io.dicom.crawl._FILES_PER_TASK", 5)
    pd.testing.assert_frame_equal(rl.index(tmp_path / "e.zip").table, alone.table)
    assert status_of(alone.cohort) == ["ok"] * 6


@pytest.mark.parametrize(
    ("broken", "how"),
    [
        (["ReferencedSOPInstanceUID"], "series"),
        (["ReferencedSOPInstanceUID", "SeriesInstanceUID"], "frame of reference and geometry"),
    ],
)
def test_broken_uids_fall_back_to_series_then_to_frame_and_geometry(broken, how, tmp_path):
    write_patient(tmp_path, edit=break_uids(*broken))
    shifted = ct_files(series="shifted")
    for file in shifted:
        file.ImagePositionPatient[2] += 1
    write_files(shifted, tmp_path / "other")
    row = rl.index(tmp_path).table.iloc[0]
    assert (row["status"], row["matched_by"], row["ct_series"]) == ("ok", how, ct_files()[0].SeriesInstanceUID)


def test_a_replan_lists_its_candidates_and_is_not_used_until_one_is_chosen(tmp_path):
    write_patient(tmp_path / "plan")
    write_structures(tmp_path / "replan/RS.dcm", write_files(ct_files(series="new", frame="new"), tmp_path / "replan"))
    found = rl.index(tmp_path)
    assert all(
        "ambiguous" in status and "plan/RS.dcm" in status and "replan/RS.dcm" in status
        for status in status_of(found.cohort)
    )
    assert status_of(found.table[1:].assign(status="ok")) == ["ok"]


def test_a_pet_is_linked_by_a_reg_and_is_never_guessed(tmp_path):
    write_patient(tmp_path)
    write_files(pet_files(frame="PET"), tmp_path / "pet")
    found = rl.index(tmp_path)
    assert "no registration links it" in found.table["status"][0]
    assert [status == "ok" for status in status_of(found.cohort)] == [True, False]
    assert rl.index(tmp_path, register=True).table["registration"][0] == "rigid"

    save(registration_file("P1", "PET", [np.eye(4)]), tmp_path / "RE.dcm")
    assert status_of(rl.index(tmp_path).cohort) == ["ok", "ok"]
    write_files(pet_files(series="second"), tmp_path / "pet2")
    found = rl.index(tmp_path)
    assert "it could be" in found.table["status"][0] and "several series" in status_of(found.cohort)[1]


def test_a_pet_with_contours_and_no_ct_counts_and_takes_its_weight_from_the_sheet(tmp_path):
    write_structures(tmp_path / "RS.dcm", write_files(with_values(pet_files(), PatientWeight=None), tmp_path / "pet"))
    (tmp_path / "s.csv").write_text("MRN;pet_weight_kg\nP1;35,0\n")
    table = rl.cohort_features(rl.index(tmp_path, clinical=tmp_path / "s.csv").cohort)
    assert (table["modality"].item(), table["stat_max"].item()) == ("pet", pytest.approx(2, abs=0.01))


def test_a_structure_of_several_nodes_is_split_from_the_head_down(tmp_path):
    write_patient(tmp_path, structures=[("LN", A + B), ("LN2", A)])
    found = rl.index(tmp_path, split=True)
    assert found.table["lesion"].tolist() == ["LN (1)", "LN (2)", "LN2"]
    assert rl.check(found.cohort, tmp_path / "review")["voxels"].tolist() == [108, 32, 32]


def test_mixed_kinds_of_volume_are_warned_of(tmp_path, caplog):
    write_patient(tmp_path, structures=[("GTV", A), ("ITV", B)])
    rl.index(tmp_path, roi="?TV")
    assert "mix GTV and ITV" in caplog.text


def test_the_sheet_joins_exactly_and_near_matches_are_only_suggested(tmp_path):
    for patient in ("00123", "456", "789", "=A1"):
        write_patient(tmp_path / "e" / patient, patient)
    sheet = "Outcomes 2024\n\nPatient ID;Status;days\n"
    sheet += "123;dead;1\n 456.0 ;alive;2\n456;alive;2\n789;dead;3\n789;alive;3\n=A1;=1+1;4\n"
    (tmp_path / "s.csv").write_text(sheet)
    found = rl.index(tmp_path / "e", tmp_path / "c.csv", clinical=tmp_path / "s.csv")
    assert rl.read_cohort(tmp_path / "c.csv").text("clinical_status").tolist() == ["", "alive", "", "=1+1"]
    assert "rows 4, 5 of the clinical sheet disagree" in found.table["status"][2]
    assert found.unmatched.to_numpy().tolist() == [["export", "00123", "", "123"], ["sheet", "123", "", "00123"]]


def test_node_pathology_joins_by_patient_and_structure(tmp_path):
    write_patient(tmp_path / "e", structures=[("LN1", A), ("LN2", B), ("LN2", A)])
    (tmp_path / "s.csv").write_text("nr,level,malignant\nP1,ln1,1\nP1,LN2,1\nP1,LN2 #3,0\n")
    found = rl.index(tmp_path / "e", clinical=tmp_path / "s.csv", patient_column="nr", structure_column="Level")
    assert found.cohort.text("malignant").tolist() == ["1", "", "0"]
    assert found.unmatched["lesion"].tolist() == ["ln2 #2", "ln2"]


def test_a_reg_that_corrects_a_shared_frame_is_a_choice_for_the_user(tmp_path):
    write_patient(tmp_path)
    write_files(pet_files(), tmp_path / "pet")
    correction = registration_file("P1", "CT", [np.eye(4) + 3 * np.eye(4, k=3)])
    correction.RegistrationSequence[1].ReferencedImageSequence = [
        item(ReferencedSOPInstanceUID=pet_files()[0].SOPInstanceUID)
    ]
    save(correction, tmp_path / "RE.dcm")
    found = rl.index(tmp_path)
    assert (
        "shared frame of reference, RE.dcm" in found.table["status"][0] and "several ways" in status_of(found.cohort)[1]
    )
    converted = rl.convert(found.cohort, tmp_path / "nifti")
    assert converted["status"][0].startswith("PET unresolved")
    assert [status == "ok" for status in status_of(tmp_path / "nifti/cohort.csv")] == [True, False]


def test_a_second_export_that_differs_under_the_same_uids_is_not_taken_for_a_copy(tmp_path):
    write_patient(tmp_path / "a")
    write_files(with_values(ct_files(), RescaleIntercept=-900), tmp_path / "b")
    assert "claim to be one image" in status_of(rl.index(tmp_path).cohort)[0]


def test_no_patient_is_lost_in_a_flattened_or_damaged_zip(tmp_path):
    (tmp_path / "e").mkdir()
    with zipfile.ZipFile(tmp_path / "e/flat.zip", "w") as archive, pytest.warns(UserWarning, match="Duplicate name"):
        for patient in ("P1", "P2"):
            for number, path in enumerate(write_patient(tmp_path / patient, patient).parent.rglob("*.dcm")):
                archive.write(path, f"IM{number}")
    (tmp_path / "e/P3.zip").write_bytes((tmp_path / "e/flat.zip").read_bytes()[:5000])
    first, second, third = status_of(rl.index(tmp_path / "e").cohort)
    assert first == second == "ok" and "P3.zip is an archive that is damaged" in third


def test_names_that_differ_only_in_case_are_told_apart_by_number(tmp_path):
    write_patient(tmp_path, structures=[("LN1", A), ("ln1", B)])
    assert rl.index(tmp_path).table["lesion"].tolist() == ["LN1 #1", "ln1 #2"]
