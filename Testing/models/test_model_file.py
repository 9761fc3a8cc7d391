import codecs
import copy
import json
import os
import pickle
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.explanation.nomogram import with_nomogram
from RadReceptorLogic.models.model import load_model, save_model
from RadReceptorLogic.models.normalisers import fit_normaliser
from RadReceptorLogic.models.prediction.objections import model_objection
from RadReceptorLogic.models.prediction.scoring import predict
from RadReceptorLogic.models.schema import Calibration, SiteCorrection
from RadReceptorLogic.resources import resource
from support.toy_model import SHAPE, VOLUME, toy_model

COLUMNS = [VOLUME, "DCE0.original_shape_Flatness", "DCE0.original_shape_Sphericity"]
MATRIX = np.random.default_rng(0).lognormal(size=(30, 3))
ODD_VALUES = [None, True, -1, 0, 1, 2, 0.5, 1e99, -1e99, 1e-320, 1e308, 10**30, float("nan"), "", "x", "\ud800", "{0}"]
ODD_VALUES += [[], {}, [[]], [0], [1.0], [[1.0], [1.0, 2.0]], ["x"], {"kind": "forest"}]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "Jane Doe" / "model.json"


def edited(file, change):
    content = json.loads(resource("Models", "size-er.json").read_bytes())
    change(content)
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content))
    return file


def refusal(file):
    with pytest.raises(InputError) as error:
        load_model(file)
    assert "Jane" not in str(error.value)
    return str(error.value)


@pytest.fixture(scope="module")
def varied_models():
    """Between them, every classifier, form of normaliser and optional step."""
    members = [
        LogisticRegression(),
        RandomForestClassifier(2, max_depth=2, random_state=0),
        GaussianNB(),
        CalibratedClassifierCV(SVC(kernel="poly"), cv=2, ensemble=False),
        MLPClassifier((2,), tol=1, random_state=0),
    ]
    vote = VotingClassifier([(str(n), member) for n, member in enumerate(members)], voting="soft")
    plain = toy_model(COLUMNS, MATRIX)
    return [
        with_nomogram(plain, MATRIX, {"Size": COLUMNS[:1], "Shape": COLUMNS[1:]}),
        plain.changed(
            harmonisation={"A": SiteCorrection(scale=[1.1] * 3, shift=[0.1] * 3)},
            normaliser=fit_normaliser("whitening", plain.unharmonised(MATRIX)),
            selected=[2, 0],
            classifier=from_sklearn(vote.fit(MATRIX[:, :2], np.arange(30) % 2)),
            calibration=Calibration(intercept=0.2, slope=0.8),
        ),
        plain.changed(takes_logs=False, normaliser=fit_normaliser("quantile", MATRIX)),
        plain.changed(normaliser=fit_normaliser("quantile", MATRIX, "sample")),
    ]


def test_a_saved_model_comes_back_equal_and_scores_the_same(varied_models, file):
    for model in varied_models:
        save_model(model, file, replace=True)
        assert load_model(file) == model
        assert load_model(file).scores(MATRIX).tolist() == model.scores(MATRIX).tolist()


def test_the_steps_run_in_order_by_hand():
    model = toy_model(
        harmonisation={
            "A": SiteCorrection(scale=[2.0], shift=[-np.log(1000)]),
            "B": SiteCorrection(scale=[1], shift=[0]),
        },
        calibration=Calibration(intercept=-1, slope=2),
    )
    scores = model.scores([[1000 * np.e], [1000 * np.e], [np.nan]], ["A", "B", "B"])
    assert np.log(scores / (1 - scores)) == pytest.approx([-1 + 2 * 1.5 * 2, -1 + 2 * 1.5, -1])
    with pytest.raises(InputError, match="Choose one of A, B"):
        model.scores([[1000]])


def test_the_sample_of_version_1_opens():
    model = load_model(Path(__file__).parents[1] / "formats" / "model-v1.json")
    assert model.scores([[39_100]]) == pytest.approx([0.4], abs=0.05)


