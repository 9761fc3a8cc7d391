"""Lesions from label maps and from Slicer's layered segmentations."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion, LesionKind
from RadReceptorLogic.imaging.geometry import bounding_box, cropped_outline
from RadReceptorLogic.imaging.reading.names import guess_kind

KIND_TAG = "RadReceptor.Kind"
MAX_LESIONS = 128


def lesion_kind(name: str, tag: str | None = None) -> LesionKind:
    """Tell a segment's kind by its RadReceptor.Kind tag, or else by its name."""
    if tag == "node":
        return "node"
    return "tumour" if tag == "tumour" else guess_kind(name)


def lesions_in(layers: Sequence[sitk.Image], header: Mapping[str, str], role: str = "the mask") -> tuple[Lesion, ...]:
    """Make one lesion for each segment that the header lists, or else for each label of each layer."""
    if "Segment0_ID" in header:
        return _segments(layers, header, role)
    lesions = []
    for number, layer in enumerate(layers, 1):
        for label, outline in label_outlines(layer, role).items():
            if len(layers) == 1:
                lesions.append(Lesion(str(label), f"Label {label}", outline))
            else:
                lesions.append(Lesion(f"{number}.{label}", f"Layer {number}, label {label}", outline))
        check_lesion_count(len(lesions), role)
    return tuple(lesions)


def check_lesion_count(count: int, role: str) -> None:
    if count > MAX_LESIONS:
        raise InputError(f"There are over {MAX_LESIONS} segments in {role}, which is the limit. Keep the lesions only.")


def label_outlines(label_map: sitk.Image, role: str = "the mask") -> dict[int, sitk.Image]:
    """Return the cropped outline of each non-zero label. An image given in place of a mask is refused."""
    voxels = sitk.GetArrayViewFromImage(label_map)
    box = bounding_box(voxels)
    voxels, start = voxels[box], tuple(axis.start for axis in box)
    found = voxels[voxels != 0]
    labels = found[:1] if (found == found[:1]).all() else np.unique(found)
    if _looks_like_an_image(voxels, labels):
        raise InputError(
            f"What was given as {role} looks like an image: it has {len(labels):,} different value(s), which do not "
            f"form outlines. Give a label map with 0 outside and one whole number a lesion, {MAX_LESIONS} at most."
        )
    return {int(label): cropped_outline(voxels == label, label_map, start) for label in labels}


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
        lesions.append(Lesion(header[prefix + "ID"], name, outline, lesion_kind(name, tags.get(KIND_TAG))))
    return tuple(lesions)
