"""Lesions from DICOM SEG and RTSTRUCT files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Making
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.reading import dicom
from RadReceptorLogic.imaging.reading.dicom.contours import Section, axis_across, filled
from RadReceptorLogic.imaging.reading.dicom.planes import Layout, Tags, identity_in, parsing
from RadReceptorLogic.imaging.reading.dicom.stack import SPACING_TOLERANCE, axes_of, distinct_heights, volume
from RadReceptorLogic.imaging.reading.images import load_image
from RadReceptorLogic.imaging.reading.mask_geometry import placed_layers
from RadReceptorLogic.imaging.reading.masks import ANALYSIS_MASK_NAME, check_lesion_count, is_analysis_mask, lesions_in
from RadReceptorLogic.imaging.reading.names import guess_kind
from RadReceptorLogic.imaging.reading.volumes.volume_file import check_size, files_under, sentence_case
from RadReceptorLogic.imaging.sequences import by_rank


def read_dicom_lesions(path: Path, case: Case, role: str) -> tuple[Lesion, ...]:
    """Read a mask that was drawn on one of the case's images. One from another examination is refused.

    The path may be that of a folder with one such file, as archives deliver it, or with a label map's slices.
    """
    with parsing(role):
        found = {file: header for file in files_under(path) if (header := _mask_header(file))}
        if path.is_dir() and not found and (lesions := _label_slices(path, case, role)) is not None:
            return lesions
        if path.is_dir() and len(found) != 1:
            raise InputError(f"What was given as {role} is a folder. Give the segmentation's file.")
        if not found:
            raise InputError(
                f"{sentence_case(role)} cannot be read as a segmentation. "
                "Give a label map such as an NRRD or NIfTI file, a .seg.nrrd, a DICOM SEG or an RTSTRUCT."
            )
        file, dataset = found.popitem()
        _check_same_examination(dataset, case, role)
        is_seg = dataset.Modality == "SEG"
        return tuple(_segments(file, dataset, case, role) if is_seg else _structures(dataset, case, role))


def _label_slices(folder: Path, case: Case, role: str) -> tuple[Lesion, ...] | None:
    """Read a label map that is stored as a series of images, as ACRIN 6698's outlines on DWI are."""
    found = dicom.scan_files([folder], role).series
    if len(found) != 1:
        return None
    _check_same_examination(found[0].tags.dataset, case, role)
    return lesions_in(placed_layers(load_image(folder, None, role).series.frames, case, role), {}, role)


def _mask_header(path: Path) -> pydicom.Dataset | None:
    """Planning systems write files without DICOM's preamble, which cannot be told from other files beforehand."""
    header = pydicom.Dataset()
    if pydicom.misc.is_dicom(path):
        header = pydicom.dcmread(path, stop_before_pixels=True)
    else:
        with suppress(Exception):
            header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    return header if header.get("Modality") in ("SEG", "RTSTRUCT") else None


def _check_same_examination(dataset: pydicom.Dataset, case: Case, role: str) -> None:
    """A planning system files its contours in a study of its own, so the frame of reference outranks the study."""
    drawn_in = {roi.get("ReferencedFrameOfReferenceUID") for roi in dataset.get("StructureSetROISequence", ())}
    drawn_in = {*drawn_in, dataset.get("FrameOfReferenceUID")} - {None, ""}
    imaged_in = {series.frame_of_reference for series in case.series.values()} - {""}
    identity = identity_in(dataset)
    elsewhere = not drawn_in & imaged_in if drawn_in and imaged_in else identity.is_other_examination(case.identity)
    if elsewhere or identity.is_other_patient(case.identity):
        raise InputError(
            f"{sentence_case(role)} was drawn on another examination or patient than the images. "
            "Give the mask that belongs to these images."
        )


