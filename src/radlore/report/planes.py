"""The conventions by which a scan is shown."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

# Each plane's name, the axis that it cuts, and the patient's side at its left, right, bottom and top.
PLANES = (("Axial", 2, "RLPA"), ("Coronal", 1, "RLIS"), ("Sagittal", 0, "APIS"))
SIDE_LETTERS_AT = ((0.04, 0.5), (0.96, 0.5), (0.5, 0.04), (0.5, 0.96))
LEAST_TOP_SUV = 5.0  # the top of a PET's colour scale, so that a cold lesion does not look hot


def section(voxels: NDArray, axis: int) -> NDArray:
    """The middle section of a grid along the patient's axes, as rows from the bottom of the picture up."""
    picture = voxels.take(voxels.shape[axis] // 2, axis).T
    return picture[::-1] if axis == 2 else picture  # the front of the patient goes on top


def ct_window(hu: NDArray) -> tuple[float, float]:
    """A lung window where the lesion is surrounded by air, and a soft-tissue one elsewhere."""
    known = hu[np.isfinite(hu)]
    return (-1000, 300) if np.count_nonzero(known < -500) > 0.2 * known.size else (-160, 240)


def saliency_for_display(gradient: NDArray, spacing_mm: NDArray) -> NDArray:
    """The magnitude, smoothed over a voxel because a raw gradient is speckled, and scaled to its top."""
    magnitude = gaussian_filter(np.abs(gradient), spacing_mm.min() / spacing_mm)
    return magnitude / (np.percentile(magnitude, 99.9) or 1)
