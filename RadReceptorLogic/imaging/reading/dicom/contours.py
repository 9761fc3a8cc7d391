"""Filling an RTSTRUCT's polygons. A pixel is inside if its centre is; a polygon within another is a hole.

A centre on a polygon's path is inside too (DICOM PS3.3 C.8.8.6.3). Programs such as rt-utils draw through the centres
of the border pixels, around holes as well.
"""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.reading.dicom.planes import Layout
from RadReceptorLogic.imaging.reading.dicom.stack import SAME_PLACE_MM, axes_of, distinct_heights
from RadReceptorLogic.imaging.reading.volumes.volume_file import check_size

Section = tuple[Sequence[float], np.ndarray]
"""This is a plane's position and the pixels in it that belong to a lesion."""
OWN_PIXEL_MM = 0.25
AT_A_CENTRE_MM = 0.01
"""This allows for coordinates that were rounded to two decimals."""


def axis_across(polygons: Sequence[np.ndarray], image: sitk.Image) -> int | None:
    """Find the image's axis to whose slices all polygons are parallel."""
    axes = np.reshape(image.GetDirection(), (3, 3))
    flat = (axis for axis in (2, 1, 0) if all(np.ptp(one @ axes[:, axis]) <= SAME_PLACE_MM for one in polygons))
    return next(flat, None)


def filled(
    polygons: Sequence[np.ndarray], reference: sitk.Image, across: int | None, role: str
) -> tuple[Layout, list[Section]]:
    """Fill each plane that holds a polygon.

    The pixels are the reference's own if the polygons lie `across` one of its axes, and otherwise fine ones.
    """
    if across is None:
        longest = max(polygons, key=len)
        axes, spacing_mm = np.linalg.svd(longest - longest.mean(axis=0), False).Vh.T[:, :2], np.full(2, OWN_PIXEL_MM)
    else:
        axes = np.delete(np.reshape(reference.GetDirection(), (3, 3)), across, axis=1)
        spacing_mm = np.delete(reference.GetSpacing(), across)
    pixels = (np.concatenate(polygons) - reference.GetOrigin()) @ axes / spacing_mm
    first = np.floor(pixels.min(axis=0))
    columns, rows = (int(extent) + 2 for extent in pixels.max(axis=0) - first)
    check_size(role, (columns, rows, len(polygons)))
    layout = Layout(columns, rows, tuple(axes.T.ravel()), tuple(spacing_mm[::-1]))

    corner_mm, normal = reference.GetOrigin() + axes @ (first * spacing_mm), axes_of(layout)[:, 2]
    local = [(polygon - corner_mm) @ axes_of(layout) for polygon in polygons]
    heights_mm = distinct_heights(np.array([polygon[:, 2].mean() for polygon in local]))
    planes, paths = np.zeros((2, len(heights_mm), rows, columns), bool)
    for polygon in local:
        index, vertices = np.abs(heights_mm - polygon[:, 2].mean()).argmin(), polygon[:, :2] / spacing_mm
        is_centre = (np.abs(vertices - np.rint(vertices)) * spacing_mm <= AT_A_CENTRE_MM).all(axis=1)
        planes[index] ^= _inside(vertices, (rows, columns))
        if across is not None:
            column, row = _on_the_path(vertices, is_centre).T
            paths[index, row, column] = True
    return layout, [(corner_mm + height * normal, one) for height, one in zip(heights_mm, planes | paths, strict=True)]


def _on_the_path(vertices: np.ndarray, is_centre: np.ndarray) -> np.ndarray:
    """List the pixels whose centres lie on the edges that run from one centre to another."""
    whole = np.rint(vertices).astype(int)
    pixels = [np.zeros((0, 2), int)]
    for index in np.flatnonzero(is_centre & np.roll(is_centre, 1)):
        step = whole[index] - whole[index - 1]
        count = max(np.gcd(*step), 1)
        pixels.append(whole[index - 1] + np.outer(np.arange(count + 1), step // count))
    return np.concatenate(pixels)


def _inside(vertices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Mark where edges cross each row; a pixel is inside after an odd number of crossings."""
    (x, y), (next_x, next_y) = vertices.T, np.roll(vertices, -1, axis=0).T
    rows = np.arange(shape[0])[:, None]
    row, edge = np.nonzero((y < rows) != (next_y < rows))
    crossing_x = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
    crossings = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(crossings, (row, np.clip(np.floor(crossing_x).astype(int) + 1, 0, shape[1])), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
