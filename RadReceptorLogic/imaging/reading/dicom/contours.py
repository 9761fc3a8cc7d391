"""Filling an RTSTRUCT's polygons. A pixel is inside if its centre is; a polygon within another is a hole."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.reading.dicom.planes import Layout
from RadReceptorLogic.imaging.reading.dicom.stack import SAME_PLACE_MM, axes_of, distinct_heights
from RadReceptorLogic.imaging.reading.volume_file import check_size

OWN_PIXEL_MM = 0.25


def contour_layout(polygons: Sequence[np.ndarray], reference: sitk.Image, role: str) -> tuple[Layout, np.ndarray]:
    """Lay out pixels that cover the polygons, and a point in line with the first pixel.

    They are the reference's own if the polygons are parallel to its slices, and otherwise fine ones in their plane.
    """
    axes, spacing_mm = np.reshape(reference.GetDirection(), (3, 3)), np.array(reference.GetSpacing()[:2])
    if any(np.ptp(polygon @ axes[:, 2]) > SAME_PLACE_MM for polygon in polygons):
        longest = max(polygons, key=len)
        axes, spacing_mm = np.linalg.svd(longest - longest.mean(axis=0), False).Vh.T, np.full(2, OWN_PIXEL_MM)
    pixels = (np.concatenate(polygons) - reference.GetOrigin()) @ axes[:, :2] / spacing_mm
    first = np.floor(pixels.min(axis=0))
    columns, rows = (int(extent) + 2 for extent in pixels.max(axis=0) - first)
    check_size(role, (columns, rows, len(polygons)))
    layout = Layout(columns, rows, tuple(axes[:, :2].T.ravel()), tuple(spacing_mm[::-1]))
    return layout, reference.GetOrigin() + axes[:, :2] @ (first * spacing_mm)


def filled(
    polygons: Sequence[np.ndarray], layout: Layout, corner_mm: np.ndarray
) -> list[tuple[Sequence[float], np.ndarray]]:
    """Return the position and the pixels of each plane that holds a polygon."""
    axes = axes_of(layout)
    local = [(polygon - corner_mm) @ axes for polygon in polygons]
    heights_mm = distinct_heights(np.array([polygon[:, 2].mean() for polygon in local]))
    planes = np.zeros((len(heights_mm), layout.rows, layout.columns), bool)
    for polygon in local:
        plane = planes[np.abs(heights_mm - polygon[:, 2].mean()).argmin()]
        plane ^= _inside(polygon[:, :2] / layout.pixel_spacing_mm[::-1], plane.shape)
    return [(corner_mm + height * axes[:, 2], plane) for height, plane in zip(heights_mm, planes, strict=True)]


def _inside(vertices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Mark where edges cross each row; a pixel is inside after an odd number of crossings."""
    (x, y), (next_x, next_y) = vertices.T, np.roll(vertices, -1, axis=0).T
    rows = np.arange(shape[0])[:, None]
    row, edge = np.nonzero((y < rows) != (next_y < rows))
    crossing_x = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
    crossings = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(crossings, (row, np.clip(np.floor(crossing_x).astype(int) + 1, 0, shape[1])), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
