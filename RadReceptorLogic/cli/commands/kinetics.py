"""`radreceptor kinetics`."""

import dataclasses
import json
from typing import Any

import click

from RadReceptorLogic.cli.case_options import case_from, case_options, clinical_option
from RadReceptorLogic.cli.options import replace_option
from RadReceptorLogic.cli.progress_bar import progress_bar


@click.command("kinetics")
@case_options
@clinical_option
@click.option("--ftv-enhancement", type=click.FloatRange(0), help="FTV's least enhancement, in %. [default: 70]")
@click.option("--ftv-background", type=click.FloatRange(0), help="FTV's least pre-contrast signal, in %. [default: 60]")
@click.option("--out", metavar="FOLDER", help="Write features.csv, the curves and the enhancement maps here.")
@replace_option
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def command(
    clinical: dict[str, float],
    ftv_enhancement: float | None,
    ftv_background: float | None,
    out: str | None,
    replace: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure the curve, functional tumour volume, the 36 Chicago features and the clinical variables."""
    from RadReceptorLogic.cli.prediction_text import kinetics_text
    from RadReceptorLogic.jobs.kinetics import COLUMN_LABELS, kinetics_files, measure_kinetics, write_kinetics
    from RadReceptorLogic.outputs import require_free

    if out:
        require_free(kinetics_files(out), replace)
    case = dataclasses.replace(case_from(options), clinical=clinical)
    with progress_bar() as progress:
        results = measure_kinetics(case, ftv_enhancement, ftv_background, progress)
    if out:
        for problem in write_kinetics(case, results, out, replace):
            click.echo(f"Warning: {problem}", err=True)
    click.echo(json.dumps(results, indent=1, allow_nan=False) if as_json else kinetics_text(results, COLUMN_LABELS))