def test_a_model_saved_again_by_an_editor_opens(file):
    text = edited(file, lambda content: None).read_text()
    for raw in (codecs.BOM_UTF8 + text.encode(), text.replace("{", "{\r\n").encode(), text.encode("utf-16")):
        file.write_bytes(raw)
        assert load_model(file) == load_model("SIZE-ER")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model.update(version=3), "newer version"),
        (lambda model: model.update(format="radreceptor-result"), "format of the model file"),
        (lambda model: model.update(feature_definitions="ibsi"), "other feature definitions"),
        (lambda model: model["sources"]["DCE0"]["protocol"].update(setting={"binWidth": 5}), "extraction settings"),
        (lambda model: model["sources"]["DCE0"].update(phase=2), "extraction settings"),
        (lambda model: model["inputs"][0].update(name="original_glcm_Idn"), "settings do not give"),
        (lambda model: model["classifier"]["coefficients"].append(1), "number of inputs"),
        (lambda model: model["normaliser"].update(scale=[0]), "scale above 0"),
        (lambda model: model["validations"][1].update(auc=0.99), "in its interval"),
        (lambda model: model.pop("target"), "'target'"),
    ],
)
def test_a_changed_model_is_refused_at_load_with_the_cause(file, change, cause):
    assert cause in refusal(edited(file, change))


def test_settings_that_this_version_lacks_are_refused_at_load(file):
    save_model(toy_model(sources={"DCE0": SHAPE.model_copy(update={"protocol": {"setting": {"magic": 1}}})}), file)
    assert "extraction settings" in refusal(file)


@pytest.mark.parametrize("raw", [b"", b"\xff\xfe\x00", b"[]", b'{"format": "rad', pickle.dumps(print), b"1" * 9000])
def test_a_file_that_is_no_model_is_refused(file, raw):
    file.parent.mkdir()
    file.write_bytes(raw)
    assert "model" in refusal(file)


def test_a_missing_file_or_a_folder_lists_the_shipped_models(file):
    assert "size-er" in refusal(file)
    assert "size-er" in refusal(file.parents[1])


@pytest.mark.parametrize(
    ("piece", "count", "cause"),
    [
        (b" ", 2**26 + 1, "over 64 MB"),
        (b"[", 100_000, "nested over 20"),
        (b"0,", 5_000_001, "too large"),
        (b"[],", 2_100_000, "too large"),
        (b'"\\', 1_000_000, "not valid JSON"),
    ],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(file, piece, count, cause):
    file.parent.mkdir()
    file.write_bytes(b"[" + piece * count)
    tracemalloc.start()
    try:
        assert cause in refusal(file)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_brackets_in_text_are_not_nesting(file):
    save_model(toy_model(description='"[{' * 100), file)
    assert load_model(file).description == '"[{' * 100


def mutated(content, chance):
    """Follow a random path into the content, and replace, remove or repeat what is at its end."""
    content = node = copy.deepcopy(content)
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and chance.random() < 0.9):
            break
        node = node[key]
    action = chance.random()
    if action < 0.1:
        del node[key]
    elif action < 0.2 and isinstance(node, list):
        node.append(node[key])
    else:
        node[key] = chance.choice(ODD_VALUES)
    return content


@pytest.mark.filterwarnings("error")
def test_a_fuzzed_model_is_refused_clearly_or_gives_a_sound_prediction(varied_models, file):
    chance, outcomes = random.Random(0), set()
    measured = {"DCE0": Measurement({column.partition(".")[2]: 1.2 for column in COLUMNS})}
    for original in varied_models:
        save_model(original, file, replace=True)
        content = json.loads(file.read_bytes())
        for _ in range(500):
            file.write_text(json.dumps(mutated(content, chance)))
            try:
                model = load_model(file)
            except InputError:
                outcomes.add("refused")
                continue
            card_text(model).encode()
            if not model_objection(model):
                prediction = predict(model, measured)
                json.dumps(prediction, allow_nan=False, ensure_ascii=False).encode()
                assert prediction["rate"] is None or 0 <= prediction["rate"] <= 1
                outcomes.add(prediction["status"])
    assert outcomes >= {"refused", "call", "tendency", "withheld"}


def test_a_model_file_is_replaced_only_on_request_and_then_read_anew(tmp_path):
    path = tmp_path / "model.json"
    save_model(toy_model(title="One"), path)
    with pytest.raises(OutputExists):
        save_model(toy_model(title="Two"), path)
    assert load_model(path).title == "One"
    before = path.stat()
    save_model(toy_model(title="Two"), path, replace=True)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_model(path).title == "Two"
