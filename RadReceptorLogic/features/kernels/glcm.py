"""Grey level co-occurrence features (Haralick et al. 1973): which levels lie next to each other."""

import math

import numpy as np

from RadReceptorLogic.features.kernels.compiling import averaged, kernel, record_type, summing_kernel
from RadReceptorLogic.features.kernels.lattice import Lattice, Levels
from RadReceptorLogic.features.names import DEFAULT_FEATURES

_NAMES = DEFAULT_FEATURES["glcm"]
_RECORD = record_type(_NAMES)
_EPSILON = 2.0**-52


def features(levels: Levels, with_mcc: bool) -> dict[str, float]:
    """The mean over one matrix for each direction."""
    return _over_matrices(levels, levels.lattice.pair_steps.reshape(-1, 1), with_mcc)


def summed_features(levels: np.ndarray) -> dict[str, float]:
    """The features of one matrix that sums 13 directions, for a 3D array with 0 outside and levels from 1 inside.

    Empty if no two voxels touch. Entropies are in bits.
    """
    lattice = Lattice(levels > 0)
    on_lattice = Levels(lattice, np.pad(levels, 1).astype(np.uint16, order="C").ravel(), int(levels.max()))
    return _over_matrices(on_lattice, lattice.pair_steps.reshape(1, -1), True) if len(lattice.pair_steps) else {}


def _over_matrices(levels: Levels, steps_by_matrix: np.ndarray, with_mcc: bool) -> dict[str, float]:
    records = np.zeros(len(steps_by_matrix), _RECORD)
    _measure(levels.grid, levels.lattice.voxels, levels.top, steps_by_matrix, with_mcc, records)
    return averaged(records, _NAMES)


@kernel
def _measure(
    grid: np.ndarray, voxels: np.ndarray, top: int, steps_by_matrix: np.ndarray, with_mcc: bool, records: np.ndarray
) -> None:
    lowest = top
    for voxel in voxels:
        lowest = min(lowest, grid[voxel])
    for n in range(len(records)):
        # Pairs that leave the lesion are counted too, in column 0, which is quicker than testing for them.
        pairs = np.zeros((top + 1, top + 1), np.uint32)
        for step in steps_by_matrix[n]:
            for voxel in voxels:
                pairs[grid[voxel], grid[voxel + step]] += 1
        marginal = _formulas(pairs, records[n])
        if with_mcc:
            records[n].MCC = _maximal_correlation(pairs, marginal) if lowest < top else 1.0


@kernel
def _formulas(pairs: np.ndarray, f: np.void) -> np.ndarray:
    """Fill in the features of the symmetric matrix p(i, j), and return its marginal distribution."""
    top, total = len(pairs) - 1, 0
    for i in range(1, top + 1):
        for j in range(1, top + 1):
            total += 2 * pairs[np.uint64(i), np.uint64(j)]

    marginal, p_sum, p_difference = np.zeros(top + 1), np.zeros(2 * top + 1), np.zeros(top)
    joint_energy = joint_entropy = largest = autocorrelation = 0.0
    for i in range(1, top + 1):
        for j in range(1, i + 1):
            count = pairs[np.uint64(i), np.uint64(j)] + pairs[np.uint64(j), np.uint64(i)]
            if count:
                p = count / total
                both = p if i == j else 2 * p
                marginal[i] += both / 2
                marginal[j] += both / 2
                p_sum[i + j] += both
                p_difference[i - j] += both
                autocorrelation += both * i * j
                joint_energy += both * p
                joint_entropy -= both * math.log2(p)
                largest = max(largest, p)
    f.Autocorrelation = autocorrelation
    f.JointEnergy = joint_energy
    f.JointEntropy = joint_entropy
    f.MaximumProbability = largest

    f.JointAverage, f.SumSquares, marginal_entropy = _summary(marginal)
    f.SumAverage, f.ClusterTendency, f.SumEntropy = _summary(p_sum)
    f.DifferenceAverage, f.DifferenceVariance, f.DifferenceEntropy = _summary(p_difference)
    for k in range(2, 2 * top + 1):
        offset = k - f.SumAverage
        f.ClusterShade += p_sum[k] * offset * offset * offset
        f.ClusterProminence += p_sum[k] * offset * offset * offset * offset
    for k in range(top):
        p = p_difference[k]
        f.Contrast += p * k * k
        f.Id += p / (1 + k)
        f.Idm += p / (1 + k * k)
        f.Idmn += p / (1 + k * k / (top * top))
        f.Idn += p / (1 + k / top)
        f.InverseVariance += p / (k * k) if k else 0.0

    # The variance of i + j, less that of i - j, is four times the covariance.
    f.Correlation = (f.ClusterTendency - f.Contrast) / (4 * f.SumSquares) if f.SumSquares else 1.0
    information = 2 * marginal_entropy - joint_entropy
    if information > 1e-14:
        f.Imc1 = -information / marginal_entropy
        f.Imc2 = math.sqrt(1 - math.exp(-2 * information))
    return marginal


