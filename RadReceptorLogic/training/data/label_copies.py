"""Recognising the label among the features by its values, whatever its column is called."""

import numpy as np
import pandas as pd

from RadReceptorLogic.training.data.clinical_columns import MOST_CATEGORIES
from RadReceptorLogic.training.statistics import auc

FEWEST_ROWS_A_CATEGORY = 4
SLIPS = 0.05
"""A copy may differ from the label in this share of the smaller class."""
SEPARATING_AUC = 0.995


def gives_label_away(column: pd.Series, labels: np.ndarray, measured: bool) -> bool:
    """Whether the column's few values each stand for a class, as a recoded label or a subtype does.

    Or whether a cut-off on it parts the classes, as on the percentage that the label was made from. A feature that is
    known to be `measured` on the image may do that.
    """
    known = column.notna().to_numpy()
    values, labels = column.to_numpy()[known], labels[known]
    smaller_class = np.bincount(labels, minlength=2).min()
    if smaller_class < FEWEST_ROWS_A_CATEGORY:
        return False
    codes, categories = pd.factorize(values)
    if len(categories) <= min(MOST_CATEGORIES, len(labels) / FEWEST_ROWS_A_CATEGORY):
        positives = np.bincount(codes, labels)
        return bool(np.minimum(positives, np.bincount(codes) - positives).sum() <= SLIPS * smaller_class)
    return not measured and column.dtype.kind == "f" and abs(auc(labels, values) - 0.5) >= SEPARATING_AUC - 0.5
