"""Feature agreement across cases: from tables, or from a study folder that gathers readings case by case."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.agreement.icc import DEFAULT_CUTOFF, DEFAULT_FORM, IccRow, icc_rows, lowest_rows
from RadReceptorLogic.agreement.pairing import Paired, kind_to_compare
from RadReceptorLogic.agreement.variation import usable_values
from RadReceptorLogic.cohort.agreement_study import AgreementStudy, Reading, between_readers, within_reader
from RadReceptorLogic.cohort.plan import DEFAULT_PROTOCOL
from RadReceptorLogic.cohort.reader_tables import pair_tables
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import default_sources, measure, source_image, source_key, source_parts
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.files import PathLike, replacing, write_csv
from RadReceptorLogic.imaging.case import Case, Lesion, LesionKind
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.icc_plot import icc_plot

COMPARISONS = ("inter", "intra", "both")
PLOT_FORMATS = ("png", "svg")
USUAL_CASES = 30


def add_reading(
    folder: PathLike,
    case: Case,
    lesion: Lesion,
    case_id: str,
    reader: str,
    repeat: int = 1,
    protocol: ProtocolLike | None = None,
    *,
    replace: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Measure a lesion on every sequence and store it. Readings pair by `case_id` and the lesion's name.

    The first reading creates the study and fixes its protocol. Returns `describe_study`, with `notes` on what could
    not be measured.
    """
    if not case_id.strip() or not reader.strip() or repeat < 1:
        raise InputError("A reading needs a case ID, a reader's name and a repeat number from 1. Fill them in.")
    study = AgreementStudy(folder)
    stored = study.protocol()
    chosen = load_protocol(protocol or stored or DEFAULT_PROTOCOL)
    if stored is not None and chosen.as_dict() != load_protocol(stored).as_dict():
        raise InputError("The study's readings were measured with another protocol. Use that, or a new study folder.")

    values: dict[str, float | None] = {}
    notes: dict[str, None] = {}
    means, sources = {}, default_sources(case, chosen)
    for index, source in enumerate(sources):
        key = source_key(source)
        progress(index / len(sources), f"Measuring {key}")
        measured = measure(case, lesion, source, engine="kernels")
        notes |= dict.fromkeys(f"{key}: {why}" for why in (measured.missing | measured.degenerate).values())
        if usable := usable_values(measured):
            values |= {f"{key}.{name}": usable.get(name) for name in chosen.feature_names()}
            means[key] = _image_mean(case, source)
    if not values:
        raise InputError(next(iter(notes), "The case has no image. Load one and assign it to a sequence."))
    reading = Reading(
        case=case_id,
        lesion=lesion.name,
        kind=lesion.kind,
        reader=reader,
        repeat=repeat,
        image_means=means,
        values=values,
    )
    study.add(reading, chosen.as_dict(), replace)
    return describe_study(folder) | {"notes": list(notes)}


def remove_reading(folder: PathLike, case_id: str, lesion_name: str, reader: str, repeat: int = 1) -> dict[str, Any]:
    AgreementStudy(folder).remove(case_id, lesion_name, reader, repeat)
    return describe_study(folder)


def describe_study(folder: PathLike) -> dict[str, Any]:
    """The `readings` so far, each with case, lesion, kind, reader and repeat; the count of `cases`; and a `text`."""
    readings = AgreementStudy(folder).readings()
    listed = [reading.model_dump(include={"case", "lesion", "kind", "reader", "repeat"}) for reading in readings]
    cases = len({reading.subject[0] for reading in readings})
    return {
        "readings": sorted(listed, key=lambda reading: tuple(reading.values())),
        "cases": cases,
        "text": f"Cases in the study: {cases}. Readings: {len(readings)}.",
    }


