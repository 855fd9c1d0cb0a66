"""Discretisation: from intensities to grey levels (IBSI section 2.7)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.kernels import STRETCH, kernel
from radlore.radiomics.layout import Layout
from radlore.radiomics.limits import MAX_GREY_LEVELS


@dataclass(frozen=True, eq=False)
class Levels:
    """Grey levels from 1 to `count`: of each voxel in turn, and in `flat`, with 0 outside the region.

    `histogram` counts the voxels of each level, from 0.
    """

    layout: Layout
    values: NDArray
    flat: NDArray
    histogram: NDArray
    count: int
    _alike: dict[bytes, NDArray] = field(default_factory=dict)

    @classmethod
    def lay_out(cls, layout: Layout, values: NDArray, count: int) -> Levels:
        flat, histogram = np.zeros(layout.size, np.uint16), np.zeros(count + 1, np.int64)
        _place(values, layout.at, flat, histogram)
        return cls(layout, values, flat, histogram, count)

    def alike(self, steps: NDArray) -> NDArray:
        """Like `flat`, with bit d set where the neighbour step d back has the same level. Runs and zones share it."""
        if (key := steps.tobytes()) not in self._alike:
            self._alike[key] = np.zeros(len(self.flat), np.uint16)
            _mark_alike(self.flat, steps.view(np.int64), self._alike[key])
        return self._alike[key]

    def slices(self) -> list[Levels]:
        return [Levels.lay_out(layout, self.values[members], self.count) for layout, members in self.layout.slices]


@dataclass(frozen=True)
class Bins:
    """Level k holds the intensities x for which k - 1 <= `per_span` (x - `start`) / `span` < k; the last is closed."""

    start: float
    per_span: float
    span: float
    count: int

    @classmethod
    def of_width(cls, low: float, high: float, width: float, start: float = -math.inf) -> Bins:
        """Without a `start`, bins begin at the multiple of the width at or below the lowest intensity."""
        start = start if math.isfinite(start) else low // width * width
        require_few_levels((high - start) / width + 1, low, high)
        return cls(start, 1.0, width, math.floor((high - start) / width) + 1)

    @classmethod
    def of_count(cls, low: float, high: float, count: int) -> Bins:
        return cls(low, 0.0, 1.0, 1) if is_flat(low, high) else cls(low, float(count), high - low, count)

    def __call__(self, values: NDArray) -> NDArray:
        levels = np.empty(len(values), np.uint16)
        _assign(values, float(self.start), self.per_span, float(self.span), float(self.count), levels)
        return levels


def by_edges(values: NDArray, edges: NDArray) -> NDArray:
    """For each value, how many of the evenly spaced edges are at or below it, however those were rounded."""
    levels = Bins(edges[0], len(edges) - 1.0, edges[-1] - edges[0] or 1, len(edges))(values)
    _settle(values, np.array([-np.inf, *edges, np.inf]), levels)
    return levels


def is_flat(low: float, high: float) -> bool:
    """Interpolating a flat region leaves rounding noise, which must not be stretched into texture."""
    return high - low <= 1e-9 * max(abs(low), abs(high))


def require_few_levels(count: float, low: float, high: float) -> None:
    if count >= MAX_GREY_LEVELS + 1:
        raise DataError(
            f"Intensities from {low:.4g} to {high:.4g} give {count:.0f} grey levels, over "
            f"the limit of {MAX_GREY_LEVELS}. Check the image's units, or widen the bins.",
            "bad binning",
        )


@kernel
def _assign(values: NDArray, start: float, per_span: float, span: float, count: float, levels: NDArray) -> None:
    for i in range(len(values)):
        levels[i] = np.int32(min(max(np.floor(per_span * (values[i] - start) / span) + 1, 1.0), count))


@kernel
def _settle(values: NDArray, edges: NDArray, levels: NDArray) -> None:
    for i in range(len(values)):
        while values[i] < edges[levels[i]]:
            levels[i] -= 1
        while values[i] >= edges[levels[i] + 1]:
            levels[i] += 1


@kernel
def _place(values: NDArray, at: NDArray, flat: NDArray, histogram: NDArray) -> None:
    for i in range(len(at)):
        flat[at[i]] = values[i]
        histogram[values[i]] += 1


@kernel
def _mark_alike(flat: NDArray, steps: NDArray, alike: NDArray) -> None:
    for first in range(0, len(flat), 4 * STRETCH):
        for d, step in enumerate(steps):
            behind, here, marks, bit = flat[first:], flat[first + step :], alike[first + step :], np.uint16(1 << d)
            for p in range(min(len(here), 4 * STRETCH)):
                marks[p] |= bit if here[p] == behind[p] else np.uint16(0)
