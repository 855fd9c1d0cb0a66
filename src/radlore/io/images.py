"""Opening an image by its file name."""

from pathlib import Path

from radlore.core.errors import DataError
from radlore.core.volume import Volume
from radlore.io.itk import ItkFile
from radlore.io.nifti import open_nifti

NIFTI_SUFFIXES = (".nii", ".nii.gz")
ITK_SUFFIXES = (".nrrd", ".nhdr", ".mha", ".mhd")


def read_image(path: str | Path) -> Volume:
    """Open a NIfTI, NRRD or MHA image. Its voxels are read when they are first needed."""
    path = existing(path)
    if path.name.lower().endswith(NIFTI_SUFFIXES):
        return open_nifti(path)
    if path.name.lower().endswith(ITK_SUFFIXES):
        return ItkFile(path).only_layer()
    raise DataError(
        f"{path} is not an image that radlore reads ({', '.join(NIFTI_SUFFIXES + ITK_SUFFIXES)}). Convert it.",
        "unknown file type",
    )


def existing(path: str | Path) -> Path:
    if not Path(path).exists():
        raise DataError(
            f"{path} does not exist. Correct the path; in a cohort it is relative to the table.", "missing file"
        )
    return Path(path)
