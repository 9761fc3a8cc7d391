"""`radreceptor icc`."""

from pathlib import Path
from typing import Any

import click

from RadReceptorLogic.cli.options import replace_option


@click.command("icc")
@click.argument("tables", nargs=-1, required=True, metavar="TABLE TABLE...")
@click.option("--id", "id_column", metavar="COLUMN", help="The column by which the tables' rows are paired.")
@click.option("--out", required=True, metavar="CSV", help="The result: a row a feature.")
@click.option("--form", default="ICC(2,1)", show_default=True, help="ICC1, ICC2, ICC3, ICC1k, ICC2k or ICC3k.")
@click.option("--cutoff", default=0.75, show_default=True, help="A feature passes above it. Also usual: 0.80, 0.90.")
@click.option("--plot", metavar="FILE", help="Also draw the ICCs, as .png or .svg.")
@click.option(
    "--comparison",
    type=click.Choice(["inter", "intra", "both"]),
    default="inter",
    show_default=True,
    help="For a study folder: between readers, within one, or the lower of the two.",
)
@click.option("--reader", metavar="NAME", help="For a study folder: whose repeats to compare.")
@click.option("--kind", type=click.Choice(["tumour", "node"]), help="Which to compare, given both.  [default: tumour]")
@replace_option
def command(
    tables: tuple[str, ...],
    id_column: str | None,
    out: str,
    form: str,
    cutoff: float,
    plot: str | None,
    comparison: str,
    reader: str | None,
    kind: Any,
    replace: bool,
) -> None:
    """Each feature's agreement between readings.

    Give a feature table for each reader or repeat reading, or the folder of an agreement study.
    """
    from RadReceptorLogic.jobs.agreement import compare_tables, evaluate_study

    if len(tables) == 1 and Path(tables[0]).is_dir():
        result = evaluate_study(
            tables[0], comparison, form, cutoff, reader=reader, kind=kind, out=out, plot=plot, replace=replace
        )
    elif id_column:
        result = compare_tables(tables, id_column, out, form, cutoff, plot, kind, replace=replace)
    else:
        raise click.UsageError("Name the column that identifies each case, with --id.")
    click.echo(result["text"])
