"""Lesions from DICOM SEG and RTSTRUCT files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.reading.dicom.contours import contour_layout, filled
from RadReceptorLogic.imaging.reading.dicom.planes import Layout, Tags, identity_in, parsing
from RadReceptorLogic.imaging.reading.dicom.stack import (
    SPACING_TOLERANCE,
    axes_of,
    distinct_heights,
    slice_indices,
    volume,
)
from RadReceptorLogic.imaging.reading.masks import check_lesion_count
from RadReceptorLogic.imaging.reading.names import guess_kind
from RadReceptorLogic.imaging.reading.volume_file import check_size, sentence_case
from RadReceptorLogic.imaging.sequences import by_rank

Section = tuple[Sequence[float], np.ndarray]
"""This is a plane's position and the pixels in it that belong to a lesion."""


def read_dicom_lesions(path: Path, case: Case, role: str) -> tuple[Lesion, ...]:
    """Read a mask that was drawn on one of the case's images. One from another examination is refused."""
    with parsing(role):
        dataset = pydicom.dcmread(path, stop_before_pixels=True) if pydicom.misc.is_dicom(path) else pydicom.Dataset()
        if dataset.get("Modality") not in ("SEG", "RTSTRUCT"):
            raise InputError(
                f"{sentence_case(role)} cannot be read as a segmentation. "
                "Give a label map (NRRD, NIfTI or MetaImage), a .seg.nrrd, a DICOM SEG or an RTSTRUCT."
            )
        _check_same_examination(dataset, case, role)
        return tuple(_segments(path, dataset, role) if dataset.Modality == "SEG" else _structures(dataset, case, role))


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


def _segments(path: Path, header: pydicom.Dataset, role: str) -> Iterator[Lesion]:
    import highdicom as hd  # It takes a while to load, and an RTSTRUCT does not need it.

    frames = [Tags(header, index) for index in range(int(header.NumberOfFrames))]
    layout, positions = frames[0].layout(), [frame.numbers("ImagePositionPatient") for frame in frames]
    stated_mm, thickness_mm = frames[0].get("SpacingBetweenSlices"), frames[0].get("SliceThickness")
    spacing_mm = _slice_spacing_mm(layout, positions, stated_mm, thickness_mm, role)
    slices = round(np.ptp(np.array(positions) @ axes_of(layout)[:, 2]) / spacing_mm) + 1
    check_size(role, (layout.columns, layout.rows, max(slices, len(frames))))

    seg = hd.seg.Segmentation.from_dataset(_completed(pydicom.dcmread(path), spacing_mm), copy=False)
    check_lesion_count(len(seg.segment_numbers), role)
    for segment in seg.SegmentSequence:
        if segment.SegmentNumber not in seg.segment_numbers:  # This is a label map's background.
            continue
        decoded = seg.get_volume(
            segment_numbers=[segment.SegmentNumber], rescale_fractional=False, rtol=SPACING_TOLERANCE
        ).flip_spatial(0)  # highdicom stacks the planes against their normal.
        inside = decoded.array[..., 0] >= seg.get("MaximumFractionalValue", 1) / 2
        grid = volume(np.zeros((1, 1, 1), np.uint8), layout, decoded.position, spacing_mm)
        name = str(segment.get("SegmentLabel") or f"Segment {segment.SegmentNumber}")
        coded = [str(code.get("CodeMeaning")) for code in segment.get("SegmentedPropertyTypeCodeSequence", ())]
        is_node = any(guess_kind(text) == "node" for text in (name, *coded))
        yield Lesion(str(segment.SegmentNumber), name, cropped_outline(inside, grid), "node" if is_node else "tumour")


