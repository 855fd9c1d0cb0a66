"""A lesion in three planes, with its contour and maps over it. Pillow draws them ten times as fast as a figure."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import matplotlib as mpl
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import binary_erosion

from radlore.core.cohort import Modality
from radlore.core.grid import Grid
from radlore.core.resample import resample
from radlore.core.volume import Mask, Volume
from radlore.report.planes import LEAST_TOP_SUV, PLANES, SIDE_LETTERS_AT, ct_window, section

_CONTOUR = (0, 230, 255)
_THUMBNAIL, _LARGE = 200, 300  # pixels across a plane
_HEADING, _LEGEND = 56, 96


class _Planes:
    """Three square sections through a point, side by side."""

    def __init__(self, centre_mm: NDArray, width_mm: float, pixels: int) -> None:
        self.pixels, self.step_mm = pixels, width_mm / pixels
        shapes = [np.where(np.arange(3) == axis, 1, pixels) for _, axis, _ in PLANES]
        self._grids = [Grid.axial(shape, self.step_mm, centre_mm - shape // 2 * self.step_mm) for shape in shapes]

    def of(self, volume: Volume, fill: float) -> NDArray:
        cuts = [resample(volume, grid, "linear", fill=fill) for grid in self._grids]
        return np.hstack([section(cut, axis)[::-1] for cut, (_, axis, _) in zip(cuts, PLANES, strict=True)])

    def grey(self, image: Volume, modality: Modality) -> NDArray:
        values = self.of(image, np.nan)
        low, high = ct_window(values) if modality == "ct" else np.nanpercentile(values, [0.5, 99.9])
        return np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)[..., None].repeat(3, axis=2)

    def picture(self, layers: list[NDArray], inside: NDArray) -> Image.Image:
        """The layers in a row, each with the contour. The first has the patient's sides and a scale."""
        pixels, size = (np.hstack(layers) * 255).astype(np.uint8), self.pixels
        pixels[np.tile(inside & ~binary_erosion(inside), len(layers))] = _CONTOUR
        pixels[:, size::size] = 255
        pen = ImageDraw.Draw(picture := Image.fromarray(pixels))
        style: dict = {"font": _font(size // 22), "fill": "white", "stroke_width": 1, "stroke_fill": "black"}
        for tile, (_, _, sides) in enumerate(PLANES):
            for letter, (x, y) in zip(sides, SIDE_LETTERS_AT, strict=True):
                pen.text(((tile + x) * size, (1 - y) * size), letter, anchor="mm", **style)
        pen.line([(8, size - 8), (8 + 10 / self.step_mm, size - 8)], "white", 2)
        pen.text((8, size - 12), "1 cm", anchor="ls", **style)
        return picture


def thumbnail(image: Volume, modality: Modality, pet: Volume | None, mask: Mask) -> Image.Image:
    """Three planes through the lesion with its contour, and then again with the PET over them."""
    points = mask.points_mm
    centre_mm = points[np.linalg.norm(points - mask.centre_mm, axis=1).argmin()]  # inside, even for a ring
    planes = _Planes(centre_mm, max(2.6 * np.abs(points - centre_mm).max(), 50.0), _THUMBNAIL)
    layers, inside = [planes.grey(image, modality)], planes.of(mask.as_volume(), 0) >= 0.5
    if pet is not None:
        suv = np.nan_to_num(planes.of(pet, 0))
        layers.append(0.4 * layers[0] + 0.6 * _colours(suv / max(suv[inside].max(initial=0), LEAST_TOP_SUV)))
    return planes.picture(layers, inside)


def overlay(ct: Volume, mask: Mask, patch: Grid, maps: Mapping[str, NDArray], title: str) -> Image.Image:
    """A row of the CT alone, then a row for each named map. A map lies on `patch`, and runs from 0 to 1."""
    planes = _Planes(patch.to_mm(np.array(patch.shape) // 2), (patch.spacing_mm * patch.shape).max(), _LARGE)
    grey, inside = planes.grey(ct, "ct"), planes.of(mask.as_volume(), 0) >= 0.5
    page = Image.new("RGB", (3 * _LARGE + _LEGEND, _HEADING + (_LARGE + 2) * (1 + len(maps))), "white")
    pen = ImageDraw.Draw(page)
    pen.text((1.5 * _LARGE, 8), " ".join(title.split())[:80], "black", _font(17), "mt")
    for tile, (name, _, _) in enumerate(PLANES):
        pen.text(((tile + 0.5) * _LARGE, _HEADING - 6), name, "black", _font(14), "ms")
    page.paste(planes.picture([grey], inside), (0, _HEADING))
    for row, (name, values) in enumerate(maps.items(), start=1):
        share, top = planes.of(Volume.from_array(values, patch), np.nan), _HEADING + (_LARGE + 2) * row
        opacity = np.nan_to_num(0.35 + 0.5 * share.clip(0, 1))[..., None]
        page.paste(planes.picture([grey + opacity * (_colours(np.nan_to_num(share)) - grey)], inside), (0, top))
        page.paste(_legend(name), (3 * _LARGE, top))
    return page


@cache
def _legend(name: str) -> Image.Image:
    """Drawn lying down, and then turned."""
    pen = ImageDraw.Draw(legend := Image.new("RGB", (_LARGE, _LEGEND), "white"))
    ramp = _colours(np.linspace(0, 1, _LARGE - 60))[None].repeat(16, axis=0)
    legend.paste(Image.fromarray((ramp * 255).astype(np.uint8)), (30, 14))
    for value in (0, 0.5, 1):
        pen.text((30 + value * (_LARGE - 60), 35), f"{value:g}", "black", _font(13), "mt")
    pen.text((_LARGE / 2, 58), name, "black", _font(14), "mt")
    return legend.rotate(90, expand=True)


def _colours(share: NDArray) -> NDArray:
    return mpl.colormaps["inferno"](share.clip(0, 1))[..., :3]


@cache
def _font(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), pixels)
