import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.classifiers import Classifier, Forest, from_sklearn

MATRIX, LABELS = make_classification(160, 6, weights=[0.7], flip_y=0.1, random_state=0)
STORED = TypeAdapter(Classifier)


def svm(ensemble=False, **settings):
    return CalibratedClassifierCV(SVC(**settings), ensemble=ensemble, cv=3)


ESTIMATORS = {
    "logistic": LogisticRegression(),
    "balanced logistic": LogisticRegression(class_weight="balanced"),
    "forest": RandomForestClassifier(15, class_weight="balanced", random_state=0),
    "best-first forest": RandomForestClassifier(10, max_leaf_nodes=9, random_state=0),
    "forest of bare roots": RandomForestClassifier(5, min_samples_leaf=90, random_state=0),
    "extra trees": ExtraTreesClassifier(10, random_state=0),
    "linear svm": svm(kernel="linear"),
    "polynomial svm": svm(kernel="poly", degree=4, coef0=1),
    "rbf svm": svm(class_weight="balanced"),
    "svm of each fold": svm(ensemble=True),
    "naive bayes": GaussianNB(),
    **{
        f"{activation} mlp": MLPClassifier((7, 3), activation=activation, max_iter=20, random_state=0)
        for activation in ("relu", "tanh", "logistic", "identity")
    },
    "vote": VotingClassifier([("a", GaussianNB()), ("b", svm(ensemble=True))], voting="soft", weights=[1, 3]),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_classifier_read_back_from_json_equals_scikit_learn(name):
    estimator = ESTIMATORS[name].fit(MATRIX[:100], LABELS[:100])
    stored = STORED.validate_json(STORED.dump_json(from_sklearn(estimator)))
    cases = np.vstack([MATRIX, 5 * MATRIX])
    np.testing.assert_allclose(stored.probabilities(cases), estimator.predict_proba(cases)[:, 1], rtol=0, atol=1e-9)


def test_a_bare_svm_gives_its_decision_function_as_log_odds():
    machine = SVC().fit(MATRIX, LABELS)
    assert from_sklearn(machine).probabilities(MATRIX) == pytest.approx(expit(machine.decision_function(MATRIX)))


def test_a_value_at_a_trees_threshold_goes_the_way_it_does_in_scikit_learn():
    estimator = RandomForestClassifier(5, random_state=0).fit(MATRIX[:, :1], LABELS)
    forest = from_sklearn(estimator)
    edges = forest.value[forest.feature == 0]
    cases = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])[:, np.newaxis]
    np.testing.assert_allclose(forest.probabilities(cases), estimator.predict_proba(cases)[:, 1], rtol=0, atol=1e-9)


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), svm(kernel="sigmoid")])
def test_a_classifier_that_cannot_be_stored_is_refused(estimator):
    with pytest.raises(InputError, match="cannot hold"):
        from_sklearn(estimator.fit(MATRIX, LABELS))


@pytest.mark.parametrize("right", [[0, 0, 0], [1, 0, 0], [7, 0, 0], [-1, 0, 0]])
def test_a_tree_that_loops_or_leads_nowhere_is_refused(right):
    with pytest.raises(ValidationError, match="do not form trees"):
        Forest(roots=[0], feature=[0, -1, -1], value=[0.0, 0.2, 0.8], right=right)


def test_a_forest_with_too_many_or_too_deep_trees_is_refused():
    with pytest.raises(ValidationError, match="10,000 trees"):
        Forest(roots=np.arange(10_001), feature=[-1] * 10_001, value=[0.5] * 10_001, right=[0] * 10_001)
    with pytest.raises(ValidationError, match="500 levels"):
        Forest(roots=[0], feature=[0, -1] * 501 + [-1], value=[0.5] * 1003, right=np.arange(1003) + 2)
