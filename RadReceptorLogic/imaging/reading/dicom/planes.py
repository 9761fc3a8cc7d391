"""The 2D planes that DICOM files hold, from their headers alone."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.valuerep import DA, TM

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading.volume_file import sentence_case

MAX_PLANES = 100_000
COMPONENTS = frozenset((
    "ADC", "EADC", "FA", "P", "PHASE", "R", "REAL", "I", "IMAGINARY", "W", "WATER", "F", "FAT", "IP", "IN_PHASE",
    "OP", "OPP_PHASE", "SUB",
))  # fmt: skip
"""These words of ImageType tell apart different images that share a series."""
FUNCTIONAL_GROUPS = (
    "PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence", "FrameContentSequence",
    "PixelValueTransformationSequence", "MRImageFrameTypeSequence", "MRDiffusionSequence", "MREchoSequence",
    "MRTimingAndRelatedParametersSequence", "SegmentIdentificationSequence",
)  # fmt: skip
B_VALUE_TAGS = {"SIEMENS": 0x0019100C, "GE": 0x00431039, "PHILIPS": 0x20011003}
GE_B_VALUE_OFFSET = 1e9
ADC_UNITS = {"mm2/s": 1e6, "103mm2/s": 1e3, "um2/ms": 1e3, "106mm2/s": 1.0, "um2/s": 1.0}
"""These factors lead to 1e-6 mm2/s, and are looked up by the unit's letters and digits."""


@dataclass(frozen=True)
class Layout:
    """How a plane's pixels lie in the patient."""

    columns: int
    rows: int
    orientation: tuple[float, ...]
    pixel_spacing_mm: tuple[float, ...]
    """As in DICOM, the spacing between rows comes before that between columns."""


@dataclass(frozen=True, eq=False)
class Plane:
    path: Path
    index: int
    """This is its number within a multi-frame file."""
    layout: Layout
    position_mm: tuple[float, ...]
    component: tuple[str, ...]
    b_value: float | None
    clocks_s: tuple[float | None, ...]
    """These are its acquisition, trigger and content times, with the most reliable first."""
    order: tuple[float, ...]
    rescale: tuple[float, float]


class Tags:
    """One frame's attributes, wherever a classic or an enhanced file keeps them."""

    def __init__(self, dataset: pydicom.Dataset, index: int = 0) -> None:
        self.dataset, self._places = dataset, [dataset]
        if "PerFrameFunctionalGroupsSequence" in dataset:
            groups = [
                dataset.PerFrameFunctionalGroupsSequence[index],
                *dataset.get("SharedFunctionalGroupsSequence", []),
            ]
            inner = [item for group in groups for name in FUNCTIONAL_GROUPS for item in group.get(name) or ()]
            self._places = [*inner, *groups, dataset]

    def get(self, *keywords: str, default: Any = None) -> Any:
        values = (place.get(keyword) for keyword in keywords for place in self._places)
        return next((value for value in values if value is not None and value != ""), default)

    def numbers(self, keyword: str) -> tuple[float, ...]:
        return tuple(map(float, self.get(keyword)))

    def words(self, *keywords: str) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", str(self.get(*keywords, default="")).upper()))

    def layout(self) -> Layout:
        spacing = self.numbers("PixelSpacing")
        return Layout(self.dataset.Columns, self.dataset.Rows, self.numbers("ImageOrientationPatient"), spacing)


@contextmanager
def parsing(role: str) -> Iterator[None]:
    """Word pydicom's many kinds of failure as one, and keep its warnings, which quote values, to ourselves."""
    with warnings.catch_warnings(), pydicom.config.disable_value_validation():
        warnings.simplefilter("ignore")
        try:
            yield
        except (InputError, MemoryError, PermissionError):
            raise
        except Exception:
            raise InputError(
                f"{sentence_case(role)} cannot be read: a DICOM file is damaged, cut short or lacks its geometry. "
                "Export it again."
            ) from None


