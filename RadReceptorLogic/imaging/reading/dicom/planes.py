"""The 2D planes that DICOM files hold, from their headers alone."""

import math
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.datadict import dictionary_has_tag, dictionary_VR, tag_for_keyword
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.tag import BaseTag
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading.dicom.files import DEFERRED_BYTES, Header, RawPixels, elements_of
from RadReceptorLogic.imaging.reading.volumes.volume_file import sentence_case

DAY_S = 86_400
MAX_PLANES = 100_000
PHASE_COUNTERS = 3
"""So many of a plane's counters, from the first, may number the phases of a run."""
COMPONENTS = frozenset((
    "ADC", "EADC", "FA", "P", "PHASE", "R", "REAL", "I", "IMAGINARY", "W", "WATER", "F", "FAT", "IP", "IN_PHASE",
    "OP", "OPP_PHASE", "OUT_PHASE", "SUB", "FIELD_MAP",
))  # fmt: skip
"""These words of ImageType tell apart different images that share a series."""
FUNCTIONAL_GROUPS = (
    "PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence", "FrameContentSequence",
    "PixelValueTransformationSequence", "MRImageFrameTypeSequence", "MRDiffusionSequence", "MREchoSequence",
    "MRTimingAndRelatedParametersSequence", "SegmentIdentificationSequence",
)  # fmt: skip
B_VALUE_TAGS = {"SIEMENS": 0x0019100C, "GE": 0x00431039, "PHILIPS": 0x20011003}
GE_B_VALUE_OFFSET = 1e9
PHILIPS_SCALE_SLOPE, PHILIPS_FRAME_GROUP = 0x2005100E, 0x2005140F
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
    gain: float | None
    """Philips' rescaled values are the signal times this, and it differs between series."""
    raw: RawPixels | None


class Tags:
    """One frame's attributes, wherever a classic or an enhanced file keeps them. One that is odd counts as absent."""

    def __init__(self, source: pydicom.Dataset | Header, index: int = 0) -> None:
        self._file = _Place(source)
        self._places = [self._file]
        if frames := self.get("PerFrameFunctionalGroupsSequence"):
            groups = [
                _Place(group) for group in (frames[index], *self.get("SharedFunctionalGroupsSequence", default=()))
            ]
            inner = [item for group in groups for name in FUNCTIONAL_GROUPS for item in group.get(name) or ()]
            self._places = [*map(_Place, inner), *groups, *self._places]

    @property
    def dataset(self) -> pydicom.Dataset:
        return self._file.dataset

    def get(self, *keywords: str | int, default: Any = None) -> Any:
        """Return the first value that is there, by keyword or by the number of a private tag."""
        for keyword in keywords:
            for place in self._places:
                if (value := place.get(keyword)) is not None:
                    return value
        return default

    def has(self, keyword: str) -> bool:
        """Tell whether the attribute has a value, even an odd one."""
        return any(place.has(keyword) for place in self._places)

    def number(self, *keywords: str | int) -> float | None:
        value = self.get(*keywords)
        return float(value) if isinstance(value, int | float) and math.isfinite(value) else None

    def private_number(self, tag: int, packing: str = "<f") -> float | None:
        """Read a maker's binary number, which arrives as bytes if the file does not say whose tag it is."""
        value = self.get(tag)
        is_packed = isinstance(value, bytes) and len(value) == struct.calcsize(packing)
        return struct.unpack(packing, value)[0] if is_packed else self.number(tag)

    def numbers(self, keyword: str) -> tuple[float, ...]:
        return tuple(map(float, self.get(keyword)))

    def words(self, *keywords: str) -> frozenset[str]:
        value = self.get(*keywords, default="")
        return _words_in(value if isinstance(value, str | tuple) else str(value))

    def made_by(self, maker: str) -> bool:
        return str(self.get("Manufacturer")).upper().startswith(maker)

    def layout(self) -> Layout:
        spacing = self.numbers("PixelSpacing")
        return Layout(int(self.get("Columns")), int(self.get("Rows")), self.numbers("ImageOrientationPatient"), spacing)


class _Place:
    """A dataset's own elements. A study's files repeat most values, so each is converted only once."""

    def __init__(self, source: pydicom.Dataset | Header) -> None:
        self._source = source
        self._elements = source.elements if isinstance(source, Header) else elements_of(source)

    @property
    def dataset(self) -> pydicom.Dataset:
        return self._source.dataset if isinstance(self._source, Header) else self._source

    def has(self, keyword: str) -> bool:
        element = self._elements.get(_tag_of(keyword))
        return element is not None and element.value is not None and bool(str(element.value).strip("b' "))

    def get(self, keyword: str | int) -> Any:
        tag = _tag_of(keyword)
        element = self._elements.get(tag)
        if element is None:
            return None
        if not isinstance(element, RawDataElement):
            return _plain_value(element.value)
        if element.value is not None and element.length <= DEFERRED_BYTES:
            vr = element.VR if element.VR not in (None, "UN") else _vr_of(tag)
            if vr not in CUSTOMIZABLE_CHARSET_VR or (element.value.isascii() and b"\x1b" not in element.value):
                return _converted(tag, vr, element.value, element.is_implicit_VR, element.is_little_endian)
        try:
            return _plain_value(self.dataset[tag].value) if element.length else None
        except Exception:  # pydicom fails in many ways on an odd value.
            return None


