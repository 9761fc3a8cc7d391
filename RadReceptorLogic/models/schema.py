"""A model: everything needed to measure, score and judge a case, as plain data.

Raw inputs go through: logarithm, filling of gaps, harmonisation, normaliser, selection, classifier, calibration.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical import OF_CURVE
from RadReceptorLogic.features.conditions import Conditions, reads_dce
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.models.classifiers import Classifier, Logistic
from RadReceptorLogic.models.evidence import Validation
from RadReceptorLogic.models.inputs import TABLE, Input, describe_inputs, fingerprints, logged
from RadReceptorLogic.models.normalisers import Normaliser
from RadReceptorLogic.models.odds import Calibration
from RadReceptorLogic.models.stored import Indices, Name, Number, Share, Stored, Text, Vector, require

MOST_INPUTS = 20_000
Sites = str | Sequence[str] | None


class Target(Stored):
    name: Name
    """ER, PR, HER2, TN, Ki67, Node, or a study's own."""
    positive: Name
    negative: Name
    """The two classes in a word or two, such as "Ki-67 high"."""


class Population(Stored):
    text: Text = "Proven breast cancer"
    lesion_kind: LesionKind = "tumour"
    excludes: list[Annotated[dict[Name, bool], Field(min_length=1)]] = Field(default=[], max_length=20)
    """Combinations of biopsy results, any one of which puts a patient outside the population."""

    def excluding(self, biopsy: Mapping[str, bool]) -> dict[str, bool] | None:
        """The known results that put a patient outside the population, if any do."""
        return next((results for results in self.excludes if results.items() <= biopsy.items()), None)


class SiteCorrection(Stored):
    """For a new case, ComBat comes to x * scale + shift."""

    scale: Vector
    shift: Vector


class NomogramAxis(Stored):
    label: Name
    terms: Indices
    """Positions among the classifier's inputs."""
    lowest: Number
    highest: Number
    """The range of these terms' summed log odds in training."""


