"""The kernel behind `resample`, apart so that numba loads only when voxels have to be interpolated."""

from math import floor

from numpy import uint64 as Index  # unsigned, which spares numba its check for negative indices
from numpy.typing import NDArray

from radlore.core.kernels import kernel


@kernel
def interpolate(source: NDArray, mapping: NDArray, linear: bool, fill: float, out: NDArray) -> None:
    """Fill `out`, whose index (i, j, k) lies at `mapping` @ (i, j, k, 1) in `source`."""
    nx, ny, nz = source.shape
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            row_x = mapping[0, 0] * i + mapping[0, 1] * j + mapping[0, 3]
            row_y = mapping[1, 0] * i + mapping[1, 1] * j + mapping[1, 3]
            row_z = mapping[2, 0] * i + mapping[2, 1] * j + mapping[2, 3]
            for k in range(out.shape[2]):
                x, y, z = row_x + mapping[0, 2] * k, row_y + mapping[1, 2] * k, row_z + mapping[2, 2] * k
                if not (-0.5 <= x < nx - 0.5 and -0.5 <= y < ny - 0.5 and -0.5 <= z < nz - 0.5):
                    out[i, j, k] = fill
                elif linear:
                    (x0, x1, u), (y0, y1, v), (z0, z1, w) = _between(x, nx), _between(y, ny), _between(z, nz)
                    near = _mix(
                        _mix(source[x0, y0, z0], source[x0, y0, z1], w),
                        _mix(source[x0, y1, z0], source[x0, y1, z1], w),
                        v,
                    )
                    far = _mix(
                        _mix(source[x1, y0, z0], source[x1, y0, z1], w),
                        _mix(source[x1, y1, z0], source[x1, y1, z1], w),
                        v,
                    )
                    out[i, j, k] = _mix(near, far, u)
                else:
                    out[i, j, k] = source[
                        min(floor(x + 0.5), nx - 1), min(floor(y + 0.5), ny - 1), min(floor(z + 0.5), nz - 1)
                    ]


@kernel
def _between(position: float, length: int) -> tuple[Index, Index, float]:
    """The voxels on either side, and the share of the way from the first. The edge voxel holds to its end."""
    position = max(position, 0.0)
    below = int(position)
    return Index(below), Index(min(below + 1, length - 1)), position - below


@kernel
def _mix(a: float, b: float, share: float) -> float:
    return a + share * (b - a)
