"""A lesion in three planes, with its contour and a map over it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from radlore.report.figures import SKY, canvas, shown
from radlore.report.planes import PLANES, SIDE_LETTERS_AT, ct_window, section
from radlore.runtime.atomic import atomic


@dataclass(frozen=True, eq=False)
class View:
    """A CT and a mask on one grid along the patient's axes, to be cut through its middle voxel."""

    ct: NDArray
    mask: NDArray
    spacing_mm: NDArray


def save_overlay(view: View, maps: Mapping[str, NDArray], title: str, path: Path) -> None:
    """A row of the CT alone, then a row per map. A map runs from 0 to 1."""
    height = 0.7 + 2.45 * (1 + len(maps))
    # Fixed margins, because working them out took longer than all the rest of `explain`.
    margins = {
        "left": 0.01,
        "right": 0.9,
        "bottom": 0.1 / height,
        "top": 1 - 0.65 / height,
        "wspace": 0.04,
        "hspace": 0.04,
    }
    with canvas((8.0, height), layout=None) as figure, atomic(path) as draft:
        rows = figure.subplots(1 + len(maps), 3, gridspec_kw=margins)
        for column, (name, axis, sides) in enumerate(PLANES):
            rows[0, column].set_title(name, y=1)
            for axes, heat in zip(rows[:, column], [None, *maps.values()], strict=True):
                _draw_plane(axes, view, heat, axis, sides)
        for row, label in zip(rows[1:], maps, strict=True):
            figure.colorbar(
                ScalarMappable(Normalize(0, 1), "inferno"), cax=row[-1].inset_axes((1.05, 0.1, 0.05, 0.8)), label=label
            )
        figure.suptitle(shown(title, 80))
        figure.savefig(draft, dpi=110, pil_kwargs={"compress_level": 2})


def _draw_plane(axes: Axes, view: View, heat: NDArray | None, axis: int, sides: str) -> None:
    width, height = np.delete(view.spacing_mm * view.ct.shape, axis)
    place: dict[str, Any] = {"origin": "lower", "extent": (0, width, 0, height)}
    low, high = ct_window(view.ct)
    axes.imshow(
        np.nan_to_num(section(view.ct, axis), nan=low),
        cmap="gray",
        vmin=low,
        vmax=high,
        interpolation="bilinear",
        **place,
    )
    if heat is not None:
        share = section(heat, axis).clip(0, 1)
        axes.imshow(share, cmap="inferno", vmin=0, vmax=1, alpha=0.35 + 0.5 * share, interpolation="bilinear", **place)
    if 0 < section(view.mask, axis).mean() < 1:
        axes.contour(section(view.mask, axis), [0.5], colors=SKY, linewidths=1, **place)
    for letter, (x, y) in zip(sides, SIDE_LETTERS_AT, strict=True):
        axes.text(
            x,
            y,
            letter,
            color="white",
            ha="center",
            va="center",
            transform=axes.transAxes,
            fontsize=7,
            bbox={"facecolor": "black", "pad": 1, "lw": 0},
        )
    axes.set_axis_off()
