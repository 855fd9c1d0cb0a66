"""The conventions by which a scan is shown."""

import numpy as np
from numpy.typing import NDArray

# Each plane's name, the axis that it cuts, and the patient's side at its left, right, bottom and top.
PLANES = (("Axial", 2, "RLPA"), ("Coronal", 1, "RLIS"), ("Sagittal", 0, "APIS"))
SIDE_LETTERS_AT = ((0.04, 0.5), (0.96, 0.5), (0.5, 0.04), (0.5, 0.96))


def section(voxels: NDArray, axis: int) -> NDArray:
    """The middle section of a grid along the patient's axes, as rows from the bottom of the picture up."""
    picture = voxels.take(voxels.shape[axis] // 2, axis).T
    return picture[::-1] if axis == 2 else picture  # the front of the patient goes on top


def ct_window(hu: NDArray) -> tuple[float, float]:
    """A lung window where the lesion is surrounded by air, and a soft-tissue one elsewhere."""
    known = hu[np.isfinite(hu)]
    return (-1000, 300) if np.count_nonzero(known < -500) > 0.2 * known.size else (-160, 240)
