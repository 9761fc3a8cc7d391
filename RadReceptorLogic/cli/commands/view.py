"""`radreceptor view`: the panel beside Slicer's slice views, without desktop Slicer."""

from typing import Any

import click

from RadReceptorLogic.cli.case_options import case_from, case_options


@click.command("view")
@case_options
@click.option("--screenshot", metavar="PNG", help="Predict, if there is a mask, and save a picture of the window.")
def command(screenshot: str | None, **options: Any) -> None:
    """Open the viewer, with a case or empty."""
    from RadReceptorLib.viewer.launch import show

    case = case_from(options) if any(options.values()) else None
    show(case, options["study"], predict=bool(screenshot and case and case.lesions), screenshot=screenshot)
