"""Feature agreement across cases: from tables, or from a study folder that gathers readings case by case."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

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
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, LesionKind
from RadReceptorLogic.outputs import Outputs, writing
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.icc_plot import icc_plot
from RadReceptorLogic.tables.text import TableLike

COMPARISONS = ("inter", "intra", "both")
PLOT_FORMATS = ("png", "svg")
USUAL_CASES = 30
LEDGER_FOLDER = ".written"


class ListedReading(TypedDict):
    """This tells one reading of an agreement study from the others."""

    case: str
    lesion: str
    kind: LesionKind
    reader: str
    repeat: int


class AgreementSummary(TypedDict):
    """An agreement study's readings so far, and how many cases they cover."""

    readings: list[ListedReading]
    cases: int
    text: str


class AddedReading(AgreementSummary):
    """The study after a new reading, with notes on what could not be measured in it."""

    notes: list[str]


class IccSummary(TypedDict):
    """Each feature's ICC, the features that pass, the counts of cases used and left out, and the files written."""

    rows: list[IccRow]
    stable_features: list[str]
    cases: int
    left_out: int
    text: str
    csv: str
    plot: str | None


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
) -> AddedReading:
    """Measure a lesion on every sequence and store it. Readings pair by `case_id` and the lesion's name.

    The first reading creates the study and fixes its protocol.
    """
    if not case_id.strip() or not reader.strip() or repeat < 1:
        raise InputError("A reading needs a case ID, a reader's name and a repeat number from 1. Fill them in.")
    study = AgreementStudy(folder)
    chosen = load_protocol(protocol or study.protocol() or DEFAULT_PROTOCOL)
    study.check_protocol(chosen.as_dict())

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
    return AddedReading(**describe_study(folder), notes=list(notes))


def remove_reading(folder: PathLike, case_id: str, lesion_name: str, reader: str, repeat: int = 1) -> AgreementSummary:
    """Delete one reading from a study."""
    AgreementStudy(folder).remove(case_id, lesion_name, reader, repeat)
    return describe_study(folder)


def describe_study(folder: PathLike) -> AgreementSummary:
    """List a study's readings."""
    readings = AgreementStudy(folder).readings()
    listed = [
        ListedReading(case=one.case, lesion=one.lesion, kind=one.kind, reader=one.reader, repeat=one.repeat)
        for one in readings
    ]
    listed.sort(key=lambda reading: tuple(reading.values()))
    cases = len({reading.subject[0] for reading in readings})
    text = f"Cases in the study: {cases}. Readings: {len(readings)}."
    return AgreementSummary(readings=listed, cases=cases, text=text)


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
    replace: bool = False,
) -> IccSummary:
    """Compute inter- or intra-observer ICCs or, for "both", each feature's lower one.

    Without `out`, the table and a PNG go into the folder as icc-<comparison>.csv and .png, and are refreshed as long
    as they are unedited. Any other file that exists needs `replace`.
    """
    if comparison not in COMPARISONS:
        raise InputError(f"There is no such comparison. Choose one of {', '.join(COMPARISONS)}.")
    study = AgreementStudy(folder)
    if study.protocol() is None:
        raise InputError("That folder is no agreement study. Choose one with a study.json, or add a first reading.")
    readings = study.readings()
    kind, notes = kind_to_compare((reading.kind for reading in readings), kind)
    readings = [reading for reading in readings if reading.kind == kind]
    pairs = []
    if comparison != "intra":
        pairs.append(between_readers(readings))
    if comparison != "inter":
        pairs.append(within_reader(readings, reader))
    ledger = None
    if out is None:
        out, ledger = Path(folder, f"icc-{comparison}.csv"), Path(folder, LEDGER_FOLDER)
        plot = plot or out.with_suffix(".png")
    with writing(replace, [Path(folder, "study.json"), *Path(folder).glob("readings/*")], ledger) as outputs:
        return _conclude(outputs, pairs, form, cutoff, out, plot, notes)


def compare_tables(
    tables: Sequence[TableLike],
    id_column: str,
    out: PathLike,
    form: str = DEFAULT_FORM,
    cutoff: float = DEFAULT_CUTOFF,
    plot: PathLike | None = None,
    kind: LesionKind | None = None,
    *,
    replace: bool = False,
) -> IccSummary:
    """Write each feature's ICC over tables of the same cases, one a reading, and on request a PNG or SVG plot."""
    with writing(replace, tables) as outputs:
        return _conclude(outputs, [pair_tables(tables, id_column, kind)], form, cutoff, out, plot)


def passing_text(rows: Sequence[IccRow]) -> str:
    """Say how many features pass."""
    passing, undefined = sum(row["passes"] for row in rows), sum(row["icc"] is None for row in rows)
    text = f"{passing:,} of {len(rows):,} features have an {rows[0]['form']} above {rows[0]['cutoff']:.2f}"
    return f"{text}; it is undefined for {undefined:,}." if undefined else f"{text}."


def _conclude(
    outputs: Outputs,
    pairs: list[Paired],
    form: str,
    cutoff: float,
    out: PathLike,
    plot: PathLike | None,
    notes: Sequence[str] = (),
) -> IccSummary:
    features = list(dict.fromkeys(feature for paired in pairs for feature in paired.features))
    rows = lowest_rows([icc_rows(paired.ratings_of(features), features, form, cutoff) for paired in pairs])
    outputs.csv(out, rows)
    if plot:
        picture_format = Path(plot).suffix[1:].lower()
        if picture_format not in PLOT_FORMATS:
            raise InputError("The plot cannot be saved in that format. End its name in .png or .svg.")
        outputs.data(plot, icc_plot(rows, picture_format))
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
