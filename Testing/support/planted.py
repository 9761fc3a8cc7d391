"""Generated feature tables with a known signal."""

import numpy as np
import pandas as pd

from RadReceptorLogic.training.data.dataset import Dataset

SEQUENCE_KEYS = ("T2WI", "DCE1", "DWI", "ADC")


def planted_matrix(n_rows, n_features, shift, n_signals=3, seed=0):
    """Alternating labels, and normal noise whose first columns are `shift` deviations higher in the positive class."""
    labels, matrix = np.arange(n_rows) % 2, np.random.default_rng(seed).normal(size=(n_rows, n_features))
    matrix[:, :n_signals] += shift * labels[:, np.newaxis]
    return matrix, labels


def dataset(matrix, labels, patients=None, **fields):
    columns = np.array([f"f{index}" for index in range(matrix.shape[1])], object)
    patients = np.arange(len(labels)) if patients is None else patients
    return Dataset(columns, matrix, labels, patients, np.zeros(len(columns), bool), **fields)


def sequence_table(n_patients=140, features_a_sequence=851, shift=1.2, seed=0):
    """Four sequences with the signal in T2WI, a volume without signal, Ki-67 in percent and two clinical variables."""
    matrix, labels = planted_matrix(n_patients, 4 * features_a_sequence, shift, seed=seed)
    random = np.random.default_rng([seed, 1])
    names = [f"{key}.original_glcm_F{index}" for key in SEQUENCE_KEYS for index in range(features_a_sequence)]
    names[-1], matrix[:, -1] = "DCE1.original_shape_VoxelVolume", np.exp(8 + matrix[:, -1])
    front = {
        "patient": [f"P{index:03}" for index in range(n_patients)],
        "Ki67": np.where(labels, random.integers(14, 80, n_patients), random.integers(1, 14, n_patients)),
        "age_years": (55 - 10 * labels + random.normal(0, 8, n_patients)).round(),
        "spiculated_margin": np.where(random.random(n_patients) < 0.25 + 0.4 * labels, "yes", "no"),
    }
    return pd.concat([pd.DataFrame(front), pd.DataFrame(matrix, columns=names)], axis=1)


def node_table(shift, n_features=12, n_patients=45, n_positive_patients=14, seed=0):
    """Six nodes a patient, of which a node-positive patient has two or three metastatic ones."""
    random = np.random.default_rng(seed)
    patient, lesion = np.divmod(np.arange(6 * n_patients), 6)
    labels = ((patient < n_positive_patients) & (lesion < 2 + patient % 2)).astype(int)
    matrix = random.normal(size=(len(labels), n_features)) + 0.5 * random.normal(size=(n_patients, n_features))[patient]
    matrix[:, 0] += shift * labels
    front = {
        "patient": [f"P{number}" for number in patient],
        "lesion": lesion + 1,
        "metastasis": labels,
        "voxels": random.integers(20, 300, len(labels)),
        "age": random.integers(35, 80, n_patients)[patient],
        "histology": random.choice(["ductal", "lobular", "other"], n_patients)[patient],
    }
    names = [f"T2WI.original_glcm_F{index}" for index in range(n_features)]
    return pd.concat([pd.DataFrame(front), pd.DataFrame(matrix, columns=names)], axis=1)
