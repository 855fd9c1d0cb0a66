"""What the engine computes, and the presets."""

import math
from typing import Annotated, Literal, Self, TypeAlias, get_args

from pydantic import Field, PositiveFloat, field_validator, model_validator

from radlore.core.cohort import Modality
from radlore.core.resample import Interpolation
from radlore.core.settings import Settings

MAX_GREY_LEVELS = 1024

Family: TypeAlias = Literal["morph", "autocorrelation", "axial", "stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"]
Limit: TypeAlias = Annotated[float, Field(allow_inf_nan=True)]
BinCount: TypeAlias = Annotated[int, Field(ge=2, le=MAX_GREY_LEVELS)]


class Processing(Settings):
    """IBSI's processing chain for one modality."""

    check_units: bool = False
    """Refuse a CT that is not in HU, or a PET that is not in SUV."""
    spacing_mm: tuple[PositiveFloat, ...] = ()
    """Voxel size from right to left, front to back and foot to head. [] keeps the scan's own."""
    interpolation: Interpolation = "linear"
    """For the image: nearest, linear or cubic."""
    mask_interpolation: Literal["nearest", "linear"] = "linear"
    """For the mask: nearest, or linear and cut at one half."""
    round: bool = False
    """Round the interpolated intensities to whole numbers."""
    range: tuple[Limit, Limit] = (-math.inf, math.inf)
    """Intensities outside this range leave the intensity mask. The shape mask keeps them."""
    outlier_sigma: float = Field(0.0, ge=0)
    """Intensities this many standard deviations from the mean leave it too. 0 keeps all."""
    binning: Literal["width", "count", "none"] = "count"
    """Grey levels: of a fixed width, a fixed count, or none (the intensities are already 1, 2, 3 ...)."""
    bin_width: PositiveFloat = 25.0
    """Bins start at the range's lower end or, without one, at a multiple of the width."""
    bin_counts: tuple[BinCount, ...] = Field((32,), min_length=1)
    """With several, each gives its own columns, which end in _n8, _n16 and so on."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.spacing_mm) not in (0, 3):
            raise ValueError("spacing_mm needs three values, or none")
        if not self.range[0] < self.range[1]:
            raise ValueError("range must go from low to high")
        return self


class Wavelet(Settings):
    """The eight bands of one undecimated wavelet level."""

    families: tuple[Literal["stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"], ...] = ()
    """The families to compute on each band. [] computes no band."""
    name: str = "coif1"
    """A discrete wavelet that PyWavelets knows."""
    bin_count: BinCount = 32
    """Grey levels in each band."""

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        import pywt

        if name not in pywt.wavelist(kind="discrete"):
            raise ValueError(f"{name!r} is not a discrete wavelet, such as haar, db3 or coif1")
        return name


class FeatureSettings(Settings):
    """Which features to compute, and how each modality is prepared for them."""

    families: tuple[Family, ...] = Field(("morph", "stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"), min_length=1)
    """morph: morphology; autocorrelation: Moran's I and Geary's C; axial: the largest axial section;
    stat: statistics; ih: histogram; cm: co-occurrence; rlm: run length; szm: size zone; ngt: NGTDM; ngl: NGLDM."""
    aggregations: tuple[Literal["3D_avg", "3D_comb"], ...] = Field(("3D_avg",), min_length=1)
    """For cm and rlm: average each feature over the 13 directions, or combine their matrices first."""
    distances: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field((1,), min_length=1)
    """Co-occurrence distances in voxels. With several, the columns end in _d1, _d2 and so on."""
    only: tuple[str, ...] = ()
    """Narrows a family to the features named here, as in "stat_mean" or "cm_contrast"."""
    ct: Processing = Processing()
    """The ct column."""
    pet: Processing = Processing()
    """The pet column."""
    image: Processing = Processing()
    """The image column: MR, or any other modality."""
    wavelet: Wavelet = Wavelet()
    """Wavelet bands, whose columns start with wavelet_LLL_ to wavelet_HHH_."""

    @field_validator("only")
    @classmethod
    def _of_known_families(cls, tags: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [tag for tag in tags if tag.partition("_")[0] not in get_args(Family) or "_" not in tag]:
            raise ValueError(f"{unknown[0]!r} does not start with a family and an underscore, as cm_contrast does")
        return tags

    def processing(self, modality: Modality) -> Processing:
        return getattr(self, modality)


_CT = Processing(check_units=True, spacing_mm=(1, 1, 1), round=True, range=(-1000, 3071), binning="width")
_PET = Processing(check_units=True, spacing_mm=(2, 2, 2), range=(0, math.inf), binning="width", bin_width=0.25)
_AS_IT_IS = Processing(binning="none")

IBSI = FeatureSettings(ct=_CT, pet=_PET, image=Processing(spacing_mm=(1, 1, 1)))

DEEP_PROFILER = IBSI.changed(
    ct={"spacing_mm": (1.17, 1.17, 3.0), "mask_interpolation": "nearest"}, wavelet={"families": ("stat",)}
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

PRESETS = {
    "ibsi": IBSI,
    "ibsi-phantom": FeatureSettings(
        families=("morph", "autocorrelation", "stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"),
        aggregations=("3D_avg", "3D_comb"),
        ct=_AS_IT_IS,
        pet=_AS_IT_IS,
        image=_AS_IT_IS,
    ),
    "deep-profiler": DEEP_PROFILER,
    "inrt-air": INRT_AIR,
    "nodes": NODES,
}
