"""The options of the commands that take a feature table and labels."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import click

from RadReceptorLogic.cli.options import replace_option

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _columns(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("give INPUT=COLUMN, such as original_shape_VoxelVolume=volume_mm3")
    return dict(value.split("=", 1) for value in values)


label_options = _together(
    click.argument("table"),
    click.option("--id", "id_column", required=True, metavar="COLUMN", help="Names the patient of each row."),
    click.option("--labels", metavar="TABLE", help="A label sheet, if the labels are not in TABLE."),
    click.option("--labels-id", metavar="COLUMN", help="The label sheet's ID column, if it has another name."),
    click.option("--cutoff", type=float, help="Numbers at or above it are positive.  [default: 14 for Ki-67]"),
    click.option("--positive", metavar="VALUE", help="The label that is positive; all others are negative."),
    click.option("--sources", metavar="DIR", help="The folder that batch wrote, if TABLE is a copy of its table."),
    replace_option,
)
site_options = _together(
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


def show_summary(summary: Mapping[str, Any], as_json: bool) -> None:
    lines = [summary["card"], *(f"Note: {note}" for note in summary["notes"])]
    click.echo(json.dumps(summary, indent=1) if as_json else "\n".join(lines))
