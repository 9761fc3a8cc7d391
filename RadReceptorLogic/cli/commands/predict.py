"""`radreceptor predict`."""

import json
from typing import Any

import click

from RadReceptorLogic.cli.case_options import SeveralValues, case_options, clinical_option, survey_from
from RadReceptorLogic.cli.options import accept_option, replace_option
from RadReceptorLogic.cli.progress_bar import progress_bar


def _biopsy(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    return dict(value.partition("=")[::2] for value in values)


@click.command("predict")
@case_options
@click.option("--model", "models", multiple=True, metavar="NAME_OR_FILE", help="May be repeated. [default: size-*]")
@click.option("--engine", type=click.Choice(["auto", "pyradiomics", "kernels"]), default="auto", show_default=True)
@click.option("--biopsy", cls=SeveralValues, metavar="TARGET=RESULT...", callback=_biopsy, help="ER=positive Ki67=low")
@clinical_option
@click.option("--site", metavar="NAME", help="The site or scanner, for a model that corrects for it.")
@click.option("--stability/--no-stability", default=True, help="Check each prediction on perturbed outlines.")
@accept_option
@click.option("--features", metavar="CSV", help="Write the features, a row a lesion, on every sequence.")
@click.option("--protocol", default="breast-mri", show_default=True, help="The features that --features adds.")
@click.option("--report", metavar="HTML", help="Write a case report with pictures.")
@click.option("--dicom", metavar="FOLDER", help="Write a DICOM SEG and a TID 1500 report, for DICOM input.")
@replace_option
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
def command(
    models: tuple[str, ...],
    engine: str,
    biopsy: dict[str, str],
    clinical: dict[str, float],
    site: str | None,
    stability: bool,
    accept_outlines: bool,
    features: str | None,
    protocol: str,
    report: str | None,
    dicom: str | None,
    replace: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Apply models to each outlined lesion of a case. `radreceptor models` lists them."""
    from RadReceptorLogic.cli.prediction_text import result_text
    from RadReceptorLogic.jobs.exporting import export_case, require_free_exports
    from RadReceptorLogic.jobs.prediction import predict_case, withheld_for_phases

    require_free_exports(features, report, dicom, replace, inputs=[*models, protocol, *options["mask"]])
    survey = survey_from(options)
    if as_json and {doubt.topic for doubt in survey.doubts} == {"phases"}:
        # The command stops at the doubt, but a script still gets a result that says why.
        withheld = withheld_for_phases(survey.case, models or None, str(survey.doubts[0]))
        click.echo(json.dumps(withheld, indent=1, allow_nan=False))
    case = survey.certain_case()
    if dicom and not any(series.series_uids for series in case.series.values()):
        raise click.UsageError("A DICOM export refers to DICOM images. Give them with --study or --dce.")
    with progress_bar() as progress:
        result = predict_case(
            case,
            models or None,
            engine,
            stability=stability,
            feature_protocol=protocol if features else None,
            progress=progress,
            site=site,
            biopsy=biopsy,
            clinical=clinical,
            accept_outlines=accept_outlines,
        )
    lesions, problems = result["lesions"], result["problems"]
    if not any(lesion["predictions"] for lesion in lesions):
        raise click.ClickException("\n".join(problems))
    click.echo(json.dumps(result, indent=1, allow_nan=False) if as_json else result_text(result))
    for problem in problems:
        click.echo(f"Warning: {problem}", err=True)
    if not any(lesion["volume_mm3"] for lesion in lesions):
        raise click.ClickException(f"No lesion could be measured. {' '.join(lesions[0]['notes'])}")
    if features or report or dicom:
        export_case(case, result, features=features, report=report, dicom=dicom, replace=replace)
