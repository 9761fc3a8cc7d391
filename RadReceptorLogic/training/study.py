"""A whole study: validate a recipe, run its analysis, and fit the model that is stored."""

from dataclasses import dataclass

import numpy as np

from RadReceptorLogic.cohort.reader_tables import NOT_FEATURES
from RadReceptorLogic.models.evidence import Validation
from RadReceptorLogic.models.explanation.nomogram import with_nomogram
from RadReceptorLogic.models.feature_titles import feature_label
from RadReceptorLogic.models.schema import Model, Population, usual_target
from RadReceptorLogic.progress import Progress, part_of, silent
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.cross_validation import HeldOut, cross_validate, volume_scores
from RadReceptorLogic.training.data.columns import EXCLUDED, LABEL_COPY, NOT_ASKED_FOR
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.data.study_table import StudyTable
from RadReceptorLogic.training.fitting.procedure import Fit, fit_procedure
from RadReceptorLogic.training.papers.normalisers import NormaliserResults, analyse_normalisers
from RadReceptorLogic.training.papers.signatures import SignatureResults, analyse_signatures
from RadReceptorLogic.training.papers.splits import SplitResults, analyse_splits
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import NormaliserAnalysis, Recipe, SignatureAnalysis, SplitAnalysis
from RadReceptorLogic.training.statistics.univariate import SIGNIFICANT
from RadReceptorLogic.training.validation import validation_record

RAD_SCORE = "Rad-score"
AnalysisResults = NormaliserResults | SignatureResults | SplitResults | None


@dataclass(frozen=True, eq=False)
class Study:
    table: StudyTable
    recipe: Recipe
    seed: int
    held_out: HeldOut
    volume_scores: np.ndarray | None
    analysis: AnalysisResults
    fit: Fit
    model: Model

    @property
    def validation(self) -> Validation:
        return self.model.validations[-1]

    def against_volume(self) -> statistics.roc.Comparison | None:
        if self.volume_scores is None:
            return None
        data = self.table.data
        return statistics.compare_aucs(data.labels, self.held_out.scores, self.volume_scores, data.patients)

    def conclusion(self) -> str:
        """What the model may show for a patient, and whether it adds to volume."""
        if not self.model.stable:
            return "No stable model exists: the result depends on the split, so predictions are withheld."
        if not self.validation.beats_chance:
            return "The model is not shown to beat chance, so its predictions are withheld."
        shows = "is calibrated, so it gives a probability and a call"
        if not self.validation.calibrated:
            shows = "is not calibrated, so it gives a tendency but no call"
        if (versus := self.against_volume()) is None:
            return f"The model beats chance and {shows}."
        better = "It is not shown to differ from"
        if versus.p < SIGNIFICANT:
            better = "It does better than" if versus.difference > 0 else "It does worse than"
        return f"The model beats chance and {shows}. {better} volume alone."

    def notes(self) -> list[str]:
        """What the user should know about the data and the model's use."""
        data, notes = self.table.data, list(self.table.notes)
        expected = (EXCLUDED, NOT_ASKED_FOR, LABEL_COPY)
        names = [name for name, why in self.table.left_out.items() if why not in expected and name not in NOT_FEATURES]
        if names:
            more = f" and {len(names) - 8} more" if len(names) > 8 else ""
            notes.append(f"Columns that are not features: {', '.join(names[:8])}{more}.")
        if self.recipe.minimum_icc and data.icc is None:
            notes.append("There is no ICC table, so features were not filtered by their stability.")
        if self.volume_scores is None:
            notes.append("There is no volume baseline, as no usable volume column was found. Name one with --volume.")
        if self.validation.auc > 0.98 and not self.table.synthetic:
            notes.append("An AUC this high is rare for radiomics. Check that no feature is derived from the label.")
        if unknown := [item.name for item in self.model.inputs if self.model.sources[item.source].kind == "table"]:
            notes.append(
                f"The model applies to tables, not images: it is not known how {unknown[0]!r} was measured. "
                "Make the table with `radreceptor batch`, or state its sequence and protocol."
            )
        return notes


def run_study(
    table: StudyTable,
    recipe: Recipe,
    seed: int = 0,
    processes: int | None = None,
    population: str | None = None,
    progress: Progress = silent,
) -> Study:
    data = table.data
    steps = 3 if recipe.analysis else 2
    held_out = cross_validate(recipe, data, seed, Runner(processes, part_of(progress, 0, steps)))
    analysis = _analyse(table, recipe, seed, Runner(processes, part_of(progress, 1, steps)))
    last = Runner(1, part_of(progress, steps - 1, steps))
    [fit] = last.map(fit_procedure, [(recipe, data, seed, table.sources)], "Fitting the model")

    baseline = volume_scores(table.volume, data.labels, held_out.splits)
    record = validation_record(
        data.labels,
        held_out.scores,
        cohort="generated phantoms" if table.synthetic else "the training cohort",
        method="nested cross-validation",
        patients=data.patients,
        calls=held_out.calls,
        volume_auc=None if baseline is None else statistics.delong(data.labels, baseline, data.patients).auc,
    )
    target = usual_target(table.target)
    usual_population = "Lymph nodes in proven breast cancer" if table.kind == "node" else Population().text
    model = fit.model.with_conditions(table.conditions).changed(
        name=f"{target.name}-study".lower(),
        title=f"{target.name} ({'synthetic study' if table.synthetic else 'own study'})",
        description=f"Trained with the recipe '{recipe.title}' on {record.patients} patients.",
        credit=recipe.credit,
        target=target,
        population=Population(text=population or usual_population, lesion_kind=table.kind),
        synthetic=table.synthetic,
        stable=analysis.stable if isinstance(analysis, SplitResults) else True,
        validations=[record],
    )
    if recipe.clinical == "nomogram":
        model = with_nomogram(model, data.matrix[:, fit.inputs], _nomogram_axes(fit, data), data.row_sites)
    return Study(table, recipe, seed, held_out, baseline, analysis, fit, model)


def _analyse(table: StudyTable, recipe: Recipe, seed: int, runner: Runner) -> AnalysisResults:
    match recipe.analysis:
        case NormaliserAnalysis() as analysis:
            return analyse_normalisers(recipe, analysis, table.data, seed, runner)
        case SignatureAnalysis() as analysis:
            return analyse_signatures(recipe, analysis, table.data, seed, runner)
        case SplitAnalysis() as analysis:
            return analyse_splits(recipe, analysis, table.data, table.voxels, seed, runner)
    return None


def _nomogram_axes(fit: Fit, data: Dataset) -> dict[str, list[str]]:
    """An axis for the Rad-score, and one for each clinical variable."""
    clinical = set(data.columns[data.clinical])
    radiomic = [name for name in fit.features if name not in clinical]
    axes = {feature_label(name): [name] for name in fit.features if name in clinical}
    return {RAD_SCORE: radiomic, **axes} if radiomic else axes
