from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

import radlore as rl
from radlore.radiomics.autocorrelation import autocorrelation
from radlore.radiomics.cubes import ibsi_triangles
from radlore.radiomics.enclosures import smallest_box, smallest_ellipsoid
from radlore.radiomics.mesh import mesh_volume_and_area
from radlore.radiomics.morphology import morphology
from radlore.radiomics.pyradiomics.shape import solid
from support.regions import also_on_edge_cases, region_of, regions

AXIAL, SHEARED = np.diag([0.8, 1.1, 3]), np.array([(0.8, 0.1, 0), (0, 1.1, 0), (0.5, 0.9, 3)])
BALL = (np.square(np.indices((60, 50, 30)).T / [59, 49, 29] - 0.5).sum(axis=-1).T < 0.25) * 1


def mesh(shape, spacing_mm=1):
    return mesh_volume_and_area(shape, rl.Grid.axial(shape.shape, spacing_mm), ibsi_triangles())


def vertices(levels):
    """Of the marching-cubes surface, as indices."""
    padded = np.pad(levels > 0, 1)
    return np.vstack([np.argwhere(np.diff(padded, axis=axis)) - 1 + np.eye(3)[axis] / 2 for axis in range(3)])


def test_the_mesh_of_one_voxel_is_an_octahedron():
    assert mesh(np.ones((1, 1, 1), bool), 2) == pytest.approx((8 / 6, 4 * np.sqrt(3)))


@given(levels=regions())
@also_on_edge_cases()
def test_the_mesh_is_closed_so_its_volume_does_not_depend_on_where_it_lies(levels):
    assert mesh(np.pad(levels > 0, ((7, 0), (2, 0), (1, 0)))) == pytest.approx(mesh(levels > 0))


@given(levels=regions(), steps_mm=st.sampled_from([AXIAL, SHEARED]))
@also_on_edge_cases(steps_mm=AXIAL)
@example(levels=BALL, steps_mm=SHEARED)
def test_the_hull_and_axes_equal_qhulls_and_numpys(levels, steps_mm):
    region, points = region_of(levels, steps_mm), np.argwhere(levels) @ steps_mm
    with np.errstate(all="ignore"):
        found, hull = morphology(region), ConvexHull(vertices(levels) @ steps_mm)
    expected = {
        "area_dens_conv_hull": found["area_mesh"] / hull.area,
        "vol_dens_conv_hull": found["volume"] / hull.volume,
        "diam": pdist(hull.points[hull.vertices]).max(),
        "com": np.linalg.norm(points.mean(axis=0) - np.average(points, axis=0, weights=region.values)),
    }
    if len(points) > 1:
        expected["pca_maj_axis"] = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[-1])
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@given(levels=regions())
@also_on_edge_cases()
def test_diameters_in_planes_equal_the_direct_ones(levels):
    points = vertices(levels) @ AXIAL
    with np.errstate(all="ignore"):
        found = solid(region_of(levels))
    for axis, name in enumerate("xyz"):
        assert found[f"diam_across_{name}"] == pytest.approx(pdist(points)[pdist(points[:, [axis]]) == 0].max())


@given(levels=regions().filter(lambda x: len(set(x[x > 0])) > 1), steps_mm=st.sampled_from([AXIAL, SHEARED]))
@example(levels=np.random.default_rng(0).integers(0, 4, (19, 9, 5)), steps_mm=SHEARED)
def test_autocorrelation_equals_the_sum_over_all_pairs(levels, steps_mm):
    region = region_of(levels, steps_mm)
    weight, x = squareform(1 / pdist(np.argwhere(levels) @ steps_mm)), region.values - region.values.mean()
    expected = {
        "moran_i": len(x) * (x @ weight @ x) / (weight.sum() * (x @ x)),
        "geary_c": (len(x) - 1) * (weight * np.subtract.outer(x, x) ** 2).sum() / (2 * weight.sum() * (x @ x)),
    }
    assert autocorrelation(region) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_turned_brick_is_its_own_smallest_box(seed):
    places = (np.moveaxis(np.indices((70, 70, 70)), 0, -1) - 35) @ Rotation.random(random_state=seed).as_matrix()
    brick = (np.abs(places) < [25, 16, 10]).all(axis=-1)
    sides = np.sort(smallest_box(region_of(brick * 1, np.eye(3)).hull))
    assert sides == pytest.approx([20.8, 32.8, 50.8], abs=0.4)  # the surface lies half a voxel past the centres


def test_the_smallest_ellipsoid_round_a_brick_has_root_3_times_its_half_sides():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.uniform(-1, 1, (200, 3)), list(product((-1, 1), repeat=3))]) * [5, 3, 2]
    found = smallest_ellipsoid(Rotation.random(random_state=0).as_matrix() @ points.T)
    assert found == pytest.approx(np.sqrt(3) * np.array([5, 3, 2]), rel=2e-3)
