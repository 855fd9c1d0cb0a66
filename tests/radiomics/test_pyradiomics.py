"""PyRadiomics' own baselines, and its answers for synthetic cases, which benchmarks/agreement.py froze."""

import ast
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import radlore as rl
from support.pyradiomics_cases import CASES, differences, write_case

pytestmark = pytest.mark.filterwarnings("ignore::radlore.DataWarning")
ANSWERS = json.loads(Path(__file__).with_name("pyradiomics.json").read_text())


@pytest.mark.parametrize("feature_class", ["firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm", "shape"])
def test_the_baselines_of_every_image_at_hand_are_met(feature_class, data):
    folder = data / "pyradiomics/data"
    table = pd.read_csv(folder / f"baseline/baseline_{feature_class}.csv", index_col=0)
    cases = [case for _, case in table.items() if not case["diagnostics_Configuration_TestCase"].startswith("lung")]
    assert len(cases) >= 6
    for case in cases:
        name, setting = case["diagnostics_Configuration_TestCase"], case["diagnostics_Configuration_Settings"]
        settings = rl.preset("features", "pyradiomics").changed(
            setting=ast.literal_eval(setting), featureClass={feature_class: []}
        )
        image, mask = rl.read_image(folder / f"{name}_image.nrrd"), rl.read_mask(folder / f"{name}_label.nrrd", 1)
        expected, found = (
            case.filter(like="original_" + feature_class).astype(float),
            rl.features(image, mask, settings),
        )
        assert set(found.index) == set(expected.index)
        errors, allowed = differences(found, expected), pd.Series(1e-5, expected.index)
        if case.name == "brain1":  # made with an earlier mesh; PyRadiomics 3.0.1 is as far from these four
            allowed[allowed.index.str.contains("MeshVolume|Surface|Sphericity")] = 1e-3
        assert errors[errors > allowed].to_dict() == {}, case.name


@pytest.mark.parametrize("name", CASES)
def test_a_batch_table_and_a_parameter_file_give_pyradiomics_values(name, tmp_path):
    parameters, image, mask = write_case(name, tmp_path)
    (_, row), *_ = rl.cohort_features(pd.DataFrame({"Image": [image], "Mask": [mask]}), settings=parameters).iterrows()
    assert row["status"] == "ok"
    found = row.iloc[5:].sort_index()
    if CASES[name][0] != "slice":
        assert found.filter(like="shape2D").isna().all()
        found = found[~found.index.str.contains("shape2D")]
    errors = differences(found, pd.Series(ANSWERS[name], found.index))
    assert errors[errors > 1e-5].to_dict() == {}


def test_the_default_columns_are_pyradiomics_107_in_its_order(tmp_path):
    _, image, mask = write_case("default", tmp_path)
    names = rl.features(rl.read_image(image), rl.read_mask(mask), "pyradiomics").index
    assert len(names) == 107
    assert list(names[[0, 14, -1]]) == [
        "original_shape_Elongation",
        "original_firstorder_10Percentile",
        "original_ngtdm_Strength",
    ]


def test_every_example_file_is_read_and_its_saved_settings_repeat_it(data, tmp_path):
    _, image, mask = write_case("default", tmp_path)
    batch = pd.DataFrame({"Image": [image], "Mask": [mask]})
    for path in (path for path in data.glob("pyradiomics/exampleSettings/*") if "Voxel" not in path.name):
        first = rl.cohort_features(batch, tmp_path / "f.csv", settings=path)
        assert first["status"].tolist() == ["ok"]
        pd.testing.assert_frame_equal(rl.cohort_features(batch, settings=tmp_path / "f.settings.toml"), first)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("imageType:\n  LBP3D: {}", "LBP3D"),
        ("imageType:\n  LoG: {}", "sigma"),
        ("imageType:\n  Wavelet: {wavelt: haar}", "wavelt"),
        ("setting:\n  symmetricalGLCM: false", "symmetricalGLCM"),
        ("setting:\n  label_channel: 1", "label_channel"),
        ("setting:\n  lbp2DRadius: 2", "lbp2DRadius"),
        ("voxelSetting:\n  kernelRadius: 2", "voxelSetting"),
        ("featureClass:\n  glcm: [Contrst]", "Contrst"),
        ("featureClass:\n  GLCM:", "GLCM"),
        ("setting:\n\tbinWidth: 5", "line 2"),
        ("- binWidth", "names no setting"),
    ],
)
def test_what_is_not_offered_is_refused_by_name(text, named, tmp_path):
    (tmp_path / "Params.yaml").write_text(text)
    with pytest.raises(rl.DataError, match=named):
        rl.preset("features", str(tmp_path / "Params.yaml"))


