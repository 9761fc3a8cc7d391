"""A lesion's largest section on each sequence, with its outline in the prediction's colour."""

import io

import numpy as np
import SimpleITK as sitk
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import outline_points_mm
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank
from RadReceptorLogic.models.prediction.appearance import COLOURS, category, key_for, overlay_text
from RadReceptorLogic.models.prediction.result import Prediction

PLANES = {"axial": (2, "RL", "AP"), "coronal": (1, "RL", "SI"), "sagittal": (0, "AP", "SI")}
"""Each plane has the LPS axis across it, and its sides from left to right and top to bottom as radiologists hang it."""
DIRECTIONS = {"RL": (1, 0, 0), "AP": (0, 1, 0), "SI": (0, 0, -1)}
SMALLEST_FIELD_MM, PIXELS = 90, 300
PANEL_INCHES, LEGEND_INCHES = 2.3, 0.42
UNPREDICTED = "#fff259"


def key_slices_png(case: Case, lesion: Lesion, prediction: Prediction | None) -> bytes:
    """Draw one panel for each sequence, in the leading one's plane. A single sequence is shown in three planes."""
    sequences = by_rank(case.series)
    images = {name: _image(case, name) for name in sequences}
    across = int(np.abs(np.reshape(images[sequences[0]].GetDirection(), (3, 3))[:, 2]).argmax())
    planes = sorted(PLANES, key=lambda plane: PLANES[plane][0] != across)
    panels = [(name, plane) for name in sequences for plane in (planes if len(sequences) == 1 else planes[:1])]
    points = outline_points_mm(lesion.outline)
    field_mm = max(SMALLEST_FIELD_MM, 1.7 * float(np.ptp(points, axis=0).max()))

    height = PANEL_INCHES + LEGEND_INCHES if prediction else PANEL_INCHES
    figure = Figure(figsize=(PANEL_INCHES * len(panels), height), dpi=150, facecolor="black")
    bottom = 1 - PANEL_INCHES / height
    colour = COLOURS[category(prediction)] if prediction else UNPREDICTED
    for index, (name, plane) in enumerate(panels):
        axes = figure.add_axes((index / len(panels), bottom, 0.995 / len(panels), 1 - bottom))
        grid = _section(points, plane, field_mm, lesion.outline)
        _draw(axes, images[name], lesion.outline_on(name), grid, colour, filled=index == 0)
        _, sideways, down = PLANES[plane]
        title = f"{name} phase 1" if name == "DCE" and len(case.series[name].frames) > 1 else name
        for x, y, text, anchor in (
            (0.03, 0.95, title, "left"),
            (0.03, 0.5, sideways[0], "left"),
            (0.5, 0.04, down[1], "center"),
        ):
            axes.text(x, y, text, color="white", fontsize=7, ha=anchor, va="center", transform=axes.transAxes)
    if prediction:
        text = ", ".join(overlay_text(prediction).splitlines())
        figure.text(0.01, 0.7 * bottom, text, color="white", fontsize=8.5, va="center", parse_math=False)
        handles = [Patch(color=code, label=name) for name, code in key_for([prediction]).items()]
        figure.legend(
            handles=handles, loc="lower left", ncols=4, fontsize=7, frameon=False, labelcolor="white", borderaxespad=0.1
        )
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _image(case: Case, sequence: SequenceName) -> sitk.Image:
    frames = case.series[sequence].frames
    return frames[min(SEQUENCES[sequence].usual_frame, len(frames) - 1)]


def _section(points: np.ndarray, plane: str, field_mm: float, outline: sitk.Image) -> sitk.Image:
    """Make the grid of the plane that holds most of the lesion."""
    across, sideways, down = PLANES[plane]
    layers = np.rint((points[:, across] - points[:, across].min()) / max(outline.GetSpacing())).astype(int)
    fullest = points[layers == np.bincount(layers).argmax(), across]
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    centre[across] = np.percentile(fullest, 50, method="nearest")
    right, below = np.array(DIRECTIONS[sideways]), np.array(DIRECTIONS[down])
    grid = sitk.Image(PIXELS, PIXELS, 1, sitk.sitkUInt8)
    grid.SetSpacing([field_mm / PIXELS] * 3)
    grid.SetDirection(np.column_stack([right, below, np.cross(right, below)]).ravel().astype(float).tolist())
    grid.SetOrigin((centre - field_mm / 2 * (right + below)).tolist())
    return grid


def _draw(axes: Axes, image: sitk.Image, outline: sitk.Image, grid: sitk.Image, colour: str, filled: bool) -> None:
    def section(source: sitk.Image, interpolator: int) -> np.ndarray:
        resampled = sitk.Resample(source, grid, sitk.Transform(), interpolator, 0, sitk.sitkFloat32)
        return np.nan_to_num(sitk.GetArrayFromImage(resampled)[0])

    voxels, inside = section(image, sitk.sitkLinear), section(outline, sitk.sitkNearestNeighbor)
    low, high = np.percentile(voxels, [0.5, 99.9])
    axes.imshow(voxels, cmap="gray", vmin=low, vmax=high)
    if inside.any():
        axes.contour(inside, [0.5], colors=[colour], linewidths=0.9)
        if filled:
            axes.contourf(inside, [0.5, 1.5], colors=[colour], alpha=0.3)
    axes.set_axis_off()
