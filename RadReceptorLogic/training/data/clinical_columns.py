"""Clinical variables as numbers that a model can take."""

import numpy as np
import pandas as pd

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, FormField
from RadReceptorLogic.tables.reading import folded, meant_as_numbers, numbers

CLINICAL_PREFIX = "clinical."
MOST_CATEGORIES = 12


def encode_clinical(variables: pd.DataFrame, role: str) -> pd.DataFrame:
    """A field of the clinical form takes the form's name and codes, so that the panel can ask for it.

    Other numbers stay as they are. Other text gives a 0/1 column for each category but the commonest.
    """
    encoded = {}
    for name, column in variables.items():
        words = column.map(folded, na_action="ignore")
        counts = words.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        mistyped_numbers = column.nunique() > MOST_CATEGORIES and meant_as_numbers(column)
        if field := FIELDS.get(folded(name).removeprefix(CLINICAL_PREFIX)):
            encoded[CLINICAL_PREFIX + field.name] = _answers(field, column)
        elif column.dtype.kind == "f" or name.startswith(CLINICAL_PREFIX) or mistyped_numbers:
            encoded[name] = numbers(variables, [name], role)[:, 0]
        elif len(counts) > MOST_CATEGORIES:
            raise InputError(f"{name!r} has over {MOST_CATEGORIES} categories. Merge some, or leave the column out.")
        else:
            for level in counts.index[1:]:
                encoded[f"{name} = {level}"] = np.where(words.isna(), np.nan, words == level)
    return pd.DataFrame(encoded, variables.index)


def _answers(field: FormField, column: pd.Series) -> np.ndarray:
    values = np.full(len(column), np.nan)
    for position in np.flatnonzero(column.notna()):
        try:
            values[position] = field.parse(column.iloc[position])
        except InputError as error:
            raise InputError(f"For row {column.index[position]} of the table: {error}") from None
    return values
