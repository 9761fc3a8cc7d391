"""`radreceptor train`."""

from typing import Any

import click

from RadReceptorLogic.cli.label_options import label_options
from RadReceptorLogic.imaging.sequences import SEQUENCES


@click.command("train")
@label_options
@click.option("--target", required=True, metavar="COLUMN", help="The labels to predict.")
@click.option("--recipe", default="default", metavar="NAME_OR_FILE", help="default, receptors, ki67, nodes or a file.")
@click.option("--out", required=True, metavar="DIR", help="Gets model.json, report.html and summary.json.")
@click.option(
    "--feature", "features", multiple=True, metavar="PATTERN", help="Take just these columns; * matches any text."
)
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these columns out.")
@click.option("--clinical", multiple=True, metavar="PATTERN", help="Clinical variables, from either table.")
@click.option("--volume", metavar="COLUMN", help="The lesion's volume, if it has no usual name.")
@click.option("--site", metavar="COLUMN", help="Harmonise these sites or scanners by ComBat.")
@click.option("--icc", metavar="TABLE", help="Each feature's ICC.  [default: the icc.csv that batch wrote]")
@click.option("--kind", type=click.Choice(["tumour", "node"]), help="The lesions that the model is for.")
@click.option(
    "--sequence",
    type=click.Choice(list(SEQUENCES), case_sensitive=False),
    help="With --protocol: how a table that batch did not make was measured.",
)
@click.option("--phase", type=int, help="The sequence's phase, from 0.  [default: 1 for DCE, the last for DWI]")
@click.option("--protocol", metavar="NAME_OR_FILE", help="The protocol or PyRadiomics parameter file that made it.")
@click.option("--population", metavar="TEXT", help="Whom the model is for, as its card will say.")
@click.option("--seed", type=click.IntRange(0, 10**9), default=0, help="The same seed gives the same numbers.")
@click.option("--jobs", type=click.IntRange(1), help="How many cores to use.  [default: all]")
def command(**options: Any) -> None:
    """Train and validate a model on a CSV or Excel table of features."""
    from RadReceptorLogic.cli.progress_bar import progress_bar
    from RadReceptorLogic.jobs.training import train

    with progress_bar() as progress:
        summary = train(**options, progress=progress)
    for note in summary["notes"]:
        click.echo(f"Note: {note}", err=True)
    if summary["synthetic"]:
        click.echo("Synthetic: fitted on generated phantoms.")
    click.echo(f"{summary['conclusion']}\nWrote model.json, report.html and summary.json.")
