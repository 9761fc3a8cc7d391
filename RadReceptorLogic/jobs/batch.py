"""Measure a cohort into one feature table."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

from RadReceptorLogic.agreement.icc import lowest_rows
from RadReceptorLogic.agreement.perturbation import MAX_PERTURBATIONS
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.manifest import list_cases
from RadReceptorLogic.cohort.measuring import OWN, PERTURBED, READERS
from RadReceptorLogic.cohort.plan import PLAIN_KEY, BatchPlan, groups_for
from RadReceptorLogic.cohort.running import run_locally, run_on_cluster
from RadReceptorLogic.cohort.store import Store, is_stored, save_case
from RadReceptorLogic.cohort.table import LEADING_COLUMNS, CohortTable
from RadReceptorLogic.cohort.table_sources import sources_path, write_sources
from RadReceptorLogic.errors import InputError, describe
from RadReceptorLogic.features.engines import check_engine
from RadReceptorLogic.features.protocol import ProtocolLike
from RadReceptorLogic.files import PathLike, write_csv
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.jobs.agreement import passing_text, write_icc
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.progress import Progress, silent


def run_batch(
    cohort: PathLike,
    out: PathLike,
    protocol: ProtocolLike | None = None,
    *,
    id_column: str | None = None,
    sequences: Sequence[SequenceName] = (),
    phases: Sequence[int] = (),
    chicago: bool = False,
    clinical: bool = False,
    models: Sequence[PathLike] = (),
    perturbations: int = 0,
    engine: str = "kernels",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write features.csv, features.sources.json, problems.csv and, given further outlines, icc.csv into `out`.

    `cohort` is a manifest or a folder of cases. With `models` and no `protocol`, only their inputs are measured.
    Cases that an earlier run finished are reused unless their files or the settings have changed.
    """
    check_engine(engine)
    if perturbations and not 2 <= perturbations <= MAX_PERTURBATIONS:
        raise InputError(f"An ICC takes 2 to {MAX_PERTURBATIONS} perturbed outlines a lesion. Ask for 10, say.")
    if jobs is not None and jobs < 1:
        raise InputError("The number of jobs must be at least 1. Leave it out to use all cores.")
    entries = list_cases(cohort, out, id_column)
    groups = groups_for(entries, protocol, sequences, phases, chicago, clinical, list(map(load_model, models)))
    request = BatchPlan(groups=groups, engine=engine, perturbations=perturbations)

    folder = Path(out)
    if Path(cohort).resolve() in (folder.resolve() / name for name in ("features.csv", "problems.csv", "icc.csv")):
        raise InputError("The results would replace the manifest. Rename it, or choose another output folder.")
    store = Store(folder, request)
    features = folder / "features.csv"
    _check_replaceable(features, store)
    store.folder.mkdir(parents=True, exist_ok=True)
    paths, failures, reused = _measure(entries, request, store, jobs, scheduler, progress)
    if not paths:
        raise InputError(f"No case could be measured. {entries[0].position}: {failures[0]}")

    progress(1, "Writing the table")
    table = CohortTable([(entries[index], paths[index]) for index in sorted(paths)], request)
    _write_table(table, request, store, folder)
    iccs = _write_iccs(table, store, folder)
    failed = [{"patient": entries[index].patient, "problem": failures[index]} for index in sorted(failures)]
    problems = [*failed, *table.problems()]
    write_csv(folder / "problems.csv", problems, ("patient", "lesion", "columns", "problem"))
    if not failures:  # A case that failed may only be out of reach for now.
        store.keep_only(paths.values())

    sentences = [f"Measured {len(paths)} of {len(entries)} cases. Lesions: {table.lesions}.", *iccs.values()]
    if not iccs and any(outlines != OWN for _, outlines in table.readings):
        sentences.append("Too few lesions have further outlines for an ICC.")
    if reused:
        sentences.append(f"Cases reused from an earlier run: {reused}.")
    if problems:
        sentences.append(f"Problems, listed in problems.csv: {len(problems)}.")
    return {
        "table": str(features),
        "icc": str(folder / "icc.csv") if folder / "icc.csv" in iccs else None,
        "cases": len(paths),
        "lesions": table.lesions,
        "reused": reused,
        "failed": [{"case": entries[index].position, "reason": failures[index]} for index in sorted(failures)],
        "text": " ".join(sentences),
    }


def _measure(
    entries: list[Entry], request: BatchPlan, store: Store, jobs: int | None, scheduler: str | None, progress: Progress
) -> tuple[dict[int, Path], dict[int, str], int]:
    """By each case's index, its stored file or why it failed; and how many were stored already."""
    paths, failures, waiting = {}, {}, {}
    for index, entry in enumerate(entries):
        progress(0, "Checking the cases")
        try:
            paths[index] = store.path_of(entry)
        except (OSError, ValueError) as error:
            failures[index] = describe(error)
            continue
        if not is_stored(paths[index]):
            waiting[index] = entry
    reused = len(paths) - len(waiting)
    if waiting:
        run = run_on_cluster(waiting, request, scheduler) if scheduler else run_locally(waiting, request, jobs)
        with closing(run):
            for done, (index, features) in enumerate(run, len(entries) - len(waiting) + 1):
                if features.failure:
                    failures[index] = features.failure
                    del paths[index]
                else:
                    save_case(paths[index], features)
                progress(done / len(entries), f"Case {done} of {len(entries)}")
    return paths, failures, reused


def _check_replaceable(features: Path, store: Store) -> None:
    if features.exists() and not store.wrote(features):
        raise InputError(
            "The output folder has a features.csv that was edited or came from elsewhere. "
            "Rename it and run the batch again; finished cases are reused."
        )


def _write_table(table: CohortTable, request: BatchPlan, store: Store, folder: Path) -> None:
    features = folder / "features.csv"
    _check_replaceable(features, store)  # It may have been edited while the cases were measured.
    # What describes the old table goes before it does, so that an interruption never pairs it with the new one.
    sources_path(features).unlink(missing_ok=True)
    for icc in filter(store.wrote, list(folder.glob("icc*.csv"))):
        icc.unlink()
        icc.with_suffix(".png").unlink(missing_ok=True)
    with store.writing(features) as scratch:
        write_csv(scratch, table.rows(), [*LEADING_COLUMNS, *table.features])
    sources = {key: request.groups[key].source for key in table.keys if key != PLAIN_KEY}
    write_sources(features, sources, table.synthetic)


def _write_iccs(table: CohortTable, store: Store, folder: Path) -> dict[Path, str]:
    """Each ICC table, with a sentence on it. Tumours and nodes stay apart: their difference would flatter any ICC."""
    written = {}
    kinds = [kind for kind in get_args(LesionKind) if (kind, OWN) in table.readings]
    for kind, name in zip(kinds, ("icc.csv", "icc-node.csv"), strict=False):
        compared = {outlines: table.icc(kind, outlines, store.folder) for outlines in (READERS, PERTURBED)}
        if rows := lowest_rows(list(compared.values())):
            path, note = folder / name, ""
            if path.exists():  # An earlier run's is gone by now.
                path = path.with_stem(f"{path.stem}-batch")
                note = f" These are in {path.name}; your own {name} stays, and training takes that."
            with store.writing(path) as scratch:
                write_icc(rows, scratch, path.with_suffix(".png"))
            basis = " and ".join(outlines for outlines in compared if compared[outlines])
            written[path] = f"For {kind}s, over {basis}, {passing_text(rows)}{note}"
    return written
