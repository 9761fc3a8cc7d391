"""Feature agreement across cases: from tables, or from a study folder that gathers readings case by case."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.agreement.icc import (
    DEFAULT_CUTOFF,
    DEFAULT_FORM,
    IccRow,
    icc_rows,
    lowest_rows,
    rows_against_drawn,
)
from RadReceptorLogic.agreement.near_copies import (
    NOT_JUDGED,
    NOT_RECORDED,
    STAND_INS,
    Likeness,
    copied_cases,
    likeness_text,
    making_text,
    makings_text,
    median_dice,
    not_judged,
)
from RadReceptorLogic.agreement.pairing import Paired, kind_to_compare
from RadReceptorLogic.agreement.variation import Variation, usable_values
from RadReceptorLogic.cohort.agreement_study import (
    AgreementStudy,
    PairedReadings,
    Reading,
    StoredOutline,
    between_readers,
    within_reader,
)
from RadReceptorLogic.cohort.plan import DEFAULT_PROTOCOL
from RadReceptorLogic.cohort.reader_tables import pair_tables
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import default_sources, measure, source_image, source_key, source_parts
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, LesionKind
from RadReceptorLogic.imaging.sequences import by_rank
from RadReceptorLogic.outputs import Outputs, writing
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.icc_plot import icc_plot
from RadReceptorLogic.tables.text import TableLike

COMPARISONS = ("inter", "intra", "both")
PLOT_FORMATS = ("png", "svg")
USUAL_CASES = 30
LEDGER_FOLDER = ".written"
TOLERATED_COPIES = 0.25
"""Near copies that cannot be checked may make up less than this share of the cases."""
ALSO_PERTURBED = "There, a feature must also pass with perturbed outlines as the second reading."


class ListedReading(TypedDict):
    """This tells one reading of an agreement study from the others."""

    case: str
    lesion: str
    kind: LesionKind
    reader: str
    repeat: int
    making: str
    """This says how the outline was made and how far it was edited, or "not recorded"."""


class ComparedLesion(TypedDict):
    """The readings of one lesion that an ICC compares, and how alike they are."""

    readings: list[ListedReading]
    dice: float | None
    near_copies: bool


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
    dice: float | None
    """This is the median Dice between a lesion's readings. Tables and version 1 readings give none."""
    near_copies: int
    """The readings of this many cases are near copies."""
    making: str
    """This counts the outlines by how they were made, and says how far they were edited."""
    lesions: list[ComparedLesion]
    """Only a study lists these."""
    text: str
    csv: str
    plot: str | None


@dataclass(frozen=True, eq=False)
class _Judged:
    """The outcome of one comparison: between readers, within one, or between tables."""

    paired: Paired
    rows: list[IccRow]
    likenesses: list[Likeness]
    remark: str
    readings: list[list[Reading]] = field(default_factory=list)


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
    perturbed: dict[str, list[float | None]] = {}
    notes: dict[str, None] = {}
    variation = Variation.as_second_reader(case, lesion, STAND_INS, f"{case_id}/{lesion.name}")
    means, measured_on, sources = {}, [], default_sources(case, chosen)
    for index, source in enumerate(sources):
        key = source_key(source)
        progress(index / len(sources), f"Measuring {key}")
        measured = measure(case, lesion, source, engine="kernels")
        notes |= dict.fromkeys(f"{key}: {why}" for why in (measured.missing | measured.degenerate).values())
        if usable := usable_values(measured):
            values |= {f"{key}.{name}": usable.get(name) for name in chosen.feature_names()}
            # The images are gone by the time that another reading turns out to be a near copy of this one.
            for name, column in zip(usable, variation.perturbed(source, list(usable)).T.tolist(), strict=True):
                perturbed[f"{key}.{name}"] = [None if np.isnan(value) else value for value in column]
            means[key] = _image_mean(case, source)
            measured_on.append(source_parts(source)[0])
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
        making=lesion.making,
        outline=StoredOutline.of(lesion.outline_on(by_rank(measured_on)[0])),
        perturbed=perturbed,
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
    listed = sorted(map(_listed, readings), key=lambda reading: tuple(reading.values()))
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
    features = list(dict.fromkeys(feature for one in pairs for feature in one.paired.features))
    judged = [_judge_readings(one, features, form, cutoff) for one in pairs]
    ledger = None
    if out is None:
        out, ledger = Path(folder, f"icc-{comparison}.csv"), Path(folder, LEDGER_FOLDER)
        plot = plot or out.with_suffix(".png")
    with writing(replace, [Path(folder, "study.json"), *Path(folder).glob("readings/*")], ledger) as outputs:
        return _conclude(outputs, judged, out, plot, notes)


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
        return _conclude(outputs, [_judge_tables(pair_tables(tables, id_column, kind), form, cutoff)], out, plot)


