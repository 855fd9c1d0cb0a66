"""From one node's scans to what both classifiers see. Training and prediction both come here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from numpy.typing import ArrayLike

from radlore.core.cohort import Modality
from radlore.core.errors import DataError, warn
from radlore.core.units import require_coverage
from radlore.core.volume import Mask
from radlore.io.remembering import remembered
from radlore.io.scans import Scans
from radlore.models.nodes.settings import Calling, NodeSettings
from radlore.models.patching import Channel, Patch, make_patch
from radlore.radiomics.axial import axial_section
from radlore.radiomics.engine import extract
from radlore.radiomics.formulas import Features

_FEWEST_VOXELS = 8


@dataclass(frozen=True, eq=False)
class Size:
    long_axis_mm: float
    short_axis_mm: float
    under_size_limit: bool


@dataclass(frozen=True, eq=False)
class Node:
    """The patch ends with a channel per modality, and each feature's name starts with its modality."""

    modalities: tuple[Modality, ...]
    patch: Patch
    features: Features
    size: Size


def node_reader(settings: NodeSettings, *, use_pet: bool, margin: ArrayLike = 0) -> Callable[[Scans], Node]:
    work = partial(read_node, settings=settings, use_pet=use_pet, margin=margin)
    return remembered(work, ["ct", "pet"] if use_pet else ["ct"])


def read_node(scans: Scans, settings: NodeSettings, *, use_pet: bool, margin: ArrayLike = 0) -> Node:
    mask = scans.mask
    if mask.count < _FEWEST_VOXELS:
        raise DataError(
            f"The node has {mask.count} voxel(s), and at least {_FEWEST_VOXELS} are needed to measure its shape "
            "and texture. Check the contour.",
            "node too small",
        )
    modalities: tuple[Modality, ...] = ("ct", "pet") if use_pet and "pet" in scans.lesion.images else ("ct",)
    if "pet" in modalities:
        require_coverage(scans.image("pet"), mask)
    channels: tuple[Channel, ...] = ("mask", *modalities) if settings.network.sees_contour else modalities
    patch = make_patch(scans, settings.patch, channels, margin)
    features = {
        f"{modality}_{name}": value
        for modality in modalities
        for name, value in extract(scans.image(modality), mask, settings.features, modality).items()
    }
    return Node(modalities, patch, features, _measure(mask, settings.calling))


def _measure(mask: Mask, calling: Calling) -> Size:
    upright = mask.upright()
    section = axial_section(upright.voxels, upright.grid)
    long, short = round(float(section["long_axis"]), 2), round(float(section["short_axis"]), 2)
    size = {"long": long, "short": short, "short+long": short + long}[calling.size_measure]
    if size >= calling.size_limit_mm:
        warn(f"At {size:.1f} mm the node is not under {calling.size_limit_mm:g} mm, for which the threshold is set.")
    return Size(long, short, size < calling.size_limit_mm)
