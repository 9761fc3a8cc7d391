"""What prediction adds to measuring, and how long an influence map and a stored classifier take.

python Testing/benchmarks/prediction.py
"""

import timeit

from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from RadReceptorLogic.features.measure import measure, warm_up
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.jobs.model_list import chosen_models
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.explanation.influence import influence_map


def milliseconds(job, repeats=7):
    job()
    return 1000 * min(timeit.repeat(job, number=1, repeat=repeats))


def case_row(diameter_mm):
    case = breast_phantom(diameter_mm=diameter_mm)
    lesion, (demo, size, *_) = case.lesions[0], chosen_models(case, None)[0]
    needed = [(model.sources[key], names) for model in (demo, size) for key, names in model.names_by_source().items()]
    times = [
        milliseconds(lambda: [measure(case, lesion, source, names, "kernels") for source, names in needed]),
        milliseconds(lambda: predict_case(case, preview=True)),
        milliseconds(lambda: predict_case(case), 1),
        milliseconds(lambda: influence_map(case, lesion, demo), 1),
    ]
    return f"| {diameter_mm} mm | " + " | ".join(f"{time:.0f} ms" for time in times) + " |"


def forest_row():
    matrix, labels = make_classification(500, 20, random_state=0)
    forest = RandomForestClassifier(300, random_state=0).fit(matrix, labels)
    stored = from_sklearn(forest)
    ours, theirs = (milliseconds(lambda f=f: f(matrix[:1])) for f in (stored.probabilities, forest.predict_proba))
    return f"| {ours:.2f} ms | {theirs:.1f} ms | {theirs / ours:.0f}x |"


if __name__ == "__main__":
    warm_up()
    print("Six default models on a four-sequence phantom.\n")
    print("| Lesion | Measuring alone | Preview | Recorded, with stability | Influence map |\n|---|---|---|---|---|")
    print(*map(case_row, (12, 25, 50)), sep="\n")
    print("\nOne case through a forest of 300 trees.\n\n| Stored | scikit-learn | Ratio |\n|---|---|---|")
    print(forest_row())
