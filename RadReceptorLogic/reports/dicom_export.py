"""A case's lesions as a DICOM SEG, and its results as a TID 1500 report that refers to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes

from RadReceptorLogic import __version__
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, Making
from RadReceptorLogic.imaging.dynamics.lesion_phases import covered_placement
from RadReceptorLogic.imaging.geometry import Placement
from RadReceptorLogic.imaging.reading import dicom
from RadReceptorLogic.imaging.reading.case_folder import Paths
from RadReceptorLogic.imaging.reading.dicom.found import Frame
from RadReceptorLogic.imaging.reading.dicom.planes import parsing
from RadReceptorLogic.imaging.reading.dicom.stack import volume
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.models.prediction.result import CaseResult
from RadReceptorLogic.outputs import Outputs
from RadReceptorLogic.reports.dicom_report import FINDINGS, PRODUCT, measurement_report, short_text

SEG_FILE, REPORT_FILE = "segmentation.dcm", "report.dcm"
MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber",
    "StudyID", "StudyDate", "StudyTime",
)  # fmt: skip
"""A derived object must copy these attributes, but anonymisers remove them."""


def write_dicom(outputs: Outputs, case: Case, result: CaseResult, folder: PathLike, study: Paths = None) -> list[Path]:
    """Write segmentation.dcm and report.dcm, which belong to the source's study and so carry its patient's name.

    The source is the series that was measured. It is sought in `study`, which is a folder or a list of files, or else
    where the case was opened from.
    """
    found, stack = dicom.measured_frame(case, study or case.identity.folder)
    placed = _placements(case.lesions, result, case.lead, found, stack)
    lesions = [lesion for lesion in case.lesions if lesion.id in placed]
    with parsing("the source series"):
        images = _headers(stack)
        seg = _segmentation(lesions, list(placed.values()), found, stack, images)
        content = measurement_report(result, lesions, seg)
        report = hd.sr.Comprehensive3DSR(
            evidence=[*images.values(), seg], content=content, is_complete=True, **_new_series(9902, "predictions")
        )
    paths = [Path(folder, SEG_FILE), Path(folder, REPORT_FILE)]
    for dataset, path in zip((seg, report), paths, strict=True):
        dataset.SpecificCharacterSet = "ISO_IR 192"
        outputs.file(path, dataset.save_as)
    return paths


def _placements(
    lesions: Sequence[Lesion], result: CaseResult, sequence: SequenceName, found: dicom.FoundSeries, stack: Frame
) -> dict[str, Placement]:
    """Find the voxels of each lesion that the result measured. A result for other outlines is refused."""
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
    paths = dict.fromkeys(plane.path for plane in stack)
    headers: dict[Path, pydicom.Dataset] = {path: pydicom.dcmread(path, stop_before_pixels=True) for path in paths}
    frame_of_reference = hd.UID()  # A segmentation must name one, even if an anonymiser took the source's.
    for header in headers.values():
        header.FrameOfReferenceUID = header.get("FrameOfReferenceUID") or frame_of_reference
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
    measures = hd.PixelMeasuresSequence(layout.pixel_spacing_mm, thickness_mm, found.slice_spacing_mm)
    if multi_frame:
        # highdicom looks for these among the shared groups alone, but scanners repeat them for each frame.
        shared = pydicom.Dataset()
        shared.PixelMeasuresSequence = measures
        shared.PlaneOrientationSequence = hd.PlaneOrientationSequence("PATIENT", layout.orientation)
        images[planes[0].path].SharedFunctionalGroupsSequence = [shared]
    for header in images.values():
        header.SliceThickness = thickness_mm
    seg = hd.seg.Segmentation(
        source_images=[images[plane.path] for plane in (planes[:1] if multi_frame else planes)],
        pixel_array=voxels,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_description(number, lesion) for number, lesion in enumerate(lesions, 1)],
        pixel_measures=measures,
        plane_positions=[hd.PlanePositionSequence("PATIENT", one.position_mm) for one in planes]
        if multi_frame
        else None,
        content_label="LESIONS",
        **_new_series(9901, "lesions"),
    )
    if multi_frame:
        _cite_frames(seg, planes, images)
    return seg


def _cite_frames(seg: pydicom.Dataset, planes: Frame, images: dict[Path, pydicom.Dataset]) -> None:
    """Refer each frame to its source. An enhanced file holds other phases at the same places, or only some slices."""

    def reference(path: Path) -> pydicom.Dataset:
        item = pydicom.Dataset()
        item.ReferencedSOPClassUID = images[path].SOPClassUID
        item.ReferencedSOPInstanceUID = images[path].SOPInstanceUID
        return item

    purpose = hd.sr.CodedConcept.from_code(codes.cid7202.SourceImageForImageProcessingOperation)
    paths = dict.fromkeys(plane.path for plane in planes)
    seg.SourceImageSequence = list(map(reference, paths))
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(reference, paths))
    positions_mm = np.array([plane.position_mm for plane in planes])
    for frame in seg.PerFrameFunctionalGroupsSequence:
        position_mm = np.array(frame.PlanePositionSequence[0].ImagePositionPatient, float)
        plane = planes[np.linalg.norm(positions_mm - position_mm, axis=1).argmin()]
        source, derivation = reference(plane.path), pydicom.Dataset()
        source.ReferencedFrameNumber, source.SpatialLocationsPreserved = plane.index + 1, "YES"
        source.PurposeOfReferenceCodeSequence = [purpose]
        derivation.SourceImageSequence = [source]
        derivation.DerivationCodeSequence = [hd.sr.CodedConcept.from_code(codes.DCM.Segmentation)]
        frame.DerivationImageSequence = [derivation]


def _description(number: int, lesion: Lesion) -> hd.seg.SegmentDescription:
    is_node = lesion.kind == "node"
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=short_text(lesion.name),
        segmented_property_category=codes.SCT.AnatomicalStructure
        if is_node
        else codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=FINDINGS[lesion.kind],
        **_algorithm(lesion.making),
        tracking_uid=hd.UID(),
        tracking_id=short_text(lesion.name),
    )


def _algorithm(making: Making) -> dict[str, Any]:
    """Say how an outline was made. DICOM has no type for an unknown method, and SEMIAUTOMATIC claims the least."""
    if making.method == "hand" or (making.method == "loaded" and making.stated_type == "MANUAL"):
        return {"algorithm_type": "MANUAL"}
    kind, name, version = "SEMIAUTOMATIC", f"{PRODUCT} {making.method}", __version__
    if making.method == "loaded":
        name, version = short_text(making.stated_algorithm or "Imported, method not recorded"), "unknown"
        if making.stated_type == "AUTOMATIC" and not making.edited_share:
            kind = "AUTOMATIC"
    identification = hd.AlgorithmIdentificationSequence(name, codes.DCM.Segmentation, version)
    return {"algorithm_type": kind, "algorithm_identification": identification}


def _new_series(series_number: int, what: str) -> dict[str, Any]:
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
