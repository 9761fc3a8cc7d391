"""PyRadiomics' feature names, in its order, known here so that protocols can be read without it."""


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DEFAULT_FEATURES = {
    "shape": _names("""
        Elongation Flatness LeastAxisLength MajorAxisLength Maximum2DDiameterColumn Maximum2DDiameterRow
        Maximum2DDiameterSlice Maximum3DDiameter MeshVolume MinorAxisLength Sphericity SurfaceArea SurfaceVolumeRatio
        VoxelVolume"""),
    "shape2D": _names("""
        Elongation MajorAxisLength MaximumDiameter MeshSurface MinorAxisLength Perimeter PerimeterSurfaceRatio
        PixelSurface Sphericity"""),
    "firstorder": _names("""
        10Percentile 90Percentile Energy Entropy InterquartileRange Kurtosis Maximum MeanAbsoluteDeviation Mean Median
        Minimum Range RobustMeanAbsoluteDeviation RootMeanSquared Skewness TotalEnergy Uniformity Variance"""),
    "glcm": _names("""
        Autocorrelation ClusterProminence ClusterShade ClusterTendency Contrast Correlation DifferenceAverage
        DifferenceEntropy DifferenceVariance Id Idm Idmn Idn Imc1 Imc2 InverseVariance JointAverage JointEnergy
        JointEntropy MCC MaximumProbability SumAverage SumEntropy SumSquares"""),
    "gldm": _names("""
        DependenceEntropy DependenceNonUniformity DependenceNonUniformityNormalized DependenceVariance
        GrayLevelNonUniformity GrayLevelVariance HighGrayLevelEmphasis LargeDependenceEmphasis
        LargeDependenceHighGrayLevelEmphasis LargeDependenceLowGrayLevelEmphasis LowGrayLevelEmphasis
        SmallDependenceEmphasis SmallDependenceHighGrayLevelEmphasis SmallDependenceLowGrayLevelEmphasis"""),
    "glrlm": _names("""
        GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance HighGrayLevelRunEmphasis
        LongRunEmphasis LongRunHighGrayLevelEmphasis LongRunLowGrayLevelEmphasis LowGrayLevelRunEmphasis RunEntropy
        RunLengthNonUniformity RunLengthNonUniformityNormalized RunPercentage RunVariance ShortRunEmphasis
        ShortRunHighGrayLevelEmphasis ShortRunLowGrayLevelEmphasis"""),
    "glszm": _names("""
        GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance HighGrayLevelZoneEmphasis
        LargeAreaEmphasis LargeAreaHighGrayLevelEmphasis LargeAreaLowGrayLevelEmphasis LowGrayLevelZoneEmphasis
        SizeZoneNonUniformity SizeZoneNonUniformityNormalized SmallAreaEmphasis SmallAreaHighGrayLevelEmphasis
        SmallAreaLowGrayLevelEmphasis ZoneEntropy ZonePercentage ZoneVariance"""),
    "ngtdm": _names("Busyness Coarseness Complexity Contrast Strength"),
}
SHAPE_FAMILIES = ("shape", "shape2D")

OPTIONAL_FEATURES = {
    "shape": _names("Compactness1 Compactness2 SphericalDisproportion"),
    "shape2D": _names("SphericalDisproportion"),
    "firstorder": _names("StandardDeviation"),
}
"""These are computed only when a protocol names them."""

RETIRED_FEATURES = {
    "glcm": _names("Dissimilarity Homogeneity1 Homogeneity2 SumVariance"),
    "gldm": _names("DependencePercentage GrayLevelNonUniformityNormalized"),
}
"""A parameter file may name these, but PyRadiomics gives them no value."""


def family_of(name: str) -> str:
    """Return the family in a full name, such as glcm in ``wavelet-LLH_glcm_Idn``."""
    return name.split("_")[1]


def needs_contrast(name: str) -> bool:
    """Tell whether a feature is a mere convention in a lesion of one grey level."""
    _, family, feature = name.split("_")
    if family == "firstorder":
        return feature in ("Entropy", "Uniformity", "Skewness", "Kurtosis")
    return family not in SHAPE_FAMILIES
