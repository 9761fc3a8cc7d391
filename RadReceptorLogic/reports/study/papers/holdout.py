"""A test set's figures, as the cells of a table's row."""

from typing import Any

from RadReceptorLogic.reports.study.document import metric_cells, with_interval
from RadReceptorLogic.reports.study.methods import CLASSIFIER_NAMES
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.papers.holdout import Tested


def tested_cells(tested: Tested, test: Dataset) -> dict[str, Any]:
    area = statistics.delong(test.labels, tested.scores, test.patients)
    return {
        "Classifier": CLASSIFIER_NAMES[tested.candidate.setting["kind"]],
        "Tuning AUC": tested.training_auc,
        "Test AUC": with_interval(*area[:3]).replace(" ", "\N{NO-BREAK SPACE}"),
        **metric_cells({name: tested.metrics[name] for name in ("sensitivity", "specificity", "accuracy")}),
    }
