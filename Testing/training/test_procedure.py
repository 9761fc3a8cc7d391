from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.normalisers import NORMALISERS
from RadReceptorLogic.training import parallel
from RadReceptorLogic.training.cross_validation import cross_validate
from RadReceptorLogic.training.data.dataset import patient_folds, patient_split
from RadReceptorLogic.training.data.options import TableOptions
from RadReceptorLogic.training.data.study_table import read_study_table
from RadReceptorLogic.training.fitting.estimators import fit_estimator
from RadReceptorLogic.training.fitting.preprocessing import fit_cleaning
from RadReceptorLogic.training.fitting.procedure import Search
from RadReceptorLogic.training.recipe import CrossValidation, load_recipe
from RadReceptorLogic.training.statistics import auc
from support.planted import dataset, planted_matrix


def quick(name, folds=4, **changes):
    return load_recipe(name).changed(validation=CrossValidation(folds=folds, repeats=1), **changes)


def held_out_auc(recipe, data):
    return auc(data.labels, cross_validate(recipe, data, runner=parallel.Runner(1)).scores[0])


def test_a_thousand_noise_features_give_about_a_half():
    areas = [held_out_auc(quick("default"), dataset(*planted_matrix(100, 1000, 0, seed=seed))) for seed in range(3)]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.08)


def test_three_telling_features_are_found_among_a_thousand():
    assert (
        held_out_auc(quick("default"), dataset(*planted_matrix(120, 1000, 1.3))) > 0.87
    )  # The best possible is 0.944.


def test_the_default_turns_to_its_forest_for_an_interaction():
    matrix, _ = planted_matrix(200, 3, 0)
    assert held_out_auc(quick("default", 3), dataset(matrix, (matrix[:, 0] * matrix[:, 1] > 0).astype(int))) > 0.85


def test_rows_that_only_resemble_their_own_patient_predict_nothing():
    matrix, labels = planted_matrix(60, 30, 0)
    patients = np.repeat(np.arange(60), 4)
    rows = matrix[patients] + np.random.default_rng(1).normal(0, 0.05, (240, 30))
    assert held_out_auc(quick("nodes", 3), dataset(rows, labels[patients], patients)) < 0.65
    assert held_out_auc(quick("nodes", 3), dataset(rows, labels[patients])) > 0.9


@pytest.mark.parametrize("name", ["default", "receptors", "ki67", "nodes"])
def test_no_step_is_fitted_on_the_validation_rows(name):
    """Wreck all but one row of a validation fold: that row's score and call stay exactly as they were."""
    recipe = quick(
        name, 2, **({"normalisers": ["quantile", "whitening"], "subsets": [2]} if name == "receptors" else {})
    )
    matrix, labels = planted_matrix(40, 6, 1)
    data = dataset(np.exp(matrix), labels, sites=np.arange(40) // 20, site_names=("A", "B"))
    before = cross_validate(recipe, data)
    watched, *others = before.splits[0][0][1]
    data.matrix[watched, 0] = np.nan
    before, wrecked = cross_validate(recipe, data), data.matrix.copy()
    wrecked[others] = 1000 / wrecked[others] - 500
    after = cross_validate(recipe, replace(data, matrix=wrecked))
    assert (after.scores[0, watched], after.calls[0, watched]) == (before.scores[0, watched], before.calls[0, watched])
    assert not np.allclose(after.scores, before.scores)


@pytest.mark.parametrize("normaliser", NORMALISERS)
def test_the_stored_model_prepares_a_case_as_training_did(normaliser):
    matrix, labels = planted_matrix(40, 8, 1)
    matrix = np.exp(matrix)
    matrix[3, 0] = np.nan
    data = dataset(matrix, labels, sites=np.arange(40) // 20, site_names=("A", "B"))
    default = load_recipe("default")
    search = Search(
        default.changed(normalisers=[normaliser], subsets=[3], classifiers=default.classifiers[:1]), data, 0
    )
    fit = search.fit(0)
    stored = fit.model.normalised(matrix[:, fit.inputs], data.row_sites)
    assert stored == pytest.approx(search.stages[normaliser].apply(data).matrix[:, :3])


def test_several_processes_give_the_same_numbers(monkeypatch):
    recipe, data = quick("default", 3), dataset(*planted_matrix(40, 30, 1))
    alone = cross_validate(recipe, data, 7, parallel.Runner(1))
    monkeypatch.setattr(parallel, "WORTH_STARTING_PROCESSES_S", 0)
    assert np.array_equal(cross_validate(recipe, data, 7, parallel.Runner(2)).scores, alone.scores)


def test_combat_fitted_on_some_duke_patients_hides_the_scanner_in_the_others(data):
    folder = data / "tables/duke"
    options = TableOptions(site="manufacturer")
    duke = read_study_table(folder / "features.csv.gz", "Patient ID", "ER", folder / "labels.csv", options).data
    train, test = duke.rows(np.arange(0, 922, 2)), duke.rows(np.arange(1, 922, 2))

    def features_that_tell_the_scanner(train):
        matrix = fit_cleaning(load_recipe("default"), train).apply(test).matrix
        return sum(abs(auc(test.sites, column) - 0.5) > 0.2 for column in matrix.T)

    assert features_that_tell_the_scanner(train) < features_that_tell_the_scanner(replace(train, sites=None)) / 4


def test_a_recipes_forest_obeys_scikit_learns_settings():
    matrix, labels = planted_matrix(120, 4, 1)
    forest = fit_estimator({"kind": "forest", "trees": 5, "leaf_size": 1, "features_per_split": 1}, matrix, labels, 0)
    assert min(tree.get_depth() for tree in forest) > 2
    assert {tree.get_depth() for tree in forest.set_params(max_depth=2).fit(matrix, labels)} == {2}


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 1)), max_size=60), st.integers(2, 6), st.integers(0, 99))
def test_every_split_keeps_patients_whole_and_trains_on_both_classes(rows, folds, seed):
    patients, labels = np.array(rows + [(patient, patient % 2) for patient in range(12)]).T
    random = np.random.default_rng(seed)
    splits = list(patient_folds(labels, patients, folds, random))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(labels)))
    for train, test in [*splits, patient_split(labels, patients, 0.3, random)]:
        assert not set(patients[train]) & set(patients[test])
        assert set(labels[train]) == {0, 1}


def test_too_few_events_are_refused():
    matrix, _ = planted_matrix(50, 3, 0)
    with pytest.raises(InputError, match="too few events: 4 patients are positive and 46 negative"):
        cross_validate(quick("default"), dataset(matrix, (np.arange(50) < 4).astype(int)))
