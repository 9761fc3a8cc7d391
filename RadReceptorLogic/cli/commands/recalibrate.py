from typing import Any

import click

from RadReceptorLogic.cli.site_options import show_summary, site_options


@click.command("recalibrate")
@site_options
def command(as_json: bool, **options: Any) -> None:
    """Fit MODEL's calibration and threshold to your labelled TABLE, and cross-validate the result.

    This is also what readies paper-ki67, whose normaliser is unpublished.
    """
    from RadReceptorLogic.jobs.site import recalibrate

    show_summary(recalibrate(**options), as_json)
