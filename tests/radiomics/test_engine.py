import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.io.nifti import write_nifti
from radlore.radiomics.axial import axial_section
from support.phantoms import ORIENTATIONS, phantom, restored_as

NATIVE = rl.preset("features", "deep-profiler").changed(ct={"spacing_mm": []})


@pytest.mark.parametrize("settings", ["ibsi", "ibsi-native", "ibsi-b", "deep-profiler", "nodes"])
@pytest.mark.parametrize(("order", "flips"), ORIENTATIONS[3::11])
def test_features_do_not_depend_on_how_the_scan_is_stored(settings, order, flips):
    ct, mask = phantom()
    stored = restored_as(mask.as_volume(), order, flips)
    found = rl.features(restored_as(ct, order, flips), rl.Mask.from_array(stored.array, stored.grid), settings)
    pd.testing.assert_series_equal(found, rl.features(ct, mask, settings), rtol=1e-5)


def test_the_trials_set_has_257_features():
    found = rl.features(*phantom(), "inrt-air")
    assert found.index.str.split("_").str[0].value_counts().to_dict() == {"cm": 240, "stat": 9, "axial": 6, "morph": 2}
    assert found["cm_inertia_3D_avg_d4_n128"] == found["cm_contrast_3D_avg_d4_n128"]


def test_one_voxel_keeps_what_is_defined_and_says_why_the_rest_is_missing():
    ct, _ = phantom()
    voxels = np.zeros(ct.grid.shape)
    voxels[5, 6, 7] = 1
    with pytest.warns(rl.DataWarning, match="undefined for this region of 1 voxel"):
        found = rl.features(ct, rl.Mask.from_array(voxels, ct.grid), NATIVE)
    assert (found["stat_mean"], found["morph_vol_approx"]) == pytest.approx((ct.array[5, 6, 7], 0.9 * 1.1 * 2.5))
    assert found[["cm_contrast_3D_avg", "morph_pca_maj_axis"]].isna().all() and not np.isinf(found).any()


def test_an_axial_section_measures_a_tilted_ellipse():
    grid = rl.Grid.axial((241, 161, 1), (0.1, 0.15, 3), (-12, -12, 0))
    x, y, _ = np.moveaxis(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    found = axial_section(((x * cos + y * sin) / 10) ** 2 + ((y * cos - x * sin) / 6) ** 2 < 1, grid)
    expected = {"long_axis": 20, "short_axis": 12, "major_diam": 20, "minor_diam": 12, "eccentricity": 0.8}
    assert found == pytest.approx(found | expected | {"orientation": 30}, rel=0.012)
    assert found["perimeter"] == pytest.approx(51.05, rel=0.08)  # a pixel outline runs a little long


def test_pet_in_becquerels_and_bins_that_would_exhaust_memory_are_refused():
    ct, mask = phantom()
    activity = rl.Volume.from_array(np.abs(ct.array) * 100.0, ct.grid)
    with pytest.raises(rl.DataError, match="not in SUV"):
        rl.features(activity, mask, modality="pet")
    with pytest.raises(rl.DataError, match="grey levels"):
        rl.features(ct, mask, NATIVE.changed(ct={"bin_width": 0.01}))
    with pytest.raises(rl.DataError, match="For SUV"):
        rl.features(rl.Volume.from_array(np.abs(ct.array) / 100, ct.grid), mask, "pyradiomics", modality="pet")


def test_a_margin_and_a_ring_round_a_ball_have_the_volumes_of_spheres():
    grid = rl.Grid.axial((61, 61, 31), (0.5, 0.5, 1), (-15, -15, -15))
    radius = np.linalg.norm(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)), axis=-1)
    image, ball = rl.Volume.from_array(radius, grid), rl.Mask.from_array(radius <= 8, grid)
    settings = rl.preset("features", "ibsi-native").changed(families=["morph", "stat"])

    def measured(**outline):
        found = rl.features(image, ball, settings.changed(**outline), modality="image")
        return found["stat_min"], found["stat_max"], found["morph_vol_approx"]

    for margin_mm in (4, -3):
        _, farthest, volume = measured(margin_mm=margin_mm)
        # Distances are between voxel centres.
        assert (farthest, np.cbrt(volume / (4 / 3 * np.pi))) == pytest.approx([8 + margin_mm] * 2, abs=0.3)
    assert measured(ring_mm=(0, 4))[:2] == pytest.approx((8, 12), abs=0.1)
    assert measured(ring_mm=(-3, 4))[2] == pytest.approx(measured(margin_mm=4)[2] - measured(margin_mm=-3)[2])
    with pytest.warns(rl.DataWarning, match="outside the image"):
        measured(margin_mm=10)
    with pytest.raises(rl.DataError, match="margin of -9 mm leaves no voxel"):
        measured(margin_mm=-9)


def test_labels_are_measured_each_alone_or_joined(tmp_path):
    ct, mask = phantom()
    labels = (mask.array * np.where(np.arange(ct.grid.shape[0]) < 15, 3, 7)[:, None, None]).astype(np.uint8)
    write_nifti(ct, tmp_path / "ct.nii")
    write_nifti(rl.Volume.from_array(labels, ct.grid), tmp_path / "labels.nii")
    (tmp_path / "c.csv").write_text(
        "patient,ct,mask,roi\na,ct.nii,labels.nii,\nb,ct.nii,labels.nii,7 + 3\nc,ct.nii,gone.nii,\n"
    )
    table = rl.cohort_features(tmp_path / "c.csv", settings="ibsi-native", each_label=True)
    assert table[["patient", "lesion"]].values.tolist() == [["a", "3"], ["a", "7"], ["b", ""], ["c", ""]]
    means = [ct.array[chosen].mean() for chosen in (labels == 3, labels == 7, labels > 0)]
    assert table["stat_mean"].tolist() == pytest.approx([*means, np.nan], nan_ok=True)
    assert {k: m.count for k, m in rl.Mask.from_labels(labels, ct.grid).items()} == {
        k: (labels == k).sum() for k in (3, 7)
    }


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("order", "CF")
def test_a_region_is_found_in_an_array_as_large_as_a_scan(dtype, order):
    voxels = np.zeros((250, 256, 130), dtype, order)
    voxels[[70, 249], [3, 200], [129, 5]] = -1 if dtype == np.int16 else 1
    box = rl.Mask.from_array(voxels, rl.Grid.axial(voxels.shape, 1)).box
    assert box == (slice(70, 250), slice(3, 201), slice(5, 130))


def test_a_tilted_scans_missing_corners_do_not_count_as_water():
    grid = rl.Grid.along((20, 14, 12), [(1, 0, 0), (0, 1, 0), (0, 0.7, 2)], (0, 0, 0))
    voxels = np.zeros(grid.shape)
    voxels[7:13, 1:6, 4:8] = 1
    lung = rl.Volume.from_array(np.full(grid.shape, -800.0), grid)
    with pytest.warns(rl.DataWarning):
        assert rl.features(lung, rl.Mask.from_array(voxels, grid))["loc_peak_glob"] == pytest.approx(-800)


@pytest.mark.parametrize("tag", ["morph_moran_i", "axial_elongation"])
def test_a_feature_that_no_chosen_family_computes_is_refused(tag):
    with pytest.raises(rl.DataError, match=f"only names '{tag}', so families must have"):
        rl.preset("features").changed(only=[tag])
