"""Synthetic images and parameter files that cover PyRadiomics' options."""

import json

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

EVERY_IMAGE = {
    kind: {} for kind in ("Original", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")
}
EVERY_IMAGE["LoG"] = {"sigma": [1, 2.5]}
FEW = {"firstorder": ["Mean", "Kurtosis", "Entropy", "TotalEnergy"], "glcm": ["Contrast"], "glszm": ["ZoneEntropy"]}
RESAMPLED = {"resampledPixelSpacing": [1.3, 1.3, 0], "padDistance": 2}

# The kind of mask, the image's number type, and the parameters.
CASES = {
    "default": ("lump", "int16", {"setting": {"voxelArrayShift": 1000}}),
    "scattered voxels": ("scattered", "int16", {"setting": {"binCount": 7, "gldm_a": 1}}),
    "a sparse region": ("sparse", "int16", {"setting": {"binWidth": 60}}),
    "one slice": ("slice", "float32", {"setting": {"force2D": True, "binWidth": 7.5}}),
    "one slice in 3D": ("slice", "int16", {"setting": {"resampledPixelSpacing": [1, 1, 1]}}),
    "sagittal": ("lump", "int16", {"setting": {"force2D": True, "force2Ddimension": 2, "weightingNorm": "infinity"}}),
    "distances": ("scattered", "int16", {"setting": {"distances": [1, 3], "weightingNorm": "euclidean"}}),
    "one level": (
        "lump",
        "int16",
        {"setting": {"binWidth": 5000, "resegmentRange": [0], "weightingNorm": "manhattan"}},
    ),
    "relative": ("lump", "float32", {"setting": {"resegmentRange": [0.4, 0.9], "resegmentMode": "relative"}}),
    "sigma": (
        "lump",
        "int16",
        {"setting": {"resegmentRange": [1, -1], "resegmentMode": "sigma", "resegmentShape": True}},
    ),
    "every image": ("lump", "int16", {"imageType": EVERY_IMAGE, "featureClass": FEW}),
    "every image, at the edge": ("scattered", "float32", {"imageType": EVERY_IMAGE, "featureClass": FEW}),
    "every image, cropped": (
        "lump",
        "int16",
        {"imageType": EVERY_IMAGE, "featureClass": FEW, "setting": {"preCrop": True, "padDistance": 1}},
    ),
    "every image, resampled": ("lump", "int16", {"imageType": EVERY_IMAGE, "featureClass": FEW, "setting": RESAMPLED}),
    "normalised": (
        "lump",
        "float32",
        {
            "setting": RESAMPLED
            | {"interpolator": "sitkLinear", "normalize": True, "normalizeScale": 90, "removeOutliers": 1.5}
        },
    ),
    "wavelet levels": (
        "lump",
        "int16",
        {
            "imageType": {"Wavelet": {"wavelet": "db2", "level": 2, "start_level": 1, "binCount": 9, "force2D": True}},
            "featureClass": FEW | {"shape": ["Compactness1", "Compactness2", "SphericalDisproportion"]},
        },
    ),
    "a cropped mask": ("cropped", "int16", {"setting": RESAMPLED, "featureClass": FEW | {"shape": None}}),
    # At twice the spacing, every new voxel lies halfway between two old ones.
    **{
        f"oblique {suffix}": (
            suffix,
            "int16",
            {"setting": {"resampledPixelSpacing": [1.6, 2.2, 5]}, "featureClass": FEW},
        )
        for suffix in ("nrrd", "nii.gz")
    },
}


def write_case(name, folder):
    """The paths of the parameters, image and mask. The file's y axis is reversed, and two of its sides are odd."""
    (kind, dtype, parameters), rng, shape = CASES[name], np.random.default_rng(0), (31, 26, 15)
    voxels = 900 * ndimage.gaussian_filter(rng.normal(size=shape), 1) + 30
    x, y, z = np.indices(shape)
    lump = ((x - 14) / 8) ** 2 + ((y - 12 - x / 8) / 6) ** 2 + ((z - 7) / 3.5) ** 2 < 1 + voxels / 400
    mask = {
        "scattered": (rng.random(shape) < 0.5) & (x < 12),
        "sparse": (rng.random(shape) < 0.03) & lump,
        "slice": lump & (z == 7) & (rng.random(shape) < 0.7),
    }.get(kind, lump)
    form = kind if name.startswith("oblique") else "nrrd"
    paths = [folder / f"{name}.{suffix}" for suffix in ("json", f"image.{form}", f"mask.{form}")]
    paths[0].write_text(json.dumps(parameters))
    for path, array in zip(paths[1:], (voxels.astype(dtype), mask.astype("uint8")), strict=True):
        image = sitk.GetImageFromArray(array.T)
        image.SetSpacing((0.8, 1.1, 2.5))
        image.SetOrigin((-20, 7, 100))
        image.SetDirection((1, 0, 0, 0, -1, 0, 0, 0, 1))
        if name.startswith("oblique"):
            image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.21, -0.13, 0.34).GetMatrix())
        sitk.WriteImage(image[1:, 2:, :] if kind == "cropped" and path == paths[2] else image, path)
    return paths


def differences(found, expected):
    """Relative, but to no less than a hundredth. A value that only one of the two defines is infinitely wrong."""
    found = found.reindex(expected.index).astype(float)
    errors = (found - expected).abs() / expected.abs().clip(lower=0.01)
    return errors.mask(found.isna() & expected.isna(), 0).fillna(np.inf)
