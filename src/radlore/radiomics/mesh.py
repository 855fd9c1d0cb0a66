"""A mask's marching-cubes surface, measured without building it.

Each configuration of a cube adds fixed triangles, so it is enough to count the configurations.
"""

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Grid
from radlore.core.kernels import kernel
from radlore.radiomics.cubes import Triangles
from radlore.radiomics.layout import bordered


def mesh_volume_and_area(shape: NDArray, grid: Grid, triangles: Triangles) -> tuple[float, float]:
    """In mm3 and mm2."""
    padded, cubes = bordered(shape, 1).view(np.uint8), np.zeros((256, 4), np.int64)
    configurations = np.zeros_like(padded)
    _configure(padded.ravel(), padded.strides[0], padded.strides[1], configurations.ravel())
    _count(configurations, cubes)
    volume, area = _measure(cubes, *triangles, grid.inverse)
    return volume * grid.voxel_mm3, area * grid.voxel_mm3


@kernel
def _configure(flat: NDArray, x: int, y: int, configurations: NDArray) -> None:
    """Each cube's configuration, at its first corner. `x` and `y` are the steps along those axes."""
    b, c, d, e, f, g, h = flat[x:], flat[y:], flat[x + y :], flat[1:], flat[x + 1 :], flat[y + 1 :], flat[x + y + 1 :]
    for p in range(len(h)):
        configurations[p] = flat[p] | b[p] << 1 | c[p] << 2 | d[p] << 3 | e[p] << 4 | f[p] << 5 | g[p] << 6 | h[p] << 7


@kernel
def _count(configurations: NDArray, cubes: NDArray) -> None:
    """For each configuration on the surface: the sums of its cubes' x, y and z, and their number."""
    for x in range(configurations.shape[0] - 1):
        for y in range(configurations.shape[1] - 1):
            for z in range(configurations.shape[2] - 1):
                case = configurations[x, y, z]
                if np.uint8(case - 1) < 254:
                    cubes[case, 0] += x
                    cubes[case, 1] += y
                    cubes[case, 2] += z
                    cubes[case, 3] += 1


@kernel
def _measure(
    cubes: NDArray, configuration: NDArray, normal: NDArray, corner: NDArray, inverse: NDArray
) -> tuple[float, float]:
    """Both per unit of a voxel's volume. The volume is that of the cones from the origin to each triangle."""
    volume = area = 0.0
    for t, case in enumerate(configuration):
        squared = 0.0
        for axis in range(3):
            volume += normal[t, axis] * (cubes[case, axis] + cubes[case, 3] * corner[t, axis]) / 3
            squared += (
                normal[t, 0] * inverse[0, axis] + normal[t, 1] * inverse[1, axis] + normal[t, 2] * inverse[2, axis]
            ) ** 2
        area += cubes[case, 3] * np.sqrt(squared)
    return volume, area
