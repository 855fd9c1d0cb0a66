import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.io.lesions import map_lesions
from radlore.models.fitting import patch_set
from radlore.models.patching import PatchSettings, make_patch
from radlore.nets.settings import Augmentation
from support.phantoms import ORIENTATIONS, phantom, restored_as, save

NATIVE = PatchSettings(shape=(24, 32, 16), spacing_mm=(0.9, 1.1, 2.5))


def patch_of(ct, mask, settings, folder, margin=0):
    row = {"patient": "p", "ct": save(ct, folder / "ct.nii"), "mask": save(mask, folder / "mask.nii")}
    lesions = rl.read_cohort(pd.DataFrame([row])).lesions
    return map_lesions(lambda s: make_patch(s, settings, ("ct", "mask"), margin), lesions, jobs=1, description="")[0]


def test_a_patch_at_the_scans_spacing_is_algorithm_5s_crop_clipped_and_padded_with_air(tmp_path):
    ct, mask = phantom()
    voxels = ct.array * 5
    patch = patch_of(rl.Volume.from_array(voxels, ct.grid), mask.as_volume(), NATIVE, tmp_path).value
    centre = np.argwhere(mask.array).mean(axis=0).round().astype(int) + 20
    crop = tuple(slice(c - n // 2, c + n // 2) for c, n in zip(centre, NATIVE.shape, strict=True))
    expected = np.pad(voxels.clip(-1000, 1000) / 1000, 20, constant_values=-1)[crop]
    np.testing.assert_allclose(patch.surroundings, [expected, np.pad(mask.array, 20)[crop]], atol=5e-4)


@pytest.mark.parametrize(("order", "flips"), ORIENTATIONS)
def test_the_same_anatomy_gives_the_same_patch_in_every_orientation(order, flips, tmp_path):
    ct, mask = phantom()
    settings = rl.preset("outcome", "small").patch
    stored = patch_of(restored_as(ct, order, flips), restored_as(mask.as_volume(), order, flips), settings, tmp_path)
    upright = patch_of(ct, mask.as_volume(), settings, tmp_path)
    np.testing.assert_allclose(stored.value.surroundings, upright.value.surroundings, atol=1e-3)
    assert stored.value.fingerprints == upright.value.fingerprints


def test_random_crops_reach_the_lesions_edge_and_never_cut_it(tmp_path):
    ct, mask = phantom()
    patches = patch_set([patch_of(ct, mask.as_volume(), NATIVE, tmp_path, margin=16).value], NATIVE)
    outlines = patches.augmented(np.zeros(100, int), Augmentation(max_shift=(16,) * 3), np.random.default_rng(0))[:, 1]
    assert (outlines.sum(dim=(1, 2, 3)) == mask.count).all()
    assert outlines[:, 0].any() and outlines[:, -1].any()


def test_a_lesion_larger_than_the_patch_is_used_with_a_warning(tmp_path):
    ct, mask = phantom()
    outcome = patch_of(ct, mask.as_volume(), PatchSettings(shape=(16,) * 3, spacing_mm=(0.5,) * 3), tmp_path, margin=2)
    assert outcome.status == "ok" and "reaches past the patch (8 x 8 x 8 mm)" in outcome.warnings[0]
    assert not outcome.value.shifts.any()
