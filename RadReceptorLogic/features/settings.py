"""What a protocol file may hold: PyRadiomics' settings under its names and defaults, and our preparation steps."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, field_validator, model_validator

from RadReceptorLogic.features.names import DEFAULT_FEATURES, OPTIONAL_FEATURES, RETIRED_FEATURES

ImageType = Literal[
    "Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D", "LBP3D"
]
Interpolator = Literal[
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
]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Sigma = Annotated[StrictInt | float, Field(ge=0.01, le=1000)]
"""A whole number stays one, since 3 and 3.0 give different feature names."""
Spacing = Annotated[float, Field(ge=0, le=1000)]


class WrongEntry(ValueError):
    """A validator's complaint about one entry within its section."""

    def __init__(self, message: str, *within: str | int) -> None:
        super().__init__(message)
        self.within = within


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            return {} if section is None else section
        # An empty interpolator is PyRadiomics' way to switch resampling off.
        return {key: value for key, value in section.items() if value is not None or key == "interpolator"}


class Preparation(_Section):
    orientation: Literal["LPS", "slices"] | None = None
    castToFloat: StrictBool = False
    biasField: Literal["N4"] | None = None
    adcUnits: StrictBool = False


class ExtractionSettings(_Section):
    minimumROIDimensions: int = Field(default=2, ge=1, le=3)
    minimumROISize: Count | None = None
    geometryTolerance: Positive | None = None
    correctMask: bool = False
    additionalInfo: bool = True
    label: Count = 1
    label_channel: int = Field(default=0, ge=0)
    binWidth: Positive = 25.0
    binCount: Count | None = None
    normalize: bool = False
    normalizeScale: Positive = 1.0
    removeOutliers: Positive | None = None
    resampledPixelSpacing: tuple[Spacing, Spacing, Spacing] | None = None
    interpolator: Interpolator | Annotated[int, Field(ge=1, le=10)] | None = "sitkBSpline"
    padDistance: int = Field(default=5, ge=0, le=10_000)
    preCrop: bool = False
    distances: tuple[Annotated[int, Field(ge=1, le=10)], ...] = Field(default=(1,), min_length=1, max_length=10)
    force2D: bool = False
    force2Ddimension: int = Field(default=0, ge=0, le=2)
    resegmentRange: tuple[float, ...] | None = Field(default=None, min_length=1, max_length=2)
    resegmentMode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegmentShape: bool = False
    sigma: tuple[Sigma, ...] = Field(default=(), max_length=50)
    start_level: int = Field(default=0, ge=0, le=10)
    level: int = Field(default=1, ge=1, le=10)
    wavelet: str = "coif1"
    gradientUseSpacing: bool = True
    lbp2DRadius: Positive = 1.0
    lbp2DSamples: int = Field(default=8, ge=1, le=64)
    lbp2DMethod: Literal["default", "ror", "uniform", "var"] = "uniform"
    lbp3DLevels: int = Field(default=2, ge=1, le=10)
    lbp3DIcosphereRadius: Positive = 1.0
    lbp3DIcosphereSubdivision: int = Field(default=1, ge=0, le=4)
    voxelArrayShift: int = Field(default=0, ge=-(10**12), le=10**12)
    symmetricalGLCM: bool = True
    weightingNorm: Literal["euclidean", "manhattan", "infinity", "no_weighting"] | None = None
    gldm_a: int = Field(default=0, ge=0, le=10**6)

    @field_validator("wavelet")
    @classmethod
    def _known_wavelet(cls, name: str) -> str:
        import pywt

        if name not in pywt.wavelist(kind="discrete"):
            raise ValueError("should be one of PyWavelets' discrete wavelets, such as coif1")
        return name

    @property
    def chooses_label(self) -> bool:
        """Tell whether the protocol itself names the lesion to measure."""
        return bool(self.model_fields_set & {"label", "label_channel"})

    @property
    def texture_axes(self) -> tuple[int, ...]:
        """List the array axes along which texture is read and wavelets run, in PyRadiomics' order."""
        return tuple(axis for axis in (2, 1, 0) if not (self.force2D and axis == self.force2Ddimension))


class VoxelSettings(_Section):
    kernelRadius: int = Field(default=1, ge=1, le=10)
    maskedKernel: bool = True
    initValue: float = Field(default=0.0, allow_inf_nan=True, exclude=True)
    """This is accepted but has no effect, because our maps are NaN outside the lesion."""
    voxelBatch: Count | None = None


class ProtocolFile(_Section):
    preparation: Preparation = Field(default_factory=Preparation)
    setting: ExtractionSettings = Field(default_factory=ExtractionSettings)
    voxelSetting: VoxelSettings = Field(default_factory=VoxelSettings)
    imageType: dict[ImageType, ExtractionSettings] = {}
    featureClass: dict[str, Annotated[list[str], Field(max_length=100)] | None] = Field(default={}, max_length=100)

    @field_validator("featureClass")
    @classmethod
    def _known_features(cls, families: dict[str, list[str] | None]) -> dict[str, list[str] | None]:
        for family, features in families.items():
            if family not in DEFAULT_FEATURES:
                raise WrongEntry(f"{family[:40]!r} is none of {', '.join(DEFAULT_FEATURES)}", family)
            known = DEFAULT_FEATURES[family] + OPTIONAL_FEATURES.get(family, ()) + RETIRED_FEATURES.get(family, ())
            for index, feature in enumerate(features or ()):
                if feature not in known:
                    raise WrongEntry(f"{family} has no feature {feature[:40]!r}", family, index)
        return families
