"""Small DICOM files to spoil in one way at a time."""

import numpy as np
from pydicom import dcmread

import radlore as rl
from radlore.io.dicom.folders import contents, find_stack
from radlore.io.dicom.structure_writer import Outline, Roi, structure_set, traced
from radlore.io.dicom.writing import save
from radlore.synthetic.dicom import image_files, write_files
from support.phantoms import phantom

CT, LESION = phantom()


def ct_files(volume=CT, patient="P1", **options):
    return image_files(volume, "CT", patient, **options)


def pet_files(patient="P1", grid=None, **options):
    """The SUV is 4 in the lesion and 1 elsewhere."""
    return image_files(rl.Volume.from_array(1 + 3.0 * LESION.array, grid or CT.grid), "PT", patient, **options)


def with_values(files, **values):
    for file in files:
        for keyword, value in values.items():
            setattr(file, keyword, value)
    return files


def renumbered(files):
    """As a scanner numbers slices that it took at uneven steps."""
    for number, file in enumerate(files, start=1):
        file.InstanceNumber = number
    return files


def outline(points_mm, kind="CLOSED_PLANAR"):
    return Outline("\\".join(f"{value:.5f}" for value in np.ravel(points_mm)), kind)


def box(low, high, k, kind="CLOSED_PLANAR"):
    """A contour round the phantom's voxels `low` up to, not including, `high` on slice k."""
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    return outline(CT.grid.to_mm([(i - 0.5, j - 0.5, k) for i, j in corners]), kind)


def lesion_outlines():
    return traced(LESION, np.arange(CT.grid.shape[2]))


def write_structures(path, series, structures=None, edit=None):
    """A structure set for the series in a folder. `structures` is a list of names and outlines."""
    rois = [Roi(name, (255, 0, 0), outlines) for name, outlines in structures or [("GTV", lesion_outlines())]]
    save(structure_set(find_stack(contents(series)), rois, "Test", "Test"), path)
    if edit:
        edit(dataset := dcmread(path))
        dataset.save_as(path)
    return path


def write_patient(folder, patient="P1", structures=None, edit=None):
    """The phantom's CT in folder/CT, and folder/RS.dcm."""
    return write_structures(folder / "RS.dcm", write_files(ct_files(patient=patient), folder / "CT"), structures, edit)


def break_uids(*keywords):
    """An edit that scrambles these UIDs, as a careless anonymiser does."""

    def edit(dataset):
        for element in dataset.iterall():
            if element.keyword in keywords:
                element.value = "1.2.3.4"

    return edit
