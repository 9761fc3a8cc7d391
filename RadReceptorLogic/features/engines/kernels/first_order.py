"""First-order features: the distribution of a lesion's values, wherever they lie."""

import math

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import Record, kernel, record_type, summing_kernel
from RadReceptorLogic.features.names import DEFAULT_FEATURES

NAMES = DEFAULT_FEATURES["firstorder"]
RECORD = record_type(NAMES)


@summing_kernel
def measure(ordered: np.ndarray, histogram: np.ndarray, mean: float, shift: float, voxel_mm3: float, f: Record) -> None:
    count = len(ordered)
    low, high = _percentile(ordered, 0.1), _percentile(ordered, 0.9)
    energy = absolute = second = third = fourth = middle_sum = middle_count = middle_absolute = 0.0
    for n in range(count):
        value = ordered[n]
        deviation = value - mean
        energy += (value + shift) * (value + shift)
        absolute += abs(deviation)
        second += deviation * deviation
        third += deviation * deviation * deviation
        fourth += deviation * deviation * deviation * deviation
        middle = np.float64((value >= low) & (value <= high))
        middle_sum += middle * value
        middle_count += middle
    for n in range(count):
        value = ordered[n]
        middle_absolute += np.float64((value >= low) & (value <= high)) * abs(value - middle_sum / middle_count)
    variance = second / count

    f["10Percentile"] = low
    f["90Percentile"] = high
    f.Energy = energy
    f.InterquartileRange = _percentile(ordered, 0.75) - _percentile(ordered, 0.25)
    f.Kurtosis = fourth / count / variance / variance if variance else 0.0
    f.Maximum = ordered[-1]
    f.MeanAbsoluteDeviation = absolute / count
    f.Mean = mean
    f.Median = _percentile(ordered, 0.5)
    f.Minimum = ordered[0]
    f.Range = ordered[-1] - ordered[0]
    f.RobustMeanAbsoluteDeviation = middle_absolute / middle_count
    f.RootMeanSquared = math.sqrt(energy / count)
    f.Skewness = third / count / variance / math.sqrt(variance) if variance else 0.0
    f.TotalEnergy = energy * voxel_mm3
    f.Variance = variance
    for at_level in histogram:
        if at_level:
            p = at_level / count
            f.Entropy -= p * math.log2(p)
            f.Uniformity += p * p


@kernel
def _percentile(ordered: np.ndarray, share: float) -> float:
    position = (len(ordered) - 1) * share
    below = int(position)
    lower, upper, part = ordered[below], ordered[min(below + 1, len(ordered) - 1)], position - below
    return lower + (upper - lower) * part if part < 0.5 else upper - (upper - lower) * (1 - part)
