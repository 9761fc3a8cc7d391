"""Measuring a cohort into one feature table."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TypedDict

from RadReceptorLogic.agreement.perturbation import MAX_PERTURBATIONS
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.manifest import list_cases
from RadReceptorLogic.cohort.plan import BatchPlan, groups_for
from RadReceptorLogic.cohort.running import run_locally, run_on_cluster
from RadReceptorLogic.cohort.store import Store, is_finished, save_case
from RadReceptorLogic.cohort.table import CohortTable
from RadReceptorLogic.errors import InputError, describe
from RadReceptorLogic.features.engines import check_engine
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.jobs.batch_files import BatchFiles
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.tables.text import TableLike


class FailedCase(TypedDict):
    """A case that gave no row. It is named by its row or its folder's place, since its ID may be a name."""

    case: str
    reason: str


class BatchSummary(TypedDict):
    """What `run_batch` did. Its docstring explains the keys."""

    table: str
    icc: str | None
    cases: int
    lesions: int
    reused: int
    failed: list[FailedCase]
    in_doubt: int
    text: str


def run_batch(
    cohort: TableLike,
    out: PathLike,
    protocol: ProtocolLike | None = None,
    *,
    id_column: str | None = None,
    sequences: Sequence[SequenceName] = (),
    phases: Sequence[int] = (),
    chicago: bool = False,
    clinical: bool = False,
    models: Sequence[PathLike | Model] = (),
    perturbations: int = 0,
    engine: str = "kernels",
    jobs: int | None = None,
    scheduler: str | None = None,
    accept_outlines: bool = False,
    accept_phases: bool = False,
    replace: bool = False,
    progress: Progress = silent,
) -> BatchSummary:
    """Measure a cohort into one feature table. Call it again to resume: unchanged cases are not measured twice.

    Parameters
    ----------
    cohort
        A folder with one folder a case, a data set laid out as MAMA-MIA, nnU-Net or BIDS prescribe, or a manifest
        with a row a case: a CSV or Excel file, whose paths start from its folder, or a DataFrame, whose paths
        start from the working folder.
    out
        The folder for features.csv, features.sources.json, problems.csv and, given further outlines, icc.csv.
    protocol
        A shipped protocol's name, a PyRadiomics parameter file or its content. The default is "breast-mri".
    id_column
        The manifest's patient column, if it has an unusual name.
    sequences, phases
        The sequences to measure, in place of all, and the DCE phases, in place of the first after contrast.
    chicago, clinical
        Whether to add the 36 Chicago DCE features, and the clinical variables.
    models
        Models, or their names or files, whose inputs are measured. Without `protocol`, no other radiomic feature is.
    perturbations
        How many perturbed outlines of each lesion are measured for icc.csv.
    engine
        "kernels", "pyradiomics" or "auto". They give the same values.
    jobs, scheduler
        How many processes to use, in place of one a core, or the address of a Dask scheduler to use instead.
    accept_outlines
        Whether to let training, validation and ICCs use the rows whose outline has a serious finding.
    accept_phases
        Whether to measure cases whose DCE phases are in doubt, by their names or their voxels.
    replace
        Whether to replace outputs that were edited, or that come from other options or another cohort.
    progress
        A function that is called with the share done and a short text.

    Returns
    -------
    BatchSummary
        The paths `table` and `icc` (None without one); the counts of measured `cases` and `lesions`, and of cases
        `reused` from an earlier run; each `failed` case with its reason; how many lesions are `in_doubt`; and a
        `text` that says all this.

    Examples
    --------
    >>> summary = run_batch("cohort", "measured", sequences=["DCE"])
    >>> features = pandas.read_csv(summary["table"])
    """
    check_engine(engine)
    if perturbations and not 2 <= perturbations <= MAX_PERTURBATIONS:
        raise InputError(f"An ICC takes 2 to {MAX_PERTURBATIONS} perturbed outlines a lesion. Ask for 10, say.")
    if jobs is not None and jobs < 1:
        raise InputError("The number of jobs must be at least 1. Leave it out to use all cores.")
    entries = list_cases(cohort, out, id_column)
    if protocol:
        settings = load_protocol(protocol).settings
        entries = [entry.with_labels_of(settings) for entry in entries]
    if accept_phases:
        entries = [entry.accepting_phases() for entry in entries]
    models = [models] if isinstance(models, str | os.PathLike | Model) else models
    loaded = list(map(load_model, models))
    groups = groups_for(entries, protocol, sequences, phases, chicago, clinical, loaded)
    plan = BatchPlan(groups=groups, engine=engine, perturbations=perturbations)
    store = Store(Path(out), plan)
    files = BatchFiles(Path(out), store, replace, [cohort, protocol, *models])

    with store.reserved():
        paths, failures = _locate(entries, store, progress)
        files.check(entries)
        waiting = {index: entries[index] for index in paths if not is_finished(paths[index])}
        reused = len(paths) - len(waiting)
        if waiting:
            run = run_on_cluster(waiting, plan, scheduler) if scheduler else run_locally(waiting, plan, jobs)
            with closing(run):
                for done, (index, features) in enumerate(run, len(entries) - len(waiting) + 1):
                    if features.failure:
                        failures[index] = features.failure
                        del paths[index]
                    else:
                        save_case(paths[index], features)
                    progress(done / len(entries), f"Case {done} of {len(entries)}")
        if not paths:
            raise InputError(f"No case could be measured. {entries[0].position}: {failures[0]}")

        progress(1, "Writing the table")
        table = CohortTable([(entries[index], path) for index, path in paths.items()], plan, accept_outlines)
        failed = sorted(failures.items())
        problems = [{"patient": entries[index].patient, "problem": reason} for index, reason in failed]
        departures = list(table.departures(loaded))
        icc, remarks = files.write(table, plan, [*problems, *table.problems(), *departures])

    sentences = [f"Measured {len(paths)} of {len(entries)} cases. Lesions: {table.lesions}."]
    if reused:
        sentences.append(f"Cases reused from an earlier run: {reused}.")
    if table.unusable:
        sentences.append(
            f"Lesions whose outline or phases are in doubt: {table.unusable}. Training, validation and ICCs leave "
            "them out. If the outlines are right, run this again with --accept-outlines."
        )
    if table.in_doubt > table.unusable:
        sentences.append(f"Outlines accepted in spite of a serious finding: {table.in_doubt - table.unusable}.")
    if departures:
        patients = {row["patient"] for row in departures}
        sentences.append(f"Cases with an unusual phase time or field of view: {len(patients)}.")
    return BatchSummary(
        table=str(files.features),
        icc=icc,
        cases=len(paths),
        lesions=table.lesions,
        reused=reused,
        failed=[FailedCase(case=entries[index].position, reason=reason) for index, reason in failed],
        in_doubt=table.in_doubt,
        text=" ".join([*sentences, *remarks]),
    )


def _locate(entries: list[Entry], store: Store, progress: Progress) -> tuple[dict[int, Path], dict[int, str]]:
    """Find, by each case's index, its place in the store or why its files cannot be looked at."""
    paths, failures = {}, {}
    for index, entry in enumerate(entries):
        progress(0, "Checking the cases")
        try:
            paths[index] = store.path_of(entry)
        except (OSError, ValueError) as error:
            failures[index] = describe(error)
    return paths, failures
