from typing import Any

import click

from RadReceptorLogic.cli.label_options import show_summary, site_options


@click.command("recalibrate")
@site_options
def command(as_json: bool, **options: Any) -> None:
    """Fit MODEL's calibration and threshold to your labelled TABLE, and cross-validate the result.

    For a paper's model, such as paper-ki67, this fits the normaliser to your values too.
    """
    from RadReceptorLogic.jobs.site import recalibrate

    show_summary(recalibrate(**options), as_json)
