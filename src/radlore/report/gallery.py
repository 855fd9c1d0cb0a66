"""The gallery of `check`. Its pictures are drawn with Pillow, which is ten times faster than a figure."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import binary_erosion

from radlore.core.cohort import Modality
from radlore.core.grid import Grid
from radlore.core.resample import resample
from radlore.core.volume import Mask, Volume
from radlore.report.pages import templates
from radlore.report.planes import LEAST_TOP_SUV, PLANES, SIDE_LETTERS_AT, ct_window, section

_PIXELS = 200
_CONTOUR = (0, 230, 255)


def thumbnail(image: Volume, modality: Modality, pet: Volume | None, mask: Mask) -> Image.Image:
    """Three planes through the lesion with its contour, and then again with the PET over them."""
    points = mask.points_mm
    centre_mm = points[np.linalg.norm(points - mask.centre_mm, axis=1).argmin()]  # inside, even for a ring
    step_mm = max(2.6 * np.abs(points - centre_mm).max(), 50.0) / _PIXELS
    shapes = [np.where(np.arange(3) == axis, 1, _PIXELS) for _, axis, _ in PLANES]
    grids = [Grid.axial(shape, step_mm, centre_mm - shape // 2 * step_mm) for shape in shapes]

    def planes(volume: Volume, fill: float) -> NDArray:
        cuts = [resample(volume, grid, "linear", fill=fill) for grid in grids]
        return np.hstack([section(cut, axis)[::-1] for cut, (_, axis, _) in zip(cuts, PLANES, strict=True)])

    values, inside = planes(image, np.nan), planes(mask.as_volume(), 0) >= 0.5
    low, high = ct_window(values) if modality == "ct" else np.nanpercentile(values, [0.5, 99.9])
    grey = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)[..., None].repeat(3, axis=2)
    layers = [grey]
    if pet is not None:
        suv = np.nan_to_num(planes(pet, 0))
        share = (suv / max(suv[inside].max(initial=0), LEAST_TOP_SUV)).clip(0, 1)
        layers.append(0.4 * grey + 0.6 * colormaps["inferno"](share)[..., :3])
    pixels = (np.hstack(layers) * 255).astype(np.uint8)
    pixels[np.tile(inside & ~binary_erosion(inside), len(layers))] = _CONTOUR
    pixels[:, _PIXELS::_PIXELS] = 255
    return _labelled(pixels, step_mm)


def _labelled(pixels: NDArray, step_mm: float) -> Image.Image:
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    style = {"fill": "white", "stroke_width": 1, "stroke_fill": "black"}
    for tile, (_, _, sides) in enumerate(PLANES):
        for letter, (x, y) in zip(sides, SIDE_LETTERS_AT, strict=True):
            pen.text(((tile + x) * _PIXELS, (1 - y) * _PIXELS), letter, anchor="mm", **style)  # type: ignore[arg-type]
    pen.line([(8, _PIXELS - 8), (8 + 10 / step_mm, _PIXELS - 8)], "white", 2)
    pen.text((8, _PIXELS - 22), "1 cm", **style)  # type: ignore[arg-type]
    return picture


def gallery_page(table: pd.DataFrame) -> str:
    """Rows with problems first, then by how much they are warned of."""
    ranked = table.assign(row=table.index + 1, failed=table["status"] != "ok", warned=table["warnings"].str.len())
    ranked = ranked.sort_values(["failed", "warned"], ascending=False, kind="stable")
    rows = [{key: value for key, value in row.items() if pd.notna(value)} for row in ranked.to_dict("records")]
    return templates().get_template("gallery.html").render(rows=rows)
