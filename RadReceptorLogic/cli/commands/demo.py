"""`radreceptor demo`: the main job on a generated study, with no download."""

import click

from RadReceptorLogic.cli.options import replace_option

PICTURE = "radreceptor-demo.png"


@click.command("demo")
@replace_option
def command(replace: bool) -> None:
    """Predict on a synthetic breast MRI, in the viewer or, without a display, as text and a picture."""
    from RadReceptorLib.viewer import launch
    from RadReceptorLogic.jobs.opening import demo_case

    click.echo("Generating a synthetic four-sequence breast phantom. It is not a patient.")
    case = demo_case()
    if launch.has_display():
        launch.show(case, predict=True)
        return

    from RadReceptorLogic.cli.prediction_text import result_text
    from RadReceptorLogic.jobs.exporting import export_picture
    from RadReceptorLogic.jobs.prediction import predict_case

    result = predict_case(case)
    click.echo(result_text(result))
    export_picture(case, result, PICTURE, replace)
    click.echo(f"There is no display for the viewer, so a picture was written to {PICTURE}.")