def _segments(path: Path, header: pydicom.Dataset, case: Case, role: str) -> Iterator[Lesion]:
    """Each frame lies at its own position. Frames may stand in any order, and empty ones may be left out."""
    frames = [Tags(header, index) for index in range(int(header.get("NumberOfFrames") or 1))]
    check_size(role, (header.Columns, header.Rows, len(frames)))
    check_lesion_count(len(header.SegmentSequence), role)
    if any(frame.get("ImagePositionPatient") is None for frame in frames):
        raise InputError(f"The frames of {role} state no position in the patient. Export it again as NRRD or NIfTI.")
    layouts = [frame.layout() for frame in frames]
    positions = np.array([frame.numbers("ImagePositionPatient") for frame in frames])
    cited = {series.get("SeriesInstanceUID") for series in header.get("ReferencedSeriesSequence", ())}
    images = [image for image, _ in _images(case, cited)]
    seg = pydicom.dcmread(path, force=True)
    seg.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    pixels = _stored_frames(seg, len(frames))
    is_label_map = header.SegmentationType == "LABELMAP"
    numbers = np.array([frame.get("ReferencedSegmentNumber", default=1) for frame in frames])

    for segment in header.SegmentSequence:
        number = int(segment.SegmentNumber)
        if is_label_map and number == header.get("PixelPaddingValue", 0):
            continue
        own = np.arange(len(frames)) if is_label_map else np.flatnonzero(numbers == number)
        name = str(segment.get("SegmentLabel") or f"Segment {number}")
        if is_label_map:
            inside = pixels == number
        elif header.SegmentationType == "FRACTIONAL" and _is_inverse(pixels[own], name):
            inside, name = pixels[own] == 0, ANALYSIS_MASK_NAME
        else:
            inside = _at_least_half(pixels[own], header.get("MaximumFractionalValue") or 1, role)
        first = own[0] if own.size else 0
        if not all(_is_alike(layouts[index], layouts[first]) for index in own):
            raise InputError(f"A segment of {role} has frames in several planes. Save it as .seg.nrrd in Slicer.")
        # The other segments' frames tell the spacing too.
        parallel = positions[[_is_alike(layout, layouts[first]) for layout in layouts]]
        stated_mm, thickness_mm = (frames[first].get(key) for key in ("SpacingBetweenSlices", "SliceThickness"))
        spacing_mm = _slice_spacing_mm(layouts[first], parallel, stated_mm, thickness_mm, images, role)
        outline = _stacked(list(zip(positions[own], inside, strict=True)), layouts[first], spacing_mm, role)
        coded = [str(code.get("CodeMeaning")) for code in segment.get("SegmentedPropertyTypeCodeSequence", ())]
        is_node = any(guess_kind(text) == "node" for text in (name, *coded))
        making = _making(segment.get("SegmentAlgorithmType"), segment.get("SegmentAlgorithmName"))
        yield Lesion(str(number), name, outline, "node" if is_node else "tumour", making=making, label=number)


def _stored_frames(seg: pydicom.Dataset, count: int) -> np.ndarray:
    """Decode the frames alone. highdicom's own stacking refuses the gaps and false spacings that real files have."""
    import highdicom

    seg.NumberOfFrames = count
    return highdicom.Image.from_dataset(seg, copy=False).get_stored_frames().reshape(count, seg.Rows, seg.Columns)


def _is_inverse(pixels: np.ndarray, name: str) -> bool:
    """Recognise I-SPY's analysis mask, by its values or by its name and its few zeros."""
    if np.count_nonzero(pixels) <= pixels.size / 2:
        return False
    return "analysis mask" in name.lower() or is_analysis_mask(pixels)


def _at_least_half(pixels: np.ndarray, maximum: int, role: str) -> np.ndarray:
    """Cut fractions at one half. Some programs store 0 and 1, or 0 and 100, under a maximum of 255."""
    largest = pixels.max(initial=0)
    if largest >= maximum / 2:
        return pixels >= maximum / 2
    if (pixels[pixels != 0] != largest).any():
        raise InputError(
            f"A fractional segment of {role} nowhere reaches half of its stated maximum, so it marks no lesion. "
            "Threshold it, and save it as a label map."
        )
    return pixels != 0


