"""From a feature table and labels to a validated model, its report and a summary."""

from pathlib import Path
from typing import Any

from RadReceptorLogic import __version__
from RadReceptorLogic.agreement.icc import DEFAULT_CUTOFF
from RadReceptorLogic.files import PathLike, write_json
from RadReceptorLogic.models.model import save_model
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.study.document import write_document
from RadReceptorLogic.reports.study.methods import candidate_text
from RadReceptorLogic.reports.study.report import findings, study_report
from RadReceptorLogic.tables.reading import read_table
from RadReceptorLogic.training.data.columns import TableOptions
from RadReceptorLogic.training.data.study_table import read_study_table
from RadReceptorLogic.training.outputs import check_study_folder
from RadReceptorLogic.training.papers.normalisers import NormaliserStudy
from RadReceptorLogic.training.recipe import Recipe, SplitAnalysis, load_recipe
from RadReceptorLogic.training.study import Study, run_study

SUMMARY_FORMAT = "radreceptor-study"
SUMMARY_VERSION = 1
FITTING_SHARE = 0.9


def train(
    table: PathLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: PathLike | None = None,
    recipe: PathLike | Recipe = "default",
    *,
    seed: int = 0,
    jobs: int | None = None,
    population: str | None = None,
    replace: bool = False,
    progress: Progress = silent,
    **table_options: Any,
) -> dict[str, Any]:
    """Write model.json, report.html, summary.json, figures and tables into `out`, and return the summary.

    `table_options` are the fields of `TableOptions`. Nothing is written until the study has finished, and an earlier
    study only gives way to `replace`.
    """
    folder, loaded = Path(out), load_recipe(recipe)
    check_study_folder(folder, replace)
    if table_options.get("icc") and loaded.minimum_icc is None and not isinstance(loaded.analysis, SplitAnalysis):
        loaded = loaded.changed(minimum_icc=DEFAULT_CUTOFF)
    progress(0, "Reading the table")
    rows = read_study_table(table, id_column, target, labels, TableOptions(**table_options), loaded.lesion_kind)
    rows.data.require_enough_patients()
    folder.mkdir(parents=True, exist_ok=True)
    study = run_study(
        rows,
        loaded,
        seed=seed,
        jobs=jobs,
        population=population,
        progress=lambda share, text: progress(share * FITTING_SHARE, text),
    )
    progress(FITTING_SHARE, "Writing the report")
    report, summary = study_report(study), _summary(study)
    check_study_folder(folder, replace)  # Another run may have finished meanwhile.
    save_model(study.model, folder / "model.json")
    write_document(report, folder, "study")
    write_json(folder / "summary.json", summary)
    return summary


def table_columns(path: PathLike) -> list[str]:
    """A table's column names, to choose the ID and the target from."""
    return list(read_table(path).columns)


def _summary(study: Study) -> dict[str, Any]:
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
    if isinstance(study.analysis, NormaliserStudy):
        summary["test_set"] = {"auc": study.analysis.chosen.auc, "auc_if_chosen_on_it": study.analysis.best_on_test.auc}
    return summary
