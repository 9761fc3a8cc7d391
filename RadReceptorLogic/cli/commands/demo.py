"""`radreceptor demo`: the main job on a generated study, with no download."""

import click

PICTURE = "radreceptor-demo.png"


@click.command("demo")
def command() -> None:
    """Predict on a synthetic breast MRI, in the viewer or, without a display, as text and a picture."""
    from RadReceptorLib.viewer import launch
    from RadReceptorLogic.imaging.phantom import breast_phantom
    from RadReceptorLogic.jobs.opening import DEMO_PHANTOM

    click.echo("Generating a synthetic four-sequence breast phantom. It is not a patient.")
    case = breast_phantom(**DEMO_PHANTOM)
    if launch.has_display():
        launch.show(case, predict=True)
        return

    from RadReceptorLogic.cli.prediction_text import result_text
    from RadReceptorLogic.files import replacing
    from RadReceptorLogic.jobs.prediction import predict_case
    from RadReceptorLogic.models.prediction.appearance import shown_prediction
    from RadReceptorLogic.reports.key_slices import key_slices_png

    result = predict_case(case)
    click.echo(result_text(result))
    with replacing(PICTURE) as scratch:
        scratch.write_bytes(
            key_slices_png(case, case.lesions[0], shown_prediction(result["lesions"][0]["predictions"]))
        )
    click.echo(f"There is no display for the viewer, so a picture was written to {PICTURE}.")
