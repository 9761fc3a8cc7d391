"""How long `train` takes, from the CSV file to the report, beside a plain nested cross-validation in scikit-learn.

python Testing/benchmarks/training_time.py
"""

import sys
import tempfile
import time
from pathlib import Path

from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from RadReceptorLogic.jobs.training import train

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.planted import sequence_table


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def plain_nested_cross_validation(table):
    """The default recipe's folds and four regressions, without its forests, calibration and report."""
    pipeline = make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression())
    search = GridSearchCV(
        pipeline, {"selectkbest__k": [20, 4], "logisticregression__C": [0.02, 0.5]}, scoring="roc_auc"
    )
    folds = RepeatedStratifiedKFold(n_repeats=3, random_state=0)
    cross_val_score(search, table.iloc[:, 4:].to_numpy(), table["Ki67"] >= 14, cv=folds, n_jobs=-1)


if __name__ == "__main__":
    print("| Patients | Features | Default recipe | Plain nested cross-validation |\n|---|---|---|---|")
    for patients, features_a_sequence in ((40, 27), (140, 851), (1400, 107)):
        table = sequence_table(patients, features_a_sequence, seed=1)
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "features.csv"), index=False)
            ours = seconds(train, path, folder, "patient", "Ki67")
        plain = seconds(plain_nested_cross_validation, table)
        print(f"| {patients:,} | {4 * features_a_sequence:,} | {ours:.1f} s | {plain:.1f} s |", flush=True)
