from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image

import radlore as rl
from radlore.io.nifti import write_nifti
from radlore.synthetic.dicom import write_export, write_files
from radlore.synthetic.neck import neck_patients
from support.dicom import CT, LESION, ct_files, with_values, write_structures


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("export"), np.random.default_rng(0)
    patients = list(neck_patients(4, rng))
    write_export(patients, folder / "dicom", folder / "sheet.xlsx", rng)
    return patients, rl.index(folder / "dicom", clinical=folder / "sheet.xlsx").table


def test_a_converted_export_holds_the_scans_it_was_made_from_and_gives_the_same_features(export, tmp_path):
    patients, table = export
    converted = rl.convert(table, tmp_path)
    assert (
        len(list(tmp_path.glob("images/*"))) == 4 + 3 and converted["malignant"].tolist() == table["malignant"].tolist()
    )
    first, row = patients[0], converted.iloc[0]
    np.testing.assert_array_equal(rl.read_image(tmp_path / row["mask"]).array, first.labels.array == 1)
    for modality, original in first.images.items():
        copy = rl.read_image(tmp_path / row[modality])
        np.testing.assert_allclose(copy.array, original.array, atol=1e-3)
        np.testing.assert_allclose(copy.grid.affine, original.grid.affine, atol=1e-3)
    a, b = (
        rl.cohort_features(source).filter(regex="^stat_m|^morph_vol") for source in (table, tmp_path / "cohort.csv")
    )
    pd.testing.assert_frame_equal(a, b, rtol=1e-3)
    with pytest.raises(rl.DataError, match="would replace the input"):
        rl.convert(tmp_path / "cohort.csv", tmp_path, overwrite=True)


def test_a_tilted_scan_is_converted_to_what_itk_can_place(tmp_path):
    sheared = replace(CT.grid, affine=CT.grid.affine @ (np.eye(4) + 0.6 * np.outer([0, 1, 0, 0], [0, 0, 1, 0])))
    series = write_files(ct_files(rl.Volume.from_array(CT.array, sheared)), tmp_path / "ct")
    mask = rl.Mask.from_array(LESION.array, sheared)
    table = pd.DataFrame(
        [{"patient": "p", "ct": series, "mask": tmp_path / "m.nii"}, {"patient": "q", "ct": "x", "mask": "y"}]
    )
    write_nifti(mask.as_volume(), tmp_path / "m.nii")
    converted = rl.convert(table, tmp_path / "out")
    shape = sitk.LabelShapeStatisticsImageFilter()
    shape.Execute(sitk.ReadImage(str(tmp_path / "out" / converted["mask"][0])))
    assert shape.GetCentroid(1) == pytest.approx(mask.centre_mm, abs=0.3)
    assert "does not exist" in rl.cohort_features(tmp_path / "out/cohort.csv")["status"].iloc[1]


def test_check_finds_every_problem_of_a_row_and_shows_the_worst_first(export, tmp_path):
    table = export[1].assign(days="5", died="1").astype(object)
    table.loc[5, ["ct", "pet", "days", "malignant", "patient"]] = ["no-ct", "no-pet", "-1", "maybe", "<script>"]
    table.loc[2, "registration"] = ""
    found = rl.check(table, tmp_path, time="days", event="died", label="malignant")
    assert (found["status"] != "ok").tolist() == [i in (2, 5) for i in range(len(table))]
    assert all(cause in found["status"][5] for cause in ("no-ct", "no-pet", "negative time", "'maybe'"))
    assert [Image.open(tmp_path / found["picture"][i]).width for i in (0, 2)] == [1200, 600]
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "<script>" not in page and page.index("row 3<") < page.index("row 6<") < page.index("row 1<")


def test_a_scan_of_another_protocol_than_the_training_mix_is_warned_of(outcome_run, tmp_path):
    mix = {"ct_contrast": {"given": 40}, "ct_kernel": {"b30f": 39, "b70f": 1}, "ct_phase": {"3d": 40}}
    model = replace(
        outcome_run[1], description=outcome_run[1].description.changed(protocols=mix).model_copy(update={"ranges": {}})
    )
    protocols = {
        "alike": {"ContrastBolusAgent": "Iohexol", "ConvolutionKernel": "B30f", "SeriesDescription": "Thorax, David"},
        "other": {"ContrastBolusAgent": "NONE", "ConvolutionKernel": "B70f", "SeriesDescription": "4DCT_MIP 0-90%"},
    }
    for name, values in protocols.items():
        write_structures(
            tmp_path / name / "RS.dcm", write_files(with_values(ct_files(patient=name), **values), tmp_path / name)
        )
    alike, other = model.predict(rl.index(tmp_path).cohort.with_values({"age": "70", "stage": "I"}))["warnings"]
    assert alike == "" and all(
        word in other for word in ("'not recorded'", "'b70f', as in 1 of 40", "'maximum projection'")
    )