def test_a_batch_tables_label_comes_before_the_parameter_files(tmp_path):
    _, image, mask = write_case("default", tmp_path)
    labels = sitk.ReadImage(mask)
    labels[:14] *= 2
    sitk.WriteImage(labels, mask)
    (tmp_path / "batch.csv").write_text(
        "ID,Image,Mask,Label\n" + "".join(f"p,{image.name},{mask.name},{k}\n" for k in ("2", "", "3"))
    )
    table = rl.cohort_features(tmp_path / "batch.csv", settings="pyradiomics")
    voxels = np.bincount(sitk.GetArrayFromImage(labels).ravel())
    assert table["original_shape_VoxelVolume"][:2].tolist() == pytest.approx(voxels[[2, 1]] * 0.8 * 1.1 * 2.5)
    assert "has no region '3'" in table["status"][2]


@pytest.mark.parametrize("header", ["ID,Image,Mask,Label", "patient,image,mask,Label", "patient,ct,mask,Label"])
def test_an_odd_label_never_makes_another_row_measure_the_wrong_region(header, tmp_path):
    _, image, mask = write_case("default", tmp_path)
    labels = sitk.ReadImage(mask)
    labels[:14] *= 2
    sitk.WriteImage(labels, mask)
    (tmp_path / "batch.csv").write_text(header + "".join(f"\np,{image.name},{mask.name},{k}" for k in "20"))
    table = rl.cohort_features(tmp_path / "batch.csv", settings="pyradiomics")
    if "ct" in header:
        assert table["status"].str.contains("holds several regions").all()
    else:
        second = (sitk.GetArrayFromImage(labels) == 2).sum() * 0.8 * 1.1 * 2.5
        assert table["original_shape_VoxelVolume"][0] == pytest.approx(second) and "no region '0'" in table["status"][1]


def test_a_spline_through_two_slices_stays_between_them():
    grid = rl.Grid.axial((12, 12, 2), (1, 1, 3))
    image = rl.Volume.from_array(np.zeros(grid.shape) + np.array([100.0, 200.0]), grid)
    settings = rl.preset("features", "pyradiomics").changed(setting={"resampledPixelSpacing": [1, 1, 1]})
    found = rl.features(image, rl.Mask.from_array(np.ones(grid.shape), grid), settings, modality="image")
    assert found[[f"original_firstorder_{name}" for name in ("Minimum", "Mean", "Maximum")]].tolist() == pytest.approx(
        [100, 150, 200]
    )


def test_an_image_types_empty_setting_survives_being_saved(tmp_path):
    _, image, mask = write_case("default", tmp_path)
    (tmp_path / "p.yaml").write_text("setting: {binCount: 8}\nimageType: {Original: {binCount: null}}")
    batch = pd.DataFrame({"Image": [image], "Mask": [mask]})
    first = rl.cohort_features(batch, tmp_path / "f.csv", settings=tmp_path / "p.yaml")
    for settings in (tmp_path / "f.settings.toml", "pyradiomics"):
        pd.testing.assert_frame_equal(rl.cohort_features(batch, settings=settings), first)
