"""The options of every command that takes a feature table and labels."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.argument("table"),
    click.option(
        "--id", "id_column", required=True, metavar="COLUMN", help="Names the patient, who may have several rows."
    ),
    click.option("--labels", metavar="TABLE", help="A label sheet, if the labels are not in TABLE."),
    click.option("--labels-id", metavar="COLUMN", help="The label sheet's ID column, if it has another name."),
    click.option("--cutoff", type=float, help="Numbers at or above it are positive.  [default: 14 for Ki-67]"),
    click.option("--positive", metavar="VALUE", help="The label that is positive; all others are negative."),
    click.option("--sources", metavar="DIR", help="The folder that batch wrote, if TABLE is a copy of its table."),
    click.option("--replace", is_flag=True, help="Overwrite an earlier result at --out."),
)


def label_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function
