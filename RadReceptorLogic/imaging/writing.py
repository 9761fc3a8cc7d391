"""Writing a case as NRRD files that Slicer opens and `read_case_folder` recognises."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike, replacing
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import image_at, place
from RadReceptorLogic.imaging.reading.masks import KIND_TAG
from RadReceptorLogic.imaging.reading.volume_file import B_VALUE_KEY, SYNTHETIC_KEY, TIME_KEY

SEGMENT_COLOURS = {"tumour": "0.9 0.62 0", "node": "0.34 0.71 0.91"}


def write_case(case: Case, folder: PathLike) -> None:
    """Write t2, dce0.., dwi_b0.., adc and mask.seg.nrrd, and mask_reader2.seg.nrrd.. for other readings."""
    mark = {SYNTHETIC_KEY: "true"} if case.synthetic else {}
    for sequence, series in case.series.items():
        for index, frame in enumerate(series.frames):
            name, header = {"T2WI": "t2", "ADC": "adc"}.get(sequence, f"{sequence.lower()}{index}"), dict(mark)
            if series.times_s:
                header[TIME_KEY] = str(series.times_s[index])
            if sequence == "DWI" and series.b_values:
                header[B_VALUE_KEY] = str(series.b_values[index])
                name = f"dwi_b{series.b_values[index]:g}"
            write_image(frame, Path(folder, f"{name}.nrrd"), header)
    if not case.lesions:
        return
    reference = (case.series.get("DCE") or next(iter(case.series.values()))).frames[0]
    write_lesions(case.lesions, reference, Path(folder, "mask.seg.nrrd"))
    for reading in range(max(len(lesion.other_readings) for lesion in case.lesions)):
        read = [
            replace(one, outline=one.other_readings[reading]) for one in case.lesions if one.other_readings[reading:]
        ]
        write_lesions(read, reference, Path(folder, f"mask_reader{reading + 2}.seg.nrrd"))


def write_lesions(lesions: Sequence[Lesion], reference: sitk.Image, path: PathLike) -> None:
    """Write a Slicer segmentation on the reference's grid. Lesions that overlap go into separate layers."""
    layers: list[np.ndarray] = []
    header = {"Segmentation_MasterRepresentation": "Binary labelmap"}
    for index, lesion in enumerate(lesions):
        placed = place(lesion.outline, reference)
        free = (number for number, layer in enumerate(layers) if not layer[placed.box][placed.inside].any())
        number = next(free, len(layers))
        if number == len(layers):
            layers.append(np.zeros(reference.GetSize()[::-1], np.min_scalar_type(len(lesions))))
        layers[number][placed.box][placed.inside] = index + 1
        fields = {
            "ID": lesion.id,
            "Name": lesion.name,
            "Layer": number,
            "LabelValue": index + 1,
            "Color": SEGMENT_COLOURS[lesion.kind],
            "Extent": " ".join(f"{axis.start} {axis.stop - 1}" for axis in placed.box[::-1]),
            "Tags": f"{KIND_TAG}:{lesion.kind}|",
        }
        header |= {f"Segment{index}_{key}": str(value) for key, value in fields.items()}
    images = [image_at(layer, reference) for layer in layers]
    write_image(images[0] if len(images) == 1 else sitk.Compose(images), path, header, compress=True)


def write_image(
    image: sitk.Image, path: PathLike, header: Mapping[str, str] | None = None, compress: bool = False
) -> None:
    """Write with the given header alone: the image's own may name a patient."""
    copy = sitk.Image(image)
    for key in copy.GetMetaDataKeys():
        copy.EraseMetaData(key)
    for key, value in (header or {}).items():
        copy.SetMetaData(key, value)
    with replacing(path, holds_images=True) as scratch:
        try:
            sitk.WriteImage(copy, str(scratch), compress)
        except RuntimeError:
            raise InputError("An image could not be written. Check the folder, its rights and free space.") from None
