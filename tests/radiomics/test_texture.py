"""The counting kernels against naive counts."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from radlore.radiomics.cooccurrence import cooccurrence_matrix
from radlore.radiomics.layout import Layout, offsets
from radlore.radiomics.levels import Levels, by_edges
from radlore.radiomics.neighbourhood import Neighbourhoods
from radlore.radiomics.runs import run_lengths
from radlore.radiomics.zones import Zones
from support import naive_texture as naive
from support.regions import also_on_edge_cases, regions

# More voxels than a kernel takes at once.
LARGE = np.random.default_rng(0).choice([0, 1, 1, 1, 1, 2, 3], (12, 13, 11))


def laid_out(levels, border=1, shape=None):
    layout = Layout.of(levels > 0 if shape is None else shape, levels > 0, border)
    return Levels.lay_out(layout, levels[levels > 0].astype(np.uint16), int(levels.max()))


def cells(matrix, columns=None):
    return Counter({(i + 1, j + 1 if columns is None else columns[j]): matrix[i, j] for i, j in np.argwhere(matrix)})


@given(levels=regions(), distance=st.integers(1, 3))
@also_on_edge_cases(distance=1)
@example(levels=LARGE, distance=2)
def test_pairs_and_runs_equal_a_naive_count(levels, distance):
    found, all_pairs, all_runs = laid_out(levels, distance), Counter(), Counter()
    steps = found.layout.steps(offsets())
    for direction, step, runs in zip(offsets(), steps[:, None], run_lengths(found, steps), strict=True):
        pairs = naive.pairs(levels, direction * distance)
        assert cells(cooccurrence_matrix(found, step * distance)) == pairs
        assert cells(runs.matrix) == naive.runs(levels, direction)
        all_pairs, all_runs = all_pairs + pairs, all_runs + cells(runs.matrix)
    assert cells(cooccurrence_matrix(found, steps * distance)) == all_pairs
    assert cells(run_lengths(found, steps, merged=True)[0].matrix) == all_runs


@given(levels=regions(), flat=st.booleans())
@also_on_edge_cases(flat=False)
@example(levels=LARGE, flat=False)
def test_zones_equal_scipys_connected_components(levels, flat):
    shape = (levels > 0) | (np.random.default_rng(0).random(levels.shape) < 0.8)  # wider, as after re-segmentation
    found, expected = (
        Zones.find(laid_out(levels, shape=shape), 2 if flat else None),
        list(naive.zones(levels, shape, flat)),
    )
    assert cells(*found.by_size()[:2]) == Counter((level, size) for level, size, _ in expected)
    assert cells(*found.by_distance()[:2]) == Counter((level, distance) for level, _, distance in expected)


@given(levels=regions(), distance=st.integers(1, 2), tolerance=st.integers(0, 2))
@also_on_edge_cases(distance=1, tolerance=0)
@example(levels=LARGE * 1365, distance=1, tolerance=0)
def test_neighbourhoods_equal_a_naive_count(levels, distance, tolerance):
    laid, expected = laid_out(levels, distance), list(naive.neighbourhoods(levels, distance))
    steps = laid.layout.steps(np.concatenate([offsets(d + 1) for d in range(distance)]))
    found = Neighbourhoods.compare(laid, steps, tolerance)
    alike = [(level, sum(abs(other - level) <= tolerance for other in others) + 1) for level, others in expected]
    assert cells(found.alike) == Counter(alike)
    for level in np.unique(levels[levels > 0]):
        gaps = [abs(level - np.mean(others)) for own, others in expected if own == level and others]
        assert found.difference[level - 1] == pytest.approx(sum(gaps))
        assert found.alone[level - 1] == (levels == level).sum() - len(gaps)


@given(st.integers(-50, 50), st.integers(1, 40), st.sampled_from([0.1, 0.3, 10 / 3, 25]))
def test_values_on_an_edge_get_the_level_that_numpy_gives(first, count, width):
    edges = (first + np.arange(count)) * float(width)
    values = np.concatenate([edges, np.nextafter(edges[1:], -np.inf), edges + width / 2])
    np.testing.assert_array_equal(by_edges(values, edges), np.digitize(values, edges))
