"""Opening an image of any format."""

from pathlib import Path

from radlore.core.cohort import SuvInputs
from radlore.core.volume import Volume
from radlore.io.files import existing
from radlore.io.itk import ItkFile

NIFTI_SUFFIXES = (".nii", ".nii.gz")
ITK_SUFFIXES = (".nrrd", ".nhdr", ".mha", ".mhd")


def read_image(
    path: str | Path,
    *,
    series: str | None = None,
    weight_kg: float | None = None,
    dose_mbq: float | None = None,
    height_cm: float | None = None,
) -> Volume:
    """Open a NIfTI, NRRD or MHA file, or a DICOM series in a folder, zip or file. Voxels are read when needed.

    `series` is the UID of one series among several. DICOM PET comes in body-weight SUV, for which the other
    arguments replace what its header says.
    """
    path = existing(path)
    if not is_dicom(path):
        return open_file_image(path)
    from radlore.io.dicom.folders import contents, find_stack
    from radlore.io.dicom.series import open_stack

    return open_stack(
        find_stack(contents(path), None, series), SuvInputs(weight_kg, dose_mbq, height_cm)
    ).with_caveats_warned()


def is_dicom(path: Path) -> bool:
    """DICOM has no suffix of its own, so it is whatever the other formats' do not claim."""
    return not path.name.lower().endswith(NIFTI_SUFFIXES + ITK_SUFFIXES)


def open_file_image(path: Path) -> Volume:
    if path.name.lower().endswith(ITK_SUFFIXES):
        return ItkFile(path).only_layer()
    from radlore.io.nifti import open_nifti

    return open_nifti(path)
