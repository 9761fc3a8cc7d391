"""radreceptor series"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from RadReceptorLogic.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.opening import ListedSeries


@click.command("series")
@click.argument("folder")
def command(folder: str) -> None:
    """List a DICOM study's series, and which are taken as T2WI, DCE, DWI and ADC."""
    from RadReceptorLogic.jobs.opening import list_series

    with progress_bar() as progress:
        listing = list_series(folder, progress)
    for series in listing.series:
        click.echo(_line(series))
    if listing.dce_times_s:
        click.echo(f"DCE times: {_listed(listing.dce_times_s)} s. {listing.times_note}".strip())
    elif any(series["sequence"] == "DCE" for series in listing.series):
        click.echo("The files state no DCE times; give --times.")
    if listing.segmentations:
        click.echo(f"Segmentations: {listing.segmentations}.")
    for doubt in listing.doubts:
        click.echo(f"In doubt: {doubt}")


def _line(series: "ListedSeries") -> str:
    facts = [series["plane_name"], " x ".join(map(str, series["size"])), f"{series['frames']} frame(s)"]
    if series["b_values"]:
        facts.append(f"b = {_listed(series['b_values'])}")
    description = "".join(filter(str.isprintable, series["description"]))
    remark = series["problem"] or ", ".join(facts)
    return f"{series['number']:3}  {series['sequence'] or '-':4}  {description}  ({remark})"


def _listed(numbers: Sequence[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)
