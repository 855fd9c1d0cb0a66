"""From scans to a network's input (Algorithm 5 of Lou et al. 2019). Training and prediction both come here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from radlore.core.cohort import Modality
from radlore.core.errors import DataError, warn
from radlore.core.fingerprints import of_lesion, of_scan
from radlore.core.grid import TIE_BREAK_MM, Grid, bounding_box, box_between, box_shape, box_start
from radlore.core.resample import resample
from radlore.core.settings import Settings
from radlore.core.units import require_finite, require_hounsfield, require_suv
from radlore.core.volume import Mask, Volume
from radlore.io.scans import Scans

Channel: TypeAlias = Modality | Literal["mask"]
Voxels: TypeAlias = Annotated[int, Field(ge=16, le=256)]
Millimetres: TypeAlias = Annotated[float, Field(ge=0.1, le=20)]

_AIR_HU = -1000.0
_LOWEST_HU = -1024  # anything lower is a scanner's padding


class PatchSettings(Settings):
    """The box that the network sees, about the lesion's centre of mass."""

    shape: tuple[Voxels, Voxels, Voxels]
    """Voxels from right to left, front to back and foot to head."""
    spacing_mm: tuple[Millimetres, Millimetres, Millimetres]
    """Images are interpolated linearly, and the mask by nearest neighbour."""
    ct_window_hu: tuple[float, float] = (-1000.0, 1000.0)
    """CT is clipped to this range, which becomes -1 to 1. Past the scan's edge there is air."""
    pet_max_suv: float = Field(10.0, gt=0)
    """Where PET is used, it is clipped to 0 to this, which becomes -1 to 1."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.ct_window_hu[0] >= self.ct_window_hu[1]:
            raise ValueError("ct_window_hu must go from low to high")
        return self


@dataclass(frozen=True, eq=False)
class Patch:
    """One lesion as a network sees it.

    `surroundings` is (channel, x, y, z): the patch on `grid`, and any margin for augmentation; it may wait
    in the cache until NumPy asks for it. `shifts` are the lowest and highest that keep the lesion inside. `padding` is
    the share of the patch outside the CT. `fingerprints` are the lesion's and, if it has one, its scan's. `measures`
    tell whether it is like the training lesions, and are named as a reader sees them.
    """

    surroundings: ArrayLike
    grid: Grid
    shifts: NDArray
    padding: float
    cut_off: bool
    volume_mm3: float
    fingerprints: tuple[str, ...]
    protocol: dict[str, str]
    measures: dict[str, float]


def make_patch(scans: Scans, settings: PatchSettings, channels: Sequence[Channel], margin: ArrayLike = 0) -> Patch:
    ct, mask = scans.image("ct"), scans.mask
    require_hounsfield(ct, mask)
    grid = _patch_grid(mask, settings)
    margin = np.broadcast_to(margin, 3)
    wide = grid.crop(box_between(-margin, grid.shape + margin))
    share = mask.share_inside(grid)
    outline = resample(mask.as_volume(), wide, "nearest")
    if not outline[box_between(margin, grid.shape + margin)].any():
        raise DataError(
            "No voxel of the patch is in the mask, which is tiny or lies in pieces far apart. "
            "Check the contour, or give each piece a row with the component column.",
            "mask misses the patch",
        )
    if share < 1:
        size = " x ".join(f"{mm:.0f}" for mm in grid.spacing_mm * grid.shape)
        warn(
            f"The lesion reaches past the patch ({size} mm), which is centred on it "
            f"and holds {np.floor(share * 100):.0f}% of it."
        )
    layers = [outline if channel == "mask" else _scaled(scans, channel, wide, settings) for channel in channels]
    coarse = grid.to_mm(np.moveaxis(np.indices(grid.shape)[:, 1::3, 1::3], 0, -1))
    recorded = dict(ct.acquisition.protocol) if ct.acquisition else {}
    scan = scans.once(("fingerprint", ct), lambda: of_scan(ct))
    return Patch(
        surroundings=np.stack(layers).astype(np.float16),
        grid=grid,
        shifts=_shifts(outline, margin),
        padding=1 - float(ct.grid.contains(coarse).mean()),
        cut_off=share < 1,
        volume_mm3=mask.volume_mm3,
        fingerprints=(of_lesion(ct, mask), *([scan] if scan else [])),
        protocol={name: value for name, value in (recorded | dict(scans.lesion.protocol)).items() if value},
        measures=_measures(scans, with_pet="pet" in channels),
    )


def _measures(scans: Scans, *, with_pet: bool) -> dict[str, float]:
    mask = scans.mask
    measures = {
        "volume (mL)": mask.volume_mm3 / 1000,
        "slice thickness (mm)": float(mask.grid.upright().spacing_mm[2]),
        "mean intensity (HU)": float(scans.image("ct").read(mask.box)[mask.voxels].mean(dtype=float)),
    }
    if with_pet:
        measures["highest SUV"] = float(resample(scans.image("pet"), mask.bounds, "linear")[mask.voxels].max())
    return measures


def _patch_grid(mask: Mask, settings: PatchSettings) -> Grid:
    """Centred on the scan's voxel nearest the centre of mass, so that a matching spacing is not blurred."""
    centre_mm = mask.grid.to_mm(mask.grid.to_index(mask.centre_mm + TIE_BREAK_MM).round())
    origin_mm = centre_mm - np.array(settings.shape) // 2 * settings.spacing_mm
    return Grid.axial(settings.shape, settings.spacing_mm, origin_mm, mask.grid.frame)


def _scaled(scans: Scans, channel: Modality, grid: Grid, settings: PatchSettings) -> NDArray:
    image = scans.image(channel)
    if channel == "ct":
        unpadded = Volume(image.grid, lambda box: np.maximum(image.read(box), _LOWEST_HU, dtype=float))
        values, (low, high) = resample(unpadded, grid, "linear", fill=_AIR_HU), settings.ct_window_hu
    else:
        image.require_no_gap(scans.mask)
        require_suv(image, scans.mask)
        values, (low, high) = resample(image, grid, "linear"), (0.0, settings.pet_max_suv)
    require_finite(values)
    return (values.clip(low, high) - (low + high) / 2) / ((high - low) / 2)


def _shifts(outline: NDArray, margin: NDArray) -> NDArray:
    box = bounding_box(outline)
    assert box is not None
    first = box_start(box) - margin
    lowest = first + box_shape(box) - (outline.shape - 2 * margin)
    return np.array([lowest, first]) * (lowest <= first)  # along an axis where it cannot fit, it stays centred
