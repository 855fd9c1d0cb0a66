"""The feature presets."""

import math
from typing import Any, get_args

from radlore.radiomics.pyradiomics.parameters import Parameters
from radlore.radiomics.settings import Aggregation, FeatureSettings, Processing

_HOUNSFIELD = Processing(check_units=True, binning="width", ivh_binning="none")
_SUV = Processing(check_units=True, range=(0, math.inf), binning="width", bin_width=0.25, ivh_binning="width")

IBSI = FeatureSettings(
    ct=_HOUNSFIELD.changed(spacing_mm=(1, 1, 1), round=True, range=(-1000, 3071)),
    pet=_SUV.changed(spacing_mm=(2, 2, 2)),
    image=Processing(spacing_mm=(1, 1, 1)),
)

_EVERY_FAMILY = ("morph", "autocorrelation", "enclosures", *IBSI.families[1:])

NATIVE = FeatureSettings(
    families=_EVERY_FAMILY,
    aggregations=("3D_comb",),
    ct=_HOUNSFIELD,
    pet=_SUV.changed(range=(-math.inf, math.inf)),
    image=Processing(binning="width"),
)


def _configuration(dimensions: tuple[str, ...], **chain: Any) -> FeatureSettings:
    """One of those for which IBSI has reference values."""
    processing = Processing(**{"ivh_binning": "none"} | chain)
    aggregations = tuple(each for each in get_args(Aggregation) if each.startswith(dimensions))
    # They are defined in HU, and SUV would not survive their rounding.
    pet = processing if processing.binning == "none" else _SUV.changed(spacing_mm=processing.spacing_mm)
    return FeatureSettings(families=_EVERY_FAMILY, aggregations=aggregations, ct=processing, pet=pet, image=processing)


_AT_2_MM: dict[str, Any] = {"spacing_mm": (2, 2, 2), "round": True}

DEEP_PROFILER = IBSI.changed(
    families=("morph", "stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"),
    ct={"spacing_mm": (1.17, 1.17, 3.0), "mask_interpolation": "nearest"},
    filters=[{"kind": "wavelet", "families": ("stat",)}],
)

_NODE_IMAGE = Processing(check_units=True, spacing_mm=(1, 1, 1), bin_counts=(8, 16, 32, 64, 128))
_NODE_FEATURES = {
    "stat": "min max mean sd sum median skew kurt var",
    "morph": "vol_approx vol_aabb",
    "axial": "major_diam minor_diam eccentricity elongation orientation perimeter",
    # Homogeneity is IBSI's inverse difference. Inertia is contrast again, and is dropped before fitting.
    "cm": "energy joint_entr corr contrast joint_var sum_avg inertia clust_shade clust_prom inv_diff joint_max inv_var",
}

INRT_AIR = FeatureSettings(
    families=("morph", "axial", "stat", "cm"),
    distances=(1, 2, 3, 4),
    only=tuple(f"{family}_{name}" for family, names in _NODE_FEATURES.items() for name in names.split()),
    ct=_NODE_IMAGE,
    pet=_NODE_IMAGE,
    image=_NODE_IMAGE,
)

NODES = INRT_AIR.changed(
    families=(*INRT_AIR.families, "rlm"), only=[tag for tag in INRT_AIR.only if tag.startswith(("axial", "cm"))]
)

PRESETS: dict[str, FeatureSettings | Parameters] = {
    "ibsi": IBSI,
    "ibsi-native": NATIVE,
    "ibsi-phantom": _configuration(("2", "3"), binning="none"),
    "ibsi-a": _configuration(("2",), round=True, range=(-500, 400), binning="width"),
    "ibsi-b": _configuration(("2",), spacing_mm=(2, 2, 0), round=True, range=(-500, 400)),
    "ibsi-c": _configuration(
        ("3",), **_AT_2_MM, range=(-1000, 400), binning="width", ivh_binning="width", ivh_bin_width=2.5
    ),
    "ibsi-d": _configuration(("3",), **_AT_2_MM, outlier_sigma=3),
    "ibsi-e": _configuration(
        ("3",), **_AT_2_MM, interpolation="cubic", range=(-1000, 400), outlier_sigma=3, ivh_binning="count"
    ),
    "pyradiomics": Parameters(),
    "deep-profiler": DEEP_PROFILER,
    "inrt-air": INRT_AIR,
    "nodes": NODES,
}
