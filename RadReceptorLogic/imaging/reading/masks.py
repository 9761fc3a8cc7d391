"""Lesions from label maps and from Slicer's layered segmentations."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, get_args, get_type_hints
from urllib.parse import parse_qsl, urlencode

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion, LesionKind, Making
from RadReceptorLogic.imaging.geometry import bounding_box, cropped_outline
from RadReceptorLogic.imaging.reading.names import guess_kind

KIND_TAG = "RadReceptor.Kind"
MAKING_TAG = "RadReceptor.Making"
MAX_LESIONS = 128
ANALYSIS_MASK_NAME = "Functional tumour volume"
ANALYSIS_BITS, OUTSIDE_THE_BOX = 0b1110011, 0b100000
"""Each bit of I-SPY's analysis mask is a reason to exclude a voxel. One says that it is outside the analysis box."""


def lesion_kind(name: str, tag: str | None = None) -> LesionKind:
    """Tell a segment's kind by its RadReceptor.Kind tag, or else by its name."""
    if tag == "node":
        return "node"
    return "tumour" if tag == "tumour" else guess_kind(name)


def making_text(making: Making) -> str:
    """Write how an outline was made as the value of a segment's tag, which can hold neither bars nor colons."""
    return urlencode({name: value for name, value in asdict(making).items() if value})


def making_in(text: str) -> Making:
    """Read what `making_text` wrote. Any other text gives an outline that was simply loaded."""
    fields: dict[str, Any] = {name: value for name, value in parse_qsl(text) if name in asdict(Making())}
    try:
        fields["edited_share"] = float(fields.get("edited_share", 0))
    except ValueError:
        return Making()
    making = Making(**fields)
    is_known = making.method in get_args(get_type_hints(Making)["method"]) and 0 <= making.edited_share <= 1
    return making if is_known else Making()


def lesions_in(layers: Sequence[sitk.Image], header: Mapping[str, str], role: str = "the mask") -> tuple[Lesion, ...]:
    """Make one lesion for each segment that the header lists, or else for each label of each layer."""
    if "Segment0_ID" in header:
        return _segments(layers, header, role)
    lesions = []
    for number, layer in enumerate(layers, 1):
        for label, outline in label_outlines(layer, role).items():
            if len(layers) == 1:
                name = f"Label {label}" if label else ANALYSIS_MASK_NAME
                lesions.append(Lesion(str(label), name, outline, label=label))
            else:
                name = f"Layer {number}, label {label}"
                lesions.append(Lesion(f"{number}.{label}", name, outline, label=label, layer=number - 1))
        check_lesion_count(len(lesions), role)
    return tuple(lesions)


def check_lesion_count(count: int, role: str) -> None:
    if count > MAX_LESIONS:
        raise InputError(f"There are over {MAX_LESIONS} segments in {role}, which is the limit. Keep the lesions only.")


def label_outlines(label_map: sitk.Image, role: str = "the mask") -> dict[int, sitk.Image]:
    """Return the cropped outline of each label but the background. An image given in place of a mask is refused."""
    whole = _whole_numbers(sitk.GetArrayViewFromImage(label_map))
    box = bounding_box(whole)
    voxels, start = whole[box], tuple(axis.start for axis in box)
    found = voxels[voxels != 0]
    labels = found[:1] if (found == found[:1]).all() else np.unique(found)
    if voxels.shape == whole.shape and found.size > whole.size / 2:
        if is_analysis_mask(whole):
            return {0: cropped_outline(whole == 0, label_map)}
        labels = _without_background(whole, labels, role)
    if len(labels) == 1 and np.isfinite(labels[0]):
        is_label = labels[0] > 0 and labels[0] == np.round(labels[0])
        return {int(labels[0]) if is_label else 1: cropped_outline(voxels == labels[0], label_map, start)}
    if _looks_like_an_image(voxels, labels):
        raise InputError(
            f"What was given as {role} looks like an image: it has {len(labels):,} different value(s), which do not "
            f"form outlines. Give a label map with 0 outside and one whole number a lesion, {MAX_LESIONS} at most."
        )
    return {int(label): cropped_outline(voxels == label, label_map, start) for label in labels}