class Model(Stored):
    name: Name
    title: Name
    description: Text = ""
    credit: Text = ""
    target: Target
    population: Population = Population()
    synthetic: bool = False
    """A synthetic model was fitted on phantoms, and is never applied to anything else."""
    reproduction: bool = False
    """A paper's model, which gives a score alone until it is validated on an external cohort."""
    published_auc: Share | None = None
    stable: bool = True
    """False when the study concluded that no stable model exists."""

    sources: Annotated[dict[Name, Source], Field(max_length=50)]
    conditions: dict[Name, Conditions] = Field(default={}, max_length=50)
    """By source, the phase times and fields of view of its cases, as far as its inputs depend on them."""
    inputs: Annotated[list[Input], Field(min_length=1, max_length=MOST_INPUTS)]
    takes_logs: bool = True
    """False when inputs on the log scale are only judged on it, and reach the normaliser raw."""
    harmonisation: dict[Name, SiteCorrection] = Field(default={}, max_length=500)
    normaliser: Normaliser | None
    """None until a site has fitted it, for a published model that came without one."""
    selected: Indices | None = None
    """The positions of the normalised inputs that the classifier takes, if not all."""
    classifier: Classifier
    calibration: Calibration | None = None
    threshold: Share | None = None
    """A score at or above it is called positive. It must come from a rule that validation ran inside its folds."""
    nomogram: Annotated[list[NomogramAxis], Field(max_length=200)] = Field(default=[])

    validations: Annotated[list[Validation], Field(max_length=100)] = Field(default=[])
    fitted_cases: Annotated[list[Name], Field(fail_fast=True)] = Field(default=[])
    """Fingerprints of the cases that any step was fitted on, to keep them out of a later validation."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        width, used = len(self.inputs), self.classifier_inputs
        require(len(set(self.columns)) == width, "an input is listed twice")
        require(all(item.source in self.sources for item in self.inputs), "an input's source is not listed")
        require(self.conditions.keys() <= self.sources.keys(), "a source with conditions is not listed")
        require(used.min() >= 0 and used.max() < width and len(used) <= width, "a selected input does not exist")
        require(self.classifier.fits(len(used)), "the classifier does not fit the number of inputs")
        if self.normaliser:
            require(self.normaliser.fits(width), "the normaliser does not fit the number of inputs")
            require(all(item.training for item in self.inputs), "an input lacks its training distribution")
        for site in self.harmonisation.values():
            require(len(site.scale) == len(site.shift) == width, "harmonisation does not fit the number of inputs")
        for axis in self.nomogram:
            require(isinstance(self.classifier, Logistic), "a nomogram needs a logistic classifier")
            require(axis.terms.min() >= 0 and axis.terms.max() < len(used), "a nomogram's term does not exist")
            require(axis.lowest <= axis.highest, "a nomogram's range must rise")
        return self

    @property
    def columns(self) -> list[str]:
        return [item.column for item in self.inputs]

    @property
    def classifier_inputs(self) -> np.ndarray:
        return np.arange(len(self.inputs)) if self.selected is None else self.selected

    @property
    def validation(self) -> Validation | None:
        """The record that predictions rest on: the latest external one, or else the latest."""
        records = [record for record in self.validations if record.external] or self.validations
        return records[-1] if records else None

    def names_by_source(self) -> dict[str, list[str]]:
        """What to measure: the feature names for each key of `sources`."""
        names: dict[str, list[str]] = {}
        for item in self.inputs:
            names.setdefault(item.source, []).append(item.name)
        return names

    def reads_dce(self) -> bool:
        """Tell whether any radiomic or Chicago input depends on the signal of a DCE phase."""
        return any(reads_dce(self.sources[key], names) for key, names in self.names_by_source().items())

    def takes(self, key: str, source: Source) -> bool:
        """Tell whether values that were measured from `source` may serve as the inputs of the source `key`.

        Alignment is of no account for the outline's shape, nor for a paper's model that no site has fitted yet.
        """
        own, names = self.sources[key], self.names_by_source()[key]
        compares_phases = reads_dce(own, names) or (own.kind == "clinical" and not OF_CURVE.isdisjoint(names))
        if compares_phases and not (self.reproduction and self.calibration is None):
            return own == source
        return own == source.model_copy(update={"aligned": own.aligned})

    def with_conditions(self, conditions: Mapping[str, Conditions]) -> Self:
        """Widen the model's conditions by those of a cohort that it was trained or validated on."""
        widened = {}
        for key, names in self.names_by_source().items():
            if known := [one[key] for one in (self.conditions, conditions) if key in one]:
                widened[key] = Conditions.usual_in(known, 0).bearing_on(self.sources[key], names)
        return self.changed(conditions={key: one for key, one in widened.items() if one})

    def scores(self, matrix: ArrayLike, site: Sites = None) -> np.ndarray:
        """The positive class's score for each row of raw inputs, in the order of `columns`."""
        return self.classify(self.normalised(matrix, site))

    def normalised(self, matrix: ArrayLike, site: Sites = None) -> np.ndarray:
        """Turn raw inputs into what the classifier takes."""
        return self.normalise(self.prepared(matrix, site))

    def normalise(self, prepared: np.ndarray) -> np.ndarray:
        if self.normaliser is None:
            raise InputError("The model has no normaliser yet. Fit it to your site with `radreceptor recalibrate`.")
        return self.normaliser.apply(prepared)[:, self.classifier_inputs]

    def classify(self, normalised: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = self.classifier.probabilities(normalised)
            return self.calibration.apply(scores) if self.calibration else scores

    def prepared(self, matrix: ArrayLike, site: Sites = None) -> np.ndarray:
        """Turn raw inputs into what the normaliser takes. A gap is filled with the training median."""
        values = self.unharmonised(matrix)
        values = np.where(np.isnan(values), self.medians(), values)
        if not self.harmonisation:
            return values
        sites = [site] if site is None or isinstance(site, str) else site
        corrections = [self._correction(name) for name in sites]
        return values * [each.scale for each in corrections] + [each.shift for each in corrections]

    def unharmonised(self, matrix: ArrayLike) -> np.ndarray:
        return logged(np.asarray(matrix), [item.log and self.takes_logs for item in self.inputs])

    def medians(self) -> np.ndarray:
        """The typical training case, as the normaliser takes it."""
        medians = np.array([item.training.median if item.training else np.nan for item in self.inputs])
        raw = np.array([item.log and not self.takes_logs for item in self.inputs])
        medians[raw] = np.exp(medians[raw])
        return medians

    def site_problem(self, site: str | None) -> str | None:
        """Why the model cannot be applied at a site. One that corrects for a single site needs no name."""
        if not self.harmonisation or site in self.harmonisation or (site is None and len(self.harmonisation) == 1):
            return None
        return (
            f"The model corrects for the site or scanner. Choose one of {', '.join(self.harmonisation)}, "
            "or fit it to yours with `radreceptor recalibrate`."
        )

    def _correction(self, site: str | None) -> SiteCorrection:
        if problem := self.site_problem(site):
            raise InputError(problem)
        return self.harmonisation[site or next(iter(self.harmonisation))]


def assemble_model(
    columns: Sequence[str],
    matrix: ArrayLike,
    sources: Mapping[str, Source],
    log: Sequence[bool] | None = None,
    **fields: Any,
) -> Model:
    """A model whose inputs are described from its raw training matrix. `fields` are the other fields of `Model`.

    A column without the prefix of one of `sources` is of kind "table", and cannot be measured on an image.
    """
    raw = np.asarray(matrix, float)
    inputs = describe_inputs(columns, raw, sources, log)
    known = {**sources, TABLE: Source(kind="table")}
    used = {item.source: known[item.source] for item in inputs}
    return Model(sources=used, inputs=inputs, fitted_cases=sorted(fingerprints(raw)), **fields)


def usual_target(name: str) -> Target:
    """The wording for a label column: "er_status" and "ER" give the same."""
    key = "".join(filter(str.isalnum, name.lower())).removesuffix("status").removesuffix("positive")
    if key in ("er", "pr", "her2", "hr"):
        return Target(name=key.upper(), positive=f"{key.upper()}+", negative=f"{key.upper()}−")
    if key in ("tn", "tnbc", "triplenegative"):
        return Target(name="TN", positive="Triple-negative", negative="Not triple-negative")
    if key in ("ki67", "ki67high", "ki67percent"):
        return Target(name="Ki67", positive="Ki-67 high", negative="Ki-67 low")
    if key == "node":
        return Target(name="Node", positive="Node+", negative="Node−")
    return Target(name=name, positive=f"{name} positive", negative=f"{name} negative")
