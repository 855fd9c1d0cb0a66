"""Estimating a rigid registration from the images, by mutual information."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy.ndimage import center_of_mass

from radlore.core.errors import DataError
from radlore.core.grid import Grid
from radlore.core.resample import resample
from radlore.core.volume import Volume

_VOXELS = 250_000
_SEARCH_STEP_MM = 8.0


def register_rigidly(moving: Volume, fixed: Volume) -> NDArray:
    """The matrix from the moving image's millimetres to the fixed one's."""
    step_mm = max((np.prod(fixed.grid.shape) * fixed.grid.voxel_mm3 / _VOXELS) ** (1 / 3), 2.0)
    (source, source_centre), (target, target_centre) = (_coarse(volume, step_mm) for volume in (moving, fixed))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetNumberOfWorkUnits(1)  # sums in a fixed order, and so one answer
    transform = sitk.Euler3DTransform(target_centre.tolist())

    def mismatch(shift: NDArray) -> float:
        transform.SetTranslation(shift.tolist())
        method.SetInitialTransform(transform)
        return method.MetricEvaluate(target, source)

    # A PET is often far longer than the CT, so start by sliding one along the other.
    slack_mm = abs(source.GetDepth() - target.GetDepth()) * step_mm / 2 + target.GetDepth() * step_mm / 6
    middle = (source.GetOrigin()[2] - target.GetOrigin()[2]) + (source.GetDepth() - target.GetDepth()) * step_mm / 2
    across = (source_centre - target_centre)[:2]
    shifts = [np.r_[across, middle + z] for z in np.arange(-slack_mm, slack_mm + 1, _SEARCH_STEP_MM)]
    try:
        mismatch(min(shifts, key=mismatch))
        method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 200, gradientMagnitudeTolerance=1e-8)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetShrinkFactorsPerLevel([2, 1])
        method.SetSmoothingSigmasPerLevel([step_mm, step_mm / 2])
        method.Execute(target, source)
    except RuntimeError:
        raise DataError(
            "Rigid registration failed. Register the scans elsewhere, and export the REG.", "registration failed"
        ) from None
    to_moving, turn = np.eye(4), np.reshape(transform.GetMatrix(), (3, 3))
    to_moving[:3] = np.column_stack([turn, transform.TransformPoint((0.0, 0.0, 0.0))])
    return np.linalg.inv(to_moving)


def _coarse(volume: Volume, step_mm: float) -> tuple[sitk.Image, NDArray]:
    """The volume along the patient's axes, without its extremes, and the middle of the body in it."""
    corners = volume.grid.corners_mm
    grid = Grid.axial(np.ptp(corners, axis=0) // step_mm + 1, step_mm, corners.min(axis=0))
    voxels = resample(volume, grid, "linear", fill=np.nan)
    low, high = np.nanpercentile(voxels, [0.5, 99])
    voxels = np.nan_to_num(voxels, nan=low).clip(low, high)
    image = sitk.GetImageFromArray(np.ascontiguousarray(voxels.T, np.float32))
    image.SetSpacing([step_mm] * 3)
    image.SetOrigin(grid.affine[:3, 3].tolist())
    return image, grid.to_mm(center_of_mass(voxels >= voxels.mean()))
