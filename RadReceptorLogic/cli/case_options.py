"""The options that name one case's files, shared by every command that takes a case."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.case import Case
    from RadReceptorLogic.imaging.reading.dicom import Choice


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


def _series(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, list[int]]:
    matches = [
        re.fullmatch(r"(T2WI|DCE|DWI|ADC)=((?:\d+,?)*+)", value.upper().replace("T2=", "T2WI=")) for value in values
    ]
    if not all(matches):
        raise click.BadParameter("give T2WI, DCE, DWI or ADC with series numbers, such as DCE=5,6,7")
    return {match[1]: [int(number) for number in match[2].split(",") if number] for match in matches if match}


def _several(name: str, metavar: str, help: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option(name, cls=SeveralValues, metavar=f"{metavar}...", help=help, **settings)


# Paths are plain text here: click's own checks would quote them, and they may hold a patient's name.
_OPTIONS = (
    click.option("--study", metavar="FOLDER", help="A DICOM study, or a folder of files named by their sequence."),
    _several("--series", "SEQUENCE=N", "Correct the guess in a DICOM study: T2WI=3 DCE=5,6,7 ADC=", callback=_series),
    _several("--dce", "FILE", "DCE phases in order, pre-contrast first, or one 4D file or DICOM folder."),
    click.option("--t2", metavar="FILE", help="The T2-weighted image."),
    _several("--dwi", "FILE", "Diffusion-weighted images, or one 4D file or DICOM folder."),
    click.option("--adc", metavar="FILE", help="The ADC map. Without it, one is computed from DWI."),
    _several("--mask", "FILE", "The lesions: a label map, .seg.nrrd, DICOM SEG or RTSTRUCT."),
    _several("--node", "LESION", "The labels or names of the lesions that are lymph nodes, or 'all'."),
    _several("--times", "SECONDS", "Each DCE phase's time after injection, from 0.", callback=_numbers),
    _several("--b-values", "B", "The b-value of each DWI image, in s/mm2.", callback=_numbers),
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


def case_from(options: Mapping[str, Any]) -> "Case":
    from RadReceptorLogic.imaging.reading import read_case, read_case_folder
    from RadReceptorLogic.imaging.reading.lesion_files import marked_as_nodes

    dce, t2, dwi, adc = (options[name] for name in ("dce", "t2", "dwi", "adc"))
    rest = {"mask": options["mask"], "times_s": options["times"], "b_values": options["b_values"]}
    if options["study"]:
        case = read_case_folder(
            options["study"],
            images={"DCE": dce, "T2WI": t2, "DWI": dwi, "ADC": adc},
            series_numbers=options["series"],
            show_choice=_show_choice,
            **rest,
        )
    elif options["series"]:
        raise click.UsageError("--series chooses among the series of a DICOM study. Give --study too.")
    else:
        case = read_case(dce, t2, dwi, adc, **rest)
    return replace(case, lesions=marked_as_nodes(case.lesions, options["node"]))


def dicom_source(options: Mapping[str, Any]) -> "Choice":
    """The DICOM series that `case_from` reads, for an export to refer to."""
    from RadReceptorLogic.imaging.reading import dicom
    from RadReceptorLogic.imaging.reading.volume_file import volume_suffix

    if options["study"] and not options["dce"]:
        return dicom.choose_series(dicom.scan_study(options["study"]), options["series"])
    if not options["dce"] or any(map(volume_suffix, options["dce"])):
        raise click.UsageError("A DICOM export refers to DICOM images. Give them with --study or --dce.")
    return {"DCE": dicom.series_at(options["dce"], "DCE", "the DCE image")}


def _show_choice(choice: "Choice") -> None:
    used = "; ".join(f"{name} = {', '.join(str(one.number) for one in found)}" for name, found in choice.items())
    click.echo(f"DICOM series used: {used or 'none'}. `radreceptor series` lists them; --series corrects.", err=True)
