"""What the engine computes, and how each modality is prepared for it."""

import math
from collections import Counter
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from radlore.core.cohort import Modality
from radlore.core.errors import listed
from radlore.core.resample import Interpolation
from radlore.core.settings import Settings
from radlore.radiomics.catalogue import EXTRAS, catalogue
from radlore.radiomics.filters.settings import AnyFilter, BinCount, FilteredFamily

Family: TypeAlias = Literal["morph", "autocorrelation", "enclosures", "axial", "loc", FilteredFamily]
Aggregation: TypeAlias = Literal["2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb", "3D_avg", "3D_comb"]
Limit: TypeAlias = Annotated[float, Field(allow_inf_nan=True)]
Distance: TypeAlias = Annotated[float, Field(ge=-100, le=100)]

# By the end of its tag, the family of a morphological feature that is not in "morph".
_APART = {"moran_i": "autocorrelation", "geary_c": "autocorrelation", "ombb": "enclosures", "mvee": "enclosures"}


class Processing(Settings):
    """IBSI's processing chain for one modality."""

    check_units: bool = False
    """Refuse a CT that is not in HU, or a PET that is not in SUV."""
    spacing_mm: tuple[NonNegativeFloat, ...] = ()
    """Voxel size from right to left, front to back and foot to head. 0 keeps the scan's own, and [] all three."""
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
    ivh_binning: Literal["width", "count", "none"] = "count"
    """For the intensity-volume histogram: a fixed width, a fixed count, or none (whole numbers, such as HU)."""
    ivh_bin_width: PositiveFloat = 0.1
    """For a fixed width."""
    ivh_bin_count: BinCount = 1000
    """For a fixed count."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.spacing_mm) not in (0, 3):
            raise ValueError("spacing_mm needs three values, or none")
        if not self.range[0] < self.range[1]:
            raise ValueError("range must go from low to high")
        return self


class Outline(Settings):
    """Which region to measure, about the contour."""

    margin_mm: Distance = 0.0
    """Grow the region by this distance; a negative one shrinks it."""
    ring_mm: tuple[Distance, ...] = ()
    """Measure the ring between two distances from the contour instead, such as [0, 5], or [-2, 2] for its rim."""

    @model_validator(mode="after")
    def _one_region(self) -> Self:
        if self.ring_mm and (len(self.ring_mm) != 2 or self.ring_mm[0] >= self.ring_mm[1] or self.margin_mm):
            raise ValueError("a ring needs two distances, the inner one first, and no margin")
        return self

    @property
    def between_mm(self) -> tuple[float, float] | None:
        inner, outer = self.ring_mm or (-math.inf, self.margin_mm)
        return (inner, outer) if self.ring_mm or self.margin_mm else None


class FeatureSettings(Outline):
    """Which features to compute, and how each modality is prepared for them."""

    families: tuple[Family, ...] = Field(
        ("morph", "loc", "stat", "ih", "ivh", "cm", "rlm", "szm", "dzm", "ngt", "ngl"), min_length=1
    )
    """morph: morphology; loc: local intensity; stat: statistics; ih: histogram; ivh: intensity-volume histogram;
    cm: co-occurrence; rlm: run length; szm: size zone; dzm: distance zone; ngt: NGTDM; ngl: NGLDM. Also
    autocorrelation: Moran's I and Geary's C; enclosures: the smallest box and ellipsoid; axial: the largest section."""
    aggregations: tuple[Aggregation, ...] = Field(("3D_avg",), min_length=1)
    """2D: by axial slice; 2_5D: the slices' matrices merged; 3D. For cm and rlm, _avg averages each feature over
    the directions, and _comb merges their matrices first."""
    distances: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field((1,), min_length=1)
    """Co-occurrence distances in voxels. With several, the columns end in _d1, _d2 and so on."""
    neighbourhood: int = Field(1, ge=1, le=5)
    """For ngt and ngl: neighbours lie within this many voxels along each axis."""
    coarseness: int = Field(0, ge=0, le=1000)
    """For ngl: a neighbour is dependent within this many grey levels."""
    only: tuple[str, ...] = ()
    """Narrows a family to the features named here, as in "stat_mean" or "cm_contrast"."""
    ct: Processing = Processing()
    """The ct column."""
    pet: Processing = Processing()
    """The pet column."""
    image: Processing = Processing()
    """The image column: MR, or any other modality."""
    filters: tuple[AnyFilter, ...] = Field((), max_length=200, examples=['# kind = "log"\n# sigma_mm = 1.5'])
    """Filtered images, each under [[filters]] with a kind: mean, log, laws, gabor, wavelet or simoncelli.
    In a model's settings they are under [[features.filters]], and none is filters = []."""

    @field_validator("only")
    @classmethod
    def _known(cls, tags: tuple[str, ...]) -> tuple[str, ...]:
        for tag in tags:
            if tag not in catalogue() and tag not in EXTRAS:
                kin = [known for known in (*catalogue(), *EXTRAS) if known.startswith(tag.partition("_")[0] + "_")]
                raise ValueError(f"{tag!r} is not a feature's tag, such as {listed(kin or ['cm_contrast'], 30)}")
        return tags

    @field_validator("filters")
    @classmethod
    def _told_apart(cls, filters: tuple[AnyFilter, ...]) -> tuple[AnyFilter, ...]:
        for label, count in Counter(each.label for each in filters).items():
            if count > 1:
                raise ValueError(f"{count} would have columns that start with {label!r}; give each a name")
        return filters

    @model_validator(mode="after")
    def _computed(self) -> Self:
        families = {*self.families, *(family for each in self.filters for family in each.families)}
        for tag in self.only:
            family = next((own for end, own in _APART.items() if tag.endswith(end)), tag.partition("_")[0])
            if family not in families:
                raise ValueError(f"only names {tag!r}, so families must have {family!r}")
        return self

    def processing(self, modality: Modality) -> Processing:
        return getattr(self, modality)
