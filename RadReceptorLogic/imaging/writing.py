"""Writing images, masks and cases as files that Slicer opens and that a case's folder is made of."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import image_at, index_to_lps, place, shared_voxels
from RadReceptorLogic.imaging.reading.case_folder import (
    IMAGE_ENDINGS,
    NOTES_KEY,
    SIBLING_NOTE,
    is_saved_sibling,
    sibling_paths,
)
from RadReceptorLogic.imaging.reading.masks import KIND_TAG, MAKING_TAG, label_outlines, making_text
from RadReceptorLogic.imaging.reading.volumes.volume_file import B_VALUE_KEY, SYNTHETIC_KEY, TIME_KEY
from RadReceptorLogic.imaging.sequences import SEQUENCES
from RadReceptorLogic.outputs import NOT_WHOLE, Outputs, writing

SEGMENT_COLOURS = {"tumour": "0.9 0.62 0", "node": "0.34 0.71 0.91"}
CASE_FILE = re.compile(r"(t2|adc|dce\d+|dwi(\d+|_b[\d.]+)|mask(_reader\d+)?\.seg)\.nrrd")


def write_case(case: Case, folder: PathLike, replace: bool = False) -> None:
    """Write a case as a folder of NRRD files, which `open_case` opens again.

    The files are t2, dce0.., dwi_b0.., adc, mask.seg.nrrd, and mask_reader2.seg.nrrd.. for other readings.
    Without `replace`, a file that exists with other content raises `InputError`, and nothing is written.
    """
    with writing(replace) as outputs:
        write_case_files(outputs, case, folder)


def write_case_files(outputs: Outputs, case: Case, folder: PathLike) -> None:
    """Add the files of `write_case` to a set of outputs. An earlier case's files go, or they would join this one."""
    for path in Path(folder).glob("*.nrrd"):
        if CASE_FILE.fullmatch(path.name) or is_saved_sibling(path):
            outputs.remove(path)
    for sequence, series in case.series.items():
        kind = SEQUENCES[sequence]
        for index, frame in enumerate(series.frames):
            name = f"{kind.option}{index}" if kind.frame_labels else kind.option
            header = {SYNTHETIC_KEY: "true"} if case.synthetic else {}
            if series.times_s:
                header[TIME_KEY] = str(series.times_s[index])
            if kind.frame_labels == "b-values" and series.b_values:
                header[B_VALUE_KEY] = str(series.b_values[index])
                name = f"{kind.option}_b{series.b_values[index]:g}"
            write_image(outputs, frame, Path(folder, f"{name}.nrrd"), header)
    if not case.lesions:
        return
    reference = case.frame(case.lead)
    write_lesions(outputs, case.lesions, reference, Path(folder, "mask.seg.nrrd"))
    for number in range(max(len(lesion.other_readings) for lesion in case.lesions)):
        read = [lesion for lesion in case.lesions if number < len(lesion.other_readings)]
        read = [changed(lesion, outline=lesion.other_readings[number]) for lesion in read]
        _write_segmentation(outputs, read, reference, Path(folder, f"mask_reader{number + 2}.seg.nrrd"))


def write_lesions(
    outputs: Outputs, lesions: Sequence[Lesion], reference: sitk.Image, path: PathLike, mark: str = ""
) -> None:
    """Write a Slicer segmentation on the reference's grid, and each sequence's own outlines beside it.

    Those of T2WI go from mask.seg.nrrd to mask_t2.seg.nrrd, on their own grid. Such a file from an earlier save is
    removed when no lesion has its own outline there any more. A file of that name from another program is left.
    `mark` is the case's `outline_mark`.
    """
    mask = Path(path)
    _check_ending(mask)
    if mask.is_file() and _holds_intensities(mask):
        raise InputError("The mask would overwrite an image. Choose another name.")
    _write_segmentation(outputs, lesions, reference, mask, {NOTES_KEY: mark} if mark else None)
    for sequence, sibling in sibling_paths(mask).items():
        drawn = [changed(one, outline=one.own_outlines[sequence]) for one in lesions if sequence in one.own_outlines]
        if drawn:
            # Opening pairs outlines by overlap, so a lesion that overlaps another's would be given that one.
            touching = [
                changed(one, outline=one.outline_on(sequence))
                for one in lesions
                if sequence not in one.own_outlines and any(shared_voxels(one.outline, own.outline) for own in drawn)
            ]
            finest = min((one.outline for one in drawn), key=lambda outline: float(np.prod(outline.GetSpacing())))
            drawn += touching
            grid = _grid_around([one.outline for one in drawn], finest)
            _write_segmentation(outputs, drawn, grid, sibling, {NOTES_KEY: SIBLING_NOTE})
        elif is_saved_sibling(sibling):
            outputs.remove(sibling)


