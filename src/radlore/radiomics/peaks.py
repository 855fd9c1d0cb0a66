"""Local intensity features (IBSI section 3.2): means over 1 cm3, about the hottest voxel and at their highest."""

import math

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Grid, box_shape, box_within
from radlore.radiomics.filters.convolution import shifted_sums
from radlore.radiomics.formulas import Features
from radlore.radiomics.region import Region

_RADIUS_MM = (3 * 1000 / (4 * math.pi)) ** (1 / 3)


def peaks(region: Region) -> Features:
    """The sphere takes in voxels outside the mask, but not outside the scan."""
    ball, scan = _ball(region.grid), region.surroundings
    margins = [n // 2 for n in ball.shape]
    wanted = tuple(slice(span.start - m, span.stop + m) for span, m in zip(region.box, margins, strict=True))
    there = scan.grid.grown(region.box, margins)

    def sums(content: NDArray | float) -> NDArray:
        block = np.zeros(box_shape(wanted))
        block[box_within(there, wanted)] = content
        return _ball_sums(block, ball)[region.inside]

    means = sums(scan.read(there)) / (ball.sum() if there == wanted else sums(1.0))
    return {"peak_loc": means[region.values == region.ordered[-1]].max(), "peak_glob": means.max()}


def _ball(grid: Grid) -> NDArray:
    reach = np.floor(_RADIUS_MM * np.linalg.norm(grid.inverse[:3, :3], axis=1)).astype(int)
    steps = np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach
    return np.linalg.norm(steps @ grid.affine[:3, :3].T, axis=-1) <= _RADIUS_MM


def _ball_sums(block: NDArray, ball: NDArray) -> NDArray:
    """Wherever the ball fits. Each of its rows along x is a difference of two running sums."""
    running = np.zeros((len(block) + 1, *block.shape[1:]))
    for x, plane in enumerate(block):
        np.add(running[x], plane, out=running[x + 1])
    return shifted_sums(running, -np.diff(ball.astype(float), axis=0, prepend=0, append=0))