def identity_in(dataset: pydicom.Dataset) -> Identity:
    """Read whose examination a file belongs to."""
    day = re.match(r"(\d{4})\W?(\d\d)\W?(\d\d)", str(dataset.get("StudyDate") or dataset.get("SeriesDate")))
    spellings = str(dataset.get("PatientName") or "").split("=")
    family, _, given = next(filter(None, spellings), "").partition("^")
    return Identity(
        id=str(dataset.get("PatientID") or "").strip(),
        date="-".join(day.groups()) if day else "",
        name=", ".join(filter(None, [family.strip(), " ".join(given.replace("^", " ").split())])),
        examination=str(dataset.get("StudyInstanceUID") or ""),
    )


def planes_in(path: Path, dataset: pydicom.Dataset) -> Iterator[Plane]:
    """List a file's planes. Reports, screenshots and other objects without a place in the patient have none."""
    for index in range(len(dataset.get("PerFrameFunctionalGroupsSequence", [None]))):
        tags = Tags(dataset, index)
        if tags.get("ImagePositionPatient") is None or tags.get("PixelSpacing") is None:
            return
        words = tags.words("FrameType", "ImageType")
        echo = f"echo {tags.get('EchoNumbers', 'EffectiveEchoTime', default=1)}"
        counters = ("TemporalPositionIdentifier", "TemporalPositionIndex", "AcquisitionNumber", "InstanceNumber")
        yield Plane(
            path,
            index,
            tags.layout(),
            tags.numbers("ImagePositionPatient"),
            (*sorted(words & COMPONENTS), echo),
            _b_value(tags),
            _clocks_s(tags),
            (*(float(tags.get(counter, default=0)) for counter in counters), index),
            _rescale(tags),
        )


def clock_s(date: str | None, time: str | None) -> float | None:
    if not time:
        return None
    clock = TM(time.replace(":", ""))
    days = DA(date).toordinal() if date else 0
    return ((days * 24 + clock.hour) * 60 + clock.minute) * 60 + clock.second + clock.microsecond / 1e6


def _clocks_s(tags: Tags) -> tuple[float | None, ...]:
    stamp = re.match(r"(\d{8})([\d.]+)", str(tags.get("FrameAcquisitionDateTime", "AcquisitionDateTime")))
    acquired = clock_s(*stamp.groups()) if stamp else clock_s(tags.get("AcquisitionDate"), tags.get("AcquisitionTime"))
    trigger_ms = tags.get("TriggerTime")
    triggered = None if trigger_ms is None else (acquired or 0) + trigger_ms / 1000
    return acquired, triggered, clock_s(tags.get("ContentDate"), tags.get("ContentTime"))


def _b_value(tags: Tags) -> float | None:
    if (standard := tags.get("DiffusionBValue")) is not None:
        return float(standard)
    if "EP" not in tags.words("ScanningSequence") and not tags.words("ImageType") & {"DIFFUSION", "M_SE"}:
        return None
    maker = str(tags.get("Manufacturer")).upper()
    for prefix, tag in B_VALUE_TAGS.items():
        stated = tags.dataset[tag].value if maker.startswith(prefix) and tag in tags.dataset else ""
        if number := re.search(r"\d+(?:\.\d+)?", str(stated)):
            return float(number[0]) % GE_B_VALUE_OFFSET
    named = re.search(r"_b(\d+)", str(tags.get("SequenceName")))
    return float(named[1]) if named else None


def _rescale(tags: Tags) -> tuple[float, float]:
    """Find the slope and intercept to real values. A declared unit of diffusivity is brought to 1e-6 mm2/s."""
    for mapping in tags.get("RealWorldValueMappingSequence", default=()):
        if factor := _adc_factor(mapping.MeasurementUnitsCodeSequence[0].CodeValue):
            return factor * mapping.RealWorldValueSlope, factor * mapping.RealWorldValueIntercept
    factor = _adc_factor(tags.get("RescaleType", default="")) or 1
    return factor * float(tags.get("RescaleSlope", default=1)), factor * float(tags.get("RescaleIntercept", default=0))


def _adc_factor(unit: str) -> float | None:
    return ADC_UNITS.get(re.sub(r"[^a-z\d/]", "", unit.lower()))
