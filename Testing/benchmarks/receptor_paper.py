"""The receptor paper's AUCs beside what its recipe gives on the TCGA table, with and without choosing on the test set.

python Testing/benchmarks/receptor_paper.py TABLES
"""

import sys
from pathlib import Path

from RadReceptorLogic.reports.study.document import with_interval
from RadReceptorLogic.study.recipe import load_recipe
from RadReceptorLogic.study.study import run_study
from RadReceptorLogic.study.study_table import read_study_table

PUBLISHED = {"ER": 0.86, "PR": 0.93, "HER2": 0.91, "TN": 0.91}

if __name__ == "__main__":
    folder = Path(sys.argv[1], "tcga")
    print("| Target | Paper | Chosen on the test set | Chosen in training | Nested cross-validation | Volume alone |")
    print("|---|---|---|---|---|---|")
    for target, published in PUBLISHED.items():
        table = read_study_table(folder / "radiomics.csv", "CLID", target, folder / "labels.csv")
        study = run_study(table, load_recipe("receptors"))
        record, analysis = study.validation, study.analysis
        print(
            f"| {target} | {published} | {analysis.best_on_test.auc:.2f} | {analysis.chosen.auc:.2f} | "
            f"{with_interval(record.auc, *record.auc_interval)} | {record.volume_auc:.2f} |",
            flush=True,
        )
