"""From a feature table and labels to a validated model, its report and a summary."""

from pathlib import Path
from typing import Any, NotRequired, Unpack, cast

from RadReceptorLogic import __version__
from RadReceptorLogic.agreement.icc import DEFAULT_CUTOFF
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.models.evidence import ValidationFigures
from RadReceptorLogic.models.model import model_text
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.study.document import add_document, require_room
from RadReceptorLogic.reports.study.methods import candidate_text
from RadReceptorLogic.reports.study.report import findings, study_report
from RadReceptorLogic.tables.reading import read_table
from RadReceptorLogic.tables.text import TableLike
from RadReceptorLogic.training.data.options import TableOptions, check_options
from RadReceptorLogic.training.data.study_table import read_study_table
from RadReceptorLogic.training.papers.normalisers import NormaliserResults
from RadReceptorLogic.training.recipe import Recipe, SplitAnalysis, load_recipe
from RadReceptorLogic.training.study import Study, run_study

SUMMARY_FORMAT = "radreceptor-study"
SUMMARY_VERSION = 1
FITTING_SHARE = 0.9


class TrainingSummary(ValidationFigures):
    """The result of `train`, and the content of summary.json."""

    format: str
    version: int
    radreceptor: str
    target: str
    synthetic: bool
    p_against_volume: float | None
    beats_chance: bool
    calibrated: bool
    stable: bool
    conclusion: str
    classifier: str
    features: list[str]
    left_out: dict[str, str]
    notes: list[str]
    seed: int
    recipe: dict[str, Any]
    test_set: NotRequired[dict[str, float]]


def train(
    table: TableLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: TableLike | None = None,
    recipe: PathLike | Recipe = "default",
    *,
    seed: int = 0,
    jobs: int | None = None,
    population: str | None = None,
    replace: bool = False,
    progress: Progress = silent,
    **options: Unpack[TableOptions],
) -> TrainingSummary:
    """Fit a model to a table of features, validate it by nested cross-validation, and write it with its report.

    Parameters
    ----------
    table
        A CSV or Excel file, or a DataFrame, with a row a lesion.
    out
        The folder that gets model.json, report.html, summary.json, figures and tables, all together or none.
    id_column
        The column, or a DataFrame's index, that names the patient. A patient may have several rows.
    target
        The column of labels.
    labels
        A label sheet, as a file or a DataFrame, if the labels are not in `table`.
    recipe
        "default", "receptors", "ki67", "nodes", or a recipe file.
    seed, jobs
        The same seed gives the same numbers, on any number of cores (`jobs`; all by default).
    population
        Whom the model is for, as its card will say.
    replace
        Whether an earlier study in `out` may be replaced.
    progress
        A function that is called with the share done and a text.
    sources
        The folder that `run_batch` wrote, when `table` is a DataFrame or a copy of its features.csv. It records how
        the columns were measured, and their ICCs. Without that record the model applies to tables, not to images.
    labels_id, cutoff, positive
        The label sheet's own ID column; the number from which a label is positive; or the label that is positive.
    features, exclude, clinical
        The columns to take, to leave out, and to add as clinical variables. In a name, * matches any text.
    volume, site
        The column of the volume baseline, and a column of sites or scanners to harmonise by ComBat.
    icc
        Each feature's ICC, as a file or a DataFrame.
    kind
        "tumour" or "node": the lesions that the model is for.
    sequence, phase, protocol
        How a table of PyRadiomics features from elsewhere was measured.

    Returns
    -------
    TrainingSummary
        A dict with the validated `auc`, its `auc_interval`, `volume_auc`, `conclusion`, `features` and `notes`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from RadReceptorLogic import train
    >>> volume = np.random.default_rng(0).lognormal(7, 1, 60)
    >>> table = pd.DataFrame({"patient": range(60), "volume": volume, "large": volume > 1000})
    >>> train(table, "large-model", "patient", "large")["features"]
    ['volume']
    """
    check_options(options, TableOptions)
    folder, loaded = Path(out), load_recipe(recipe)
    require_room(folder, "study", ["model.json", "summary.json"], replace)
    if options.get("icc") is not None and loaded.minimum_icc is None and not isinstance(loaded.analysis, SplitAnalysis):
        loaded = loaded.changed(minimum_icc=DEFAULT_CUTOFF)
    progress(0, "Reading the table")
    rows = read_study_table(table, id_column, target, labels, options, loaded.lesion_kind)
    study = run_study(rows, loaded, seed, jobs, population, lambda share, text: progress(share * FITTING_SHARE, text))
    progress(FITTING_SHARE, "Writing the report")
    report, summary = study_report(study), _summary(study)
    with writing(replace, [table, labels, options.get("icc")]) as outputs:
        outputs.text(folder / "model.json", model_text(study.model))
        outputs.json(folder / "summary.json", summary)
        add_document(outputs, report, folder, "study")
    return summary


def table_columns(path: TableLike) -> list[str]:
    """A table's column names, to choose the ID and the target from."""
    return list(read_table(path).columns)


def _summary(study: Study) -> TrainingSummary:
    record, versus = study.validation, study.against_volume()
    summary = {
        "format": SUMMARY_FORMAT,
        "version": SUMMARY_VERSION,
        "radreceptor": __version__,
        "target": study.model.target.name,
        "synthetic": study.model.synthetic,
        **record.model_dump(mode="json", exclude={"bands", "cohort", "external"}),
        "p_against_volume": versus.p if versus else None,
        "beats_chance": record.beats_chance,
        "calibrated": record.calibrated,
        "stable": study.model.stable,
        "conclusion": " ".join(findings(study)),
        "classifier": candidate_text(study.fit.candidate),
        "features": study.fit.features,
        "left_out": study.table.left_out,
        "notes": study.notes(),
        "seed": study.seed,
        "recipe": study.recipe.model_dump(mode="json"),
    }
    if isinstance(study.analysis, NormaliserResults):
        summary["test_set"] = {"auc": study.analysis.chosen.auc, "auc_if_chosen_on_it": study.analysis.best_on_test.auc}
    return cast(TrainingSummary, summary)
