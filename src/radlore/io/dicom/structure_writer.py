"""Writing a structure set for a scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import contourpy
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from radlore.core.version import __version__
from radlore.core.volume import Mask, nearest
from radlore.io.dicom.stacks import Slice, Stack, normal_of
from radlore.io.dicom.writing import NOTICE, identity_of, item

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_LONGEST_DECIMAL = 16


@dataclass(frozen=True)
class Outline:
    """A closed contour. `data` is its points as DICOM's decimal strings, with backslashes between."""

    data: str
    kind: str = "CLOSED_PLANAR"

    @property
    def points_mm(self) -> NDArray:
        return np.array(self.data.split("\\"), dtype=float).reshape(-1, 3)


@dataclass(frozen=True)
class Roi:
    name: str
    colour: tuple[int, int, int]
    outlines: Sequence[Outline]
    description: str = ""


def traced(mask: Mask, slices: NDArray) -> list[Outline]:
    """Contours along the mask's edge on each of a scan's `slices`, which fill the same voxels again."""
    outlines = []
    for height in slices - mask.box[2].start:
        if 0 <= round(height) < mask.voxels.shape[2]:
            lines = contourpy.contour_generator(z=np.pad(mask.voxels[:, :, round(height)].T, 1) * 1.0).lines(0.5)
            for line in lines:
                points = mask.bounds.to_mm(np.insert(np.asarray(line)[:-1] - 1, 2, height, axis=1))
                outlines.append(Outline("\\".join(f"{value:.4f}" for value in points.ravel())))
    return outlines


def structure_set(stack: Stack, rois: Sequence[Roi], label: str, manufacturer: str = "radlore") -> Dataset:
    dataset, now, frame = item(**identity_of(stack)), datetime.now(), stack.first.frame_of_reference
    images = list({one.header.uid: _image(one, False) for one in stack.slices}.values())
    series = item(SeriesInstanceUID=stack.first.series, ContourImageSequence=images)
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=dataset.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    numbered = list(enumerate(rois, start=1))
    dataset.update(
        item(
            SOPClassUID=RTStructureSetStorage,
            SOPInstanceUID=generate_uid(None),
            SeriesInstanceUID=generate_uid(None),
            Modality="RTSTRUCT",
            SeriesNumber=900,
            InstanceNumber=1,
            SeriesDescription=f"{label}. {NOTICE}",
            OperatorsName="",
            Manufacturer=manufacturer,
            SoftwareVersions=__version__,
            FrameOfReferenceUID=frame,
            PositionReferenceIndicator="",
            StructureSetLabel=label,
            StructureSetName=NOTICE,
            StructureSetDate=f"{now:%Y%m%d}",
            StructureSetTime=f"{now:%H%M%S}",
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])],
            StructureSetROISequence=[
                item(
                    ROINumber=number,
                    ReferencedFrameOfReferenceUID=frame,
                    ROIName=roi.name,
                    ROIDescription=roi.description,
                    ROIGenerationAlgorithm="",
                )
                for number, roi in numbered
            ],
            ROIContourSequence=[
                item(ReferencedROINumber=n, ROIDisplayColor=list(roi.colour), ContourSequence=_contours(stack, roi))
                for n, roi in numbered
            ],
            RTROIObservationsSequence=[
                item(ObservationNumber=n, ReferencedROINumber=n, RTROIInterpretedType="", ROIInterpreter="")
                for n, _ in numbered
            ],
        )
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian  # explicit VR cannot hold a contour of 64 KB
    return dataset


def slices_through(stack: Stack, points_mm: NDArray) -> tuple[list[Slice], NDArray]:
    """The slice nearest each point, and how far off it the point is."""
    normal = normal_of(stack.slices[0].plane)
    heights = np.array([one.plane.position for one in stack.slices]) @ normal
    closest = nearest(heights, points_mm @ normal)
    return [stack.slices[i] for i in closest], np.abs(heights[closest] - points_mm @ normal)


def _contours(stack: Stack, roi: Roi) -> list[Dataset]:
    slices, off_mm = slices_through(stack, np.array([outline.points_mm.mean(axis=0) for outline in roi.outlines]))
    contours = []
    for outline, one, off in zip(roi.outlines, slices, off_mm, strict=True):
        values = [v if len(v) <= _LONGEST_DECIMAL else format_number_as_ds(float(v)) for v in outline.data.split("\\")]
        contour = item(ContourGeometricType=outline.kind, NumberOfContourPoints=len(values) // 3)
        if off < 0.5:
            contour.ContourImageSequence = [_image(one, len(one.header.planes) > 1)]
        # As raw bytes, so that every digit stays as the physician's system wrote it.
        data = "\\".join(values).encode()
        data += b" " * (len(data) % 2)
        contour[Tag("ContourData")] = RawDataElement(Tag("ContourData"), "DS", len(data), data, 0, True, True)
        contour.set_original_encoding(True, True, "iso8859")
        contours.append(contour)
    return contours


def _image(one: Slice, by_frame: bool) -> Dataset:
    frame = {"ReferencedFrameNumber": one.plane.frame + 1} if by_frame else {}
    return item(ReferencedSOPClassUID=one.header.sop_class, ReferencedSOPInstanceUID=one.header.uid, **frame)
