"""The column by which a feature table tells training, validation and ICCs which of its rows are in doubt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.prediction.result import Finding

if TYPE_CHECKING:
    import pandas as pd

DOUBTS_COLUMN = "outline_doubts"
ACCEPTED = "accepted"
PHASE_ORDER = "phase_order"


def is_doubt(finding: Finding) -> bool:
    """Tell whether a finding would withhold a prediction."""
    return finding["serious"] or finding["code"] == PHASE_ORDER


def is_usable(doubts: Sequence[Finding], accepted: bool) -> bool:
    """Tell whether a lesion's values may be used. Accepting its outline does not put phases in order."""
    return all(accepted and doubt["code"] != PHASE_ORDER for doubt in doubts)


def doubts_cell(doubts: Sequence[Finding], accepted: bool) -> str:
    """List the codes of a lesion's doubts, and say if they are accepted."""
    codes = " ".join(dict.fromkeys(doubt["code"] for doubt in doubts))
    return f"{ACCEPTED}: {codes}" if doubts and is_usable(doubts, accepted) else codes


def without_doubts(table: "pd.DataFrame", notes: list[str]) -> "pd.DataFrame":
    """Leave out the rows that are in doubt and not accepted, and add to `notes` how many there are of each."""
    if DOUBTS_COLUMN not in table:
        return table
    cells = table[DOUBTS_COLUMN].astype("string").fillna("").str.strip().str.casefold()
    accepted = cells.str.startswith(ACCEPTED).to_numpy(bool)
    in_doubt = (cells != "").to_numpy(bool) & ~accepted
    remedy = "Correct what the batch's problems.csv lists, or run it again with --accept-outlines."
    if in_doubt.any() and in_doubt.all():
        raise InputError(f"Every row's outline or phases are in doubt. {remedy}")
    if in_doubt.any():
        notes.append(f"Left out: {in_doubt.sum()} of the rows, whose outline or phases are in doubt. {remedy}")
    if accepted.any():
        notes.append(f"The outlines of {accepted.sum()} of the rows have a serious finding, and were accepted.")
    return table[~in_doubt].drop(columns=DOUBTS_COLUMN)
