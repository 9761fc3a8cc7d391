import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from radiomics import getFeatureClasses, getImageTypes, getParameterValidationFiles
from ruamel.yaml import YAML

from RadReceptorLogic import InputError
from RadReceptorLogic.features.names import DEFAULT_FEATURES, OPTIONAL_FEATURES, RETIRED_FEATURES
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.settings import ExtractionSettings, ProtocolFile, VoxelSettings
from RadReceptorLogic.resources import resource, shipped

CLEAN = "setting:\n  binWidth: 5 # Größe\nimageType:\n  LoG: {sigma: [3, 2.0]}\nfeatureClass:\n  glcm: [Idn]\n"


def test_the_shipped_protocols_give_their_numbers_of_features():
    counts = {name: len(load_protocol(name).feature_names()) for name in list(shipped("Protocols"))}
    assert counts == {"breast-mri": 107, "breast-mri-2d": 107, "ki67": 851, "nodes": 107, "shape": 14}


@pytest.mark.parametrize("name", list(shipped("Protocols")))
def test_a_protocol_survives_being_stored_as_json(name):
    protocol = load_protocol(name)
    stored = load_protocol(json.loads(json.dumps(protocol.as_dict())))
    assert (stored.settings, stored.preparation) == (protocol.settings, protocol.preparation)
    assert stored.feature_names() == protocol.feature_names()


def test_every_name_that_pyradiomics_accepts_is_known():
    for family, calculator in getFeatureClasses().items():
        rest = {*OPTIONAL_FEATURES.get(family, ()), *RETIRED_FEATURES.get(family, ())}
        assert calculator.getFeatureNames() == dict.fromkeys(DEFAULT_FEATURES[family], False) | dict.fromkeys(
            rest, True
        )
    with open(getParameterValidationFiles()[0]) as stream:  # noqa: PTH123
        schema = YAML(typ="safe").load(stream)["mapping"]
    assert set(schema["setting"]["mapping"]) == set(ExtractionSettings.model_fields)
    assert set(schema["voxelSetting"]["mapping"]) == set(VoxelSettings.model_fields)
    assert load_protocol({"imageType": dict.fromkeys(getImageTypes(), {})}).feature_names()  # noqa: RUF024


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n\n{CLEAN}".replace("\n", "\r\n").encode(),
    ],
    ids=["clean", "BOM", "UTF-16", "CRLF"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "p.yml").write_bytes(content)
    protocol = load_protocol(tmp_path / "p.yml")
    assert protocol.settings.binWidth == 5
    assert protocol.feature_names() == ["log-sigma-3-mm-3D_glcm_Idn", "log-sigma-2-0-mm-3D_glcm_Idn"]


def test_an_edited_file_is_read_again(tmp_path):
    for width in (5, 7):
        (tmp_path / "p.json").write_text(json.dumps({"setting": {"binWidth": width}}))
        assert load_protocol(tmp_path / "p.json").settings.binWidth == width


BOMB = "a: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("setting: {binwidth: 5}", "setting.binwidth: PyRadiomics has no such entry"),
        ("setting: {binWidth: 0}", "setting.binWidth"),
        ("setting: {binWidth: .nan}", "setting.binWidth"),
        ("setting:\n  binWidth: 2,5", "setting.binWidth"),
        ("setting: {wavelet: morl}", "discrete wavelets"),
        ("imageType: {Wavelets: {}}", "imageType.Wavelets"),
        ("featureClass: {glcm: [Idnn]}", "glcm has no feature 'Idnn'"),
        ("featureClass: {glcm: []}\nimageType: {LoG: {}}", "LoG needs a sigma"),
        ("setting: {binWidth: 5}\nsetting: {binWidth: 6}", "line 2"),
        ("setting:\n\tbinWidth: 5", "line 2"),
        ("setting: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "no sections"),
        pytest.param("[" * 2000, "not valid YAML", id="deep"),
        pytest.param("#" * 70_000, "over 64 kB", id="large"),
        pytest.param(BOMB + "setting: {sigma: *a59}", "setting.sigma", id="aliases"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause_and_without_its_path(tmp_path, text, cause):
    (tmp_path / "Müller.yaml").write_text(text)
    with pytest.raises(InputError, match=cause) as refusal:
        load_protocol(tmp_path / "Müller.yaml")
    assert "Müller" not in str(refusal.value)


def test_an_unknown_name_gets_the_list_of_shipped_protocols():
    with pytest.raises(InputError, match="breast-mri, breast-mri-2d, ki67, nodes, shape"):
        load_protocol("brest-mri")


WORDS = st.sampled_from(
    [*ExtractionSettings.model_fields, *DEFAULT_FEATURES, *getImageTypes(), "orientation", "LPS", "Mean"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def loads_or_is_refused(protocol):
    try:
        loaded = load_protocol(protocol)
    except InputError as error:
        return "rotocol" in str(error)
    return (
        load_protocol(json.loads(json.dumps(loaded.as_dict(), allow_nan=False))).feature_names()
        == loaded.feature_names()
    )


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(list(ProtocolFile.model_fields)), st.dictionaries(WORDS, VALUES, max_size=2)))
def test_any_content_loads_or_gets_a_clear_error(content):
    assert loads_or_is_refused(content)


@settings(max_examples=200)
@given(
    st.integers(150, 480),
    st.integers(0, 12),
    st.binary(max_size=3) | st.text("[]{}:-&*!?|,'\n 1e.", max_size=5).map(str.encode),
)
def test_a_damaged_file_loads_or_gets_a_clear_error(tmp_path_factory, start, removed, inserted):
    content, path = resource("Protocols", "ki67.yaml").read_bytes(), tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_bytes(content[:start] + inserted + content[start + removed :])
    assert loads_or_is_refused(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "setting:\n  binWidth: 25\n  interpolator: ‘sitkBSpline’\n",
        "setting:\r\n  binWidth: 25\r\n  binwidth: 5\r\n",
        "setting:\n  # Bins\n  binWidth: 2,5\n",
        "featureClass:\n  glcm:\n  gclm:\n",
        "featureClass:\n  glcm:\n    - Contrats\n    - Idn\n",
        "imageType:\n  LoG:\n    sigma: [1, -2]\n",
        "imageType:\n  Original: {}\n  Wavlet: {}\n",
        "# LoG alone\nimageType:\n  LoG: {}\nfeatureClass:\n  glcm:\n",
        "setting:\n  binWidth: 25\n  distances: [1, 2\n  force2D: true\nimageType:\n",
        '{"setting":\n {"binWidth": 25,\n  "normalize": "maybe"}}',
    ],
)
def test_an_error_names_its_line(tmp_path, text, encoding):
    (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match=r"line 3\b"):
        load_protocol(tmp_path / "p.yaml")