def write_image(
    outputs: Outputs, image: sitk.Image, path: PathLike, header: Mapping[str, str] | None = None, compress: bool = False
) -> None:
    """Write an image with the given header alone, since its own may name a patient."""
    _check_ending(Path(path))
    copy = sitk.Image(image)
    for key in copy.GetMetaDataKeys():
        copy.EraseMetaData(key)
    for key, value in (header or {}).items():
        copy.SetMetaData(key, value)

    def write(scratch: Path) -> None:
        try:
            sitk.WriteImage(copy, str(scratch), compress)
        except RuntimeError:
            raise InputError(NOT_WHOLE) from None

    outputs.file(path, write, lambda scratch: _holds(scratch, image))


def _holds(path: Path, image: sitk.Image) -> bool:
    """Read a file back and compare its voxels, because ITK reports success on a full disk."""
    try:
        read = sitk.ReadImage(str(path))
    except RuntimeError:
        return False
    found, meant = sitk.GetArrayViewFromImage(read), sitk.GetArrayViewFromImage(image)
    # ITK's NIfTI reader turns NaN and infinity into 0.
    return found.shape == meant.shape and not np.isfinite(meant[found != meant]).any()


def _holds_intensities(path: Path) -> bool:
    """Tell an image from a mask or a damaged file, which a new mask may replace."""
    try:
        image = sitk.ReadImage(str(path))
        if image.GetNumberOfComponentsPerPixel() == 1:
            label_outlines(image if image.GetDimension() == 3 else image[:, :, :, 0])
    except InputError:
        return True
    except (RuntimeError, IndexError):
        return False
    return False


def _check_ending(path: Path) -> None:
    if not path.name.endswith(IMAGE_ENDINGS):
        raise InputError(
            f"An image cannot be written in that format. End its name with one of {', '.join(IMAGE_ENDINGS)}."
        )


def _grid_around(outlines: Sequence[sitk.Image], finest: sitk.Image) -> sitk.Image:
    """Extend one outline's grid until it covers them all."""
    to_index = np.linalg.inv(index_to_lps(finest))
    corners = [
        (to_index @ index_to_lps(outline) @ (*corner, 1))[:3]
        for outline in outlines
        for corner in itertools.product(*[(-0.5, size - 0.5) for size in outline.GetSize()[::-1]])
    ]
    low, high = np.floor(np.min(corners, axis=0)).astype(int), np.ceil(np.max(corners, axis=0)).astype(int)
    return image_at(np.zeros(high - low + 1, np.uint8), finest, tuple(low))


def _write_segmentation(
    outputs: Outputs, lesions: Sequence[Lesion], grid: sitk.Image, path: Path, notes: Mapping[str, str] | None = None
) -> None:
    """Write one segmentation file. Lesions that overlap go into separate layers."""
    layers = [np.zeros(grid.GetSize()[::-1], np.min_scalar_type(len(lesions)))]
    header = {"Segmentation_MasterRepresentation": "Binary labelmap", **(notes or {})}
    for index, lesion in enumerate(lesions):
        placed = place(lesion.outline, grid)
        free = (number for number, layer in enumerate(layers) if not layer[placed.box][placed.inside].any())
        number = next(free, len(layers))
        if number == len(layers):
            layers.append(np.zeros_like(layers[0]))
        layers[number][placed.box][placed.inside] = index + 1
        fields = {
            "ID": lesion.id,
            "Name": lesion.name,
            "Layer": number,
            "LabelValue": index + 1,
            "Color": SEGMENT_COLOURS[lesion.kind],
            "Extent": " ".join(f"{axis.start} {axis.stop - 1}" for axis in placed.box[::-1]),
            "Tags": f"{KIND_TAG}:{lesion.kind}|{MAKING_TAG}:{making_text(lesion.making)}|",
        }
        header |= {f"Segment{index}_{key}": str(value) for key, value in fields.items()}
    images = [image_at(layer, grid) for layer in layers]
    write_image(outputs, images[0] if len(images) == 1 else sitk.Compose(images), path, header, compress=True)
