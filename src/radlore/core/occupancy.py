"""The kernel behind `bounding_box` for a mask as large as a scan, apart so that numba loads only then."""

from numpy import uint64
from numpy.typing import NDArray

from radlore.core.kernels import kernel


@kernel
def mark_occupied(planes: NDArray, occupied: NDArray) -> None:
    """Which planes hold a word that is not 0. Four are read at once, which memory serves faster than one."""
    last, quarter = len(planes) - 1, (len(planes) + 3) // 4
    for a in range(quarter):
        b, c, d = min(a + quarter, last), min(a + 2 * quarter, last), min(a + 3 * quarter, last)
        w = x = y = z = uint64(0)
        for i in range(planes.shape[1]):
            w, x, y, z = w | planes[a, i], x | planes[b, i], y | planes[c, i], z | planes[d, i]
        occupied[a], occupied[b], occupied[c], occupied[d] = w != 0, x != 0, y != 0, z != 0
