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

from radlore.report.figures import SKY, canvas
from radlore.runtime.atomic import atomic

# Each plane's name, the axis that it cuts, and the patient's side at its left, right, bottom and top.
_PLANES = (("Axial", 2, "RLPA"), ("Coronal", 1, "RLIS"), ("Sagittal", 0, "APIS"))


@dataclass(frozen=True, eq=False)
class View:
    """A CT and a mask on one grid along the patient's axes, to be cut through its middle voxel."""

    ct: NDArray
    mask: NDArray
    spacing_mm: NDArray


def save_overlay(view: View, maps: Mapping[str, NDArray], title: str, path: Path) -> None:
    """A row of the CT alone, then a row per map. A map runs from 0 to 1."""
    with canvas((8.0, 0.4 + 2.7 * (1 + len(maps)))) as figure, atomic(path) as draft:
        rows = figure.subplots(1 + len(maps), 3)
        for column, (name, axis, sides) in enumerate(_PLANES):
            rows[0, column].set_title(name)
            for axes, heat in zip(rows[:, column], [None, *maps.values()], strict=True):
                _draw_plane(axes, view, heat, axis, sides)
        for row, label in zip(rows[1:], maps, strict=True):
            figure.colorbar(ScalarMappable(Normalize(0, 1), "inferno"), ax=row, label=label, shrink=0.8)
        figure.suptitle(title)
        figure.savefig(draft, dpi=110)


def _draw_plane(axes: Axes, view: View, heat: NDArray | None, axis: int, sides: str) -> None:
    def section(voxels: NDArray) -> NDArray:
        picture = voxels.take(voxels.shape[axis] // 2, axis).T
        return picture[::-1] if axis == 2 else picture  # the front of the patient goes on top

    width, height = np.delete(view.spacing_mm * view.ct.shape, axis)
    place: dict[str, Any] = {"origin": "lower", "extent": (0, width, 0, height)}
    # A lung window where the lesion is surrounded by air, and a soft-tissue one elsewhere.
    low, high = (-1000, 300) if np.mean(view.ct < -500) > 0.15 else (-160, 240)
    axes.imshow(section(view.ct), cmap="gray", vmin=low, vmax=high, interpolation="bilinear", **place)
    if heat is not None:
        shown = section(heat).clip(0, 1)
        axes.imshow(shown, cmap="inferno", vmin=0, vmax=1, alpha=0.35 + 0.5 * shown, interpolation="bilinear", **place)
    if 0 < section(view.mask).mean() < 1:
        axes.contour(section(view.mask), [0.5], colors=SKY, linewidths=1, **place)
    for letter, x, y in zip(sides, (0.04, 0.96, 0.5, 0.5), (0.5, 0.5, 0.04, 0.96), strict=True):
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
