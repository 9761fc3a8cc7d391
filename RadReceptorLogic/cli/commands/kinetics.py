"""radreceptor kinetics"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click

from RadReceptorLogic.cli.case_options import case_from, case_options, clinical_option
from RadReceptorLogic.cli.progress_bar import progress_bar


@click.command("kinetics")
@case_options
@clinical_option
@click.option("--ftv-enhancement", type=click.FloatRange(0), help="FTV's least enhancement, in %. [default: 70]")
@click.option("--ftv-background", type=click.FloatRange(0), help="FTV's least pre-contrast signal, in %. [default: 60]")
@click.option("--out", metavar="FOLDER", help="Write features.csv, the curves and the enhancement maps here.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def command(
    clinical: dict[str, float],
    ftv_enhancement: float | None,
    ftv_background: float | None,
    out: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure the curve, functional tumour volume, the 36 Chicago features and the clinical variables."""
    from RadReceptorLogic.imaging.enhancement import FtvThresholds
    from RadReceptorLogic.jobs.kinetics import measure_kinetics, write_kinetics

    case = replace(case_from(options), clinical=clinical)
    given: dict[str, Any] = {"enhancement_percent": ftv_enhancement, "background_percent": ftv_background}
    with progress_bar() as progress:
        thresholds = FtvThresholds(**{name: value for name, value in given.items() if value is not None})
        results = measure_kinetics(case, thresholds, progress)
    if not any(result["curve"] for result in results):
        raise click.ClickException(f"No lesion could be measured. {results[0]['missing']['curve']}")
    for problem in write_kinetics(case, results, out) if out else ():
        click.echo(f"Warning: {problem}", err=True)
    text = "\n".join(line for result in results for line in _lines(result))
    click.echo(json.dumps(results, indent=1, allow_nan=False) if as_json else text)


def _lines(result: dict[str, Any]) -> Iterator[str]:
    from RadReceptorLogic.features.clinical_form import CLINICAL_VARIABLES
    from RadReceptorLogic.features.dce import CHICAGO_FEATURES

    yield f"{result['name']} ({result['kind']})"
    if curve := result["curve"]:
        percents = ", ".join(f"{percent:.0f}%" for percent in curve["enhancement_percent"])
        yield f"  Curve: {curve['text']}. Enhancement: {percents}."
        if ftv := curve["ftv"]:
            yield f"  FTV: {ftv['volume_ml']:.3f} mL, from phases {ftv['early_phase']} and {ftv['late_phase']}."
    labels = CLINICAL_VARIABLES | {code: f"{code:3} {label}" for code, label in CHICAGO_FEATURES.items()}
    for column, value in result["features"].items():
        yield f"  {labels[column.partition('.')[2]]:50}{value:.5g}"
    for reason in dict.fromkeys(result["missing"].values()):
        names = [column.rpartition(".")[2] for column, why in result["missing"].items() if why == reason]
        yield f"  Missing ({', '.join(names) if len(names) < 12 else f'{len(names)} values'}): {reason}"
    yield from (f"  Note: {note}" for note in result["notes"])
