"""A recipe: a small YAML file that says how a model is fitted and validated."""

import itertools
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from ruamel.yaml import YAML

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.models.normalisers import Axis, NormaliserKind
from RadReceptorLogic.models.stored import require
from RadReceptorLogic.resources import read_resource
from RadReceptorLogic.versioned import checked_record, current_fields

RECIPE_FORMAT = "radreceptor-recipe"
RECIPE_VERSION = 1
MAX_RECIPE_KB = 20
MAX_CANDIDATES = 5_000
MAX_COMBINED_FEATURES = 8

Share = Annotated[float, Field(gt=0, le=1)]
Folds = Annotated[int, Field(ge=2, le=20)]
Repeats = Annotated[int, Field(ge=1, le=100)]
Size = Annotated[int, Field(ge=1, le=2_000)]
Amount = Annotated[float, Field(ge=1e-6, le=1e6)]
TestShare = Annotated[float, Field(ge=0.1, le=0.5)]
Few = Field(min_length=1, max_length=10)


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class PlainStep(Part):
    step: Literal["near-zero-variance", "volume-first"]


class TestStep(Part):
    step: Literal["rank-sum", "t-test"]
    alpha: Share = 0.05


class RedundancyStep(Part):
    step: Literal["redundancy"]
    correlation: Literal["spearman", "pearson"] = "spearman"
    above: Share
    keep: Size | None = None


class LassoStep(Part):
    step: Literal["lasso"]
    folds: Folds = 5


class EliminationStep(Part):
    step: Literal["elimination"]
    keep: Size = 20
    folds: Folds = 5
    repeats: Repeats = 1
    trees: Size = 10


Step = Annotated[PlainStep | TestStep | RedundancyStep | LassoStep | EliminationStep, Field(discriminator="step")]


class SearchGrid(Part):
    """A classifier with lists of values to try."""

    def settings(self) -> list[dict[str, Any]]:
        choices = {name: value if isinstance(value, list) else [value] for name, value in self}
        return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


class LogisticGrid(SearchGrid):
    kind: Literal["logistic"]
    c: Annotated[list[Amount], Few] = [1.0]
    volume_weight: Annotated[float, Field(ge=1, le=100)] = 1.0


class SvmGrid(SearchGrid):
    kind: Literal["svm"]
    kernel: Literal["linear", "poly", "rbf"] = "rbf"
    degree: Annotated[list[Annotated[int, Field(ge=1, le=10)]], Few] = [3]
    c: Annotated[list[Amount], Few] = [1.0]


class ForestGrid(SearchGrid):
    kind: Literal["forest"]
    trees: Size = 200
    leaf_size: Annotated[list[Size], Few] = [1]
    features_per_split: Annotated[list[Literal["sqrt"] | Share], Few] = ["sqrt"]


class NaiveBayesGrid(SearchGrid):
    kind: Literal["naive-bayes"]


class MlpGrid(SearchGrid):
    kind: Literal["mlp"]
    units: Annotated[list[Size], Few] = [16]
    penalty: Annotated[list[Amount], Few] = [1.0]


AnyGrid = Annotated[LogisticGrid | SvmGrid | ForestGrid | NaiveBayesGrid | MlpGrid, Field(discriminator="kind")]
Classifiers = Annotated[list[AnyGrid], Few]


class Tuning(Part):
    folds: Folds = 5
    reselect: bool = True
    choose: Literal["best", "first-unless-beaten"] = "best"


class CrossValidation(Part):
    folds: Folds = 5
    repeats: Repeats = 3


class NormaliserAnalysis(Part):
    kind: Literal["normalisers"]
    test_share: TestShare = 0.4


class SignatureAnalysis(Part):
    kind: Literal["signatures"]
    test_share: TestShare = 0.3
    classifiers: Classifiers


class SplitAnalysis(Part):
    kind: Literal["splits"]
    splits: Annotated[int, Field(ge=2, le=1_000)] = 100
    icc_cutoffs: Annotated[list[Share], Field(max_length=10)] = []
    minimum_voxels: Size | None = None


Analysis = Annotated[NormaliserAnalysis | SignatureAnalysis | SplitAnalysis, Field(discriminator="kind")]


class Recipe(Part):
    """docs/recipes.md explains each field."""

    title: Annotated[str, Field(min_length=1, max_length=100)]
    credit: Annotated[str, Field(max_length=500)] = ""
    lesion_kind: LesionKind = "tumour"
    minimum_icc: Share | None = None
    clinical: Literal["mix", "ignore", "nomogram"] = "mix"
    log_skewed: bool = False
    normalisers: Annotated[list[NormaliserKind], Few] = ["z-score"]
    quantile_axis: Axis = "feature"
    selection: Annotated[list[Step], Field(max_length=10)] = []
    subsets: Literal["all", "combinations"] | Annotated[list[Size], Few] = "all"
    resampling: Literal["none", "smote", "undersample"] = "none"
    classifiers: Classifiers
    tuning: Tuning = Tuning()
    validation: CrossValidation = CrossValidation()
    analysis: Analysis | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        n_subsets = 1 if isinstance(self.subsets, str) else len(self.subsets)
        if self.subsets == "combinations":
            keep = min((getattr(step, "keep", None) or 2_000 for step in self.selection), default=2_000)
            limit = MAX_COMBINED_FEATURES
            require(keep <= limit, f"combinations need a step with keep: {limit} or less")
            n_subsets = 2**keep - 1
        n_candidates = len(self.normalisers) * n_subsets * sum(len(grid.settings()) for grid in self.classifiers)
        require(n_candidates <= MAX_CANDIDATES, f"it has over {MAX_CANDIDATES:,} candidates to try")
        logistic = all(grid.kind == "logistic" for grid in self.classifiers)
        require(logistic or self.clinical != "nomogram", "a nomogram needs logistic classifiers alone")
        return self

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


def load_recipe(name_or_path: PathLike | Recipe) -> Recipe:
    """A shipped recipe by its name, or any recipe by its file's path."""
    if isinstance(name_or_path, Recipe):
        return name_or_path
    content = _parse(read_resource("Recipes", name_or_path, MAX_RECIPE_KB))
    header = f"A recipe begins with the lines 'format: {RECIPE_FORMAT}' and 'version: {RECIPE_VERSION}'."
    fields = current_fields(content, RECIPE_FORMAT, RECIPE_VERSION, "the recipe", header)
    return checked_record(Recipe, fields, "the recipe", "See docs/recipes.md.")


def _parse(raw: bytes) -> Any:
    yaml = YAML(typ="safe", pure=True)
    try:
        # Aliases can make a small file stand for a huge structure.
        if not any(type(token).__name__ == "AliasToken" for token in yaml.scan(raw)):
            return yaml.load(raw)
    except Exception as error:  # Damaged input raises nearly any type from the parser's constructors.
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise InputError(f"The recipe is not valid YAML{where}. Check its indentation and brackets.") from None
    raise InputError("The recipe uses a YAML alias (*name). Write the value out.")
