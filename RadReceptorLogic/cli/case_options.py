"""The options that name one case's files, shared by every command that takes a case."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.case import Case


class SeveralValues(click.Option):
    """An option that takes every value up to the next option: --dce a b c. It may also be repeated."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings, multiple=True)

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


def _several(name: str, metavar: str, help: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option(name, cls=SeveralValues, metavar=f"{metavar}...", help=help, **settings)


# Paths are plain text here: click's own checks would quote them, and they may hold a patient's name.
_OPTIONS = (
    click.option("--study", metavar="FOLDER", help="A DICOM study, or a folder of files named by their sequence."),
    _several("--dce", "FILE", "DCE phases in order, pre-contrast first, or one 4D file or DICOM folder."),
    click.option("--t2", metavar="FILE", help="The T2-weighted image."),
    _several("--dwi", "FILE", "Diffusion-weighted images, or one 4D file or DICOM folder."),
    click.option("--adc", metavar="FILE", help="The ADC map. Without it, one is computed from DWI."),
    _several("--mask", "FILE", "The lesions: a label map, .seg.nrrd, DICOM SEG or RTSTRUCT."),
    _several("--node", "LESION", "The labels or names of the lesions that are lymph nodes."),
    _several("--times", "SECONDS", "Each DCE phase's time after injection, from 0.", callback=_numbers),
    _several("--b-values", "B", "The b-value of each DWI image, in s/mm2.", callback=_numbers),
)


def case_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which takes them as `**options` and hands them to `case_from`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def case_from(options: Mapping[str, Any]) -> "Case":
    from RadReceptorLogic.imaging.reading import read_case, read_case_folder

    if options["study"]:
        return read_case_folder(Path(options["study"]))
    return read_case(*(options[name] for name in ("dce", "t2", "dwi", "adc", "mask", "times", "b_values")))
