"""The content of a TID 1500 measurement report."""

from collections.abc import Iterator, Sequence

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from RadReceptorLogic.imaging.case import Lesion
from RadReceptorLogic.models.prediction.result import CaseResult, LesionResult, Prediction

PRODUCT = "RadReceptor"
SCHEME = "99RADRECEPTOR"
PREDICTION = Code("prediction", SCHEME, "Radiomic prediction with its validation")
RATE = Code("rate", SCHEME, "Validated rate of the target in patients like this one")
AUC = Code("auc", SCHEME, "Validated area under the ROC curve")
REVIEW = Code("review", SCHEME, "Review of the outline")
FINDINGS = {"tumour": codes.SCT.Neoplasm, "node": Code("59441001", "SCT", "Lymph node")}
MRI_OF_BREAST = Code("241615005", "SCT", "MRI of breast")
RESEARCH_USE = "Research software, not a medical device. Not for diagnosis or treatment decisions."
LONGEST_LABEL_BYTES = 64


def measurement_report(
    result: CaseResult, lesions: Sequence[Lesion], seg: hd.seg.Segmentation
) -> hd.sr.MeasurementReport:
    """Report one measurement group for each segment. The lesions stand in the segments' order."""
    by_id = {one["id"]: one for one in result["lesions"]}
    remarks = [RESEARCH_USE, "Versions: " + ", ".join(f"{name} {one}" for name, one in result["versions"].items())]
    if result["synthetic"]:
        remarks.append("The images are synthetic.")
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=hd.UID(), name=PRODUCT)
    return hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=MRI_OF_BREAST,
        imaging_measurements=[
            _group(one, by_id[one.id], seg, number, remarks) for number, one in enumerate(lesions, 1)
        ],
    )


def short_text(text: str) -> str:
    """Make a user's name for something fit for a DICOM label."""
    printable = "".join(filter(str.isprintable, text)).replace("\\", "/")
    return printable.encode()[:LONGEST_LABEL_BYTES].decode(errors="ignore").strip() or "Lesion"


def _group(
    lesion: Lesion, result: LesionResult, seg: hd.seg.Segmentation, number: int, remarks: list[str]
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    segment = seg.get_segment_description(number)
    sizes = [
        (codes.SCT.Volume, result["volume_mm3"], codes.UCUM.CubicMillimeter),
        (codes.SCT.LongAxis, result["diameter_mm"], codes.UCUM.Millimeter),
    ]
    source_series = hd.sr.SourceSeriesForSegmentation(seg.ReferencedSeriesSequence[0].SeriesInstanceUID)
    group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(segment.tracking_uid, segment.tracking_id),
        referenced_segment=hd.sr.ReferencedSegment(
            seg.SOPClassUID, seg.SOPInstanceUID, number, source_series=source_series
        ),
        finding_type=FINDINGS[lesion.kind],
        measurements=[hd.sr.Measurement(name, value, unit) for name, value, unit in sizes if value is not None],
    )
    comments = [*(finding["text"] for finding in result["findings"]), *result["notes"], *remarks]
    group[0].ContentSequence.extend(
        [
            *map(_prediction, result["predictions"]),
            _text(REVIEW, result["review"] or "Not reviewed."),
            *(_text(codes.DCM.Comment, comment) for comment in comments),
        ]
    )
    return group


def _prediction(prediction: Prediction) -> hd.sr.TextContentItem:
    """The validation shares one text with the prediction, so that no viewer can show one without the other."""
    stability = prediction["stability"]
    title = f"{prediction['title']} (synthetic model)" if prediction["synthetic"] else prediction["title"]
    lines = [
        f"{title}: {prediction['headline']}",
        *(prediction[part] for part in ("detail", "validation", "population")),
        stability["text"] if stability else "",
    ]
    item = _text(PREDICTION, "\r\n".join(filter(None, lines)))
    if figures := list(_figures(prediction)):
        item.ContentSequence = hd.sr.ContentSequence(figures)
    return item


def _figures(prediction: Prediction) -> Iterator[hd.sr.NumContentItem]:
    if prediction["auc"] is not None:
        for name, value in ((RATE, prediction["rate"]), (AUC, prediction["auc"])):
            if value is not None:
                yield hd.sr.NumContentItem(name, value, codes.UCUM.NoUnits, relationship_type="HAS PROPERTIES")


def _text(name: Code, text: str) -> hd.sr.TextContentItem:
    return hd.sr.TextContentItem(name, text, relationship_type="CONTAINS")
