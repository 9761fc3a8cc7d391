"""Options that several commands share."""

import click

replace_option = click.option("--replace", is_flag=True, help="Replace outputs that exist already.")
accept_option = click.option("--accept-outlines", is_flag=True, help="Accept outlines that have a serious finding.")
accept_phases_option = click.option(
    "--accept-phases", is_flag=True, help="Use the DCE phases even if their names or voxels speak against them."
)