def passing_text(rows: Sequence[IccRow]) -> str:
    """Say how many features pass."""
    if any(row["note"] == NOT_JUDGED for row in rows):
        return f"No agreement is shown: none of the {len(rows):,} features can pass on near copies alone."
    passing, undefined = sum(row["passes"] for row in rows), sum(row["icc"] is None for row in rows)
    text = f"{passing:,} of {len(rows):,} features have an {rows[0]['form']} above {rows[0]['cutoff']:.2f}"
    return f"{text}; it is undefined for {undefined:,}." if undefined else f"{text}."


def _listed(reading: Reading) -> ListedReading:
    return ListedReading(
        case=reading.case,
        lesion=reading.lesion,
        kind=reading.kind,
        reader=reading.reader,
        repeat=reading.repeat,
        making=making_text(reading.making),
    )


def _judge_readings(compared: PairedReadings, features: list[str], form: str, cutoff: float) -> _Judged:
    likenesses, remark = compared.likenesses(), ""
    rows = icc_rows(compared.paired.ratings_of(features), features, form, cutoff)
    near_copies = np.array([one.near_copies for one in likenesses])
    ratings, unchecked = compared.with_stand_ins(features, near_copies)
    if unchecked.mean() >= TOLERATED_COPIES:
        rows, remark = not_judged(rows), "Add those readings again, which measures them on perturbed outlines too."
    elif (near_copies & ~unchecked).any():
        rows, remark = lowest_rows([rows, rows_against_drawn(ratings, features, form, cutoff)]), ALSO_PERTURBED
    return _Judged(compared.paired, rows, likenesses, remark, compared.readings)


def _judge_tables(paired: Paired, form: str, cutoff: float) -> _Judged:
    rows, copied, remark = icc_rows(paired.ratings, paired.features, form, cutoff), copied_cases(paired.ratings), ""
    if copied.mean() >= TOLERATED_COPIES:
        rows = not_judged(rows)
        remark = "Compare independent outlines, or perturbed ones with `radreceptor batch --perturbations 10`."
    return _Judged(paired, rows, [Likeness(None, one) for one in copied.tolist()], remark)


def _conclude(
    outputs: Outputs,
    judged: list[_Judged],
    out: PathLike,
    plot: PathLike | None,
    notes: Sequence[str] = (),
) -> IccSummary:
    rows = lowest_rows([one.rows for one in judged])
    if any(row["note"] == NOT_JUDGED for one in judged for row in one.rows):
        rows = not_judged(rows)
    lesions = [
        ComparedLesion(readings=list(map(_listed, readings)), dice=likeness.dice, near_copies=likeness.near_copies)
        for one in judged
        for readings, likeness in zip(one.readings, one.likenesses, strict=False)
    ]
    distinct = {id(reading): reading for one in judged for readings in one.readings for reading in readings}
    making = makings_text([reading.making for reading in distinct.values()]) or NOT_RECORDED
    dice = median_dice(likeness for one in judged for likeness in one.likenesses)
    if lesions:
        rows = [row | {"dice": dice, "making": making} for row in rows]
        notes = [f"Outlines: {making}.", *notes]
    outputs.csv(out, rows)
    if plot:
        picture_format = Path(plot).suffix[1:].lower()
        if picture_format not in PLOT_FORMATS:
            raise InputError("The plot cannot be saved in that format. End its name in .png or .svg.")
        outputs.data(plot, icc_plot(rows, picture_format))
    return {
        "rows": rows,
        "stable_features": [row["feature"] for row in rows if row["passes"]],
        "cases": min(one.paired.ratings.shape[1] for one in judged),
        "left_out": max(one.paired.read_once + one.paired.read_partly for one in judged),
        "dice": dice,
        "near_copies": max(sum(likeness.near_copies for likeness in one.likenesses) for one in judged),
        "making": making,
        "lesions": lesions,
        "text": " ".join([passing_text(rows), *map(_pairing_text, judged), *notes]),
        "csv": str(out),
        "plot": str(plot) if plot else None,
    }


def _pairing_text(judged: _Judged) -> str:
    paired = judged.paired
    readings, cases = paired.ratings.shape[:2]
    sentences = [f"{cases} cases have {readings} readings each.", *paired.notes]
    if judged.readings or any(one.near_copies for one in judged.likenesses):
        sentences.append(f"{likeness_text(judged.likenesses)} {judged.remark}".strip())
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
