"""The families that are computed from grey levels, and how their matrices are aggregated."""

from collections.abc import Callable, Collection, Iterator

from numpy.typing import NDArray

from radlore.radiomics.cooccurrence import cooccurrence_features, cooccurrence_matrices
from radlore.radiomics.formulas import Features, PerMatrix, averaged
from radlore.radiomics.intensity import histogram
from radlore.radiomics.levels import Levels
from radlore.radiomics.neighbourhood import neighbourhoods, tone_difference_features
from radlore.radiomics.settings import FeatureSettings
from radlore.radiomics.sizes import (
    dependence_features,
    run_length_features,
    run_length_matrices,
    size_zone_features,
    size_zone_matrix,
)

FAMILIES = frozenset({"ih", "cm", "rlm", "szm", "ngt", "ngl"})


def texture(
    grey_levels: NDArray, inside: NDArray, families: Collection[str], settings: FeatureSettings
) -> Iterator[tuple[str, str, Features]]:
    """Each family's name, the suffix of its columns, and its features."""
    levels = Levels.lay_out(grey_levels, inside, border=max(settings.distances))
    if "ih" in families:
        yield "ih", "", histogram(grey_levels)
    if "cm" in families:
        for distance in settings.distances:
            label = f"_d{distance}" if len(settings.distances) > 1 else ""
            for how, found in _aggregated(cooccurrence_matrices(levels, distance), cooccurrence_features, settings):
                yield "cm", f"_{how}{label}", found
    if "rlm" in families:
        for how, found in _aggregated(run_length_matrices(levels, max(inside.shape)), run_length_features, settings):
            yield "rlm", f"_{how}", found
    if "szm" in families:
        yield "szm", "_3D", averaged(size_zone_features(*size_zone_matrix(levels)))
    if "ngt" in families or "ngl" in families:
        compared = neighbourhoods(levels)
        if "ngt" in families:
            yield "ngt", "_3D", tone_difference_features(compared)
        if "ngl" in families:
            yield "ngl", "_3D", averaged(dependence_features(compared.dependence[None]))


def _aggregated(
    by_direction: NDArray, formulas: Callable[[NDArray], PerMatrix], settings: FeatureSettings
) -> Iterator[tuple[str, Features]]:
    for how in settings.aggregations:
        matrices = by_direction.sum(axis=0, keepdims=True) if how == "3D_comb" else by_direction
        yield how, averaged(formulas(matrices))
