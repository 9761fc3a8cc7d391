"""What features depend on beside the lesion and their settings: the DCE phase's time, and the field of view."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from RadReceptorLogic.features.dce.names import reads_signal
from RadReceptorLogic.features.measure import source_parts
from RadReceptorLogic.features.names import SHAPE_FAMILIES, family_of, needs_contrast
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import Case

TIME_FACTOR, TIME_LEEWAY_S = 1.5, 60
"""A time is far from a span if it lies outside both by this factor and by this many seconds."""
FIELD_FACTOR = 1.4
TRIMMED_PERCENT = 5
"""A cohort's span leaves out so many cases at each end, and at least one, so that a stray case does not widen it."""
LINEAR_FILTERS = ("original", "wavelet", "log-sigma")


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("a span must rise")
    return span


_Value = Annotated[float, Field(ge=0, lt=1e12)]
Span = Annotated[tuple[_Value, _Value], AfterValidator(_rising)]


class Conditions(BaseModel):
    """The lowest and highest values under which one source was measured. None is unknown, or of no account."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    time_s: Span | None = None
    """This is the time of the source's phase. For the Chicago features, that is the first after contrast."""
    field_of_view_mm: Annotated[tuple[Span, ...], Field(min_length=3, max_length=3)] | None = None
    """These are the image's extents from right to left, from front to back and from foot to head."""

    def __bool__(self) -> bool:
        return bool(self.time_s or self.field_of_view_mm)

    @classmethod
    def of(cls, case: Case, source: Source) -> "Conditions":
        """Read one case's conditions, as far as it has the source's image."""
        sequence, phase = ("DCE", 1) if source.kind == "chicago" else (source.sequence, source.phase)
        if sequence == "ADC" and sequence not in case.series:
            sequence = "DWI"
        if sequence is None or sequence not in case.series:
            return cls()
        series = case.series[sequence]
        if not -len(series.frames) <= phase < len(series.frames):
            return cls()
        image = series.frames[phase]
        lengths_mm = np.multiply(image.GetSize(), image.GetSpacing())
        nearest_axes = np.abs(np.reshape(image.GetDirection(), (3, 3))).argmax(axis=1)
        time_s = series.times_s[phase] if series.times_s and phase else None
        return cls(
            time_s=None if time_s is None else (time_s, time_s),
            field_of_view_mm=tuple((length, length) for length in lengths_mm[nearest_axes].round(1).tolist()),
        )

    @classmethod
    def usual_in(cls, cases: Sequence["Conditions"], trimmed_percent: float = TRIMMED_PERCENT) -> "Conditions":
        """Span the conditions of many cases."""
        times = [one.time_s for one in cases if one.time_s]
        fields = [one.field_of_view_mm for one in cases if one.field_of_view_mm]
        return cls(
            time_s=_span(times, trimmed_percent) if times else None,
            field_of_view_mm=tuple(_span(axis, trimmed_percent) for axis in zip(*fields, strict=True)) or None,
        )

    def bearing_on(self, source: Source, names: Sequence[str]) -> "Conditions":
        """Keep what the named features depend on."""
        return Conditions(
            time_s=self.time_s if reads_dce(source, names) else None,
            field_of_view_mm=self.field_of_view_mm if _depend_on_field(source, names) else None,
        )

    def departure(self, found: "Conditions", whose: str) -> tuple[str, str] | None:
        """If `found` is far from these conditions, which are those of `whose`, say so briefly and in full."""
        if self.time_s and found.time_s:
            (low, high), (earliest, latest) = self.time_s, found.time_s
            too_early = latest < min(low / TIME_FACTOR, low - TIME_LEEWAY_S)
            if too_early or earliest > max(high * TIME_FACTOR, high + TIME_LEEWAY_S):
                return "phase at another time", (
                    f"The DCE phase lies at {_text(found.time_s)} s, against {_text(self.time_s)} s in {whose}. "
                    "Check the times, and that no phase is missing."
                )
        if self.field_of_view_mm and found.field_of_view_mm:
            pairs = zip(self.field_of_view_mm, found.field_of_view_mm, strict=True)
            if any(own[1] < low / FIELD_FACTOR or own[0] > high * FIELD_FACTOR for (low, high), own in pairs):
                return "other field of view", (
                    f"The field of view is {found._field_text()}, against {self._field_text()} in {whose}, and the "
                    "features depend on the whole image. Give images that cover the same part of the body."
                )
        return None

    def text(self) -> str:
        """Word the conditions for a model's card."""
        parts = [f"phase at {_text(self.time_s)} s"] if self.time_s else []
        if self.field_of_view_mm:
            parts.append(f"field of view {self._field_text()}")
        return ", ".join(parts)

    def _field_text(self) -> str:
        return f"{' x '.join(map(_text, self.field_of_view_mm or ()))} mm"


def reads_dce(source: Source, names: Iterable[str]) -> bool:
    """Tell whether any of the named radiomic or Chicago features depends on the signal of a DCE phase."""
    if source.kind == "chicago":
        return any(map(reads_signal, names))
    return source.sequence == "DCE" and any(family_of(name) not in SHAPE_FAMILIES for name in names)


def _depend_on_field(source: Source, names: Iterable[str]) -> bool:
    """Tell whether any feature depends on voxels far from the lesion, through bias correction or normalisation."""
    if source.kind != "radiomics":
        return False
    sequence, protocol = source_parts(source)
    steps, settings = protocol.preparation, protocol.settings
    of_signal = [name for name in names if family_of(name) not in SHAPE_FAMILIES]
    if not of_signal or (sequence == "ADC" and steps.adcUnits):
        return False
    if steps.biasField or not settings.normalize:
        return bool(steps.biasField)
    # Normalising only shifts and scales, which a fixed number of grey levels undoes.
    if not settings.binCount or settings.removeOutliers:
        return True
    return not all(name.startswith(LINEAR_FILTERS) and needs_contrast(name) for name in of_signal)


def _span(spans: Sequence[Span], trimmed_percent: float) -> Span:
    lows, highs = np.transpose(spans)
    low = float(np.percentile(lows, trimmed_percent, method="higher"))
    high = float(np.percentile(highs, 100 - trimmed_percent, method="lower"))
    return min(low, high), max(low, high)


def _text(span: Span) -> str:
    low, high = (f"{value:.0f}" for value in span)
    return low if low == high else f"{low}–{high}"
