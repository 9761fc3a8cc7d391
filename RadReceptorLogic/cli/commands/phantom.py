"""`radreceptor phantom`."""

from pathlib import Path

import click

from RadReceptorLogic.cli.options import replace_option
from RadReceptorLogic.cli.progress_bar import progress_bar


@click.command("phantom")
@click.option("--out", required=True, metavar="FOLDER", help="A new or empty folder.")
@click.option("--cases", type=click.IntRange(2, 10_000), help="Write a cohort of small cases, with labels.csv.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--compact", is_flag=True, help="Keep only the tumour's surroundings, as a cohort's cases do.")
@click.option("--node", is_flag=True, help="Add a lymph node.")
@click.option("--second-reader", is_flag=True, help="Add a second reader's outlines.")
@replace_option
def command(
    out: str, cases: int | None, seed: int, compact: bool, node: bool, second_reader: bool, replace: bool
) -> None:
    """Generate a synthetic breast MRI, or a cohort of them.

    In a cohort, the label shows in the tumour's texture and not in its size.
    """
    from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
    from RadReceptorLogic.imaging.phantom.cohort import write_cohort

    if not replace and any(Path(out).glob("[!.]*")):
        raise click.ClickException("The output folder is not empty. Name a new folder, or give --replace.")
    if cases:
        with progress_bar() as progress:
            write_cohort(out, cases, seed, node=node, second_reader=second_reader, replace=replace, progress=progress)
        click.echo(f"Wrote {cases} synthetic cases and labels.csv.")
    else:
        write_case(breast_phantom(seed, compact=compact, node=node, second_reader=second_reader), out, replace)
        click.echo("Wrote a synthetic case.")
