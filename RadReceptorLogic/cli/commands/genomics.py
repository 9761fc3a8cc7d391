"""`radreceptor genomics`."""

from typing import Any

import click

from RadReceptorLogic.cli.label_options import label_options


@click.command("genomics")
@label_options
@click.option(
    "--target", "targets", required=True, multiple=True, metavar="COLUMN", help="A receptor's labels; repeatable."
)
@click.option("--tumour", required=True, metavar="TABLE", help="Read counts: a row a miRNA, a column a tumour sample.")
@click.option("--normal", required=True, metavar="TABLE", help="The same for normal tissue.")
@click.option("--out", required=True, metavar="DIR", help="Gets report.html, figures and tables.")
def command(**options: Any) -> None:
    """Relate a table's features to miRNA expression. Needs the genomics extra."""
    from RadReceptorLogic.cli.progress_bar import progress_bar
    from RadReceptorLogic.jobs.genomics import radiogenomics

    with progress_bar() as progress:
        summary = radiogenomics(**options, progress=progress)
    for note in summary["notes"]:
        click.echo(f"Note: {note}", err=True)
    click.echo("\n".join([*summary["findings"], "Wrote report.html, figures and tables."]))
