import subprocess

import highdicom as hd
import numpy as np
import pydicom
import pytest

import radlore as rl
from radlore.io.dicom.structure_writer import Outline
from radlore.synthetic.dicom import write_files
from support.dicom import CT, box, ct_files, lesion_outlines, outline, with_values, write_patient, write_structures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def complaints(program, path):
    said = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    return {line for line in said.splitlines() if line.startswith("Error")}


def assert_valid(program, folder, original):
    for name in ("structures.dcm", "report.dcm"):
        assert complaints(program, folder / name) <= complaints(program, original)


@pytest.fixture(scope="module")
def scored(nodes_run, tmp_path_factory):
    folder, angle = tmp_path_factory.mktemp("scored"), np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    dense = outline(CT.grid.to_mm(np.column_stack([8 + 4 * np.cos(angle), 8 + 4 * np.sin(angle), 0 * angle + 3])))
    structures = [("LN é" + "x" * 58, lesion_outlines()), ("LN dense", [dense]), ("LN tiny", [box((2, 2), (4, 3), 9)])]
    files = with_values(ct_files(), SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Zoë")
    source = write_structures(folder / "export/RS.dcm", write_files(files, folder / "export"), structures)
    before = {path: path.read_bytes() for path in folder.glob("export/*")}
    table = rl.predict(nodes_run[0], folder / "export", folder / "out", roi="ln*", values={"site": "larynx"})
    assert before == {path: path.read_bytes() for path in folder.glob("export/*")}
    return table, source, folder / "out" / table["dicom"][0]


def test_the_structure_set_has_the_physicians_points_named_and_coloured_by_result(scored):
    table, source, folder = scored
    old, new = pydicom.dcmread(source), pydicom.dcmread(folder / "structures.dcm")
    for mine, theirs in zip(new.ROIContourSequence, old.ROIContourSequence, strict=True):
        assert [c.get_item("ContourData").value for c in mine.ContourSequence] == [
            c.get_item("ContourData").value for c in theirs.ContourSequence
        ]
    names = [roi.ROIName for roi in new.StructureSetROISequence]
    assert names[1:] == [f"LN dense {table['call'][1]} {table['probability'][1]:.2f}", "LN tiny not scored"]
    assert names[0].startswith("LN é") and len(names[0].encode()) == 64
    assert new.ROIContourSequence[1].ROIDisplayColor != new.ROIContourSequence[2].ROIDisplayColor
    assert (new.PatientName, new.StudyInstanceUID, new.FrameOfReferenceUID) == (
        "Müller^Zoë",
        old.StudyInstanceUID,
        old.FrameOfReferenceUID,
    )
    assert new.SeriesInstanceUID != old.SeriesInstanceUID and new.SOPInstanceUID != old.SOPInstanceUID
    assert new.ApprovalStatus == "UNAPPROVED" and "research" in new.SeriesDescription


def test_the_report_holds_the_scores_as_tid_1500(scored):
    table, _, folder = scored
    groups = hd.sr.srread(folder / "report.dcm").content.get_image_measurement_groups()
    numbers = [{m.name.value: m.value for m in group.get_measurements()} for group in groups]
    assert [n.get("probability", np.nan) for n in numbers] == pytest.approx(
        table["probability"].tolist(), abs=1e-6, nan_ok=True
    )
    assert groups[1].tracking_identifier == "LN dense"
    assert {e.name.value: e.value.value for e in groups[1].get_qualitative_evaluations()} == {
        "call": table["call"][1],
        "model": "ct-larynx",
    }


def test_written_dicom_has_no_dciodvfy_error(scored, program):
    assert complaints(program, scored[2] / "structures.dcm") | complaints(program, scored[2] / "report.dcm") == set()


def test_plastimatch_reads_the_same_structures_back_from_a_real_export(nodes_run, unpacked, program, tmp_path):
    export = unpacked("dicom/pinnacle-lung.tar.xz") / "pinnacle-lung"
    table = rl.predict(nodes_run[1], export, tmp_path, roi="LN*", values={"site": "larynx"})
    assert_valid(program, tmp_path / table["dicom"][0], export / "CT/1-01.dcm")
    masks = []
    for name, path in (("old", export / "RS/1-1.dcm"), ("new", tmp_path / table["dicom"][0] / "structures.dcm")):
        options = ["--input", path, "--referenced-ct", export / "CT", "--output-prefix", tmp_path / name]
        subprocess.run([program("plastimatch"), "convert", *options], check=True, capture_output=True)
        masks.append(rl.read_mask(next((tmp_path / name).glob("LN*"))).array)
    np.testing.assert_array_equal(*masks)
    ours = rl.read_mask(export / "RS", "LN_c40", like=rl.read_image(export / "CT")).array
    assert (ours != masks[0]).sum() < 0.005 * ours.sum()


def test_a_segmentation_is_outlined_and_an_outcome_model_writes_its_risk_group(outcome_run, data, program, tmp_path):
    folder = data / "dicom/seg-dcmqi"
    cohort = rl.index(folder, roi="green").table.query("roi == 'GREEN'")
    table = rl.predict(outcome_run[1], cohort, tmp_path, values={"age": "70", "stage": "I"})
    ct, written = rl.read_image(folder / "ct-3slice"), tmp_path / table["dicom"].item()
    outlined = rl.read_mask(
        written / "structures.dcm", f"GREEN {table['risk_group'].item()} risk {table['score'].item():.2f}", ct
    )
    np.testing.assert_array_equal(outlined.array, rl.read_mask(folder / "partial_overlaps.dcm", "GREEN", ct).array)
    assert_valid(program, written, folder / "ct-3slice/01.dcm")


def test_each_piece_of_a_split_structure_gets_its_own_contours_and_long_decimals_are_shortened(nodes_run, tmp_path):
    low, high = box((2, 2), (6, 6), 4), box((12, 12), (18, 18), 4)
    write_patient(tmp_path / "e", structures=[("LN", [low, high])])
    path, long = tmp_path / "e/RS.dcm", Outline(low.data.replace("\\", "00000000001\\"))
    dataset = pydicom.dcmread(path)
    with pydicom.config.disable_value_validation():
        dataset.ROIContourSequence[0].ContourSequence[0].ContourData = long.data
        dataset.save_as(path)
    table = rl.predict(nodes_run[1], rl.index(tmp_path / "e", split=True).cohort, tmp_path, values={"site": "larynx"})
    written = tmp_path / table["dicom"][0] / "structures.dcm"
    assert [rl.read_mask(written, like=CT, roi_number=n).count for n in (1, 2)] == [16, 36]
    assert max(len(str(v)) for v in pydicom.dcmread(written).ROIContourSequence[0].ContourSequence[0].ContourData) <= 16
    assert rl.index(tmp_path).skipped["reason"].str.contains("radlore wrote").sum() == 1


def test_a_new_run_removes_earlier_results_and_nobody_elses_files(nodes_run, tmp_path):
    theirs = write_patient(tmp_path / "out/dicom/001", structures=[("LN", lesion_outlines())])
    theirs = theirs.rename(theirs.with_name("structures.dcm"))
    cohort = rl.index(tmp_path).table
    for patient in ("first", "second"):
        rl.predict(nodes_run[1], cohort.assign(patient=patient, site="larynx"), tmp_path / "out")
    assert sorted(path.parent.name for path in tmp_path.glob("out/dicom/*/structures.dcm")) == ["0001_second", "001"]
