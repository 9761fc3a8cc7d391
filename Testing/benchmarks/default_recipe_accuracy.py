"""The default recipe against volume alone, logistic regression and a forest, on the same folds of public tables.

python Testing/benchmarks/default_recipe_accuracy.py TABLES [--seed N]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from RadReceptorLogic.training.cross_validation import cross_validate, volume_scores
from RadReceptorLogic.training.data.study_table import read_study_table
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import load_recipe
from RadReceptorLogic.training.statistics import auc

RECEPTORS_AND_NODES = ("ER", "PR", "HER2", "TN", "node_positive")
TABLES = {
    "tcga": ("radiomics.csv", "CLID", RECEPTORS_AND_NODES),
    "duke": ("features.csv.gz", "Patient ID", RECEPTORS_AND_NODES),
    "ispy2": ("features.csv", "patient_id", ("HR", "HER2", "TN")),
}


def plain_scores(classifier, data, splits):
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), classifier)
    scores = np.empty((len(splits), len(data.labels)))
    for repeat, folds in enumerate(splits):
        for train, test in folds:
            pipeline.fit(data.matrix[train], data.labels[train])
            scores[repeat, test] = pipeline.predict_proba(data.matrix[test])[:, 1]
    return scores


def aucs(table, seed, processes):
    data = table.data
    held_out = cross_validate(load_recipe("default"), data, seed, Runner(processes))
    all_scores = (
        held_out.scores,
        volume_scores(table.volume, data.labels, held_out.splits),
        plain_scores(LogisticRegression(max_iter=1000), data, held_out.splits),
        plain_scores(RandomForestClassifier(random_state=seed, n_jobs=processes), data, held_out.splits),
    )
    return [np.mean([auc(data.labels, repeat) for repeat in scores]) for scores in all_scores]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder that holds tcga, duke and ispy2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    options, rows = parser.parse_args(), []
    print(
        "| Table | Target | Default recipe | Volume alone | Logistic regression | Forest |\n|---|---|---|---|---|---|"
    )
    for name, (file, id_column, targets) in TABLES.items():
        for target in targets:
            folder = options.tables / name
            table = read_study_table(folder / file, id_column, target, folder / "labels.csv")
            rows.append(aucs(table, options.seed, options.jobs))
            print(f"| {name} | {target} |", " | ".join(f"{area:.2f}" for area in rows[-1]), "|", flush=True)
    print("| Mean | |", " | ".join(f"{area:.3f}" for area in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    main()