def evaluate_study(
    folder: PathLike,
    comparison: str = "inter",
    form: str = DEFAULT_FORM,
    cutoff: float = DEFAULT_CUTOFF,
    *,
    reader: str | None = None,
    kind: LesionKind | None = None,
    out: PathLike | None = None,
    plot: PathLike | None = None,
) -> dict[str, Any]:
    """Inter- or intra-observer ICCs or, for "both", each feature's lower one. Returns what `compare_tables` does.

    Without `out`, the table and a PNG go into the folder as icc-<comparison>.csv and .png.
    """
    if comparison not in COMPARISONS:
        raise InputError(f"There is no comparison {comparison!r}. Choose one of {', '.join(COMPARISONS)}.")
    study = AgreementStudy(folder)
    if study.protocol() is None:
        raise InputError("That folder is no agreement study. Choose one with a study.json, or add a first reading.")
    readings = study.readings()
    kind, notes = kind_to_compare((reading.kind for reading in readings), kind)
    readings = [reading for reading in readings if reading.kind == kind]
    pairs = [between_readers(readings)] if comparison != "intra" else []
    pairs += [within_reader(readings, reader)] if comparison != "inter" else []
    if out is None:
        out = Path(folder, f"icc-{comparison}.csv")
        plot = plot or out.with_suffix(".png")
    return _conclude(pairs, form, cutoff, out, plot, notes)


def compare_tables(
    tables: Sequence[PathLike],
    id_column: str,
    out: PathLike,
    form: str = DEFAULT_FORM,
    cutoff: float = DEFAULT_CUTOFF,
    plot: PathLike | None = None,
    kind: LesionKind | None = None,
) -> dict[str, Any]:
    """Write each feature's ICC over tables of the same cases, one a reading, and on request a PNG or SVG plot.

    Returns `rows`, `stable_features`, the counts `cases` and `left_out`, a `text`, and the paths `csv` and `plot`.
    """
    if Path(out).resolve() in (Path(table).resolve() for table in tables):
        raise InputError("The ICC table would replace one of the readers' tables. Give it another name.")
    return _conclude([pair_tables(tables, id_column, kind)], form, cutoff, out, plot)


def write_icc(rows: Sequence[IccRow], out: PathLike, plot: PathLike | None) -> None:
    picture_format = Path(plot).suffix[1:].lower() if plot else ""
    if plot and picture_format not in PLOT_FORMATS:
        raise InputError("The plot cannot be saved in that format. End its name in .png or .svg.")
    write_csv(out, rows)
    if plot:
        with replacing(plot) as scratch:
            scratch.write_bytes(icc_plot(rows, picture_format))


def passing_text(rows: Sequence[IccRow]) -> str:
    passing, undefined = sum(row["passes"] for row in rows), sum(row["icc"] is None for row in rows)
    text = f"{passing:,} of {len(rows):,} features have an {rows[0]['form']} above {rows[0]['cutoff']:.2f}"
    return f"{text}; it is undefined for {undefined:,}." if undefined else f"{text}."


def _conclude(
    pairs: list[Paired], form: str, cutoff: float, out: PathLike, plot: PathLike | None, notes: Sequence[str] = ()
) -> dict[str, Any]:
    features = list(dict.fromkeys(feature for paired in pairs for feature in paired.features))
    rows = lowest_rows([icc_rows(paired.ratings_of(features), features, form, cutoff) for paired in pairs])
    write_icc(rows, out, plot)
    return {
        "rows": rows,
        "stable_features": [row["feature"] for row in rows if row["passes"]],
        "cases": min(paired.ratings.shape[1] for paired in pairs),
        "left_out": max(paired.read_once + paired.read_partly for paired in pairs),
        "text": " ".join([passing_text(rows), *map(_pairing_text, pairs), *notes]),
        "csv": str(out),
        "plot": str(plot) if plot else None,
    }


def _pairing_text(paired: Paired) -> str:
    readings, cases = paired.ratings.shape[:2]
    sentences = [f"{cases} cases have {readings} readings each.", *paired.notes]
    if paired.read_once:
        sentences.append(f"Left out for having one reading: {paired.read_once}.")
    if paired.read_partly:
        sentences.append(f"Left out for lacking some readings: {paired.read_partly}.")
    if cases < USUAL_CASES:
        sentences.append(f"With fewer than {USUAL_CASES} cases, mind the intervals.")
    return " ".join(sentences)


def _image_mean(case: Case, source: Source) -> float:
    image = source_image(case, source_parts(source)[0], source.phase)
    voxels = sitk.GetArrayViewFromImage(image)
    return float(voxels.mean(dtype=float, where=np.isfinite(voxels)))
