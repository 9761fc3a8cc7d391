"""A case's lesions as a DICOM SEG, and its results as a TID 1500 report that refers to it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes

from RadReceptorLogic import __version__
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike, replacing
from RadReceptorLogic.imaging.case import Lesion
from RadReceptorLogic.imaging.geometry import Placement
from RadReceptorLogic.imaging.lesion_phases import covered_placement
from RadReceptorLogic.imaging.reading import dicom
from RadReceptorLogic.imaging.reading.dicom.found import Frame
from RadReceptorLogic.imaging.reading.dicom.planes import parsing
from RadReceptorLogic.imaging.reading.dicom.stack import volume
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.models.prediction.result import CaseResult
from RadReceptorLogic.reports.dicom_report import FINDINGS, PRODUCT, measurement_report, short_text

SEG_FILE, REPORT_FILE = "segmentation.dcm", "report.dcm"
MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber",
    "StudyID", "StudyDate", "StudyTime",
)  # fmt: skip
"""Attributes that a derived object must copy, and that anonymisers remove."""
Source = PathLike | Iterable[PathLike]


def export_dicom(
    source: Source | dicom.Choice, lesions: Sequence[Lesion], result: CaseResult, folder: PathLike
) -> list[Path]:
    """Write segmentation.dcm and report.dcm, which belong to the source's study and so carry its patient's name.

    `source` is a DICOM folder, a list of files, or chosen series. Outlines refer to the first DCE phase after contrast,
    or without DCE to another sequence.
    """
    sequence, found, stack = _source_frame(source)
    placed = _placements(lesions, result, sequence, found, stack)
    lesions = [lesion for lesion in lesions if lesion.id in placed]
    with parsing("the source series"):
        images = _headers(stack)
        seg = _segmentation(lesions, list(placed.values()), found, stack, images)
        content = measurement_report(result, lesions, seg)
        report = hd.sr.Comprehensive3DSR(
            evidence=[*images.values(), seg], content=content, is_complete=True, **_identity(9902, "predictions")
        )
    paths = [Path(folder, SEG_FILE), Path(folder, REPORT_FILE)]
    with (
        replacing(paths[0], holds_images=True) as seg_scratch,
        replacing(paths[1], holds_images=True) as report_scratch,
    ):
        for dataset, scratch in ((seg, seg_scratch), (report, report_scratch)):
            dataset.SpecificCharacterSet = "ISO_IR 192"
            dataset.save_as(scratch)
    return paths


def _source_frame(source: Source | dicom.Choice) -> tuple[SequenceName, dicom.FoundSeries, Frame]:
    choice: dicom.Choice
    if isinstance(source, dict):
        choice = source
    else:
        series = dicom.open_study(source, "the source series").series
        choice = dicom.choose_series(series) or ({"DCE": series} if len(series) == 1 else {})
    if not choice:
        raise InputError("It is unclear which DICOM series the outlines belong to. Give the files of one series.")
    sequence: SequenceName = "DCE" if "DCE" in choice else next(iter(choice))
    frames = [(found, stack) for found in choice[sequence] for stack in found.stacks]
    # Sizes are measured on the first frame's grid, so the second serves only if it shares that.
    grids = [(found.layout, found.size, stack[0].position_mm) for found, stack in frames[:2]]
    found, stack = frames[grids.count(grids[0]) - 1]
    if found.problem:
        raise InputError(f"The source series cannot be used. {found.problem}")
    return sequence, found, stack


def _placements(
    lesions: Sequence[Lesion], result: CaseResult, sequence: SequenceName, found: dicom.FoundSeries, stack: Frame
) -> dict[str, Placement]:
    """The voxels of each lesion that the result measured. A result for other outlines is refused."""
    volumes_mm3 = {one["id"]: one["volume_mm3"] for one in result["lesions"]}
    stale = InputError("The result is a preview, or was made for other outlines or images. Predict again, then export.")
    if result["preview"] or volumes_mm3.keys() != {lesion.id for lesion in lesions}:
        raise stale
    grid = volume(np.zeros(found.size[::-1], np.uint8), found.layout, stack[0].position_mm, found.slice_spacing_mm)
    placed = {}
    for lesion in lesions:
        if measured_mm3 := volumes_mm3[lesion.id]:
            placed[lesion.id] = covered_placement(lesion.outline_on(sequence), grid, "the source series")
            exported_mm3 = np.count_nonzero(placed[lesion.id].inside) * np.prod(grid.GetSpacing())
            if not np.isclose(exported_mm3, measured_mm3, rtol=1e-3):
                raise stale
    if not placed:
        raise InputError("No lesion could be measured, so there is nothing to export. Check the outlines.")
    return placed


def _headers(stack: Frame) -> dict[Path, pydicom.Dataset]:
    headers: dict[Path, pydicom.Dataset]
    headers = {path: pydicom.dcmread(path, stop_before_pixels=True) for path in {plane.path: 0 for plane in stack}}
    for header in headers.values():
        for keyword in MAY_BE_EMPTY:
            header.setdefault(keyword, "")
        header.PatientName = str(header.PatientName)  # Drops the bytes in the source's character set.
    return headers


def _segmentation(
    lesions: Sequence[Lesion],
    placed: Sequence[Placement],
    found: dicom.FoundSeries,
    stack: Frame,
    images: dict[Path, pydicom.Dataset],
) -> hd.seg.Segmentation:
    first, last = min(one.box[0].start for one in placed), max(one.box[0].stop for one in placed)
    planes, layout = stack[first:last], found.layout
    voxels = np.zeros((len(planes), layout.rows, layout.columns, len(lesions)), np.uint8)
    for index, one in enumerate(placed):
        voxels[one.box[0].start - first : one.box[0].stop - first, one.box[1], one.box[2], index] = one.inside
    multi_frame = "PerFrameFunctionalGroupsSequence" in images[planes[0].path]
    thickness_mm = found.tags.get("SliceThickness", default=found.slice_spacing_mm)
    return hd.seg.Segmentation(
        source_images=[images[plane.path] for plane in (planes[:1] if multi_frame else planes)],
        pixel_array=voxels,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_description(number, lesion) for number, lesion in enumerate(lesions, 1)],
        pixel_measures=hd.PixelMeasuresSequence(layout.pixel_spacing_mm, thickness_mm, found.slice_spacing_mm),
        plane_positions=[hd.PlanePositionSequence("PATIENT", one.position_mm) for one in planes]
        if multi_frame
        else None,
        content_label="LESIONS",
        **_identity(9901, "lesions"),
    )


def _description(number: int, lesion: Lesion) -> hd.seg.SegmentDescription:
    is_node = lesion.kind == "node"
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=short_text(lesion.name),
        segmented_property_category=codes.SCT.AnatomicalStructure
        if is_node
        else codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=FINDINGS[lesion.kind],
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.MANUAL,
        tracking_uid=hd.UID(),
        tracking_id=short_text(lesion.name),
    )


def _identity(series_number: int, what: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": series_number,
        "series_description": f"{PRODUCT} {what}, research only",
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "device_serial_number": "none",
    }
