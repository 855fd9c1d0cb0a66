"""Spatial registration objects (DICOM PS3.3, C.20.2)."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.io.decoding import decoding
from radlore.io.dicom.elements import decimals, items, text
from radlore.io.dicom.parsing import read_dataset


class Registration:
    """Each item's matrix takes points from a source's frame of reference to the object's own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with decoding(path):
            dataset = read_dataset(path)
            self._frame = text(dataset, "FrameOfReferenceUID")
            self._sources = [
                (
                    text(item, "FrameOfReferenceUID"),
                    {text(image, "ReferencedSOPInstanceUID") for image in items(item, "ReferencedImageSequence")},
                    [
                        decimals(step, "FrameOfReferenceTransformationMatrix").reshape(4, 4)
                        for step in items(item, "MatrixRegistrationSequence", "MatrixSequence")
                    ],
                )
                for item in items(dataset, "RegistrationSequence")
            ]
        if not self._sources:
            raise DataError(f"{path} holds no rigid registration. Export one as a REG object.", "bad registration")

    def matrix_of(self, frame: str | None, images: Collection[str]) -> NDArray | None:
        """From a scan's millimetres to the registered ones; None if the scan is not named here."""
        named = [steps for _, mine, steps in self._sources if not mine.isdisjoint(images)]
        # In the object's own frame, an item that names other images corrects those alone.
        named = named or [
            steps for mine, own, steps in self._sources if mine == frame != "" and not (own and mine == self._frame)
        ]
        if not named:
            return np.eye(4) if frame and frame == self._frame else None
        matrix = np.eye(4)
        for step in named[0]:  # the first is applied first
            matrix = step @ matrix
        turn = matrix[:3, :3]
        rigid = np.allclose(turn.T @ turn, np.eye(3), atol=2e-3) and np.linalg.det(turn) > 0
        if not (named[0] and rigid and np.allclose(matrix[3], [0, 0, 0, 1])):
            raise DataError(f"{self.path} does more than turn and shift. Export a rigid one.", "bad registration")
        return matrix
