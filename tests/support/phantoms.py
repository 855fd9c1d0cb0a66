"""A small asymmetric phantom, and ways to store it."""

from itertools import permutations, product

import numpy as np
import SimpleITK as sitk

import radlore as rl

ORIENTATIONS = list(product(permutations(range(3)), product((False, True), repeat=3)))


def phantom(seed=0):
    """A textured CT with a lopsided lesion, on non-square voxels."""
    grid = rl.Grid.axial((30, 26, 14), (0.9, 1.1, 2.5), (-20.3, 41.7, -133.0))
    x, y, z = np.indices(grid.shape)
    lesion = ((x - 16) / 8) ** 2 + ((y - 11) / 5) ** 2 + ((z - 6) / 3) ** 2 < 1
    lesion |= (abs(x - 20) < 3) & (abs(y - 16) < 4) & (abs(z - 7) < 2)
    ct = -300 + 6 * x - 4 * y + 9 * z + 250 * lesion + np.random.default_rng(seed).normal(0, 40, grid.shape)
    return rl.Volume.from_array(ct.round().astype(np.int16), grid), rl.Mask.from_array(lesion, grid)


def restored_as(volume, order, flips):
    """The same anatomy, with the array's axes flipped and then reordered."""
    voxels, affine = volume.array, volume.grid.affine.copy()
    for axis in np.flatnonzero(flips):
        voxels = np.flip(voxels, axis)
        affine[:3, 3] += affine[:3, axis] * (voxels.shape[axis] - 1)
        affine[:3, axis] *= -1
    voxels = voxels.transpose(order)
    return rl.Volume.from_array(voxels, rl.Grid(voxels.shape, affine[:, [*order, 3]]))


def to_sitk(volume):
    image = sitk.GetImageFromArray(np.ascontiguousarray(volume.array.T))
    image.SetSpacing(volume.grid.spacing_mm.tolist())
    image.SetOrigin(volume.grid.affine[:3, 3].tolist())
    image.SetDirection((volume.grid.affine[:3, :3] / volume.grid.spacing_mm).ravel().tolist())
    return image


def save(volume, path):
    """Written by SimpleITK, which shares no code with radlore's NIfTI reader."""
    sitk.WriteImage(to_sitk(volume), str(path))
    return str(path)
