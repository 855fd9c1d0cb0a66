"""PyRadiomics' parameter file, under its own keys."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from radlore.core.errors import DataError, listed
from radlore.core.settings import Settings
from radlore.radiomics.filters.settings import Level, WaveletName
from radlore.radiomics.limits import MAX_GREY_LEVELS
from radlore.radiomics.pyradiomics.names import CLASSES, tags
from radlore.radiomics.settings import Outline

IMAGE_TYPES = ("Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")

Interpolator: TypeAlias = Literal[
    "sitkNearestNeighbor",
    "sitkLinear",
    "sitkBSpline",
    "sitkGaussian",
    "sitkLabelGaussian",
    "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc",
    "sitkWelchWindowedSinc",
    "sitkLanczosWindowedSinc",
    "sitkBlackmanWindowedSinc",
    "none",
]


class ImageSetting(Settings):
    """The settings that an image type can have its own values of."""

    binWidth: PositiveFloat = 25.0
    """Of the grey levels, which start at a multiple of it."""
    binCount: int = Field(0, ge=0, le=MAX_GREY_LEVELS)
    """A fixed number of grey levels instead. 0 uses the width."""
    force2D: bool = False
    """Texture and wavelets stay within slices."""
    force2Ddimension: Literal[0, 1, 2] = 0
    """The axis across those slices: 0 is the file's z, 1 its y and 2 its x."""
    distances: tuple[Annotated[int, Field(ge=1, le=5)], ...] = Field((1,), min_length=1)
    """Of the neighbours for glcm, gldm and ngtdm, in voxels."""
    weightingNorm: Literal["none", "no_weighting", "manhattan", "euclidean", "infinity"] = "none"
    """How to merge the directions of glcm and glrlm. "none" averages their features."""
    symmetricalGLCM: Literal[True] = True
    """Only true is offered."""
    gldm_a: int = Field(0, ge=0, le=1000)
    """A neighbour is dependent within this many grey levels."""
    voxelArrayShift: float = 0.0
    """Added to intensities for Energy, TotalEnergy and RootMeanSquared."""
    sigma: tuple[PositiveInt | PositiveFloat, ...] = Field((), max_length=50)
    """For LoG, in mm."""
    wavelet: WaveletName = "coif1"
    """For Wavelet."""
    level: Level = 1
    """How many levels of the wavelet."""
    start_level: int = Field(0, ge=0, le=6)
    """How many levels to skip first."""
    gradientUseSpacing: bool = True
    """For Gradient: per mm, or else per voxel."""

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return {} if values is None else values
        return cls.filled(values)

    @classmethod
    def filled(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        defaults = {name: field.default for name, field in cls.model_fields.items()} | {"interpolator": "none"}
        return {name: defaults.get(name) if value is None else value for name, value in values.items()}


class Setting(ImageSetting):
    label: PositiveInt = 1
    """The value in a label image, for rows with no roi or Label."""
    label_channel: Literal[0] = 0
    """Only 0 is offered. Name a layered segmentation's segment in the roi column."""
    normalize: bool = False
    """Give the whole image a mean of 0 and a standard deviation of 1."""
    normalizeScale: PositiveFloat = 1.0
    """Then multiply it by this."""
    removeOutliers: NonNegativeFloat = 0.0
    """But first clip it at this many standard deviations. 0 clips nothing."""
    resampledPixelSpacing: tuple[NonNegativeFloat, ...] = ()
    """Along the file's x, y and z, in mm. 0 keeps that axis, and [] all three."""
    interpolator: Interpolator = "sitkBSpline"
    """For the image. "none" turns resampling off."""
    padDistance: int = Field(5, ge=0, le=1000)
    """The voxels kept round the region by resampling and preCrop. Filters see no further."""
    preCrop: bool = False
    """Crop to the region before filtering, where there is no resampling."""
    resegmentRange: tuple[float, ...] = Field((), max_length=2)
    """The least intensity to keep, or the least and the most."""
    resegmentMode: Literal["absolute", "relative", "sigma"] = "absolute"
    """The range is in intensities, shares of the maximum, or standard deviations from the mean."""
    resegmentShape: bool = False
    """Measure shape on the re-segmented mask too."""
    minimumROIDimensions: Literal[1, 2, 3] = 2
    """Refuse a region that extends along fewer axes."""
    minimumROISize: int = Field(0, ge=0)
    """Refuse a region of this many voxels or fewer."""
    correctMask: bool = False
    """No effect: a mask is always matched to its image in millimetres."""
    geometryTolerance: NonNegativeFloat = 0.0
    """No effect, for the same reason."""
    additionalInfo: bool = True
    """No effect: there are no diagnostics columns."""

    @field_validator("interpolator", mode="before")
    @classmethod
    def _by_number(cls, given: Any) -> Any:
        if type(given) is not int:
            return given
        import SimpleITK as sitk

        return next((name for name in get_args(Interpolator) if getattr(sitk, name, None) == given), given)

    @field_validator("resampledPixelSpacing")
    @classmethod
    def _three_axes(cls, spacing: tuple[float, ...]) -> tuple[float, ...]:
        if len(spacing) not in (0, 3):
            raise ValueError("it needs three values, or none")
        return spacing


class Parameters(Outline):
    """PyRadiomics' settings. Its column names and values follow from them."""

    imageType: dict[str, dict[str, Any]] = Field({})
    """Original, Wavelet, LoG, Square, SquareRoot, Logarithm, Exponential or Gradient, each with any settings of its
    own, as in {Original = {}, LoG = {sigma = [1.0, 3.0]}}. {} takes Original alone."""
    featureClass: dict[str, tuple[str, ...]] = Field({})
    """firstorder, glcm, gldm, glrlm, glszm, ngtdm, shape or shape2D, each with the features to keep or [] for all,
    as in {shape = [], glcm = ["Contrast"]}. {} takes every class."""
    setting: Setting = Setting()
    """As in PyRadiomics."""

    @model_validator(mode="before")
    @classmethod
    def _segment_based(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and "voxelSetting" in values:
            raise ValueError("voxelSetting is not offered: radlore computes features of regions, not maps of them")
        return values

    @field_validator("imageType", "featureClass", mode="before")
    @classmethod
    def _empty_means_all(cls, given: Any, info: Any) -> Any:
        images = info.field_name == "imageType"
        if given and not isinstance(given, Mapping):
            return given
        found = {name: value or ({} if images else ()) for name, value in (given or {}).items()}
        for name in found:
            if name not in (known := IMAGE_TYPES if images else CLASSES):
                raise ValueError(f"{name} is not offered, only {listed(known)}")
        return {name: ImageSetting.filled(own) if isinstance(own, Mapping) else own for name, own in found.items()}

    @model_validator(mode="after")
    def _known_features(self) -> Self:
        for name, features in self.featureClass.items():
            if unknown := [feature for feature in features if feature not in tags(name)]:
                raise ValueError(f"{name} has no feature {unknown[0]}, only {listed(CLASSES[name], 30)}")
        if "LoG" in self.images and not self.images["LoG"].sigma:
            raise ValueError("LoG needs sigma, as in sigma: [1.0, 3.0]")
        if not self.classes:
            raise ValueError("shape2D needs force2D")
        return self

    @cached_property
    def images(self) -> dict[str, ImageSetting]:
        shared = ImageSetting(**self.setting.model_dump(include=set(ImageSetting.model_fields)))
        images = {}
        for name, own in (self.imageType or {"Original": {}}).items():
            try:
                images[name] = shared.changed(**own)
            except DataError as error:
                raise ValueError(f"under {name}, {str(error).removesuffix('.')}") from None
        return images

    @cached_property
    def classes(self) -> dict[str, dict[str, str]]:
        """For each class to compute, its chosen features and what they are called here."""
        return {
            name: {feature: tags(name)[feature] for feature in features or CLASSES[name]}
            for name, features in (self.featureClass or dict.fromkeys(CLASSES, ())).items()
            if name != "shape2D" or self.setting.force2D
        }
