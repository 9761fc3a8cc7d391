from typing import Any

import click

from RadReceptorLogic.cli.label_options import show_summary, site_options


@click.command("validate")
@site_options
def command(as_json: bool, **options: Any) -> None:
    """Test MODEL, a name or a file, on a labelled TABLE, and write it with the result on its card."""
    from RadReceptorLogic.jobs.site import validate

    show_summary(validate(**options), as_json)
