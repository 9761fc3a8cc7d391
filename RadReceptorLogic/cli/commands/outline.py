"""`radreceptor outline`."""

from typing import Any

import click

from RadReceptorLogic.cli.case_options import case_from, case_options
from RadReceptorLogic.cli.options import replace_option
from RadReceptorLogic.imaging.sequences import SEQUENCES


@click.command("outline")
@case_options
@click.option("--point", type=float, nargs=3, metavar="X Y Z", help="A point in the lesion, in LPS millimetres.")
@click.option("--box", type=float, nargs=6, metavar="X Y Z X Y Z", help="Two opposite corners of a box around it.")
@click.option("--ras", is_flag=True, help="The coordinates are RAS, as Slicer shows them.")
@click.option(
    "--sequence",
    type=click.Choice(list(SEQUENCES), case_sensitive=False),
    help="Where to outline. By default, on the first of DCE, T2WI, DWI and ADC that the case has.",
)
@click.option("--sensitivity", default=0.5, show_default=True, help="From 0, tight, to 1, generous.")
@click.option("--kind", type=click.Choice(["tumour", "node"]), default="tumour", show_default=True)
@click.option("--out", required=True, metavar="FILE", help="The new mask: .seg.nrrd, .nrrd, .nii, .nii.gz or .mha.")
@replace_option
def command(
    point: tuple[float, ...] | None,
    box: tuple[float, ...] | None,
    ras: bool,
    sequence: Any,
    sensitivity: float,
    kind: Any,
    out: str,
    replace: bool,
    **options: Any,
) -> None:
    """Outline a lesion in 3D from a point or a box."""
    from RadReceptorLogic.jobs.outlining import outline_to_file
    from RadReceptorLogic.outputs import require_free

    def lps(x: float, y: float, z: float) -> tuple[float, float, float]:
        return (-x, -y, z) if ras else (x, y, z)

    require_free([out], replace, inputs=[options["t2"], options["adc"], *options["dce"], *options["dwi"]])
    case = case_from(options, with_lesions=False)
    click_at = lps(*point) if point else None
    corners = [lps(*box[:3]), lps(*box[3:])] if box else None
    done = outline_to_file(case, out, sequence, click_at, corners, sensitivity, kind, replace)
    click.echo(f"Outlined {done.voxels:,} voxels, {done.volume_mm3 / 1000:.2f} mL, on {done.sequence}.")
    for finding in done.findings:
        click.echo(finding)
