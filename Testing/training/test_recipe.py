import copy
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.resources import resource, shipped
from RadReceptorLogic.training.recipe import Recipe, load_recipe

HEADER = "format: radreceptor-recipe\nversion: 1\ntitle: Mine\n"
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "step", "x"]), inner),
    max_leaves=4,
)


def loaded(folder, content):
    (folder / "recipe.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_recipe(folder / "recipe.yaml")


def test_the_four_shipped_recipes_load():
    assert list(shipped("Recipes")) == ["default", "ki67", "nodes", "receptors"]
    assert len({load_recipe(name.upper()).title for name in list(shipped("Recipes"))}) == 4


def test_a_version_1_recipe_opens():
    recipe = load_recipe(Path(__file__).parents[1] / "formats" / "recipe-v1.yaml")
    assert [setting["c"] for setting in recipe.classifiers[0].settings()] == [0.1, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("format: radreceptor-recipe\nversion: 2\n", "newer version"),
        ("title: x", "format of the recipe"),
        (HEADER + "classifiers: [", "not valid YAML near line"),
        (HEADER + "classifiers: " + "[" * 500, "not valid YAML"),
        (HEADER + "a: &a [1]\nb: *a", "alias"),
        (HEADER + "classifiers: !!python/name:os.getcwd", "not valid YAML"),
        (HEADER + "classifiers: [{kind: logistic}]\ntunning: {}", "at 'tunning'"),
        (HEADER + "classifiers: [{kind: logistic}]\nsubsets: combinations", "keep: 8 or less"),
        (HEADER + "classifiers: [{kind: forest}]\nclinical: nomogram", "needs logistic"),
        (HEADER + "#" * 30_000, "over 20 kB"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_wrong_recipe_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, content)


def assert_loads_or_explains(folder, content):
    try:
        assert isinstance(loaded(folder, content), Recipe)
    except InputError as error:
        assert "recipe" in str(error)


@settings(max_examples=80)
@given(st.sampled_from(list(shipped("Recipes"))), st.integers(0, 700), st.integers(0, 9), st.binary(max_size=5))
def test_damaged_bytes_give_only_clear_errors(tmp_path_factory, name, start, length, junk):
    raw = resource("Recipes", f"{name}.yaml").read_bytes()
    assert_loads_or_explains(tmp_path_factory.getbasetemp(), raw[:start] + junk + raw[start + length :])


RECIPES = [load_recipe(name).model_dump(mode="json") for name in list(shipped("Recipes"))]


@settings(max_examples=80)
@given(st.sampled_from(RECIPES), st.data(), JSON_VALUES)
def test_any_value_in_any_field_gives_only_clear_errors(tmp_path_factory, recipe, data, value):
    content = part = {"format": "radreceptor-recipe", "version": 1} | copy.deepcopy(recipe)
    while True:
        key = data.draw(st.sampled_from(list(part if isinstance(part, dict) else range(len(part)))))
        if not (isinstance(part[key], dict | list) and part[key] and data.draw(st.booleans())):
            break
        part = part[key]
    part[key] = value
    assert_loads_or_explains(tmp_path_factory.getbasetemp(), json.dumps(content))
