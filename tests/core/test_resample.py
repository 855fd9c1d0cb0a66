import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

import radlore as rl
from radlore.core.resample import resample, resample_mask
from support.phantoms import ORIENTATIONS, phantom, restored_as


def centres(grid):
    return grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))


@given(st.integers(0, 10_000))
def test_a_linear_field_is_reproduced_from_any_oblique_or_sheared_grid(seed):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() @ (np.diag(rng.uniform(1, 2, 3)) + 0.2 * np.eye(3, k=1))
    affine[:3, 3] = -affine[:3, :3] @ [10, 11, 12]
    grid, gradient = rl.Grid((21, 23, 25), affine), rng.normal(size=3)
    onto = rl.Grid.axial((4, 5, 3), (1.1, 0.7, 2), rng.uniform(-3, -1, 3))
    moved = resample(rl.Volume.from_array(centres(grid) @ gradient, grid), onto, "linear")
    np.testing.assert_allclose(moved, centres(onto) @ gradient, atol=1e-9)


def test_a_cubic_spline_of_a_region_equals_scipys_of_the_whole_image():
    grid = rl.Grid.axial((60, 60, 60), 1)
    voxels, onto = np.random.default_rng(0).normal(size=grid.shape), rl.Grid.axial((5, 5, 5), 0.7, 27.3)
    expected = map_coordinates(voxels, np.moveaxis(centres(onto), -1, 0), order=3, mode="mirror")
    np.testing.assert_allclose(resample(rl.Volume.from_array(voxels, grid), onto, "cubic"), expected, atol=1e-7)


def test_only_the_region_that_is_needed_is_read():
    boxes = []

    def read(box):
        boxes.append([axis.stop - axis.start for axis in box])
        return np.ones(boxes[-1])

    resample(rl.Volume(rl.Grid.axial((512, 512, 300), 1), read), rl.Grid.axial((10, 10, 10), 1.5, 100.2), "linear")
    assert len(boxes) == 1 and max(boxes[0]) <= 18


def test_past_the_edge_of_the_last_voxel_there_is_the_fill():
    volume = rl.Volume.from_array(np.full((3, 1, 1), 7), rl.Grid.axial((3, 1, 1), 1))
    moved = resample(volume, rl.Grid.axial((4, 1, 1), (0.2, 1, 1), (2.2, 0, 0)), "linear", fill=-1)
    assert moved.ravel().tolist() == [7, 7, -1, -1]


@pytest.mark.parametrize(("order", "flips"), ORIENTATIONS[::5])
def test_points_midway_between_voxels_go_the_same_way_however_the_image_is_stored(order, flips):
    ct, _ = phantom()
    midway = rl.Grid.axial((9, 9, 5), ct.grid.spacing_mm, ct.grid.to_mm([3.5, 3.5, 3.5]))
    stored = restored_as(ct, order, flips)
    np.testing.assert_array_equal(resample(stored, midway, "nearest"), resample(ct, midway, "nearest"))
    np.testing.assert_array_equal(resample(stored, stored.grid.upright(), "linear"), ct.array)


def test_a_mask_that_leaves_the_image_reports_the_share_lost():
    mask = rl.Mask.from_array(np.ones((4, 2, 2)), rl.Grid.axial((4, 2, 2), 1, (-1, 0, 0)))
    with pytest.warns(rl.DataWarning, match="25.0% of the mask lies outside"):
        assert resample_mask(mask, rl.Grid.axial((9, 9, 9), 1)).count == 12


def test_an_absurd_grid_is_refused_before_it_is_allocated():
    with pytest.raises(rl.DataError, match="over the limit"):
        resample(phantom()[0], rl.Grid.axial((5000, 5000, 5000), 0.01), "linear")
