import numpy as np
import pytest
from scipy.ndimage import center_of_mass

from radlore.nets.patches import PatchSet
from radlore.nets.settings import Augmentation
from radlore.nets.shapes import margin_needed


def test_shifts_cover_their_range_and_stop_at_the_lesions_limits():
    around = np.zeros((1, 24, 24, 24), "f4")
    around[0, 12, 12, 12] = 1
    patches = PatchSet([around], [np.array([[-9, 0, 1], [2, 0, 3]])], (16, 16, 16), (1, 1, 1))
    batch = patches.augmented(np.zeros(200, int), Augmentation(max_shift=(4, 4, 4)), np.random.default_rng(0))
    shifts = 8 - batch.nonzero()[:, 2:].numpy()
    assert (shifts.min(axis=0).tolist(), shifts.max(axis=0).tolist()) == ([-4, 0, 1], [2, 0, 3])


def test_a_rotation_is_rigid_in_millimetres_about_one_axis_and_moves_channels_together():
    how, shape, spacing = Augmentation(max_rotation_degrees=30), (40, 32, 20), np.array([0.5, 0.7, 1.2])
    size, start_mm = shape + 2 * margin_needed(how, shape, spacing), np.array([3.0, -3.5, 4.0])
    points = (np.moveaxis(np.indices(size), 0, -1) - (size - 1) / 2) * spacing
    blob = np.exp(-(np.linalg.norm(points - start_mm, axis=-1) ** 2) / 3).astype("f4")
    patches = PatchSet([np.stack([blob, 2 * blob])], [np.zeros((2, 3), int)], shape, tuple(spacing))
    axes, angles = set(), []
    for first, second in patches.augmented(np.zeros(60, int), how, np.random.default_rng(0)).numpy():
        np.testing.assert_allclose(second, 2 * first, atol=1e-6)
        end_mm = (center_of_mass(first) - (np.array(shape) - 1) / 2) * spacing
        axes.add(axis := np.abs(end_mm - start_mm).argmin())
        turn = complex(*np.delete(end_mm, axis)) / complex(*np.delete(start_mm, axis))
        assert (abs(turn), end_mm[axis]) == pytest.approx((1, start_mm[axis]), abs=0.02)
        angles.append(np.angle(turn, deg=True))
    assert axes == {0, 1, 2} and -30.5 < min(angles) < -20 and 20 < max(angles) < 30.5
