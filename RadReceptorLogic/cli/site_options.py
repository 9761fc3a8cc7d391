"""The arguments and output shared by `validate` and `recalibrate`."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import click

from RadReceptorLogic.cli.label_options import label_options


def _columns(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("give INPUT=COLUMN, such as original_shape_VoxelVolume=volume_mm3")
    return dict(value.partition("=")[::2] for value in values)


_OPTIONS = (
    click.argument("model"),
    label_options,
    click.option("--target", required=True, metavar="COLUMN", help="The column of labels."),
    click.option("--out", required=True, metavar="FILE", help="The new model file."),
    click.option("--cohort", default="local cohort", show_default=True, help="The cohort's name on the model's card."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_columns,
        metavar="INPUT=COLUMN",
        help="The table's own name for one of the model's inputs. May be repeated.",
    ),
    click.option("--site", metavar="NAME", help="The site that the table is from, if the model corrects for it."),
    click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON."),
)


def site_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def show_summary(summary: Mapping[str, Any], as_json: bool) -> None:
    lines = [summary["card"], *(f"Note: {note}" for note in summary["notes"])]
    click.echo(json.dumps(summary, indent=1) if as_json else "\n".join(lines))
