"""Generated regions for the kernels' tests."""

import numpy as np
from hypothesis import example
from hypothesis import strategies as st

import radlore as rl
from radlore.radiomics.layout import Layout
from radlore.radiomics.region import Region

# One voxel; one slice; one grey level with long runs; a hole; islands. All touch the border.
EDGE_CASES = [
    np.ones((1, 1, 1), int),
    np.arange(20).reshape(4, 5, 1) % 3,
    np.full((9, 7, 8), 2),
    np.pad(np.zeros((1, 1, 1), int), 1, constant_values=1),
    np.eye(5, dtype=int)[::2, :, None] * [1, 0, 2],
]


@st.composite
def regions(draw):
    """Grey levels with 0 outside, from one voxel to a solid block, with holes and islands between."""
    shape = draw(st.tuples(*[st.integers(1, 7)] * 3))
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    levels = rng.integers(1, draw(st.integers(1, 5)) + 1, shape) * (rng.random(shape) < draw(st.floats(0.1, 1.2)))
    levels.flat[0] = 1
    return levels


def also_on_edge_cases(**others):
    def decorate(test):
        for levels in EDGE_CASES:
            test = example(levels=levels, **others)(test)
        return test

    return decorate


def region_of(levels, steps_mm=((0.8, 0, 0), (0, 1.1, 0), (0, 0, 3))):
    grid = rl.Grid.along(levels.shape, steps_mm, np.zeros(3))
    scan = rl.Volume.from_array(levels.astype(float), grid)
    return Region(scan, grid.box, scan.array, Layout.of(levels > 0, levels > 0))