def _completed(seg: pydicom.Dataset, spacing_mm: float) -> pydicom.Dataset:
    """State what highdicom needs and real files leave out: the slice spacing, and the segment as a dimension."""
    seg.setdefault("FrameOfReferenceUID", "")
    for segment in seg.SegmentSequence:
        segment.setdefault("SegmentLabel", "")
    for group in (*seg.SharedFunctionalGroupsSequence, *seg.PerFrameFunctionalGroupsSequence):
        for measures in group.get("PixelMeasuresSequence", ()):
            measures.SpacingBetweenSlices = spacing_mm
    if seg.SegmentationType != "LABELMAP":
        dimension = pydicom.Dataset()
        dimension.DimensionIndexPointer = pydicom.tag.Tag("ReferencedSegmentNumber")
        dimension.FunctionalGroupPointer = pydicom.tag.Tag("SegmentIdentificationSequence")
        seg.DimensionIndexSequence = [dimension]
        for index, frame in enumerate(seg.PerFrameFunctionalGroupsSequence):
            frame.FrameContentSequence = [pydicom.Dataset()]
            frame.FrameContentSequence[0].DimensionIndexValues = Tags(seg, index).get("ReferencedSegmentNumber")
    return seg


def _structures(dataset: pydicom.Dataset, case: Case, role: str) -> Iterator[Lesion]:
    if not case.series:
        raise InputError(f"{sentence_case(role)} is an RTSTRUCT, which has no grid. Give its image with it.")
    check_lesion_count(len(dataset.StructureSetROISequence), role)
    drawn_on = {
        series.SeriesInstanceUID
        for frame in dataset.get("ReferencedFrameOfReferenceSequence", ())
        for study in frame.get("RTReferencedStudySequence", ())
        for series in study.get("RTReferencedSeriesSequence", ())
    }
    ranked = [case.series[name] for name in by_rank(case.series)]
    frames = (pair for series in ranked for pair in zip(series.series_uids, series.frames, strict=False))
    source = next((frame for uid, frame in frames if uid in drawn_on), None)
    reference = case.frame(case.lead) if source is None else source
    names = {
        roi.ROINumber: str(roi.get("ROIName") or f"ROI {roi.ROINumber}") for roi in dataset.StructureSetROISequence
    }
    for roi in dataset.ROIContourSequence:
        closed = [contour for contour in roi.get("ContourSequence", ()) if "CLOSED" in contour.ContourGeometricType]
        polygons = [np.array(contour.ContourData, float).reshape(-1, 3) for contour in closed]
        if polygons:
            layout, corner_mm = contour_layout(polygons, reference, role)
            sections = filled(polygons, layout, corner_mm)
            slice_mm = reference.GetSpacing()[2]
            positions = [position for position, _ in sections]
            spacing_mm = _slice_spacing_mm(layout, positions, None if source is None else slice_mm, slice_mm, role)
            name = names[roi.ReferencedROINumber]
            outline = _stacked(sections, layout, spacing_mm, role)
            yield Lesion(str(roi.ReferencedROINumber), name, outline, guess_kind(name))


def _slice_spacing_mm(
    layout: Layout,
    positions_mm: Sequence[Sequence[float]],
    stated_mm: float | None,
    thickness_mm: float | None,
    role: str,
) -> float:
    """Masks leave out empty planes, so the gap between two planes alone need not be the spacing."""
    heights_mm = distinct_heights(np.array(positions_mm) @ axes_of(layout)[:, 2])
    gaps_mm = np.diff(heights_mm)
    gap_mm = np.ptp(heights_mm) / np.rint(gaps_mm / gaps_mm.min()).sum() if gaps_mm.size else None
    for spacing_mm in (stated_mm, gap_mm if gaps_mm.size > 1 else None, thickness_mm, gap_mm):
        if spacing_mm and slice_indices(layout, positions_mm, abs(spacing_mm)) is not None:
            return abs(float(spacing_mm))
    raise InputError(f"The slices of {role} are not evenly spaced. Open it in Slicer and save it as .seg.nrrd.")


def _stacked(sections: Sequence[Section], layout: Layout, spacing_mm: float, role: str) -> sitk.Image:
    sections = [(position, inside) for position, inside in sections if inside.any()]
    indices = slice_indices(layout, [position for position, _ in sections], spacing_mm) if sections else None
    if indices is None:
        return volume(np.zeros((1, 1, 1), np.uint8), layout, (0, 0, 0), spacing_mm)
    check_size(role, (layout.columns, layout.rows, int(indices.max()) + 1))
    voxels = np.zeros((indices.max() + 1, layout.rows, layout.columns), np.uint8)
    for index, (_, inside) in zip(indices, sections, strict=True):
        voxels[index] |= inside
    return cropped_outline(voxels, volume(voxels[:1, :1, :1], layout, sections[indices.argmin()][0], spacing_mm))