@kernel
def _summary(p: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy of a distribution over 0, 1, 2 and so on."""
    mean = variance = entropy = 0.0
    for k in range(len(p)):
        mean += k * p[k]
    for k in range(len(p)):
        if p[k]:
            variance += p[k] * (k - mean) * (k - mean)
            entropy -= p[k] * math.log2(p[k])
    return mean, variance, entropy


@summing_kernel
def _maximal_correlation(pairs: np.ndarray, marginal: np.ndarray) -> float:
    """The second largest absolute eigenvalue of p(i, j) / sqrt(p(i) p(j)).

    The largest is 1, with the eigenvector sqrt(p(i)), and is subtracted. PyRadiomics' guard against division by zero
    shows in the sixth digit for rare levels of large lesions, so it is kept.
    """
    used, size, total = np.zeros(len(marginal), np.uint32), 0, 0.0
    for level in range(1, len(marginal)):
        used[size] = level
        size += marginal[level] > 0
    matrix, shares = np.zeros((size, size)), np.zeros(size)
    for i in range(size):
        shares[i] = marginal[used[i]]
        for j in range(size):
            matrix[i, j] = pairs[used[i], used[j]] + pairs[used[j], used[i]]
            total += matrix[i, j]
    for i in range(size):
        for j in range(size):
            independent = shares[i] * shares[j]
            matrix[i, j] = (matrix[i, j] / total - independent) / math.sqrt(independent + _EPSILON)
    return _largest_absolute_eigenvalue(matrix)


@summing_kernel
def _largest_absolute_eigenvalue(matrix: np.ndarray) -> float:
    """Lanczos' method on the square of a symmetric matrix, until the estimate stands still."""
    size = len(matrix)
    basis, diagonal, beside = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    vector, halfway = np.zeros(size), np.zeros(size)
    for i in range(size):
        vector[i] = (i + 1) * (i + 1) * 0.6180339887498949 % 1 + 0.5  # Irregular, so as to hold every eigenvector.
    length, estimate = math.sqrt(_dot(vector, vector)), 0.0
    for step in range(size):
        for i in range(size):
            basis[step, i] = vector[i] / length
        _multiply(matrix, basis[step], halfway)
        _multiply(matrix, halfway, vector)
        diagonal[step] = _dot(halfway, halfway)
        for earlier in range(step, -1, -1):
            overlap = _dot(basis[earlier], vector)
            for i in range(size):
                vector[i] -= overlap * basis[earlier, i]
        length = beside[step] = math.sqrt(_dot(vector, vector))
        exhausted = step == size - 1 or length <= 1e-9 * estimate + 1e-30
        if exhausted or step % 2 == 0:
            previous, estimate = estimate, _largest_tridiagonal_eigenvalue(diagonal[: step + 1], beside)
            if exhausted or estimate - previous <= 1e-13 * estimate:
                break
    return math.sqrt(max(estimate, 0.0))


@summing_kernel
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


@summing_kernel
def _multiply(matrix: np.ndarray, vector: np.ndarray, product: np.ndarray) -> None:
    for i in range(len(vector)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total


@kernel
def _largest_tridiagonal_eigenvalue(diagonal: np.ndarray, beside: np.ndarray) -> float:
    """Laguerre's method on the characteristic polynomial, which from above its roots falls straight to the largest."""
    size, x = len(diagonal), 0.0
    for i in range(size):
        x = max(x, (diagonal[i] + beside[i] + (beside[i - 1] if i else 0.0)) * (1 + 1e-9))
    for _ in range(100):
        # The polynomial is the product of the pivots; first and second are the derivatives of its logarithm.
        inverse = slope = bend = first = second = 0.0
        for i in range(size):
            coupling = beside[i - 1] * beside[i - 1] * inverse if i else 0.0
            pivot = x - diagonal[i] - coupling
            if pivot <= 0:
                return x
            inverse = 1 / pivot
            slope, bend = (1 + coupling * slope) * inverse, coupling * (bend - 2 * slope * slope) * inverse
            first += slope
            second += slope * slope - bend
        fall = size / (first + math.sqrt(max((size - 1) * (size * second - first * first), 0.0)))
        x -= fall
        if fall <= 1e-15 * x:
            break
    return x
