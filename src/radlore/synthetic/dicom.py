"""Synthetic patients as a planning system and a spreadsheet would hand them over."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from scipy.spatial.transform import Rotation

from radlore.core.volume import Mask, Volume
from radlore.io.dicom.folders import contents, find_stack
from radlore.io.dicom.structure_writer import Roi, structure_set, traced
from radlore.io.dicom.writing import item, save
from radlore.io.results import write_table
from radlore.synthetic.patient import Patient

_CLASSES = {"CT": uid.CTImageStorage, "PT": uid.PositronEmissionTomographyImageStorage, "MR": uid.MRImageStorage}
_WEIGHT_KG, _DOSE_BQ, _HALF_LIFE_S, _UPTAKE_S = 70, 300e6, 6586.2, 3600


def write_export(patients: Iterable[Patient], export: Path, sheet: Path, rng: np.random.Generator) -> None:
    """A folder per patient, and a workbook. A PET lies in a frame of its own, with a REG that links it."""
    rows = []
    for patient in patients:
        folder, ct = export / patient.name, patient.images["ct"]
        write_files(image_files(ct, "CT", patient.name), folder / "CT")
        labels, slices = patient.labels.array, np.arange(ct.grid.shape[2])
        rois = [
            Roi(name, (255, 0, 0), traced(Mask.from_array(labels == label, ct.grid), slices))
            for label, name in enumerate(patient.lesions, start=1)
        ]
        save(structure_set(find_stack(contents(folder / "CT")), rois, "Synthetic", "Synthetic"), folder / "RS.dcm")
        if pet := patient.images.get("pet"):
            to_ct = np.eye(4)
            to_ct[:3] = np.column_stack(
                [Rotation.from_rotvec(rng.normal(0, 0.05, 3)).as_matrix(), rng.normal(0, 40, 3)]
            )
            moved = replace(pet, grid=replace(pet.grid, affine=np.linalg.solve(to_ct, pet.grid.affine)))
            write_files(image_files(moved, "PT", patient.name, frame="PET"), folder / "PET")
            save(registration_file(patient.name, "PET", [to_ct]), folder / "RE.dcm")
        rows += [{"Patient ID": patient.name, "Structure": name, **data} for name, data in patient.lesions.items()]
    write_table(pd.DataFrame(rows), sheet)


def image_files(volume: Volume, modality: str, patient: str, series: str = "", frame: str = "CT") -> list[Dataset]:
    """A dataset per slice. PET is taken as SUV, and stored in Bq/mL with a slope for each slice."""
    grid, voxels = volume.grid, volume.array
    axes = grid.affine[:3, :2].T / grid.spacing_mm[:2, None]
    files = []
    for k in range(grid.shape[2]):
        values, slope, intercept = voxels[:, :, k].T.astype(float), 1.0, -1024 if modality == "CT" else 0
        image = _instance(_CLASSES[modality], modality, patient, series or modality, k, frame)
        if modality == "PT":
            values *= _DOSE_BQ * 0.5 ** (_UPTAKE_S / _HALF_LIFE_S) / (1000 * _WEIGHT_KG)
            slope = round(values.max() / 30_000, 6) or 1.0
            image.update(_pet_facts())
        image.update(
            item(
                ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
                ImagePositionPatient=grid.to_mm((0, 0, k)).round(6).tolist(),
                ImageOrientationPatient=axes.ravel().round(9).tolist(),
                PixelSpacing=grid.spacing_mm[1::-1].round(9).tolist(),
                SliceThickness=round(grid.spacing_mm[2], 3),
                RescaleSlope=slope,
                RescaleIntercept=intercept,
            )
        )
        stored = ((values - intercept) / slope).round().astype(np.int16, order="C")
        image.set_pixel_data(stored, "MONOCHROME2", 16, generate_instance_uid=False)
        files.append(image)
    return files


def registration_file(patient: str, frame: str, matrices: list[NDArray]) -> Dataset:
    """A REG whose matrices, applied in turn, take the named frame to the CT's."""

    def source(name: str, steps: list[NDArray]) -> Dataset:
        sequence = [
            item(
                FrameOfReferenceTransformationMatrixType="RIGID",
                FrameOfReferenceTransformationMatrix=step.ravel().round(9).tolist(),
            )
            for step in steps
        ]
        return item(FrameOfReferenceUID=_uid(patient, name), MatrixRegistrationSequence=[item(MatrixSequence=sequence)])

    dataset = _instance(uid.SpatialRegistrationStorage, "REG", patient, f"REG {frame}", 0, "CT")
    dataset.RegistrationSequence = [source("CT", [np.eye(4)]), source(frame, matrices)]
    return dataset


def write_files(files: Iterable[Dataset], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        file.save_as(folder / f"{file.Modality}.{file.SOPInstanceUID[-12:]}.dcm", enforce_file_format=True)
    return folder


def _instance(sop_class: str, modality: str, patient: str, series: str, number: int, frame: str) -> Dataset:
    dataset = item(
        SOPClassUID=sop_class,
        SOPInstanceUID=_uid(patient, f"{series} image {number}"),
        StudyInstanceUID=_uid(patient, "study"),
        SeriesInstanceUID=_uid(patient, f"{series} series"),
        FrameOfReferenceUID=_uid(patient, frame),
        Modality=modality,
        Manufacturer="Synthetic",
        PatientID=patient,
        PatientName="Synthetic^Phantom",
        StudyDate="20240101",
        SeriesDescription=f"Synthetic {series}",
        InstanceNumber=number + 1,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def _pet_facts() -> Dataset:
    drug = item(
        RadiopharmaceuticalStartTime="100000", RadionuclideTotalDose=_DOSE_BQ, RadionuclideHalfLife=_HALF_LIFE_S
    )
    return item(
        Units="BQML",
        DecayCorrection="START",
        CorrectedImage=["ATTN", "DECY"],
        PatientWeight=_WEIGHT_KG,
        SeriesDate="20240101",
        SeriesTime="110000",
        AcquisitionDate="20240101",
        AcquisitionTime="110000",
        RadiopharmaceuticalInformationSequence=[drug],
    )


def _uid(patient: str, name: str) -> str:
    return uid.generate_uid(entropy_srcs=["synthetic", patient, name])
