"""The Ki-67 paper's analysis: a signature for each sequence, for all, for the clinical variables and for both."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.sequences import SEQUENCES
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.fitting.preprocessing import fit_cleaning
from RadReceptorLogic.training.papers.holdout import Tested, best_of_each_kind, hold_out
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import Recipe, SignatureAnalysis

ALL_SEQUENCES, CLINICAL, COMBINED = "All sequences", "Clinical", "Combined"
_SEQUENCE_IN_NAME = {
    name: re.compile(rf"(^|[\W_]){name.replace('T2WI', 'T2(WI?)?')}\d*([._]|$)", re.I) for name in SEQUENCES
}


@dataclass(frozen=True, eq=False)
class SignatureResults:
    test: Dataset
    tested: dict[tuple[str, str], Tested]
    """The keys are the signature and the kind of classifier."""
    skipped: list[str]
    """Signatures without a usable feature."""

    def comparisons(self) -> list[dict[str, Any]]:
        """DeLong's test between each two signatures under the same classifier."""
        rows = []
        for ((one, kind), first), ((other, other_kind), second) in itertools.combinations(self.tested.items(), 2):
            if kind == other_kind:
                test = statistics.compare_aucs(self.test.labels, first.scores, second.scores, self.test.patients)
                rows.append({"classifier": kind, "first": one, "second": other, **test._asdict()})
        return rows


def analyse_signatures(
    recipe: Recipe, analysis: SignatureAnalysis, data: Dataset, seed: int, runner: Runner
) -> SignatureResults:
    train, test = hold_out(data, analysis.test_share, seed)
    own = recipe.changed(classifiers=analysis.classifiers, clinical="nomogram")
    tasks, skipped = {}, []
    for name, columns in signature_columns(data).items():
        try:
            fit_cleaning(own, train.with_columns(columns))
            tasks[name] = (own, train.with_columns(columns), test.with_columns(columns), seed)
        except InputError:
            skipped.append(name)
    results = runner.map(best_of_each_kind, list(tasks.values()), "Comparing signatures")
    by_name = zip(tasks, results, strict=True)
    tested = {(name, each.candidate.setting["kind"]): each for name, best in by_name for each in best}
    return SignatureResults(test, tested, skipped)


def signature_columns(data: Dataset) -> dict[str, np.ndarray]:
    """Each signature's columns. A column belongs to the sequence in its name, as in DCE1.x or x_T2."""
    signatures: dict[str, np.ndarray] = {
        name: np.array([bool(pattern.search(column)) for column in data.columns]) & ~data.clinical
        for name, pattern in _SEQUENCE_IN_NAME.items()
    }
    # A sequence that has all the radiomic columns would only repeat the signature of all sequences.
    signatures = {name: columns for name, columns in signatures.items() if (columns != ~data.clinical).any()}
    signatures |= {ALL_SEQUENCES: ~data.clinical, CLINICAL: data.clinical}
    if data.clinical.any() and not data.clinical.all():
        signatures[COMBINED] = np.ones(len(data.columns), bool)
    return {name: columns for name, columns in signatures.items() if columns.any()}
