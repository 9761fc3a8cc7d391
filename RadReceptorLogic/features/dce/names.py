"""The codes of the 36 University of Chicago DCE-MRI features, and what they stand for."""

CHICAGO_FEATURES = {
    "S1": "Lesion volume",
    "S2": "Effective diameter",
    "S3": "Surface area",
    "S4": "Volume of most enhancing voxels",
    "S5": "Maximum diameter",
    "G1": "Sphericity",
    "G2": "Irregularity",
    "G3": "Surface to volume ratio",
    "M1": "Margin sharpness",
    "M2": "Variance of margin sharpness",
    "M3": "Variance of radial gradient histogram",
    "T1": "Contrast",
    "T2": "Correlation",
    "T3": "Difference entropy",
    "T4": "Difference variance",
    "T5": "Energy",
    "T6": "Entropy",
    "T7": "Homogeneity",
    "T8": "Information measure of correlation 1",
    "T9": "Information measure of correlation 2",
    "T10": "Maximum correlation coefficient",
    "T11": "Sum average",
    "T12": "Sum entropy",
    "T13": "Sum variance",
    "T14": "Variance",
    "K1": "Maximum enhancement",
    "K2": "Time to peak",
    "K3": "Uptake rate",
    "K4": "Washout rate",
    "K5": "Curve shape index",
    "K6": "Enhancement at first post-contrast phase",
    "K7": "Signal enhancement ratio",
    "E1": "Maximum variance of enhancement",
    "E2": "Time to peak variance",
    "E3": "Variance increasing rate",
    "E4": "Variance decreasing rate",
}

Values = dict[str, float | str]
"""Each code has its value, or the reason why there is none."""


def reads_signal(code: str) -> bool:
    """Tell whether a feature depends on the DCE phases, and not on the outline alone."""
    return code[0] in "MTKE" or code == "S4"
