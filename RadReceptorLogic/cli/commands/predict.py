from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from RadReceptorLogic.cli.case_options import SeveralValues, case_from, case_options, clinical_option, dicom_source
from RadReceptorLogic.cli.progress_bar import progress_bar

BIOPSY_TARGETS = {"er": "ER", "pr": "PR", "her2": "HER2", "ki67": "Ki67"}
BIOPSY_RESULTS = dict.fromkeys(("+", "pos", "positive", "high", "1"), True)
BIOPSY_RESULTS |= dict.fromkeys(("-", "neg", "negative", "low", "0"), False)


def _biopsy(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, bool]:
    pairs = [value.lower().partition("=")[::2] for value in values]
    try:
        return {BIOPSY_TARGETS[target.replace("-", "")]: BIOPSY_RESULTS[result] for target, result in pairs}
    except KeyError:
        raise click.BadParameter("give results such as ER=positive HER2=negative Ki67=high") from None


def _features_file(ctx: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """An earlier export may be overwritten, but not a cohort's table or a label sheet."""
    if path and Path(path).is_file():
        with Path(path).open("rb") as earlier:
            if not b"lesion,kind".startswith(earlier.read(len("lesion,kind"))):
                raise click.BadParameter("another kind of file has that name; choose a new one")
    return path


@click.command("predict")
@case_options
@click.option("--model", "models", multiple=True, metavar="NAME_OR_FILE", help="May be repeated. [default: size-*]")
@click.option("--engine", type=click.Choice(["auto", "pyradiomics", "kernels"]), default="auto", show_default=True)
@click.option("--biopsy", cls=SeveralValues, metavar="TARGET=RESULT...", callback=_biopsy, help="ER=positive Ki67=low")
@clinical_option
@click.option("--site", metavar="NAME", help="The site or scanner, for a model that corrects for it.")
@click.option("--stability/--no-stability", default=True, help="Check each prediction on perturbed outlines.")
@click.option(
    "--features", metavar="CSV", callback=_features_file, help="Write the features, a row a lesion, on every sequence."
)
@click.option("--protocol", default="breast-mri", show_default=True, help="The features that --features adds.")
@click.option("--report", metavar="HTML", help="Write a case report with pictures.")
@click.option("--dicom", metavar="FOLDER", help="Write a DICOM SEG and a TID 1500 report, for DICOM input.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
def command(
    models: tuple[str, ...],
    engine: str,
    biopsy: dict[str, bool],
    clinical: dict[str, float],
    site: str | None,
    stability: bool,
    features: str | None,
    protocol: str,
    report: str | None,
    dicom: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Apply models to each outlined lesion of a case. `radreceptor models` lists them."""
    import json

    from RadReceptorLogic.cli.prediction_text import result_text
    from RadReceptorLogic.jobs.prediction import predict_case, write_features

    source = dicom_source(options) if dicom else None
    case = replace(case_from(options), biopsy=biopsy, clinical=clinical)
    with progress_bar() as progress:
        extra = protocol if features else None
        result = predict_case(case, models or None, engine, False, stability, extra, progress, site)
    lesions, problems = result["lesions"], result["problems"]
    if not any(lesion["predictions"] for lesion in lesions):
        raise click.ClickException("\n".join(problems))
    click.echo(json.dumps(result, indent=1, allow_nan=False) if as_json else result_text(result))
    for problem in problems:
        click.echo(f"Warning: {problem}", err=True)
    if features:
        write_features(result, features)
    if not any(lesion["volume_mm3"] for lesion in lesions):
        raise click.ClickException(f"No lesion could be measured. {' '.join(lesions[0]['notes'])}")
    if report:
        from RadReceptorLogic.reports.case_report import write_case_report

        write_case_report(case, result, report)
    if source and dicom:
        from RadReceptorLogic.reports.dicom_export import export_dicom

        export_dicom(source, case.lesions, result, dicom)
