"""How each kind of map is coloured over the image. All scales are colour-blind-safe."""

from typing import TypedDict

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.enhancement import EnhancementMap
from RadReceptorLogic.imaging.geometry import image_at

LEVELS = 256
HIDDEN = -1e6
"""This value stands for NaN, which Slicer's views cannot leave transparent."""
FAINT_ENHANCEMENT_PERCENT = 30


class MapStyle(TypedDict):
    """A map, and how the views draw it."""

    image: sitk.Image
    title: str
    caption: str
    range: tuple[float, float]
    """The colours are spread evenly over these values."""
    colours: np.ndarray
    """Each row holds red, green and blue from 0 to 1."""
    shown_from: float
    """Lower values are transparent."""
    opacity: float
    labels: int
    """The legend has this many numbers."""


def enhancement_style(made: EnhancementMap, kind: str) -> MapStyle:
    """Colour a subtraction, enhancement or SER map."""
    colours = _scale({"subtraction": "gray", "enhancement": "inferno", "ser": "plasma"}[kind])
    if made.band_ends:
        bands = np.searchsorted(made.band_ends[:-1], np.linspace(*made.range, LEVELS))
        colours = colours[bands * (LEVELS - 1) // bands.max()]
    style = _style(made.image, made.title, made.caption, made.range, colours)
    if kind == "enhancement":
        return style | {"shown_from": FAINT_ENHANCEMENT_PERCENT, "labels": 6}
    if kind == "subtraction":
        return style | {"opacity": 1.0}
    return style | {"opacity": 0.8, "labels": 4}


def influence_style(image: sitk.Image, title: str, caption: str) -> MapStyle:
    """Colour a map from blue to red, with white at 0."""
    reach = float(np.abs(_finite(image)).max()) or 1e-3
    return _style(image, title, caption, (-reach, reach), _scale("RdBu_r"))


def texture_style(image: sitk.Image, title: str, caption: str) -> MapStyle:
    """Colour a map between its 1st and 99th percentiles."""
    low, high = np.percentile(_finite(image), [1, 99]).tolist()
    return _style(image, title, caption, (low, high if high > low else low + 1), _scale("viridis"))


def _finite(image: sitk.Image) -> np.ndarray:
    voxels = sitk.GetArrayFromImage(image)
    if not np.isfinite(voxels).any():
        raise InputError("The map has no value anywhere in the lesion. Check the outline.")
    return voxels[np.isfinite(voxels)]


def _scale(name: str) -> np.ndarray:
    from matplotlib import colormaps  # Slicer's process imports this file for `MapStyle`, and has no Matplotlib.

    return colormaps[name](np.linspace(0, 1, LEVELS))[:, :3]


def _style(image: sitk.Image, title: str, caption: str, span: tuple[float, float], colours: np.ndarray) -> MapStyle:
    hidden = min(HIDDEN, 1e3 * span[0])
    voxels = np.nan_to_num(sitk.GetArrayViewFromImage(image).astype(np.float32), nan=hidden, copy=False)
    return MapStyle(
        image=image_at(voxels, image),
        title=title,
        caption=caption,
        range=span,
        colours=colours,
        shown_from=hidden / 2,
        opacity=0.7,
        labels=3,
    )
