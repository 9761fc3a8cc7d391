"""`radreceptor batch`."""

from typing import Any

import click

from RadReceptorLogic.cli.options import accept_option, accept_phases_option, replace_option
from RadReceptorLogic.cli.progress_bar import progress_bar
from RadReceptorLogic.imaging.sequences import SEQUENCES

SHOWN_FAILURES = 20


@click.command("batch")
@click.argument("cohort", metavar="MANIFEST")
@click.option("--out", required=True, metavar="DIR", help="Where features.csv goes. Use it again to resume.")
@click.option("--protocol", metavar="NAME_OR_FILE", help="The extraction settings.  [default: breast-mri]")
@click.option("--id", "id_column", metavar="COLUMN", help="The manifest's patient column, if it has an unusual name.")
@click.option(
    "--sequence",
    "sequences",
    multiple=True,
    type=click.Choice(list(SEQUENCES), case_sensitive=False),
    help="Measure only this sequence; may be repeated.",
)
@click.option(
    "--phase",
    "phases",
    multiple=True,
    type=click.IntRange(0),
    help="The DCE phase to measure, 0 being pre-contrast; may be repeated.  [default: 1]",
)
@click.option("--chicago", is_flag=True, help="Add the 36 Chicago DCE features.")
@click.option("--clinical", is_flag=True, help="Add the clinical variables, measured or from the manifest.")
@click.option("--model", "models", multiple=True, metavar="NAME_OR_FILE", help="Measure what this model needs.")
@click.option("--perturbations", default=0, metavar="N", help="Perturbed outlines a lesion, for icc.csv.")
@click.option("--engine", type=click.Choice(["kernels", "pyradiomics", "auto"]), default="kernels", show_default=True)
@click.option("--jobs", type=int, metavar="N", help="Processes to use.  [default: one a core]")
@click.option("--dask", "scheduler", metavar="ADDRESS", help="Use the Dask cluster of this scheduler instead.")
@accept_option
@accept_phases_option
@replace_option
def command(**options: Any) -> None:
    """Measure a cohort into one feature table.

    MANIFEST is a CSV or Excel table with the columns patient, mask and any of dce, t2, dwi and adc, or a folder that
    holds one folder a case.
    """
    from RadReceptorLogic.jobs.batch import run_batch

    with progress_bar() as progress:
        result = run_batch(**options, progress=progress)
    for failure in result["failed"][:SHOWN_FAILURES]:
        click.echo(f"{failure['case']} failed. {failure['reason']}", err=True)
    click.echo(result["text"])
