import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.radiomics.axial import axial_section
from support.phantoms import ORIENTATIONS, phantom, restored_as

NATIVE = rl.preset("features", "deep-profiler").changed(ct={"spacing_mm": []})


@pytest.mark.parametrize("settings", ["ibsi", "deep-profiler", "nodes"])
@pytest.mark.parametrize(("order", "flips"), ORIENTATIONS[3::11])
def test_features_do_not_depend_on_how_the_scan_is_stored(settings, order, flips):
    ct, mask = phantom()
    stored = restored_as(mask.as_volume(), order, flips)
    found = rl.features(restored_as(ct, order, flips), rl.Mask.from_array(stored.array, stored.grid), settings)
    pd.testing.assert_series_equal(found, rl.features(ct, mask, settings), rtol=1e-6)


def test_wavelet_features_do_not_depend_on_how_much_scan_surrounds_the_lesion():
    ct, mask = phantom()
    box = (slice(4, 28), slice(2, 24), slice(0, 14))
    cropped = rl.Volume.from_array(ct.read(box), ct.grid.crop(box))
    pd.testing.assert_series_equal(rl.features(cropped, mask, NATIVE), rl.features(ct, mask, NATIVE))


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
