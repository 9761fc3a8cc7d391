"""Options that several commands share."""

import click

replace_option = click.option("--replace", is_flag=True, help="Replace outputs that exist already.")
