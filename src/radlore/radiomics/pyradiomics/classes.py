"""PyRadiomics' intensity and texture classes: the engine's families, with its bins, neighbours and special cases."""

import math
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radlore.radiomics.cooccurrence import cooccurrence_features, cooccurrence_matrix
from radlore.radiomics.formulas import Features, averaged
from radlore.radiomics.intensity import histogram, statistics
from radlore.radiomics.layout import offsets
from radlore.radiomics.levels import Levels, by_edges, require_few_levels
from radlore.radiomics.neighbourhood import Neighbourhoods
from radlore.radiomics.pyradiomics.parameters import ImageSetting
from radlore.radiomics.region import Region
from radlore.radiomics.runs import run_lengths
from radlore.radiomics.sizes import Counts, size_features
from radlore.radiomics.zones import Zones

_NORMS: dict[str, Any] = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}


def of_values(
    region: Region, classes: Mapping[str, Container[str]], setting: ImageSetting
) -> Iterator[tuple[str, Features]]:
    """Each class that is asked for, by the engine's tags."""
    edges, layout = _bin_edges(region.ordered[[0, -1]].astype(region.stored.dtype), setting), region.layout
    levels = Levels.lay_out(
        layout, by_edges(region.values, edges), int(edges.searchsorted(region.ordered[-1], "right"))
    )
    across = 2 - setting.force2Ddimension if setting.force2D else None
    around = np.concatenate([offsets(distance, across) for distance in sorted(set(setting.distances))])
    if "firstorder" in classes:
        yield "firstorder", _first_order(region, levels, setting.voxelArrayShift)
    if "glcm" in classes:
        yield (
            "glcm",
            _cooccurrence(levels, around, _lengths(around, region, setting), setting, "MCC" in classes["glcm"]),
        )
    if "glrlm" in classes:
        yield "glrlm", _runs(levels, offsets(1, across), _lengths(offsets(1, across), region, setting), setting)
    if "glszm" in classes:
        yield "glszm", size_features("szm", [Zones.find(levels, across).by_size()])
    if "gldm" in classes or "ngtdm" in classes:
        compared = Neighbourhoods.compare(levels, layout.steps(around), setting.gldm_a)
        yield "gldm", size_features("ngl", [compared.dependence()])
        yield "ngtdm", compared.tone_difference(count_alone=True)._asdict()


def _bin_edges(extremes: NDArray, setting: ImageSetting) -> NDArray:
    """Each level's lower edge. They are rounded as PyRadiomics' are, since intensities often lie on one."""
    if setting.binCount:
        return np.histogram_bin_edges(extremes, setting.binCount)[:-1].astype(float)
    low, high = extremes.tolist()
    start = float(low - low % setting.binWidth)
    require_few_levels((high - start) / setting.binWidth + 1, low, high)
    return np.arange(start, high + setting.binWidth, setting.binWidth)


def _first_order(region: Region, levels: Levels, shift: float) -> Features:
    found, binned = statistics(region.ordered), histogram(levels.histogram[1:])
    mean_square = found["var"] + (found["mean"] + shift) ** 2
    return found | {
        "kurt": found["kurt"] + 3 if found["var"] else 0.0,
        "energy": len(levels.values) * mean_square,
        "total_energy": len(levels.values) * mean_square * region.grid.voxel_mm3,
        "rms": math.sqrt(mean_square),
        "entropy": binned["entropy"],
        "uniformity": binned["uniformity"],
    }


def _lengths(directions: NDArray, region: Region, setting: ImageSetting) -> NDArray:
    """Under the weighting norm; ones without one."""
    if setting.weightingNorm not in _NORMS:
        return np.ones(len(directions))
    return np.linalg.norm(directions * region.grid.spacing_mm, _NORMS[setting.weightingNorm], axis=1)


def _cooccurrence(levels: Levels, directions: NDArray, lengths: NDArray, setting: ImageSetting, mcc: bool) -> Features:
    matrices: Any = (cooccurrence_matrix(levels, step) for step in levels.layout.steps(directions)[:, None])
    if setting.weightingNorm != "none":
        matrices = [sum(map(np.multiply, np.exp(-(lengths**2)), matrices))]
    rows, correlations, one_level = [], [], np.count_nonzero(levels.histogram) == 1
    for matrix in matrices:
        row = cooccurrence_features(matrix)
        one_kind_of_pair = math.isnan(row.corr) and not math.isnan(row.energy)
        rows.append(row._replace(corr=1.0, info_corr1=0.0) if one_kind_of_pair else row)
        if mcc and not math.isnan(row.energy):
            correlations.append(1.0 if one_level else _maximal_correlation(matrix))
    return averaged(rows) | {"max_corr": sum(correlations) / len(correlations) if correlations else math.nan}


def _maximal_correlation(matrix: NDArray) -> float:
    """Haralick's Q is similar to the square of this symmetric matrix, whose eigenvalues are quicker to find."""
    totals = matrix.sum(axis=1)
    (present,) = totals.nonzero()
    if len(present) < 2:
        return 0.0
    scale = totals[present] ** -0.5
    eigenvalues = np.linalg.eigvalsh(matrix.take(present, 0).take(present, 1) * scale * scale[:, None])
    return max(eigenvalues[-2], -eigenvalues[0])


def _runs(levels: Levels, directions: NDArray, lengths: NDArray, setting: ImageSetting) -> Features:
    """A direction is left out if no line along it meets two voxels of the region."""
    found = run_lengths(levels, levels.layout.steps(directions))
    kept = [
        (counts, length)
        for counts, length, direction in zip(found, lengths, directions, strict=True)
        if counts.matrix.sum() < counts.voxels or _shares_a_line(levels.layout.inside, direction)
    ]
    if not kept:
        return dict.fromkeys(size_features("rlm", found), math.nan)
    if setting.weightingNorm == "none":
        return size_features("rlm", (counts for counts, _ in kept))
    merged = np.sum([counts.matrix * length for counts, length in kept], axis=0)
    return size_features("rlm", [Counts.by_size(merged, sum(counts.voxels * length for counts, length in kept))])


def _shares_a_line(inside: NDArray, direction: NDArray) -> bool:
    lines = np.cross(np.argwhere(inside), direction) @ [1 << 40, 1 << 20, 1]
    return len(np.unique(lines)) < len(lines)
