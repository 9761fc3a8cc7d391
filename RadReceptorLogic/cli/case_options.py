"""The options that name one case's files, shared by every command that takes a case."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from RadReceptorLogic.cli.options import accept_phases_option
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceKind, SequenceName, by_rank

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.case import Case
    from RadReceptorLogic.jobs.opening import Survey


class SeveralValues(click.Option):
    """An option that takes every value up to the next option: --dce a b c. It may also be repeated."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        settings["multiple"] = True
        super().__init__(*arguments, **settings)

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        # click has no public hook for this.
        super().add_to_parser(parser, ctx)
        parsed = parser._long_opt[self.opts[0]]
        take_one = parsed.process

        def take_all(value: str, state: Any) -> None:
            take_one(value, state)
            while state.rargs and not state.rargs[0].startswith("-"):
                take_one(state.rargs.pop(0), state)

        parsed.process = take_all


def _numbers(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[float, ...] | None:
    try:
        return tuple(float(number) for value in values for number in value.replace(",", " ").split()) or None
    except ValueError:
        raise click.BadParameter("give numbers, such as 0 90 180") from None


def _series(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[SequenceName, list[int]]:
    names = {spelling: name for name, kind in SEQUENCES.items() for spelling in (name, kind.option.upper())}
    corrections = {}
    for value in values:
        match = re.fullmatch(r"(\w+)=([\d,]*)", value.upper())
        if not match or match[1] not in names:
            raise click.BadParameter(f"give one of {', '.join(SEQUENCES)} with series numbers, such as DCE=5,6,7")
        corrections[names[match[1]]] = [int(number) for number in match[2].split(",") if number]
    return corrections


def _several(name: str, metavar: str, help: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option(name, cls=SeveralValues, metavar=f"{metavar}...", help=help, **settings)


def _sequence_option(kind: SequenceKind) -> Callable[[Any], Any]:
    if kind.frame_labels:
        return _several(f"--{kind.option}", "FILE", kind.description)
    return click.option(f"--{kind.option}", metavar="FILE", help=kind.description)


# Paths are plain text here: click's own checks would quote them, and they may hold a patient's name.
_OPTIONS = (
    click.option(
        "--study", metavar="FOLDER", help="A DICOM study or a folder of files named by their sequence, zipped or not."
    ),
    _several("--series", "SEQUENCE=N", "Correct the guess in a DICOM study: T2WI=3 DCE=5,6,7 ADC=", callback=_series),
    *(_sequence_option(SEQUENCES[name]) for name in by_rank()),
    _several("--mask", "FILE", "The lesions: a label map, .seg.nrrd, DICOM SEG or RTSTRUCT."),
    _several("--node", "LESION", "The labels or names of the lesions that are lymph nodes, or 'all'."),
    _several("--times", "SECONDS", "Each DCE phase's time after injection, from 0.", callback=_numbers),
    _several("--b-values", "B", "The b-value of each DWI image, in s/mm2.", callback=_numbers),
    accept_phases_option,
    click.option("--case-id", metavar="ID", help="The ID that results carry, in place of DICOM's or the folder's."),
)
_KEYWORDS = (
    *(kind.option for kind in SEQUENCES.values()),
    "series",
    "mask",
    "node",
    "times",
    "b_values",
    "case_id",
    "accept_phases",
)


def _answers(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    from RadReceptorLogic.features.clinical_form import parse_answers

    return parse_answers(dict(value.partition("=")[::2] for value in values))


clinical_option = _several(
    "--clinical", "FIELD=VALUE", "Answers to the clinical form: age_years=54 invasion=no", callback=_answers
)


def case_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which takes them as `**options` and hands them to `case_from`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def case_from(options: Mapping[str, Any], with_lesions: bool = True) -> "Case":
    """Open the case that the options name, or stop at the first doubt."""
    return survey_from(options, with_lesions).certain_case()


def survey_from(options: Mapping[str, Any], with_lesions: bool = True) -> "Survey":
    """Open the case as far as it is certain, and say which DICOM series were used and what was passed over."""
    from RadReceptorLogic.jobs.opening import survey_case

    survey = survey_case(options["study"], with_lesions=with_lesions, **{name: options[name] for name in _KEYWORDS})
    if survey.series:
        numbers = {name: [str(one["number"]) for one in survey.series if one["sequence"] == name] for name in SEQUENCES}
        used = "; ".join(f"{name} = {', '.join(found)}" for name, found in numbers.items() if found)
        click.echo(
            f"DICOM series used: {used or 'none'}. `radreceptor series` lists them; --series corrects.", err=True
        )
    for note in survey.notes:
        click.echo(note, err=True)
    return survey
