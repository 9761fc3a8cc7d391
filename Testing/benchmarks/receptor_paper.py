"""The receptor paper's AUCs beside what its recipe gives on the TCGA table, with and without choosing on the test set.

python Testing/benchmarks/receptor_paper.py TABLES
"""

import sys
from pathlib import Path

import numpy as np

from RadReceptorLogic.reports.study.document import with_interval
from RadReceptorLogic.training.data.dataset import patient_split
from RadReceptorLogic.training.data.study_table import read_study_table
from RadReceptorLogic.training.fitting.preprocessing import fit_stages
from RadReceptorLogic.training.papers.holdout import best_of_each_kind
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import load_recipe
from RadReceptorLogic.training.study import run_study

PUBLISHED = {"ER": 0.86, "PR": 0.93, "HER2": 0.91, "TN": 0.91}


def best_with_both_leaks(recipe, data):
    """As the paper seems to: normalise and select on all patients, then pick the best model on the test set."""
    split = patient_split(data.labels, data.patients, recipe.analysis.test_share, np.random.default_rng(0))
    bare = recipe.changed(normalisers=["none"], selection=[])
    stages = fit_stages(recipe, data, np.random.default_rng(0)).values()
    tasks = [(bare, *map(stage.apply(data).rows, split), 0) for stage in stages]
    return max(each.auc for tested in Runner().map(best_of_each_kind, tasks, "") for each in tested)


if __name__ == "__main__":
    folder = Path(sys.argv[1], "tcga")
    print("| Target | Paper | Both leaks | Chosen on the test set | Chosen in training | Nested | Volume alone |")
    print("|---|---|---|---|---|---|---|")
    for target, published in PUBLISHED.items():
        table = read_study_table(folder / "radiomics.csv", "CLID", target, folder / "labels.csv")
        study = run_study(table, load_recipe("receptors"))
        record, analysis = study.validation, study.analysis
        leaky = best_with_both_leaks(study.recipe, table.data)
        print(
            f"| {target} | {published} | {leaky:.2f} | {analysis.best_on_test.auc:.2f} | {analysis.chosen.auc:.2f} | "
            f"{with_interval(record.auc, *record.auc_interval)} | {record.volume_auc:.2f} |",
            flush=True,
        )
