"""Sorting image files into stacks, each of which is one volume."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.io.dicom.headers import Header, Plane

_SAME_PLACE_MM = 0.02


@dataclass(frozen=True, slots=True)
class Slice:
    """`copies` are further files that claim to be the same image."""

    header: Header
    plane: Plane
    copies: tuple[Path, ...] = ()


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel slices in order. `key` is the series UID, with #1, #2 ... where a series holds several stacks.

    `tangled` marks slices that repeat a position with nothing to tell which belong together.
    """

    key: str
    slices: tuple[Slice, ...]
    tangled: bool = False

    @property
    def first(self) -> Header:
        return self.slices[0].header

    @cached_property
    def uids(self) -> frozenset[str]:
        return frozenset(item.header.uid for item in self.slices)

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(item.header.path for item in self.slices))

    def __str__(self) -> str:
        name = f" {self.first.description!r}" if self.first.description else ""
        return f"{self.key} ({self.first.modality}{name}, {len(self.slices)} slices)"


def normal_of(plane: Plane) -> NDArray:
    """The unit normal, turned towards left, back or head, so that slice order does not depend on storage."""
    normal = np.cross(plane.layout[2:5], plane.layout[5:])
    return normal / (np.linalg.norm(normal) * np.sign(normal[np.abs(normal).argmax()]) or 1)


def stacks_of(headers: Iterable[Header]) -> list[Stack]:
    series: dict[tuple[str, ...], dict[tuple, Slice]] = defaultdict(dict)
    for header in headers:
        for plane in header.planes:
            known = series[header.series, header.patient, header.modality, header.frame_of_reference]
            first = known.setdefault((header.uid, plane), Slice(header, plane))
            if first.header is not header:
                known[header.uid, plane] = replace(first, copies=(*first.copies, header.path))
    by_uid: dict[str, list[tuple[list[Slice], bool]]] = defaultdict(list)
    for identity in sorted(series):
        for alike in _by_layout(series[identity].values()):
            by_uid[identity[0]] += _by_phase(alike)
    return [
        Stack(f"{uid}#{number}" if len(parts) > 1 else uid, tuple(slices), tangled)
        for uid, parts in by_uid.items()
        for number, (slices, tangled) in enumerate(parts, start=1)
    ]


def _by_layout(slices: Iterable[Slice]) -> list[list[Slice]]:
    exact = defaultdict(list)
    for item in slices:
        exact[item.plane.layout].append(item)
    groups: dict[tuple[float, ...], list[Slice]] = {}
    for layout in sorted(exact):
        near = (known for known in groups if max(abs(a - b) for a, b in zip(known, layout, strict=True)) < 2e-4)
        groups.setdefault(next(near, layout), []).extend(exact[layout])
    return list(groups.values())


def _by_phase(slices: list[Slice]) -> list[tuple[list[Slice], bool]]:
    """Split where positions repeat: by an attribute that gives whole phases, or else by instance number."""
    height = np.array([item.plane.position for item in slices]) @ normal_of(slices[0].plane)
    order = height.argsort(kind="stable")
    slices = [slices[i] for i in order]
    place = np.r_[0, np.diff(height[order]) > _SAME_PLACE_MM].cumsum()
    repeats = np.bincount(place)
    if repeats.max() == 1:
        return [(slices, False)]
    keys = np.array([item.plane.phase for item in slices])
    counter = keys[:, -1] * 1e6 + [item.plane.frame for item in slices]
    rank = np.empty(len(slices))
    rank[np.lexsort([counter, place])] = np.arange(len(slices)) - (repeats.cumsum() - repeats)[place]
    # With a slice missing from one phase, counting would slip the next phase's into its place.
    countable = repeats.min() == repeats.max() and len(set(zip(place, counter, strict=True))) == len(slices)
    for phase in [*keys.T[:-1], *([rank] if countable else [])]:
        if len(set(phase)) == repeats.max() and len(set(zip(place, phase, strict=True))) == len(slices):
            return [([slices[i] for i in np.flatnonzero(phase == value)], False) for value in np.unique(phase)]
    return [(slices, True)]
