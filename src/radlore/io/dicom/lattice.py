"""A regular grid for a stack whose slices may be tilted, uneven or missing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Grid
from radlore.io.dicom.stacks import Stack, normal_of

_JITTER = 0.05  # of the smallest step: what rounded positions and bed joins amount to


@dataclass(frozen=True, eq=False)
class Lattice:
    """`acquired` places each slice along the grid's third axis. `missing` places those that a gap should hold."""

    grid: Grid
    acquired: NDArray
    missing: NDArray


def lattice_of(stack: Stack) -> Lattice:
    """Even slices are the grid's own. Uneven ones get a finer grid, on which each keeps its true position."""
    first = stack.slices[0].plane
    normal, positions = normal_of(first), np.array([item.plane.position for item in stack.slices])
    height = (positions - positions[0]) @ normal
    if len(height) == 1:
        step, acquired, missing = normal * (first.thickness_mm or 1.0), np.zeros(1), np.zeros(0)
    else:
        per_mm = (positions[-1] - positions[0]) / height[-1]  # not along the normal when the gantry is tilted
        astray_mm = np.linalg.norm(positions - positions[0] - np.outer(height, per_mm), axis=1).max()
        if astray_mm > 0.25:
            raise DataError(
                f"The slices of {stack} are up to {astray_mm:.1f} mm out of line. Export it again.", "bad geometry"
            )
        step_mm, acquired = _steps(height)
        step, missing = per_mm * step_mm, _missing(stack, acquired, step_mm)
    shape = int(first.layout[0]), int(first.layout[1]), round(acquired[-1]) + 1
    grid = Grid.along(
        shape, [first.layout[2:5], first.layout[5:], step], positions[0], stack.first.frame_of_reference or None
    )
    return Lattice(grid, acquired, missing)


def _steps(height: NDArray) -> tuple[float, NDArray]:
    """The grid's step in millimetres, and each slice's height in steps."""
    gaps = np.diff(height)
    smallest = max(gaps.min(), np.median(gaps) / 4)
    usual = gaps[gaps < smallest * (1 + 2 * _JITTER)].mean()
    for parts in (1, 2, 3, 4):
        index = np.r_[0, np.round(gaps * parts / usual).cumsum()]
        step_mm = height[-1] / index[-1]
        if np.diff(index).min() > 0 and np.abs(height - index * step_mm).max() <= _JITTER * smallest:
            return step_mm, index
    step_mm = height[-1] / np.ceil(height[-1] / smallest * 2)
    return step_mm, height / step_mm


def _missing(stack: Stack, acquired: NDArray, step_mm: float) -> NDArray:
    """A long step is a gap if the instance numbers skip as far. Failing that, it is one if it is about twice
    the steps on both sides, or more, and the slices are not thick enough to fill it."""
    steps, missing = np.diff(acquired), []
    thickness = np.array([item.plane.thickness_mm for item in stack.slices]) / step_mm
    numbered = np.abs(np.diff([item.plane.phase[-1] for item in stack.slices]))
    for i in np.flatnonzero(steps > 1.8 * steps.min()):
        usual = max(np.sort(side)[(len(side) - 1) // 2] for side in (steps[:i][-3:], steps[i + 1 :][:3]) if len(side))
        if numbered[steps.argmin()] and abs(numbered[i] / numbered[steps.argmin()] - steps[i] / steps.min()) < 0.2:
            usual = steps.min()
        if steps[i] > max(1.8 * usual, 1.5 * thickness[i : i + 2].mean()):
            missing += list(np.linspace(acquired[i], acquired[i + 1], round(steps[i] / usual) + 1)[1:-1])
    return np.array(missing)
