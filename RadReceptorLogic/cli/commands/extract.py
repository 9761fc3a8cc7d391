"""`radreceptor extract`."""

from typing import Any

import click

from RadReceptorLogic.cli.options import replace_option
from RadReceptorLogic.cli.progress_bar import progress_bar
from RadReceptorLogic.imaging.sequences import SEQUENCES


# Paths are plain text here: click's own checks would quote them, and they may hold a patient's name.
@click.command("extract")
@click.option("--image", required=True, metavar="FILE", help="An image file, or a folder with one DICOM series.")
@click.option("--mask", required=True, metavar="FILE", help="A label map, .seg.nrrd, DICOM SEG or RTSTRUCT.")
@click.option(
    "--protocol",
    default="breast-mri",
    show_default=True,
    metavar="NAME_OR_FILE",
    help="A shipped protocol, or any PyRadiomics parameter file.",
)
@click.option("--out", required=True, metavar="CSV", help="The table to write: a row a lesion, a column a feature.")
@click.option(
    "--engine",
    type=click.Choice(["auto", "pyradiomics", "kernels"]),
    default="auto",
    help="auto is PyRadiomics where it is installed. The kernels give the same values sooner.",
)
@click.option(
    "--sequence",
    type=click.Choice(list(SEQUENCES), case_sensitive=False),
    help="What the image is, if its name does not say. Shipped protocols normalise everything but ADC.",
)
@click.option("--phase", type=int, help="The frame of a 4D image to measure. 0 is the first, -1 the last.")
@replace_option
def command(**options: Any) -> None:
    """Measure the radiomic features of every lesion in a mask."""
    from RadReceptorLogic.cli.prediction_text import extraction_text
    from RadReceptorLogic.jobs.extraction import extract_table

    with progress_bar() as progress:
        case, lesions = extract_table(**options, progress=progress)
    click.echo(extraction_text(case.identity.reference(), lesions))
