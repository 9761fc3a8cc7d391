"""A case's predictions, features and kinetics as text for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from RadReceptorLogic.models.prediction.appearance import case_line
from RadReceptorLogic.models.prediction.result import CaseResult, Contribution, LesionResult, Prediction

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.identity import CaseReference
    from RadReceptorLogic.jobs.extraction import Features
    from RadReceptorLogic.jobs.kinetics import LesionKinetics

WIDTH = 110
MOST_LISTED_NAMES = 11
LEADING_FEATURES = 3


def result_text(result: CaseResult) -> str:
    """Word a result for a terminal."""
    lines = ["These are generated images of a phantom, not a patient.", ""] if result["synthetic"] else []
    for lesion in result["lesions"]:
        lines += _lesion(lesion)
    return printable([*lines, case_line(result["case"]), "Research software, not a medical device."])


def kinetics_text(results: list["LesionKinetics"], labels: Mapping[str, str]) -> str:
    """Word the lesions' kinetics for a terminal, given each feature's label."""
    lines = []
    for result in results:
        lines.append(f"{result['name']} ({result['kind']})")
        if curve := result["curve"]:
            percents = ", ".join(f"{percent:.0f}%" for percent in curve["enhancement_percent"])
            lines.append(f"  Curve: {curve['text']}. Enhancement: {percents}.")
            if ftv := curve["ftv"]:
                phases = f"phases {ftv['early_phase']} and {ftv['late_phase']}"
                lines.append(f"  FTV: {ftv['volume_ml']:.3f} mL, from {phases}.")
        lines += [f"  {labels[column]:50}{value:.5g}" for column, value in result["features"].items()]
        for reason in dict.fromkeys(result["missing"].values()):
            names = [column.rpartition(".")[2] for column, why in result["missing"].items() if why == reason]
            which = ", ".join(names) if len(names) <= MOST_LISTED_NAMES else f"{len(names)} values"
            lines.append(f"  Missing ({which}): {reason}")
        lines += [f"  Note: {note}" for note in result["notes"]]
    return printable([*lines, case_line(results[0]["case"])])


def extraction_text(case: "CaseReference", lesions: list["Features"]) -> str:
    """Say for a terminal how each lesion was measured."""
    lines = []
    for number, features in enumerate(lesions, 1):
        measured = f"{len(features)} features by {features.engine}" if features else "not measured"
        lines.append(" ".join([f"Lesion {number}: {measured}.", *features.notes]))
    return printable([*lines, case_line(case)])


def printable(lines: Iterable[str]) -> str:
    """Join lines without their control characters, which a lesion's name or a case's ID could bring along."""
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines).lstrip("\n")


def _lesion(lesion: LesionResult) -> Iterator[str]:
    size = ""
    if lesion["volume_mm3"] and lesion["diameter_mm"]:
        size = f": {lesion['volume_mm3'] / 1000:.3g} mL, {lesion['diameter_mm']:.0f} mm across"
    yield f"{lesion['name']} ({lesion['kind']}){size}"
    for finding in lesion["findings"]:
        yield from _wrapped(f"{'Serious' if finding['serious'] else 'Check'}: {finding['text']}", 2)
    for note in lesion["notes"]:
        yield from _wrapped(note, 2)
    if lesion["engines"]:
        yield f"  Engine: {', '.join(lesion['engines'])}"
    if lesion["subtype"]:
        yield f"  St Gallen subtype: {lesion['subtype']}"
    for prediction in lesion["predictions"]:
        yield ""
        yield f"  {prediction['headline']}  [{prediction['title']}]"
        for line in _details(prediction):
            yield from _wrapped(line, 4)
    yield ""


def _details(prediction: Prediction) -> Iterator[str]:
    yield prediction["detail"]
    yield prediction["validation"]
    yield f"For: {prediction['population']}"
    if stability := prediction["stability"]:
        yield stability["text"]
    leading = prediction["contributions"]
    if points := [one["points"] for one in leading if one["points"] is not None]:
        listed = ", ".join(f"{one['label']} {count:.0f}" for one, count in zip(leading, points, strict=True))
        yield f"Nomogram: {sum(points):.0f} points ({listed})"
    elif leading:
        yield "Leading features: " + "; ".join(map(_feature, leading[:LEADING_FEATURES]))


def _feature(one: Contribution) -> str:
    effect = "neutral"
    if one["contribution"]:
        effect = "raises the score" if one["contribution"] > 0 else "lowers the score"
    value = f"{one['value']:.0f}" if abs(one["value"]) >= 1000 else f"{one['value']:.3g}"
    return f"{one['label']} = {value} ({effect})"


def _wrapped(text: str, indent: int) -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2))
