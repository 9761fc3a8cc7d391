"""Grey level co-occurrence features (Haralick et al. 1973): which levels lie next to each other."""

import math

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import Record, averaged, kernel, record_type, summing_kernel
from RadReceptorLogic.features.engines.kernels.lattice import Lattice
from RadReceptorLogic.features.names import DEFAULT_FEATURES

NAMES = DEFAULT_FEATURES["glcm"]
RECORD = record_type(NAMES)
_EPSILON = 2.0**-52


def summed_features(levels: np.ndarray) -> dict[str, float]:
    """Measure one matrix that sums 13 directions, for a 3D array with 0 outside and levels from 1 inside.

    Empty if no two voxels touch. Entropies are in bits.
    """
    lattice = Lattice(levels > 0)
    grid, records = np.pad(levels, 1).astype(np.uint16).ravel(), np.zeros(min(len(lattice.pair_steps), 1), RECORD)
    histogram = np.bincount(grid[lattice.voxels]).astype(np.uint32)
    measure(grid, lattice.voxels, histogram, lattice.pair_steps.reshape(1, len(lattice.pair_steps)), True, records)
    return averaged(records, NAMES)


@kernel
def measure(
    grid: np.ndarray, voxels: np.ndarray, histogram: np.ndarray, steps: np.ndarray, with_mcc: bool, records: np.ndarray
) -> None:
    """Each record gets the features of one matrix, which counts the pairs at one row of `steps`."""
    for n in range(len(records)):
        # Pairs that leave the lesion are counted too, in column 0, which is quicker than testing for them.
        pairs = np.zeros((len(histogram), len(histogram)), np.uint32)
        for step in steps[n]:
            ahead = grid[step:]
            for at in range(len(voxels)):
                pairs[grid[voxels[at]], ahead[voxels[at]]] += 1
        marginal = _formulas(pairs, records[n])
        if with_mcc:
            records[n].MCC = 1.0 if histogram[grid[voxels[0]]] == len(voxels) else _maximal_correlation(pairs, marginal)


@kernel
def _formulas(pairs: np.ndarray, f: Record) -> np.ndarray:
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
    """Return the mean, variance and entropy of a distribution over 0, 1, 2 and so on."""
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
    """Return the second largest absolute eigenvalue of p(i, j) / sqrt(p(i) p(j)).

    The largest is 1, with the eigenvector sqrt(p(i)), and is subtracted. PyRadiomics' guard against division by zero
    shows in the sixth digit for rare levels of large lesions, so it is kept.
    """
    used, size, total = np.zeros(len(marginal), np.uint32), 0, 0
    for level in range(1, len(marginal)):
        used[size] = level
        size += marginal[level] > 0
    padded = (size + 15) // 16 * 16  # Whole vector registers.
    matrix, shares = np.zeros((padded, padded)), np.zeros(padded)
    for i in range(size):
        shares[i] = marginal[used[i]]
        for j in range(size):
            count = pairs[used[i], used[j]] + pairs[used[j], used[i]]
            matrix[i, j] = count
            total += count
    for i in range(size):
        for j in range(padded):
            independent = shares[i] * shares[j]
            matrix[i, j] = (matrix[i, j] * (1 / total) - independent) / math.sqrt(independent + _EPSILON)
    return _largest_absolute_eigenvalue(matrix, size)


@summing_kernel
def _largest_absolute_eigenvalue(matrix: np.ndarray, size: int) -> float:
    """Run Lanczos' method on the square of a symmetric matrix.

    It goes on well after the estimate stands still, since a slightly larger eigenvalue can be slow to show.
    """
    diagonal, beside, work = np.zeros(4 * size), np.zeros(4 * size), np.zeros((4, len(matrix)))
    earlier, vector, halfway, following = work[0], work[1], work[2], work[3]
    for i in range(size):
        irregular = (i + 1) * (i + 1) * 0.6180339887498949  # So that the start holds some of every eigenvector.
        following[i] = irregular - int(irregular) + 0.5
    length, estimate = math.sqrt(_squared_length(following)), 0.0
    for step in range(len(diagonal)):
        for i in range(len(vector)):
            earlier[i], vector[i] = vector[i], following[i] * (1 / length)
        _multiply(matrix, size, vector, halfway)
        _multiply(matrix, size, halfway, following)
        along = diagonal[step] = _squared_length(halfway)
        for i in range(len(vector)):
            following[i] -= along * vector[i] + length * earlier[i]
        length = beside[step] = math.sqrt(_squared_length(following))
        exhausted = length <= 1e-10 * along + 1e-30
        if exhausted or step == len(diagonal) - 1 or (step >= 8 and step % 2 == 0):
            estimate = _largest_tridiagonal_eigenvalue(diagonal, beside, step + 1)
            if exhausted or _residual(diagonal, beside, step + 1, estimate) <= 1e-10 * estimate:
                break
    return math.sqrt(max(estimate, 0.0))


@summing_kernel
def _squared_length(vector: np.ndarray) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    return total


@summing_kernel
def _multiply(matrix: np.ndarray, size: int, vector: np.ndarray, product: np.ndarray) -> None:
    """Multiply four rows at a time, which share each load of the vector."""
    for block in range((size + 3) // 4):
        i, a, b, c, d = 4 * block, 0.0, 0.0, 0.0, 0.0
        for j in range(len(vector)):
            a += matrix[i, j] * vector[j]
            b += matrix[i + 1, j] * vector[j]
            c += matrix[i + 2, j] * vector[j]
            d += matrix[i + 3, j] * vector[j]
        product[i], product[i + 1], product[i + 2], product[i + 3] = a, b, c, d


@kernel
def _largest_tridiagonal_eigenvalue(diagonal: np.ndarray, beside: np.ndarray, size: int) -> float:
    """Run Laguerre's method on the characteristic polynomial. From above the roots, it falls to the largest."""
    x = 0.0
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
        if fall <= 1e-14 * x:
            break
    return x


@kernel
def _residual(diagonal: np.ndarray, beside: np.ndarray, size: int, eigenvalue: float) -> float:
    """Estimate how far Lanczos' vector is from an eigenvector, by building the tridiagonal matrix's from its end."""
    later, here, squares = 0.0, 1.0, 1.0
    for i in range(size - 1, 0, -1):
        later, here = here, ((eigenvalue - diagonal[i]) * here - beside[i] * later) / beside[i - 1]
        squares += here * here
    return beside[size - 1] / math.sqrt(squares)
