from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform

import radlore as rl
from radlore.radiomics.cooccurrence import cooccurrence_matrices
from radlore.radiomics.intensity import histogram, statistics
from radlore.radiomics.levels import DIRECTIONS, Levels
from radlore.radiomics.mesh import mesh_volume_and_area
from radlore.radiomics.morphology import autocorrelation, morphology
from radlore.radiomics.neighbourhood import neighbourhoods
from radlore.radiomics.region import Region
from radlore.radiomics.sizes import run_length_matrices, size_zone_matrix
from support import naive_texture as naive


@st.composite
def regions(draw):
    """From one voxel to a solid block, with holes and islands between, all touching the border."""
    shape = draw(st.tuples(*[st.integers(1, 6)] * 3))
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    levels = rng.integers(1, draw(st.integers(1, 5)) + 1, shape) * (rng.random(shape) < draw(st.floats(0.1, 1.2)))
    levels.flat[0] = 1
    return levels


def laid_out(levels, border=1):
    return Levels.lay_out(levels[levels > 0], levels > 0, border)


def cells(matrix, columns=None):
    return {(i + 1, j + 1 if columns is None else columns[j]): matrix[i, j] for i, j in np.argwhere(matrix)}


@given(regions(), st.integers(1, 3))
@example(np.ones((1, 1, 1), int), 1)
def test_pairs_and_runs_equal_a_naive_count(levels, distance):
    pairs = cooccurrence_matrices(laid_out(levels, distance), distance)
    runs = run_length_matrices(laid_out(levels), max(levels.shape))
    for direction, step in enumerate(DIRECTIONS):
        assert cells(pairs[direction]) == naive.pairs(levels, step * distance)
        assert cells(runs[direction]) == naive.runs(levels, step)


@given(regions())
def test_zones_equal_scipys_connected_components(levels):
    counts, sizes = size_zone_matrix(laid_out(levels))
    assert cells(counts[0], sizes) == naive.zones(levels)


@given(regions())
def test_neighbourhoods_equal_a_naive_count(levels):
    found, expected = neighbourhoods(laid_out(levels)), list(naive.neighbourhoods(levels))
    assert cells(found.dependence) == Counter((level, others.count(level) + 1) for level, others in expected)
    for level in range(1, levels.max() + 1):
        gaps = [abs(level - np.mean(others)) for own, others in expected if own == level and others]
        assert (found.voxels[level - 1], found.difference[level - 1]) == pytest.approx((len(gaps), sum(gaps)))


@given(st.lists(st.integers(1, 9), min_size=8, max_size=60).filter(lambda values: len(set(values)) > 1))
def test_statistics_of_values_and_of_their_histogram_equal_scipys(values):
    x = np.array(values)
    middle = x[(x >= np.percentile(x, 10)) & (x <= np.percentile(x, 90))]
    expected = {"skew": stats.skew(x), "kurt": stats.kurtosis(x), "iqr": stats.iqr(x), "p90": np.percentile(x, 90)}
    expected["rmad"] = np.abs(middle - middle.mean()).mean()
    for found in (statistics(x.astype(float)), histogram(x)):
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_the_mesh_of_one_voxel_is_an_octahedron():
    assert mesh_volume_and_area(np.ones((1, 1, 1), bool), 2 * np.eye(3)) == pytest.approx((8 / 6, 4 * np.sqrt(3)))


@given(regions())
def test_the_mesh_is_closed_so_its_volume_does_not_depend_on_where_it_lies(levels):
    here = mesh_volume_and_area(levels > 0, np.eye(3))
    assert mesh_volume_and_area(np.pad(levels > 0, ((7, 0), (2, 0), (0, 0))), np.eye(3)) == pytest.approx(here)


@given(regions().filter(lambda levels: len(set(levels[levels > 0])) > 1))
def test_sums_over_pairs_and_axes_equal_the_direct_ones(levels):
    grid = rl.Grid.axial(levels.shape, (0.8, 1.1, 3))
    region, points = Region(grid, levels.astype(float), levels > 0, levels > 0), grid.to_mm(np.argwhere(levels))
    weight, x = squareform(1 / pdist(points)), region.values - region.values.mean()
    corners = (points[:, None] + np.vstack([np.diag(grid.spacing_mm), -np.diag(grid.spacing_mm)]) / 2).reshape(-1, 3)
    expected = {
        "moran_i": len(x) * (x @ weight @ x) / (weight.sum() * (x @ x)),
        "geary_c": (len(x) - 1) * (weight * np.subtract.outer(x, x) ** 2).sum() / (2 * weight.sum() * (x @ x)),
        "area_dens_conv_hull": mesh_volume_and_area(levels > 0, np.diag(grid.spacing_mm))[1] / ConvexHull(corners).area,
        "diam": pdist(corners).max(),
        "vol_dens_conv_hull": mesh_volume_and_area(levels > 0, np.diag(grid.spacing_mm))[0]
        / ConvexHull(corners).volume,
        "pca_maj_axis": 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[-1]),
    }
    with np.errstate(all="ignore"):
        found = autocorrelation(region) | morphology(region)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)