@cache
def _tag_of(keyword: str | int) -> int:
    return keyword if isinstance(keyword, int) else tag_for_keyword(keyword) or 0


@cache
def _vr_of(tag: int) -> str:
    """Look up a value's type. A maker's own value stays bytes."""
    return dictionary_VR(tag) if dictionary_has_tag(tag) else "SQ" if tag == PHILIPS_FRAME_GROUP else "OB"


@lru_cache(maxsize=4096)
def _converted(tag: int, vr: str, stored: bytes, is_implicit: bool, is_little_endian: bool) -> Any:
    raw = RawDataElement(BaseTag(tag), vr, len(stored), stored, 0, is_implicit, is_little_endian)
    try:
        return _plain_value(convert_raw_data_element(raw).value)
    except Exception:  # pydicom fails in many ways on an odd value.
        return None


def _plain_value(value: Any) -> Any:
    if isinstance(value, list | pydicom.multival.MultiValue) and not isinstance(value, pydicom.Sequence):
        return tuple(value) or None
    return None if isinstance(value, str | bytes) and not value else value


@lru_cache(maxsize=256)
def _words_in(value: str | tuple[object, ...]) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", str(value).upper()))


@contextmanager
def quietly() -> Iterator[None]:
    """Keep pydicom's warnings, which quote values, to ourselves."""
    with warnings.catch_warnings(), pydicom.config.disable_value_validation():
        warnings.simplefilter("ignore")
        yield


@contextmanager
def parsing(role: str) -> Iterator[None]:
    """Word pydicom's many kinds of failure as one."""
    with quietly():
        try:
            yield
        except (InputError, MemoryError, PermissionError):
            raise
        except Exception:
            raise InputError(
                f"{sentence_case(role)} cannot be read: a DICOM file is damaged, cut short or lacks its geometry. "
                "Export it again."
            ) from None


@quietly()
def identity_in(dataset: pydicom.Dataset) -> Identity:
    """Read whose examination a file belongs to."""
    tags = Tags(dataset)
    day = re.match(r"(?!0000)(\d{4})\W?(\d\d)\W?(\d\d)", str(tags.get("StudyDate", "SeriesDate")))
    spellings = str(tags.get("PatientName", default="")).split("=")
    family, _, given = next(filter(None, spellings), "").partition("^")
    patient_id = str(tags.get("PatientID", default="")).strip()
    return Identity(
        id=patient_id,
        date="-".join(day.groups()) if day else "",
        name=", ".join(filter(None, [family.strip(), " ".join(given.replace("^", " ").split())])),
        # Where an anonymiser has emptied the study's UID, two patients must still be told apart.
        examination=str(tags.get("StudyInstanceUID", default=patient_id and f"of patient {patient_id}")),
    )


def planes_in(header: Header, first: Tags) -> Iterator[Plane]:
    """List a file's planes, given its first frame's attributes.

    Reports, screenshots and other objects without a place in the patient have none. A geometry or a scale that is
    stated but makes no sense raises a ValueError or a TypeError.
    """
    frames = len(first.get("PerFrameFunctionalGroupsSequence") or [None])
    for index in range(frames):
        tags = Tags(header, index) if index else first
        if not (tags.has("ImagePositionPatient") and tags.has("PixelSpacing")):
            return
        layout, position_mm = _checked(tags.layout()), tags.numbers("ImagePositionPatient")
        if len(position_mm) != 3 or not math.isfinite(sum(position_mm)):
            raise ValueError("The position is no point.")
        if index == 0:
            raw = _raw_pixels(header, tags, frames * layout.rows * layout.columns)
        echo = f"echo {tags.get('EchoNumbers', 'EffectiveEchoTime', default=1)}"
        counters = ("TemporalPositionIdentifier", "TemporalPositionIndex", "AcquisitionNumber", "InstanceNumber")
        rescale = _rescale(tags)
        yield Plane(
            header.path,
            index,
            layout,
            position_mm,
            (*sorted(tags.words("FrameType", "ImageType") & COMPONENTS), echo),
            _b_value(tags),
            _clocks_s(tags),
            (*(tags.number(counter) or 0 for counter in counters), index),
            rescale,
            _gain(tags, rescale[0]),
            raw,
        )


@lru_cache(maxsize=256)
def _checked(layout: Layout) -> Layout:
    normal = np.cross(*np.reshape(layout.orientation, (2, 3)))
    has_size = len(layout.pixel_spacing_mm) == 2 and all(0 < step < math.inf for step in layout.pixel_spacing_mm)
    if not (has_size and abs(np.linalg.norm(normal) - 1) < 0.01):
        raise ValueError("The pixels have no size or no direction.")
    return layout


