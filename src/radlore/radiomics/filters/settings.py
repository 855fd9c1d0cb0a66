"""What each filter can be told."""

import math
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from radlore.core.settings import Settings
from radlore.radiomics.limits import MAX_GREY_LEVELS


def _known_wavelet(name: str) -> str:
    import pywt

    if name not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"{name!r} is not a discrete wavelet, such as haar, db3 or coif1")
    return name


BinCount: TypeAlias = Annotated[int, Field(ge=2, le=MAX_GREY_LEVELS)]
WaveletName: TypeAlias = Annotated[str, AfterValidator(_known_wavelet)]
Level: TypeAlias = Annotated[int, Field(ge=1, le=6)]
Padding: TypeAlias = Literal["mirror", "nearest", "periodic", "constant"]
Pooling: TypeAlias = Literal["none", "max", "mean", "min"]
FilteredFamily: TypeAlias = Literal["stat", "ih", "ivh", "cm", "rlm", "szm", "dzm", "ngt", "ngl"]


class Filter(Settings):
    kind: str
    name: str = Field("", pattern="^([A-Za-z][A-Za-z0-9_.]{0,39})?$")
    """Starts the columns' names. "" makes one from the kind and its main values."""
    families: tuple[FilteredFamily, ...] = ()
    """The families to compute on the response. [] takes the image's, without those of shape and place."""
    by_slice: bool = False
    """Filter each axial slice alone (IBSI's 2D)."""
    padding: Padding = "mirror"
    """What lies past the scan's edge: mirror, nearest, periodic or constant."""
    padding_value: float = 0.0
    """The constant."""
    binning: Literal["count", "width"] = "count"
    """Grey levels of the response: a fixed count, as IBSI advises, or a fixed width."""
    bin_count: BinCount = 32
    """For a fixed count."""
    bin_width: PositiveFloat = 25.0
    """For a fixed width."""

    @property
    def axes(self) -> int:
        return 2 if self.by_slice else 3

    @property
    def label(self) -> str:
        return self.name or self._label()

    def _label(self) -> str:
        raise NotImplementedError


class _Steerable(Filter):
    riesz: tuple[Annotated[int, Field(ge=0, le=4)], ...] = ()
    """The orders of a Riesz transform along x, y and, unless by slice, z. [] applies none."""

    @model_validator(mode="after")
    def _an_order_per_axis(self) -> Self:
        if self.riesz and (len(self.riesz) != self.axes or not any(self.riesz)):
            raise ValueError(f"riesz needs {self.axes} orders that are not all 0")
        return self

    def _riesz_label(self) -> str:
        return "_riesz" + "".join(map(str, self.riesz)) if self.riesz else ""


class Mean(Filter):
    kind: Literal["mean"] = "mean"
    """The mean over a cube."""
    support: int = Field(5, ge=1)
    """The cube's side in voxels; an odd number."""

    @model_validator(mode="after")
    def _odd(self) -> Self:
        if self.support % 2 == 0:
            raise ValueError("support must be odd")
        return self

    def _label(self) -> str:
        return f"mean_{self.support}"


class LaplacianOfGaussian(_Steerable):
    kind: Literal["log"] = "log"
    """The Laplacian of a Gaussian."""
    sigma_mm: PositiveFloat
    """The Gaussian's standard deviation."""
    cutoff: PositiveFloat = 4.0
    """Where the kernel ends, in standard deviations."""

    def _label(self) -> str:
        return f"log_{self.sigma_mm:g}mm{self._riesz_label()}"


class Laws(Filter):
    kind: Literal["laws"] = "laws"
    """Laws' texture kernels."""
    kernels: str = Field(pattern="^([LES][35]|[WR]5){2,3}$")
    """One per axis, as in "L5E5E5": L3, L5, E3, E5, S3, S5, W5 or R5."""
    rotations: Pooling = "none"
    """For rotation invariance, how to pool the right-angle rotations: none, max, mean or min."""
    energy_distance: int = Field(0, ge=0)
    """Average the absolute response over this many voxels each way. 0 gives the response itself."""

    @model_validator(mode="after")
    def _a_kernel_per_axis(self) -> Self:
        if len(self.kernels) != 2 * self.axes:
            raise ValueError("kernels needs two kernels by slice, and otherwise three")
        return self

    def _label(self) -> str:
        return f"laws_{self.kernels}" + (f"_energy{self.energy_distance}" if self.energy_distance else "")


class Gabor(Filter):
    kind: Literal["gabor"] = "gabor"
    """The modulus of a 2D Gabor filter: in axial slices, or else averaged over the three planes."""
    sigma_mm: PositiveFloat
    """The envelope's standard deviation along the wave."""
    wavelength_mm: PositiveFloat
    """Of the wave."""
    gamma: PositiveFloat = 1.0
    """How many times narrower the envelope is across the wave."""
    angle_deg: float = 0.0
    """The wave's direction, from x towards y."""
    rotations: Pooling = "none"
    """For rotation invariance, how to pool over directions: none, max, mean or min."""
    step_deg: float = Field(22.5, ge=1, le=180)
    """Between those directions."""

    @property
    def angles(self) -> list[float]:
        """In radians. Opposite directions have the same modulus."""
        turn = 180 if math.isclose(180 / self.step_deg, round(180 / self.step_deg)) else 360
        count = 1 if self.rotations == "none" else math.ceil(turn / self.step_deg - 1e-6)
        return [math.radians(self.angle_deg + k * self.step_deg) for k in range(count)]

    def _label(self) -> str:
        return f"gabor_{self.sigma_mm:g}mm_{self.wavelength_mm:g}mm"


class Wavelet(Filter):
    kind: Literal["wavelet"] = "wavelet"
    """An undecimated separable wavelet."""
    wavelet: WaveletName = "coif1"
    """A discrete wavelet that PyWavelets knows."""
    level: Level = 1
    """Of the decomposition."""
    bands: tuple[Annotated[str, Field(pattern="^[LH]{2,3}$")], ...] = ()
    """Low or high along x, y and, unless by slice, z, as in "LLH". [] takes every distinct band."""
    rotations: Pooling = "none"
    """For rotation invariance, how to pool the right-angle rotations: none, max, mean or min."""

    @model_validator(mode="after")
    def _a_letter_per_axis(self) -> Self:
        if any(len(band) != self.axes for band in self.bands) or len(set(self.bands)) < len(self.bands):
            raise ValueError("bands need two letters by slice, otherwise three, and each is named once")
        return self

    def _label(self) -> str:
        return "wavelet" + (str(self.level) if self.level > 1 else "")


class Simoncelli(_Steerable):
    kind: Literal["simoncelli"] = "simoncelli"
    """A band of Simoncelli's isotropic wavelet."""
    padding: Padding = "periodic"
    """What lies past the scan's edge. IBSI's reference values are met with periodic."""
    level: Level = 1
    """Of the decomposition."""

    def _label(self) -> str:
        return f"simoncelli_{self.level}{self._riesz_label()}"


AnyFilter: TypeAlias = Annotated[
    Mean | LaplacianOfGaussian | Laws | Gabor | Wavelet | Simoncelli, Field(discriminator="kind")
]