def is_analysis_mask(voxels: np.ndarray) -> bool:
    """Recognise I-SPY's analysis mask, in which 0 is tumour, by its values."""
    values, counts = np.unique(voxels, return_counts=True)
    if len(values) < 3 or not np.isin(values, np.arange(ANALYSIS_BITS + 1) & ANALYSIS_BITS).all():
        return False
    return bool(counts[values.astype(int) & OUTSIDE_THE_BOX != 0].sum() > voxels.size / 2)


def _whole_numbers(voxels: np.ndarray) -> np.ndarray:
    """Undo the rounding of labels that were stored with a slope, in as few as 255 steps. NaN is background."""
    if voxels.dtype.kind != "f":
        return voxels
    found = voxels[voxels != 0]
    if np.isnan(found).any():
        voxels, found = np.where(np.isnan(voxels), 0, voxels), found[~np.isnan(found)]
    if not found.size or not np.isfinite(found).all():
        return voxels
    largest, error = np.abs(found).max(), np.abs(found - np.rint(found)).max()
    return np.rint(voxels) if largest > 0.5 and 0 < error <= min(largest / 500, 0.3) else voxels


def _without_background(voxels: np.ndarray, labels: np.ndarray, role: str) -> np.ndarray:
    """Drop the value that surrounds the others in a mask whose background is not 0."""
    faces = [voxels.take([0, -1], axis).ravel() for axis in range(3) if voxels.shape[axis] > 2]
    if not faces or len(labels) > MAX_LESIONS:
        return labels
    values, counts = np.unique(np.concatenate(faces), return_counts=True)
    outer, share = values[counts.argmax()], counts.max() / counts.sum()
    if voxels.all():
        return labels[labels != outer] if len(labels) > 1 and share > 0.8 else labels
    if share == 1:
        raise InputError(
            f"In {role}, the value {outer:g} fills the whole border and encloses the zeros, so it is unclear which is "
            "the lesion. Save it with 0 outside the lesion."
        )
    return labels


def _looks_like_an_image(voxels: np.ndarray, labels: np.ndarray) -> bool:
    """Labels are few, whole and positive, and touching voxels mostly share one; intensities are not so."""
    if len(labels) > MAX_LESIONS or not (np.isfinite(labels) & (labels > 0) & (labels == np.round(labels))).all():
        return True
    if len(labels) < 5:
        return False
    left, right = voxels[..., :-1], voxels[..., 1:]
    touching = (left != 0) & (right != 0)
    return bool((left != right)[touching].sum() > 0.4 * touching.sum())


def _segments(layers: Sequence[sitk.Image], header: Mapping[str, str], role: str) -> tuple[Lesion, ...]:
    arrays = [sitk.GetArrayViewFromImage(layer) for layer in layers]
    boxes = [bounding_box(array) for array in arrays]
    lesions = []
    for index in itertools.takewhile(lambda index: f"Segment{index}_ID" in header, itertools.count()):
        check_lesion_count(index + 1, role)
        prefix = f"Segment{index}_"
        # Before Slicer 4.11, each segment had a layer to itself and no label value.
        layer, label = header.get(prefix + "Layer", str(index)), header.get(prefix + "LabelValue")
        if not (layer.isdecimal() and int(layer) < len(layers) and (label is None or label.isdecimal())):
            raise InputError(f"Segment {index + 1} of {role} has a damaged header. Save the segmentation again.")
        box = boxes[int(layer)]
        voxels = arrays[int(layer)][box]
        inside = voxels != 0 if label is None else voxels == int(label)
        outline = cropped_outline(inside, layers[0], tuple(axis.start for axis in box))
        name = header.get(prefix + "Name", f"Segment {index + 1}")
        tags = dict(tag.partition(":")[::2] for tag in header.get(prefix + "Tags", "").split("|"))
        lesions.append(
            Lesion(
                header[prefix + "ID"],
                name,
                outline,
                lesion_kind(name, tags.get(KIND_TAG)),
                making=making_in(tags.get(MAKING_TAG, "")),
                label=int(voxels.max(initial=1) if label is None else label),
                layer=int(layer) if len(layers) > 1 else None,
            )
        )
    return tuple(lesions)
