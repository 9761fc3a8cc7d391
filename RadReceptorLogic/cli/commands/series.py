"""radreceptor series"""

from typing import TYPE_CHECKING

import click

from RadReceptorLogic.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.reading.dicom import FoundSeries


@click.command("series")
@click.argument("folder")
def command(folder: str) -> None:
    """List a DICOM study's series, and which are taken as T2WI, DCE, DWI and ADC."""
    from RadReceptorLogic.imaging.reading.dicom import choose_series, open_study, phase_times_s

    with progress_bar() as progress:
        study = open_study(folder, progress=progress)
    for found in study.series:
        click.echo(_line(found))
    if dce := choose_series(study.series).get("DCE"):
        times_s = phase_times_s(dce)
        click.echo(f"DCE times: {_listed(times_s)} s." if times_s else "The files state no DCE times; give --times.")
    if study.masks:
        click.echo(f"Segmentations: {len(study.masks)}.")


def _line(found: "FoundSeries") -> str:
    facts = [found.plane_name, " x ".join(map(str, found.size)), f"{found.frames} frame(s)"]
    if found.b_values:
        facts.append(f"b = {_listed(found.b_values)}")
    description = "".join(filter(str.isprintable, found.description))
    return f"{found.number:3}  {found.guess or '-':4}  {description}  ({found.problem or ', '.join(facts)})"


def _listed(numbers: list[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)