def _is_alike(one: Layout, other: Layout) -> bool:
    ours, theirs = ((*layout.orientation, *layout.pixel_spacing_mm) for layout in (one, other))
    return all(abs(first - second) < 1e-3 for first, second in zip(ours, theirs, strict=True))


def _making(kind: str | None, algorithm: str | None) -> Making:
    if kind not in ("MANUAL", "SEMIAUTOMATIC", "AUTOMATIC"):
        return Making()
    return Making(stated_type=str(kind), stated_algorithm=str(algorithm or ""))


def _images(case: Case, cited: set[str]) -> list[tuple[sitk.Image, bool]]:
    """List the images that a mask may have been drawn on, and whether it cites each. Those that it does come first."""
    ranked = [case.series[name] for name in by_rank(case.series)]
    pairs = (pair for series in ranked for pair in zip(series.series_uids, series.frames, strict=False))
    return [*((frame, True) for uid, frame in pairs if uid in cited), *((one.frames[0], False) for one in ranked)]


def _structures(dataset: pydicom.Dataset, case: Case, role: str) -> Iterator[Lesion]:
    if not case.series:
        raise InputError(f"{sentence_case(role)} is an RTSTRUCT, which has no grid. Give its image with it.")
    check_lesion_count(len(dataset.StructureSetROISequence), role)
    cited = {
        series.SeriesInstanceUID
        for frame in dataset.get("ReferencedFrameOfReferenceSequence", ())
        for study in frame.get("RTReferencedStudySequence", ())
        for series in study.get("RTReferencedSeriesSequence", ())
    }
    images = _images(case, cited)
    described = {int(roi.ROINumber): roi for roi in dataset.StructureSetROISequence}
    for roi in dataset.ROIContourSequence:
        closed = [contour for contour in roi.get("ContourSequence", ()) if "CLOSED" in contour.ContourGeometricType]
        polygons = [np.array(contour.ContourData, float).reshape(-1, 3) for contour in closed]
        if not polygons:
            continue
        source = next((image for image, is_cited in images if _was_drawn_on(image, polygons, is_cited)), None)
        reference = images[0][0] if source is None else source
        across = axis_across(polygons, reference)
        layout, sections = filled(polygons, reference, across if source is not None or across == 2 else None, role)
        positions = np.array([position for position, _ in sections])
        if source is None:
            spacing_mm = _slice_spacing_mm(layout, positions, None, reference.GetSpacing()[2], [], role)
        else:
            spacing_mm = source.GetSpacing()[across]
        number = int(roi.ReferencedROINumber)
        name = str(described[number].get("ROIName") or f"ROI {number}")
        making = _making(*map(described[number].get, ("ROIGenerationAlgorithm", "ROIGenerationDescription")))
        outline = _stacked(sections, layout, spacing_mm, role)
        yield Lesion(str(number), name, outline, guess_kind(name), making=making, label=number)


def _was_drawn_on(image: sitk.Image, polygons: Sequence[np.ndarray], is_cited: bool) -> bool:
    """Contours lie in their image's slices. Unless they cite it, two of them must also lie in neighbouring ones."""
    if (axis := axis_across(polygons, image)) is None:
        return False
    normal = np.reshape(image.GetDirection(), (3, 3))[:, axis]
    positions_mm = np.array([polygon[0] for polygon in polygons])
    if (spacing_mm := _spacing_of_slices(image, normal, positions_mm)) is None:
        return False
    gaps_mm = np.diff(distinct_heights(positions_mm @ normal))
    return is_cited or not gaps_mm.size or bool(gaps_mm.min() < 1.5 * spacing_mm)