def _raw_pixels(header: Header, tags: Tags, count: int) -> RawPixels | None:
    element, bits = header.pixels, tags.get("BitsAllocated")
    if element is None or not element.is_little_endian or bits not in (8, 16, 32) or element.length < count * bits // 8:
        return None
    dtype = np.dtype(f"<{'i' if tags.get('PixelRepresentation') else 'u'}{bits // 8}")
    return RawPixels(element.value_tell, dtype, max(bits - int(tags.number("BitsStored") or bits), 0))


@lru_cache(maxsize=1024)
def time_of_day_s(time: str) -> float | None:
    """Read DICOM's HHMMSS.FFFFFF, also with the colons of older files."""
    match = re.fullmatch(r"([01]\d|2[0-3]):?([0-5]\d):?([0-6]\d(?:\.\d*)?)?", time.strip())
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3] or 0) if match else None


@lru_cache(maxsize=64)
def _midnight_s(day: str) -> int | None:
    try:
        return date.fromisoformat(re.sub(r"\D", "", day)).toordinal() * DAY_S
    except ValueError:
        return None


def _clock_s(tags: Tags, day: object, time: object) -> float | None:
    """Count seconds since the year 1. Without a date of its own, a time lies on the study's day or just after it."""
    if time is None or (time_s := time_of_day_s(str(time))) is None:
        return None
    if (midnight_s := _midnight_s(str(day))) is not None:
        return midnight_s + time_s
    is_next_day = time_s < (time_of_day_s(str(tags.get("StudyTime"))) or 0) - DAY_S / 2
    return (_midnight_s(str(tags.get("StudyDate"))) or 0) + time_s + (DAY_S if is_next_day else 0)


def _clocks_s(tags: Tags) -> tuple[float | None, ...]:
    stamp = re.match(r"(\d{8})([\d.]+)", str(tags.get("FrameAcquisitionDateTime", "AcquisitionDateTime")))
    acquired = _clock_s(
        tags, *(stamp.groups() if stamp else (tags.get("AcquisitionDate"), tags.get("AcquisitionTime")))
    )
    trigger_ms = tags.number("TriggerTime")
    triggered = acquired if trigger_ms is None else (acquired or 0) + trigger_ms / 1000
    return acquired, triggered, _clock_s(tags, tags.get("ContentDate"), tags.get("ContentTime"))


def _b_value(tags: Tags) -> float | None:
    if (standard := tags.number("DiffusionBValue")) is not None:
        return standard
    if "EP" not in tags.words("ScanningSequence") and not tags.words("ImageType") & {"DIFFUSION", "M_SE"}:
        return None
    if tags.made_by("PHILIPS") and (stated := tags.private_number(B_VALUE_TAGS["PHILIPS"])) is not None:
        return stated
    for maker, tag in B_VALUE_TAGS.items():
        if tags.made_by(maker) and (number := re.search(r"\d+(?:\.\d+)?", str(tags.get(tag)))):
            return float(number[0]) % GE_B_VALUE_OFFSET
    named = re.search(r"_b(\d+)", str(tags.get("SequenceName")))
    return float(named[1]) if named else None


def _rescale(tags: Tags) -> tuple[float, float]:
    """Find the slope and intercept to real values. A declared unit of diffusivity is brought to 1e-6 mm2/s."""
    for mapping in map(Tags, tags.get("RealWorldValueMappingSequence", default=())):
        for unit in mapping.get("MeasurementUnitsCodeSequence", default=()):
            factor, slope = _adc_factor(str(unit.get("CodeValue"))), mapping.number("RealWorldValueSlope")
            if factor and slope:
                return factor * slope, factor * (mapping.number("RealWorldValueIntercept") or 0)
    slope, intercept = stated_rescale(tags)
    factor = _adc_factor(str(tags.get("RescaleType", default=""))) or 1
    return factor * slope, factor * intercept


def stated_rescale(tags: Tags) -> tuple[float, float]:
    """Return the slope and the intercept as the file states them. Some writers put a slope of 0 for none."""
    return float(tags.get("RescaleSlope") or 1), float(tags.get("RescaleIntercept") or 0)


def _gain(tags: Tags, slope: float) -> float | None:
    """Philips defines the signal as the rescaled value over the product of the rescale slope and its scale slope."""
    if not tags.made_by("PHILIPS"):
        return None
    private = tags.get(PHILIPS_FRAME_GROUP)
    places = [tags, *map(Tags, private)] if isinstance(private, pydicom.Sequence) else [tags]
    scales = (place.private_number(PHILIPS_SCALE_SLOPE) for place in places)
    return next((slope * scale for scale in scales if scale and 0 < scale < math.inf), None)


@lru_cache(maxsize=64)
def _adc_factor(unit: str) -> float | None:
    return ADC_UNITS.get(re.sub(r"[^a-z\d/]", "", unit.lower()))
