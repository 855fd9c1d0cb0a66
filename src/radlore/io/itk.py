"""NRRD and MetaImage files, through SimpleITK."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Grid
from radlore.core.volume import Volume
from radlore.io.decoding import decoding, require_size

_FORMATS = {".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}


@dataclass(frozen=True)
class Segment:
    """A named label in one layer of a 3D Slicer segmentation."""

    name: str
    layer: int
    label: int


def geometry(path: Path) -> tuple[Sequence[float], ...]:
    """The spacing, origin and direction, or nothing where ITK does not read the file as one volume."""
    try:
        reader = _header(path)
    except DataError:
        return ()
    return (reader.GetSpacing(), reader.GetOrigin(), reader.GetDirection()) if reader.GetDimension() == 3 else ()


def _header(path: Path) -> Any:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(_FORMATS.get(path.suffix.lower(), "NiftiImageIO"))
    with decoding(path):
        reader.ReadImageInformation()
    return reader


class ItkFile:
    """A file's header, and its voxels once they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reader = reader = _header(path)
        self.layers: int = reader.GetNumberOfComponents()
        if reader.GetDimension() != 3:
            raise DataError(f"{path} has {reader.GetDimension()} axes. Save a single 3D image.", "not a 3D image")
        require_size((*reader.GetSize(), self.layers), path)
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
        affine[:3, 3] = reader.GetOrigin()
        self.grid = Grid(reader.GetSize(), affine, by_itk=partial(geometry, path))

    def layer(self, index: int) -> Volume:
        return Volume(self.grid, lambda box: self._voxels[index][box])

    def only_layer(self) -> Volume:
        if self.layers != 1:
            raise DataError(f"{self.path} holds {self.layers} values a voxel. Save one.", "not a 3D image")
        return self.layer(0)

    def segments(self) -> list[Segment]:
        found: list[Segment] = []
        with decoding(self.path):
            fields = {key: self._reader.GetMetaData(key) for key in self._reader.GetMetaDataKeys()}
            while (prefix := f"Segment{len(found)}_") + "Name" in fields:
                # Files from before Slicer 4.11 give each segment a layer of its own, valued 1.
                layer, label = fields.get(prefix + "Layer", len(found)), fields.get(prefix + "LabelValue", 1)
                found.append(Segment(fields[prefix + "Name"], int(layer), int(label)))
        return found

    @cached_property
    def _voxels(self) -> NDArray:
        import SimpleITK as sitk

        with decoding(self.path):
            voxels = sitk.GetArrayFromImage(self._reader.Execute())
        return voxels.reshape(*self.grid.shape[::-1], self.layers).T