def _spacing_of_slices(image: sitk.Image, normal: np.ndarray, positions_mm: np.ndarray) -> float | None:
    """Return an image's spacing across some planes, if each of them is one of its slices."""
    cosines = np.abs(normal @ np.reshape(image.GetDirection(), (3, 3)))
    spacing_mm = float(image.GetSpacing()[cosines.argmax()])
    is_source = cosines.max() > 0.9999 and _are_multiples((positions_mm - image.GetOrigin()) @ normal, spacing_mm)
    return spacing_mm if is_source else None


def _are_multiples(heights_mm: np.ndarray, spacing_mm: float) -> bool:
    steps = heights_mm / spacing_mm
    return bool(np.abs(steps - np.rint(steps)).max() <= SPACING_TOLERANCE)


def _slice_spacing_mm(
    layout: Layout,
    positions_mm: np.ndarray,
    stated_mm: float | None,
    thickness_mm: float | None,
    images: Sequence[sitk.Image],
    role: str,
) -> float:
    """Find the first spacing that all planes fit. Masks leave out empty planes, and often misstate their spacing.

    Planes that are an image's slices have its spacing, unless they are said to be much thicker or thinner.
    """
    normal = axes_of(layout)[:, 2]
    heights_mm = distinct_heights(positions_mm @ normal)
    heights_mm = heights_mm - heights_mm[0]
    stated_mm, thickness_mm = abs(float(stated_mm or 0)), abs(float(thickness_mm or 0))
    told_mm = min(filter(None, (stated_mm, thickness_mm)), default=0)
    of_images = [found for image in images if (found := _spacing_of_slices(image, normal, positions_mm))]
    candidates = [*(one for one in of_images if not told_mm or 2 / 3 < told_mm / one < 1.5), stated_mm, *of_images]
    if (gaps_mm := np.diff(heights_mm)).size:
        # The smallest gap is one slice or several. The whole height then gives the spacing more exactly.
        several = gaps_mm.min() / (told_mm or gaps_mm.min())
        likely = range(max(1, int(several * 0.75)), min(int(several * 1.25), 999) + 2)
        counts = sorted(likely, key=lambda count: abs(count - several)) if several >= 1.5 else []
        one_slice, *divided = (heights_mm[-1] / np.rint(gaps_mm * n / gaps_mm.min()).sum() for n in (1, *counts))
        candidates += [one_slice if gaps_mm.size > 1 else 0, thickness_mm, *divided, one_slice]
    for spacing_mm in (*candidates, thickness_mm):
        if spacing_mm and _are_multiples(heights_mm, spacing_mm):
            return float(spacing_mm)
    raise InputError(
        f"The slices of {role} are not evenly spaced, or state no thickness. Give the images that it was drawn on, "
        "or open it in Slicer and save it as .seg.nrrd."
    )


def _stacked(sections: Sequence[Section], layout: Layout, spacing_mm: float, role: str) -> sitk.Image:
    """Put each plane's pixels at its position. Planes may be tiles, which start at different rows and columns."""
    sections = [(position, inside) for position, inside in sections if inside.any()]
    if not sections:
        return volume(np.zeros((1, 1, 1), np.uint8), layout, (0, 0, 0), spacing_mm)
    grid = volume(np.zeros((1, 1, 1), np.uint8), layout, sections[0][0], spacing_mm)
    starts = np.array([grid.TransformPhysicalPointToIndex(list(position))[::-1] for position, _ in sections])
    first = starts.min(axis=0)
    shape = np.ptp(starts, axis=0) + np.array([1, layout.rows, layout.columns])
    check_size(role, shape[::-1].tolist())
    voxels = np.zeros(shape, bool)
    for (k, j, i), (_, inside) in zip(starts - first, sections, strict=True):
        voxels[k, j : j + layout.rows, i : i + layout.columns] |= inside
    return cropped_outline(voxels, grid, tuple(first))
