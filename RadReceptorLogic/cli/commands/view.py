"""`radreceptor view`: the panel beside Slicer's slice views, without desktop Slicer."""

from typing import Any

import click

from RadReceptorLogic.cli.case_options import case_options, survey_from
from RadReceptorLogic.cli.options import replace_option


@click.command("view")
@case_options
@click.option("--screenshot", metavar="PNG", help="Predict, if there is a mask, and save a picture of the window.")
@replace_option
def command(screenshot: str | None, replace: bool, **options: Any) -> None:
    """Open the viewer, with a case or empty."""
    from RadReceptorLib.viewer.launch import show

    survey = survey_from(options) if any(options.values()) else None
    show(survey, predict=bool(screenshot and survey and survey.case.lesions), screenshot=screenshot, replace=replace)
