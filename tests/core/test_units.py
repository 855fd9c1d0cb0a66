import numpy as np
import pytest

import radlore as rl
from radlore.core.units import require_hounsfield
from support.phantoms import phantom


def padded_without_intercept(hu):
    stored = hu + 1024
    stored[:3] = -2000
    return stored


@pytest.mark.parametrize(
    "spoil",
    [
        lambda hu: hu + 1024,
        lambda hu: ((hu + 160) * 255 / 400).clip(0, 255),
        lambda hu: hu / 1000,
        lambda hu: (hu - hu.mean()) / hu.std(),
        padded_without_intercept,
    ],
)
def test_a_ct_that_is_not_in_hounsfield_units_is_refused(spoil):
    ct, mask = phantom()
    with pytest.raises(rl.DataError, match="not in Hounsfield units"):
        require_hounsfield(rl.Volume.from_array(spoil(ct.array.astype(float)), ct.grid), mask)


def test_a_crop_of_soft_tissue_alone_is_taken_as_hounsfield_units():
    ct, mask = phantom()
    tissue = rl.Volume.from_array(np.random.default_rng(0).normal(50, 10, ct.grid.shape), ct.grid)
    assert rl.features(tissue, mask)["stat_mean"] == pytest.approx(50, abs=2)


def test_a_mask_given_as_the_pet_is_refused():
    _, mask = phantom()
    with pytest.raises(rl.DataError, match="as a mask is"):
        rl.features(mask.as_volume(), mask, modality="pet")
