"""The families that are computed from matrices of grey levels, and how those are aggregated."""

from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from radlore.radiomics.cooccurrence import cooccurrence_features, cooccurrence_matrix
from radlore.radiomics.formulas import Features, averaged
from radlore.radiomics.layout import offsets
from radlore.radiomics.levels import Levels
from radlore.radiomics.neighbourhood import Neighbourhoods
from radlore.radiomics.runs import run_lengths
from radlore.radiomics.settings import FeatureSettings
from radlore.radiomics.sizes import size_features
from radlore.radiomics.zones import Zones

FAMILIES = frozenset({"cm", "rlm", "szm", "dzm", "ngt", "ngl"})


def texture(
    levels: Levels, families: Collection[str], settings: FeatureSettings
) -> Iterator[tuple[str, str, Features]]:
    """Each family's name, the suffix of its columns, and its features.

    2D has matrices for each axial slice; 2.5D for all slices together; 3D also looks across slices.
    """
    merging: dict[str, list[str]] = {}
    for aggregation in settings.aggregations:
        dimension, _, how = aggregation.rpartition("_")
        merging.setdefault(dimension, []).append(how)
    for dimension, hows in merging.items():
        parts, across = levels.slices() if dimension == "2D" else [levels], None if dimension == "3D" else 2
        for how in hows:
            for family, suffix, found in _directed(parts, offsets(1, across), how, families, settings.distances):
                yield family, f"_{dimension}_{how}{suffix}", found
        for family, found in _undirected(parts, across, families, settings):
            yield family, f"_{dimension}", found


def _directed(
    parts: list[Levels], directions: NDArray, how: str, families: Collection[str], distances: tuple[int, ...]
) -> Iterator[tuple[str, str, Features]]:
    for distance in distances if "cm" in families else ():
        found = []
        for part in parts:
            steps = part.layout.steps(distance * directions)
            for chosen in steps[None] if how == "comb" else steps[:, None]:
                found.append(cooccurrence_features(cooccurrence_matrix(part, chosen)))
        yield "cm", f"_d{distance}" if len(distances) > 1 else "", averaged(found)
    if "rlm" in families:
        runs = (run_lengths(part, part.layout.steps(directions), merged=how == "comb") for part in parts)
        yield "rlm", "", size_features("rlm", chain.from_iterable(runs))


def _undirected(
    parts: list[Levels], across: int | None, families: Collection[str], settings: FeatureSettings
) -> Iterator[tuple[str, Features]]:
    if "szm" in families or "dzm" in families:
        zones = [Zones.find(part, across) for part in parts]
        if "szm" in families:
            yield "szm", size_features("szm", map(Zones.by_size, zones))
        if "dzm" in families:
            yield "dzm", size_features("dzm", map(Zones.by_distance, zones))
    if "ngt" in families or "ngl" in families:
        around = np.concatenate([offsets(distance + 1, across) for distance in range(settings.neighbourhood)])
        compared = [Neighbourhoods.compare(part, part.layout.steps(around), settings.coarseness) for part in parts]
        if "ngt" in families:
            yield "ngt", averaged([each.tone_difference() for each in compared])
        if "ngl" in families:
            yield "ngl", size_features("ngl", map(Neighbourhoods.dependence, compared))
