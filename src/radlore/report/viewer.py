"""A patient's page: slices to scroll through, beside the scores. It draws with Pillow, to keep `predict` quick."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from PIL import Image

from radlore.core.grid import Grid
from radlore.core.resample import resample
from radlore.core.volume import Mask, Volume
from radlore.report.pages import picture_uri, templates
from radlore.report.planes import LEAST_TOP_SUV, ct_window

_PIXELS, _MOST_SLICES, _LEAST_WIDTH_MM = 128, 48, 64.0
# Red, green, blue and opacity from the lowest value to the highest. The two differ in hue for any reader.
_PET_RAMP = np.array([(120, 30, 0, 0), (213, 94, 0, 150), (255, 235, 90, 210)])
_SALIENCY_RAMP = np.array([(0, 60, 160, 0), (0, 114, 230, 150), (150, 225, 255, 230)])


@dataclass(frozen=True, eq=False)
class Stack:
    """Axial slices from the feet up, one under another in each layer. `outline` is an SVG path over them."""

    heights_mm: list[float]
    first: int
    pixel_mm: float
    window: tuple[float, float]
    layers: dict[str, str]
    outline: str
    top_suv: float | None


def stack(ct: Volume, mask: Mask, pet: Volume | None, saliency: Volume | None) -> Stack:
    """`saliency` runs from 0 to 1."""
    grid = _grid(mask)

    def slices(volume: Volume, fill: float) -> NDArray:
        return resample(volume, grid, "linear", fill=fill).transpose(2, 1, 0)

    hu, inside, top_suv = slices(ct, np.nan), slices(mask.as_volume(), 0), None
    low, high = ct_window(hu)
    layers = {"ct": picture_uri(_strip((hu - low) / (high - low)), "jpeg", quality=92)}
    if pet is not None:
        suv = slices(pet, 0)
        top_suv = float(max(suv[inside >= 0.5].max(initial=0), LEAST_TOP_SUV))
        layers["pet"] = _tinted(suv / top_suv, _PET_RAMP)
    if saliency is not None:
        layers["saliency"] = _tinted(slices(saliency, 0), _SALIENCY_RAMP)
    heights = grid.to_mm([(0, 0, k) for k in range(grid.shape[2])])[:, 2].round(1).tolist()
    widest = int(inside.sum(axis=(1, 2)).argmax())
    return Stack(heights, widest, float(grid.spacing_mm[0]), (low, high), layers, _outline(inside), top_suv)


def patient_page(lesions: Sequence[tuple[Mapping[str, Any], Stack | None]], time_unit: str | None) -> str:
    """From each lesion's row of results, without its empty cells, and its slices."""
    environment = templates()
    script = environment.get_template("viewer.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template("patient.html")
    return page.render(lesions=lesions, time_unit=time_unit, pixels=_PIXELS, script=script, digest=digest)


def _grid(mask: Mask) -> Grid:
    """On the scan's own slices, or every few of them, to two past each end of the lesion."""
    upright, corners = mask.grid.upright(), mask.bounds.corners_mm
    centre_mm = upright.to_mm(upright.to_index(corners.mean(axis=0)).round())
    extent_mm, slice_mm = np.ptp(corners, axis=0), upright.spacing_mm[2]
    slice_mm *= np.ceil(extent_mm[2] / slice_mm / (_MOST_SLICES - 6))
    shape = np.array([_PIXELS, _PIXELS, 2 * int(extent_mm[2] / slice_mm / 2) + 5])
    spacing_mm = np.array([*[max(1.6 * extent_mm[:2].max(), _LEAST_WIDTH_MM) / _PIXELS] * 2, slice_mm])
    return Grid.axial(shape, spacing_mm, centre_mm - shape // 2 * spacing_mm)


def _strip(share: NDArray) -> Image.Image:
    return Image.fromarray((np.nan_to_num(share).clip(0, 1) * 255).round().astype(np.uint8).reshape(-1, _PIXELS))


def _tinted(share: NDArray, ramp: NDArray) -> str:
    picture, steps = _strip(np.round(share * 32) / 32), np.linspace(0, len(ramp) - 1, 256)
    palette = np.column_stack([np.interp(steps, range(len(ramp)), channel) for channel in ramp.T])
    picture.putpalette(palette.astype(np.uint8).tobytes(), "RGBA")
    return picture_uri(picture, "png", compress_level=2)


def _outline(inside: NDArray) -> str:
    lines: Any = contour_generator(z=inside.reshape(-1, _PIXELS)).lines(0.5)
    return "".join("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in (line + 0.5).tolist()) for line in lines)
